//! A limiter with a changeable quota, laid out in words of memory: a header, two plans, and a sliding window's log.

use crate::atomic::{Word, const_unless_loom};
use crate::error::const_try;
use crate::layout::{self, Kind};
use crate::live::{FIRST_SALT, Live, Plans, Setter, split_plans};
use crate::log::{Log, ring_words};
use crate::meter::Meter;
use crate::plan::{self, LABEL, PLAN_WORDS};
use crate::raw::{Call, Op, Outcome};
use crate::saved::Saved;
use crate::store::{Retry, Store, persist};
use crate::{Algorithm, Error, Limiter, Quota, SAVED_SIZE, bucket, window};

const MAGIC: usize = 0;
const STATE: usize = 1;
const LOCK: usize = 2;
const LOG_LENGTH: usize = 3;
const FORGIVEN: usize = 4;
const PLANS: usize = 6;

/// The [`Word`]s in a limiter, leaving aside a sliding window's log.
pub const LIMITER_WORDS: usize = PLANS + 2 * PLAN_WORDS;

const SLIDING: u64 = layout::magic(Kind::Limiter, Algorithm::SlidingWindow as u8);

const MOST_WORDS: u64 = isize::MAX as u64 / 8;

/// `words`, if that many can be addressed.
pub(crate) const fn addressable(words: u64) -> Result<usize, Error> {
    if words <= MOST_WORDS { Ok(words as usize) } else { Err(Error::TooLarge) }
}

impl Quota {
    /// The [`Word`]s that a limiter with this quota needs.
    ///
    /// # Panics
    ///
    /// If the quota is invalid, which in an array's length is a compile error.
    pub const fn words(&self) -> usize {
        match self.try_words() {
            Ok(words) => words,
            Err(error) => error.fail(),
        }
    }

    /// [`words`](Self::words), for a quota known only at run time.
    pub const fn try_words(&self) -> Result<usize, Error> {
        if matches!(const_try!(self.checked()).algorithm, Algorithm::Permits) {
            return Err(Error::Algorithm);
        }
        addressable(LIMITER_WORDS as u64 + ring_words(self.log_length()))
    }
}

/// The start of a new limiter in `words` of memory. The rest is zeros.
const fn image(quota: Quota, words: usize, now: u64) -> Result<[u64; LIMITER_WORDS], Error> {
    if words < const_try!(quota.try_words()) {
        return Err(Error::TooSmall);
    }
    let mut image = [0; LIMITER_WORDS];
    image[MAGIC] = layout::magic(Kind::Limiter, quota.algorithm as u8);
    image[STATE] = FIRST_SALT;
    if image[MAGIC] == SLIDING {
        image[LOG_LENGTH] = (words - LIMITER_WORDS) as u64 / 2;
    }
    layout::embed(&mut image, PLANS, &plan::prepare(&quota, now, now));
    image[PLANS + LABEL] = FIRST_SALT;
    Ok(image)
}

impl Limiter {
    const_unless_loom! {
        /// A bucket or a fixed window created at time 0, for a `static`.
        ///
        /// # Panics
        ///
        /// If the quota is invalid. In a `static` that is a compile error; for a quota known only at run time,
        /// use [`try_new`](Self::try_new).
        ///
        /// ```compile_fail,E0080
        /// use pawl_core::{Limiter, Quota};
        /// static NO_PERIOD: Limiter = Limiter::new(Quota::token_bucket(10, 0));
        /// ```
        pub fn new(quota: Quota) -> Self {
            Self::with_log(quota)
        }
    }

    /// A bucket or a fixed window created at `now`.
    pub fn try_new(quota: Quota, now: u64) -> Result<Self, Error> {
        Ok(Self(Word::array(&image(quota, LIMITER_WORDS, now)?)))
    }
}

