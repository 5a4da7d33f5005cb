//! A limiter with a changeable quota, laid out in words of memory.

use crate::atomic::{Word, const_unless_loom, publish};
use crate::error::const_try;
use crate::layout::{self, Kind};
use crate::live::{FIRST_SALT, Live, Setter};
use crate::plan::{self, LABEL, PLAN_WORDS};
use crate::raw::{Call, Outcome, Retry, Store, persist};
use crate::{Algorithm, Error, Limiter, Quota, bucket};

const MAGIC: usize = 0;
const STATE: usize = 1;
const LOCK: usize = 2;
const PLANS: usize = 6;

/// The [`Word`]s in a limiter.
pub const LIMITER_WORDS: usize = PLANS + 2 * PLAN_WORDS;

const BUCKET: u64 = layout::magic(Kind::Limiter, Algorithm::TokenBucket as u8);

/// The words of a new limiter.
const fn image(quota: Quota, now: u64) -> Result<[u64; LIMITER_WORDS], Error> {
    let quota = const_try!(quota.checked());
    let mut plan = plan::prepare(&quota, now);
    plan[LABEL] = FIRST_SALT;

    let mut image = [0; LIMITER_WORDS];
    image[MAGIC] = layout::magic(Kind::Limiter, quota.algorithm as u8);
    image[STATE] = FIRST_SALT;
    let mut i = 0;
    while i < PLAN_WORDS {
        image[PLANS + i] = plan[i];
        i += 1;
    }
    Ok(image)
}

impl Limiter {
    const_unless_loom! {
        /// A limiter created at time 0, for a `static`.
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
            match image(quota, 0) {
                Ok(image) => Self(Word::array(&image)),
                Err(error) => error.fail(),
            }
        }
    }

    /// A limiter created at `now`.
    pub fn try_new(quota: Quota, now: u64) -> Result<Self, Error> {
        Ok(Self(Word::array(&image(quota, now)?)))
    }
}

impl<'a> Limiter<&'a [Word]> {
    /// Creates a limiter in `memory`, which nobody else may be using.
    pub fn init(memory: &'a [Word], quota: Quota, now: u64) -> Result<Self, Error> {
        let image = image(quota, now)?;
        Parts::new(memory)?;
        publish(memory, &image);
        Ok(Self(memory))
    }

    /// The limiter in `memory`, unexamined: each call checks the magic number.
    #[doc(hidden)]
    #[inline(always)]
    pub fn view(memory: &'a [Word]) -> Self {
        Self(memory)
    }
}

impl<M: AsRef<[Word]>> Limiter<M> {
    /// Changes the quota from `now` on, while other threads go on deciding.
    ///
    /// Tokens are kept up to the new burst, and debt is kept. Two setters exclude each other with [`Error::Busy`].
    /// What was granted after `now` counts against the new quota, so pass a fresh time.
    pub fn set_quota(&self, quota: Quota, now: u64) -> Result<(), Error> {
        Parts::new(self.0.as_ref())?.change(Change::Quota(quota), now).map(drop)
    }

    /// [`set_quota`](Self::set_quota), unless a bucket is in debt at `now`. It says whether it made the change.
    ///
    /// Seen from a stale `now`, a later grant looks like debt, which a slower quota would take long to pay off.
    /// Code that reads the clock for its callers tries this first, with a new reading each time.
    #[doc(hidden)]
    pub fn set_quota_unless_in_debt(&self, quota: Quota, now: u64) -> Result<bool, Error> {
        Parts::new(self.0.as_ref())?.change(Change::QuotaUnlessInDebt(quota), now)
    }

    /// Clears the [`Error::Busy`] left by a thread or process that died in `set_quota` or `reset`.
    ///
    /// Its change took effect wholly or not at all. Call this only when no setter is still alive.
    pub fn recover(&self) -> Result<(), Error> {
        let parts = Parts::new(self.0.as_ref())?;
        parts.algorithm()?;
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
    fn first_try(&self, call: Call) -> Result<Outcome, Retry> {
        match Parts::new(self.as_ref()) {
            // On a microcontroller a second copy of the code costs more than it saves.
            Ok(parts) if cfg!(target_has_atomic = "64") && layout::kind(&parts.header[MAGIC]) == BUCKET => {
                parts.live.attempt_hot(parts.live.load(), call)
            }
            _ => Err(Retry::Moved),
        }
    }

    #[inline(always)]
    fn mark(&self) -> Option<u64> {
        Some(Parts::new(self.as_ref()).ok()?.live.load())
    }

    fn quota(&self) -> Result<Quota, Error> {
        let parts = Parts::new(self.as_ref())?;
        let algorithm = parts.algorithm()?;
        Ok(parts.live.read(|plan| plan.quota(algorithm)))
    }

    fn reset(&self, now: u64) -> Result<(), Error> {
        Parts::new(self.as_ref())?.change(Change::Reset, now).map(drop)
    }
}

#[inline(never)]
fn run(memory: &[Word], call: Call) -> Outcome {
    match Parts::new(memory).and_then(|parts| parts.algorithm().map(|_| parts)) {
        Ok(parts) => persist(|| parts.live.attempt(parts.live.load(), call)),
        Err(error) => Outcome::failed(error),
    }
}

#[derive(Clone, Copy)]
enum Change {
    Quota(Quota),
    QuotaUnlessInDebt(Quota),
    Reset,
}

#[derive(Clone, Copy)]
struct Parts<'a> {
    header: &'a [Word; PLANS],
    live: Live<'a>,
}

impl<'a> Parts<'a> {
    #[inline(always)]
    fn new(memory: &'a [Word]) -> Result<Self, Error> {
        let (fixed, _) = memory.split_first_chunk::<LIMITER_WORDS>().ok_or(Error::TooSmall)?;
        let (header, plans) = fixed.split_first_chunk::<PLANS>().ok_or(Error::TooSmall)?;
        let plans = plans.as_chunks().0.first_chunk().ok_or(Error::TooSmall)?;
        Ok(Self { header, live: Live { word: &header[STATE], plans } })
    }

    fn algorithm(self) -> Result<Algorithm, Error> {
        match layout::kind(&self.header[MAGIC]) {
            BUCKET => Ok(Algorithm::TokenBucket),
            other => Err(layout::mismatch(other)),
        }
    }

    fn change(self, change: Change, now: u64) -> Result<bool, Error> {
        let algorithm = self.algorithm()?;
        let new_quota = match change {
            Change::Quota(quota) | Change::QuotaUnlessInDebt(quota) => Some(quota.checked_for(algorithm)?),
            Change::Reset => None,
        };
        let setter = Setter::try_lock(&self.header[LOCK])?;
        let old = self.live.current(&setter);
        // Starting the new plan here, not at the old origin, is what keeps rounding from minting tokens.
        let now = now.max(old.origin());
        let quota = new_quota.unwrap_or_else(|| old.quota(algorithm));
        let new = self.live.stage(&setter, old, plan::prepare(&quota, now));
        Ok(self.live.flip(old, new, |count| match change {
            Change::Reset => Some(0),
            Change::QuotaUnlessInDebt(_) if bucket::in_debt(old, count, now) => None,
            _ => Some(bucket::convert(old, count, new, now)),
        }))
    }
}
