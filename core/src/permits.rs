//! A limit on how much is held at once. The limit and what is held share one word.

use crate::atomic::{Backoff, Ordering, Word, const_unless_loom};
use crate::layout::{self, Kind};
use crate::raw::{Call, Effect, Op, Outcome};
use crate::store::{Retry, persist};
use crate::{Claim, Error, Refusal, held};

/// The [`Word`]s in a set of permits.
pub const PERMITS_WORDS: usize = 2;

const STATE: usize = 1;
const MAGIC: u64 = layout::magic(Kind::Permits, 0);

/// Where permits stand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Usage {
    /// How many may be held at once.
    pub limit: u32,
    /// How many are held. It is over `limit` until a lowered limit has drained.
    pub held: u32,
}

impl Usage {
    #[inline(always)]
    const fn pack(self) -> u64 {
        (self.limit as u64) << 32 | self.held as u64
    }

    #[inline(always)]
    const fn unpack(word: u64) -> Self {
        Self { limit: (word >> 32) as u32, held: word as u32 }
    }

    /// The largest `n` that would be admitted.
    #[inline(always)]
    pub const fn remaining(self) -> u32 {
        self.limit.saturating_sub(self.held)
    }
}

const fn image(limit: u32) -> [u64; PERMITS_WORDS] {
    [MAGIC, Usage { limit, held: 0 }.pack()]
}

/// At most `limit` permits held at once. It needs no clock, and never blocks.
///
/// What a holder did before releasing is visible to the next one to acquire, as with a mutex.
///
/// ```
/// use pawl_core::Permits;
///
/// static UPLOADS: Permits = Permits::new(1);
///
/// let permit = UPLOADS.try_acquire(1).unwrap();
/// assert!(UPLOADS.try_acquire(1).is_err());
/// drop(permit);
/// assert_eq!(UPLOADS.usage().held, 0);
/// ```
#[derive(Clone, Copy, Debug)]
#[repr(transparent)]
pub struct Permits<M = [Word; PERMITS_WORDS]>(M);

impl Permits {
    const_unless_loom! {
        /// `limit` permits, none held.
        pub fn new(limit: u32) -> Self {
            Self(Word::array(&image(limit)))
        }
    }
}

impl<M: AsRef<[Word]>> Permits<M> {
    /// Creates permits in `memory`, which nobody else may be using.
    pub fn init(memory: M, limit: u32) -> Result<Self, Error> {
        layout::create(memory.as_ref().get(..PERMITS_WORDS).ok_or(Error::TooSmall)?, &image(limit));
        Ok(Self(memory))
    }

    /// The permits that were created in `memory`, whatever their limit.
    #[inline(always)]
    pub fn attach(memory: M) -> Result<Self, Error> {
        match memory.as_ref().first_chunk::<PERMITS_WORDS>().map(|[magic, _]| layout::kind(magic)) {
            Some(MAGIC) => Ok(Self(memory)),
            Some(other) => Err(layout::mismatch(other)),
            None => Err(Error::TooSmall),
        }
    }

    /// Creates or attaches, as [`Limiter::open`](crate::Limiter::open) does.
    pub fn open(memory: M, limit: u32) -> Result<Self, Error> {
        let words = memory.as_ref().get(..PERMITS_WORDS).ok_or(Error::TooSmall)?;
        let created = layout::create_once(words, Ok(&image(limit)))?;
        let permits = Self::attach(memory)?;
        if created || permits.usage().limit == limit { Ok(permits) } else { Err(Error::Mismatch) }
    }

    /// Takes `n` permits until the guard is dropped.
    ///
    /// A refusal's waits read [`FOREVER`](crate::FOREVER): only a release frees a permit. A cost over the limit is `Never`.
    #[inline]
    pub fn try_acquire(&self, n: u32) -> Result<Permit<'_>, Refusal> {
        run(self.words(), move || Call::detailed(Op::TryAcquire, n.into(), 0), Outcome::result)
            .map(|_| Permit { words: self.words(), n })
    }

    /// `n` of these permits, for [`try_acquire_all`](crate::try_acquire_all). Give them back with
    /// [`release`](Self::release).
    pub fn claim(&self, n: u32) -> Claim<'_> {
        Claim::permits(self.words(), n.into())
    }

    /// Gives back `n` permits whose guard was [forgotten](Permit::forget). More than are held is an error.
    #[inline]
    pub fn release(&self, n: u32) -> Result<(), Error> {
        release(self.words(), n)
    }

    /// Changes the limit. Below what is held, it admits nobody until enough are released.
    pub fn set_limit(&self, limit: u32) {
        let Some(word) = self.words().get(STATE) else { return };
        loop {
            // Relaxed, both: they publish nothing, and a read-modify-write passes on earlier releases.
            let seen = word.load(Ordering::Relaxed);
            if word.replace(seen, Usage { limit, ..Usage::unpack(seen) }.pack(), Ordering::Relaxed) {
                return;
            }
        }
    }

    /// The limit and what is held, at one instant.
    pub fn usage(&self) -> Usage {
        // Acquire: whoever sees that permits were released also sees their holders' work.
        Usage::unpack(self.words().get(STATE).map_or(0, |word| word.load(Ordering::Acquire)))
    }

    #[inline(always)]
    fn words(&self) -> &[Word] {
        self.0.as_ref()
    }
}

/// Permits that are released when this is dropped.
#[derive(Debug)]
#[must_use = "the permits are released as soon as this is dropped"]
pub struct Permit<'a> {
    words: &'a [Word],
    n: u32,
}

impl Permit<'_> {
    /// Keeps the permits held, for a later [`Permits::release`]. That is how to hand them to another task.
    #[inline]
    pub fn forget(self) {
        core::mem::forget(self);
    }
}

impl Drop for Permit<'_> {
    #[inline]
    fn drop(&mut self) {
        // This fails only if somebody has already released these permits by hand.
        let _ = release(self.words, self.n);
    }
}

#[inline(always)]
fn release(words: &[Word], n: u32) -> Result<(), Error> {
    run(words, move || Call::quiet(Op::Release, n.into(), 0), Outcome::done).map(drop)
}

#[inline(always)]
pub(crate) fn run<T>(words: &[Word], call: impl Fn() -> Call, read: impl Fn(&Outcome) -> T) -> T {
    #[cold]
    #[inline(never)]
    fn contend<T>(word: &Word, call: impl Fn() -> Call, read: impl Fn(&Outcome) -> T) -> T {
        Backoff::new().pause();
        read(&persist(|| attempt(word, call())))
    }

    let Some(word) = words.get(STATE) else { return read(&Outcome::failed(Error::TooSmall)) };
    match attempt(word, call()) {
        Ok(outcome) => read(&outcome),
        Err(_) => contend(word, call, read),
    }
}

#[inline(always)]
fn attempt(word: &Word, call: Call) -> Result<Outcome, Retry> {
    // Relaxed: only the swap orders anything.
    let seen = word.load(Ordering::Relaxed);
    let usage = Usage::unpack(seen);
    let outcome = held::decide(usage.limit.into(), usage.held.into(), call);
    let next = Usage { held: outcome.count as u32, ..usage }.pack();
    // AcqRel: a holder's work happens before that of whoever takes its permits next.
    if outcome.effect == Effect::None || word.replace(seen, next, Ordering::AcqRel) {
        Ok(outcome)
    } else {
        Err(Retry::Lost)
    }
}