impl<const WORDS: usize> Limiter<[Word; WORDS]> {
    const_unless_loom! {
        /// [`new`](Limiter::new), with room for a sliding window's log. It panics as `new` does.
        ///
        /// ```
        /// use pawl_core::{Limiter, MINUTE, Quota, Word};
        ///
        /// const QUOTA: Quota = Quota::sliding_window(5, 15 * MINUTE);
        /// static LOGINS: Limiter<[Word; QUOTA.words()]> = Limiter::with_log(QUOTA);
        ///
        /// assert!(LOGINS.allow(5, 0));
        /// assert!(!LOGINS.allow(1, 14 * MINUTE));
        /// ```
        pub fn with_log(quota: Quota) -> Self {
            match image(quota, WORDS, 0) {
                Ok(image) => Self(Word::array(&image)),
                Err(error) => error.fail(),
            }
        }
    }
}

impl Limiter {
    /// The words in the limiter that starts with `start`.
    #[doc(hidden)]
    #[cfg_attr(target_has_atomic = "64", inline(always))]
    pub fn extent(start: &[Word; LIMITER_WORDS]) -> usize {
        let length = if layout::kind(&start[MAGIC]) == SLIDING { layout::fixed(&start[LOG_LENGTH]) } else { 0 };
        // Damage that no address could hold is left for the call to report.
        LIMITER_WORDS + if length < MOST_WORDS / 2 - LIMITER_WORDS as u64 { ring_words(length) as usize } else { 0 }
    }
}

impl<M: AsRef<[Word]>> Limiter<M> {
    /// The limiter in `memory`, unexamined: each call checks the magic number.
    #[doc(hidden)]
    #[inline(always)]
    pub fn view(memory: M) -> Self {
        Self(memory)
    }

    /// Creates a limiter in `memory`, which nobody else may be using.
    ///
    /// A sliding window uses all of it, so more than [`Quota::words`] leaves room to raise its limit.
    pub fn init(memory: M, quota: Quota, now: u64) -> Result<Self, Error> {
        let words = memory.as_ref();
        let image = image(quota, words.len(), now)?;
        let extent = LIMITER_WORDS + ring_words(image[LOG_LENGTH]) as usize;
        layout::create(words.get(..extent).unwrap_or(words), &image);
        Ok(Self(memory))
    }

    /// The limiter that was created in `memory`, whatever its quota.
    pub fn attach(memory: M) -> Result<Self, Error> {
        layout::algorithm(memory.as_ref().first().ok_or(Error::TooSmall)?, Kind::Limiter)?;
        let live = Parts::new(memory.as_ref())?.live()?;
        if live.meter.algorithm == Algorithm::Permits {
            return Err(Error::Damaged);
        }
        live.verify(live.meter.log.length())?;
        Ok(Self(memory))
    }

    /// Creates a limiter if `memory` is all zeros, or else attaches to the one that is there, which must have `quota`.
    ///
    /// Callers may race: those that come while another is creating get [`Error::Busy`]. If that creator is known to be
    /// dead, call [`init`](Self::init).
    pub fn open(memory: M, quota: Quota, now: u64) -> Result<Self, Error> {
        let words = memory.as_ref();
        if layout::create_once(words, image(quota, words.len(), now).as_ref().map(|image| &image[..]))? {
            return Ok(Self(memory));
        }
        let limiter = Self::attach(memory)?;
        if limiter.quota()?.agrees_with(&quota) { Ok(limiter) } else { Err(Error::Mismatch) }
    }

    /// Changes the quota from `now` on, while other threads go on deciding. The algorithm stays.
    ///
    /// Tokens are kept up to the new burst, and debt and counts are kept. What was granted after `now` counts against
    /// the new quota, and the new rate refills from `now`, so pass a fresh time. Two setters exclude each other with [`Error::Busy`].
    pub fn set_quota(&self, quota: Quota, now: u64) -> Result<(), Error> {
        change(self.0.as_ref(), Change::Quota(quota), now).map(drop)
    }

