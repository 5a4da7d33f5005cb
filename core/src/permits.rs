//! A limit on how much is held at once. The limit and what is held share one word.

use crate::atomic::{Backoff, Ordering, Word, const_unless_loom, publish};
use crate::layout::{self, Kind};
use crate::{Decision, Error, FOREVER, Refusal};
use core::borrow::Borrow;

/// The [`Word`]s in a set of permits.
pub const PERMITS_WORDS: usize = 2;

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

impl<'a> Permits<&'a [Word; PERMITS_WORDS]> {
    /// Creates permits in `memory`, which nobody else may be using.
    pub fn init(memory: &'a [Word; PERMITS_WORDS], limit: u32) -> Self {
        publish(memory, &image(limit));
        Self(memory)
    }

    /// The permits that were created in `memory`.
    #[inline(always)]
    pub fn attach(memory: &'a [Word; PERMITS_WORDS]) -> Result<Self, Error> {
        match layout::kind(&memory[0]) {
            MAGIC => Ok(Self(memory)),
            other => Err(layout::mismatch(other)),
        }
    }
}

impl<M: Borrow<[Word; PERMITS_WORDS]>> Permits<M> {
    /// Takes `n` permits until the guard is dropped.
    ///
    /// A refusal's waits read [`FOREVER`]: only a release frees a permit. A cost over the limit is `Never`.
    #[inline]
    pub fn try_acquire(&self, n: u32) -> Result<Permit<'_>, Refusal> {
        // Acquire: pairs with `release`.
        let taken = update(self.word(), Ordering::Acquire, |usage| {
            (n <= usage.remaining()).then(|| Usage { held: usage.held + n, ..usage })
        });
        taken.map(|()| Permit { word: self.word(), n }).map_err(|usage| {
            let remaining = usage.remaining().into();
            let reset_after_ns = if usage.held == 0 { 0 } else { FOREVER };
            let decision = Decision { remaining, retry_after_ns: FOREVER, reset_after_ns };
            if n > usage.limit { Refusal::Never(decision) } else { Refusal::Limited(decision) }
        })
    }

    /// Gives back `n` permits whose guard was [forgotten](Permit::forget). More than are held is an error.
    #[inline]
    pub fn release(&self, n: u32) -> Result<(), Error> {
        release(self.word(), n)
    }

    /// Changes the limit. Below what is held, it admits nobody until enough are released.
    pub fn set_limit(&self, limit: u32) {
        // Relaxed: publishes nothing, and as a read-modify-write it passes on earlier releases.
        let _always_ok = update(self.word(), Ordering::Relaxed, |usage| Some(Usage { limit, ..usage }));
    }

    /// The limit and what is held, at one instant.
    pub fn usage(&self) -> Usage {
        // Acquire: whoever sees that permits were released also sees their holders' work.
        Usage::unpack(self.word().load(Ordering::Acquire))
    }

    #[inline(always)]
    fn word(&self) -> &Word {
        &self.0.borrow()[1]
    }
}

/// Permits that are released when this is dropped.
#[derive(Debug)]
#[must_use = "the permits are released as soon as this is dropped"]
pub struct Permit<'a> {
    word: &'a Word,
    n: u32,
}

impl Permit<'_> {
    /// Keeps the permits held, for a later [`Permits::release`].
    #[inline]
    pub fn forget(self) {
        core::mem::forget(self);
    }
}

impl Drop for Permit<'_> {
    #[inline]
    fn drop(&mut self) {
        // This fails only if somebody has already released these permits by hand.
        let _ = release(self.word, self.n);
    }
}

#[inline(always)]
fn release(word: &Word, n: u32) -> Result<(), Error> {
    // Release: pairs with `try_acquire`.
    update(word, Ordering::Release, |usage| Some(Usage { held: usage.held.checked_sub(n)?, ..usage }))
        .map_err(|_| Error::NotHeld)
}

/// Applies `change`, or returns the usage that it refused.
#[inline(always)]
fn update(word: &Word, order: Ordering, change: impl Fn(Usage) -> Option<Usage>) -> Result<(), Usage> {
    let mut backoff = Backoff::new();
    loop {
        // Relaxed: only the swap orders anything.
        let seen = word.load(Ordering::Relaxed);
        let usage = Usage::unpack(seen);
        let next = change(usage).ok_or(usage)?;
        if word.replace(seen, next.pack(), order) {
            return Ok(());
        }
        backoff.pause();
    }
}