    /// [`set_quota`](Self::set_quota), unless a bucket is in debt at `now`. It says whether it made the change.
    ///
    /// Seen from a stale `now`, a later grant looks like debt, which a slower quota would take long to pay off.
    /// Code that reads the clock for its callers tries this first, with a new reading each time.
    #[doc(hidden)]
    pub fn set_quota_unless_in_debt(&self, quota: Quota, now: u64) -> Result<bool, Error> {
        change(self.0.as_ref(), Change::QuotaUnlessInDebt(quota), now)
    }

    /// The usage of a bucket or a fixed window as a few bytes, to carry it across a reboot.
    pub fn save(&self, now: u64) -> Result<[u8; SAVED_SIZE], Error> {
        let live = Parts::new(self.0.as_ref())?.live()?;
        loop {
            let seen = live.load();
            let bytes = Saved::capture(live.meter.algorithm, live.plan(seen), live.count(seen), now);
            if live.witness(seen).holds() {
                return bytes;
            }
        }
    }

    /// Replaces the usage with what was saved `slept_ns` ago. The clock may have started again since.
    ///
    /// Damaged bytes are [`Error::Damaged`], and those saved under another quota [`Error::Mismatch`]. It is a setter,
    /// like [`set_quota`](Self::set_quota).
    pub fn restore(&self, bytes: &[u8; SAVED_SIZE], slept_ns: u64, now: u64) -> Result<(), Error> {
        let parts = Parts::new(self.0.as_ref())?;
        let live = parts.live()?;
        let algorithm = live.meter.algorithm;
        let setter = Setter::try_lock(&parts.header[LOCK])?;
        let old = live.current(&setter);
        let saved = Saved::read(algorithm, old, bytes)?;
        let (quota, now) = (old.checked_quota(algorithm)?, now.max(old.since(algorithm)));
        let window = (algorithm == Algorithm::FixedWindow).then(|| window::age(old, saved, slept_ns));
        let new = live.stage(&setter, &quota, now, now.wrapping_sub(window.map_or(0, |window| window.phase)));
        let count = window.map_or_else(|| bucket::restore(new, saved.used, slept_ns, now), |window| window.used);
        live.flip(new, |_| Some(count));
        Ok(())
    }

    /// Clears the [`Error::Busy`] left by a thread or process that died in `set_quota` or `reset`.
    ///
    /// Its change took effect wholly or not at all. Call this only when no setter is still alive.
    pub fn recover(&self) -> Result<(), Error> {
        let parts = Parts::new(self.0.as_ref())?;
        parts.live()?;
        drop(Setter::inherit(&parts.header[LOCK]));
        Ok(())
    }
}

impl<M: AsRef<[Word]>> Store for M {
    #[inline(always)]
    fn run(&self, call: Call) -> Outcome {
        run(self.as_ref(), call)
    }

    #[inline(always)]
    fn attempt(&self, algorithm: Algorithm, call: Call) -> Result<Outcome, Retry> {
        attempt(self.as_ref(), algorithm, call)
    }

    #[inline(always)]
    fn mark(&self) -> Option<u64> {
        Some(Parts::new(self.as_ref()).ok()?.with(Meter::without_log(Algorithm::TokenBucket)).load())
    }

    fn quota(&self) -> Result<Quota, Error> {
        Ok(Parts::new(self.as_ref())?.live()?.quota())
    }

    fn reset(&self, now: u64) -> Result<(), Error> {
        change(self.as_ref(), Change::Reset, now).map(drop)
    }
}

#[inline(never)]
fn run(memory: &[Word], call: Call) -> Outcome {
    match Parts::new(memory).and_then(Parts::live) {
        Ok(live) => persist(|| live.attempt(live.load(), call)),
        Err(error) => Outcome::failed(error),
    }
}

/// Most firmware only acquires. This never gives up, which keeps the other operations out of its image.
#[inline(always)]
fn acquire(memory: &[Word], call: Call) -> Outcome {
    match Parts::new(memory).and_then(Parts::live) {
        Ok(live) => persist(
            #[inline(always)]
            || live.attempt_inline(live.load(), call),
        ),
        Err(error) => Outcome::failed(error),
    }
}

#[cfg_attr(not(debug_assertions), inline(always))]
fn attempt(memory: &[Word], algorithm: Algorithm, call: Call) -> Result<Outcome, Retry> {
    if !cfg!(target_has_atomic = "64") {
        return if matches!(call.op, Op::TryAcquire) { Ok(acquire(memory, call)) } else { Err(Retry::Moved) };
    }
    let parts = Parts::new(memory).map_err(|_| Retry::Moved)?;
    if algorithm == Algorithm::Permits || !layout::is(&parts.header[MAGIC], Kind::Limiter, algorithm) {
        return Err(Retry::Algorithm);
    }
    let live = parts.live_as(algorithm).map_err(|_| Retry::Moved)?;
    live.attempt_early(live.load(), call)
}

#[derive(Clone, Copy)]
enum Change {
    Quota(Quota),
    QuotaUnlessInDebt(Quota),
    Reset,
}

fn change(memory: &[Word], change: Change, now: u64) -> Result<bool, Error> {
    let parts = Parts::new(memory)?;
    let live = parts.live()?;
    let Meter { algorithm, log } = live.meter;
    let new_quota = match change {
        Change::Quota(quota) | Change::QuotaUnlessInDebt(quota) => Some(quota.checked_for(algorithm, log.length())?),
        Change::Reset => None,
    };
    let setter = Setter::try_lock(&parts.header[LOCK])?;
    let old = live.current(&setter);
    let now = now.max(old.since(algorithm));
    let quota = new_quota.map_or_else(|| old.checked_quota(algorithm), Ok)?;
    let new = live.stage(&setter, &quota, now, old.grid());
    let left = live.flip(new, |count| match (change, algorithm) {
        (Change::Reset, Algorithm::SlidingWindow) => Some(count),
        (Change::Reset, _) => Some(0),
        (Change::QuotaUnlessInDebt(_), _) if live.meter.in_debt(old, count, now) => None,
        _ => Some(live.meter.convert(old, count, new, now)),
    });
    if let (Change::Reset, Some(head)) = (change, left) {
        log.forgive_all(head);
    }
    Ok(left.is_some())
}

#[derive(Clone, Copy)]
struct Parts<'a> {
    header: &'a [Word; PLANS],
    plans: &'a Plans,
    rest: &'a [Word],
}

impl<'a> Parts<'a> {
    #[inline(always)]
    fn new(memory: &'a [Word]) -> Result<Self, Error> {
        let (header, plans, rest) = split_plans(memory).ok_or(Error::TooSmall)?;
        Ok(Self { header, plans, rest })
    }

    #[inline(always)]
    fn with(self, meter: Meter<'a>) -> Live<'a> {
        Live { word: &self.header[STATE], plans: self.plans, tenant: 0, meter }
    }

    #[cfg_attr(target_has_atomic = "64", inline(always))]
    fn live(self) -> Result<Live<'a>, Error> {
        self.live_as(layout::algorithm(&self.header[MAGIC], Kind::Limiter)?)
    }

    #[inline(always)]
    fn live_as(self, algorithm: Algorithm) -> Result<Live<'a>, Error> {
        let mut meter = Meter::without_log(algorithm);
        if algorithm == Algorithm::SlidingWindow {
            let words = addressable(ring_words(layout::fixed(&self.header[LOG_LENGTH]))).map_err(|_| Error::Damaged)?;
            meter.log =
                Log { ring: self.rest.get(..words).ok_or(Error::TooSmall)?, forgiven: Some(&self.header[FORGIVEN]) };
        }
        Ok(self.with(meter))
    }
}
