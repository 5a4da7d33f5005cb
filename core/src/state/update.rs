//! The one way in which a decision changes a limiter: load the state word, decide, compare and swap.

use super::ring::Ring;
use crate::algorithm::{Standing, Write};
use crate::math::rarely;
use crate::sync::{Backoff, Ordering, Word, fence};
use crate::types::Error;

/// What stands for the salt where there is none. A real one has bit 1 set.
pub(crate) const NO_SALT: u64 = 0;

/// The state word for `count` under a quota that can change: see [`QuotaCell`](super::QuotaCell).
#[inline]
pub(crate) const fn salted(count: u64, salt: u64) -> u64 {
    (count << 2).wrapping_add(salt)
}

/// One thing that a caller can ask of a limiter, whatever its algorithm and wherever its state lives.
pub trait Operation: Copy {
    type Done;
    type Failed: From<Error>;

    /// Whether the caller only wants the answer, so that the [`Write`] is never made.
    const READ_ONLY: bool = false;

    /// What to write, and what to answer once that is written. A failure writes nothing.
    fn apply(self, standing: &impl Standing, salt: u64) -> Result<(Write, Self::Done), Self::Failed>;
}

pub(crate) type Answer<O> = Result<<O as Operation>::Done, <O as Operation>::Failed>;

/// Why an operation has to start over.
#[derive(Clone, Copy)]
pub(crate) enum Retry {
    /// It lost its compare-and-swap.
    Lost,
    /// The state changed while it was reading.
    Torn,
    /// It has something to write, and its key has no slot.
    NoSlot,
}

/// How a state word holds its count.
#[derive(Clone, Copy)]
pub(crate) enum Encoding {
    /// Added to this base. The word is the whole state, so whatever is read from it is consistent.
    Plain { base: u64 },
    /// [`salted`], beside a quota that a setter may be overwriting.
    Salted { salt: u64 },
    /// Not at all: the word only vouches for the quota of a key that has no slot.
    NoSlot,
}

/// A state word as one call loaded it.
#[derive(Clone, Copy)]
pub(crate) struct Snapshot<'a> {
    pub(crate) word: &'a Word,
    pub(crate) seen: u64,
    pub(crate) encoding: Encoding,
    pub(crate) ring: Ring<'a>,
}

/// Loads a state word.
#[inline]
pub(super) fn load(word: &Word) -> u64 {
    // Acquire: pairs with `swap`, so the quota and the stamps that the word names are visible.
    word.load(Ordering::Acquire)
}

impl<'a> Snapshot<'a> {
    /// Loads a word that is the whole state. `base` gives the part of it that is not the count.
    #[inline]
    pub(crate) fn plain(word: &'a Word, base: impl FnOnce(u64) -> u64) -> Self {
        // Relaxed: there is nothing else to see.
        let seen = word.load(Ordering::Relaxed);
        Self { word, seen, encoding: Encoding::Plain { base: base(seen) }, ring: Ring::NONE }
    }

    /// One try at `operation`, on the `standing` that follows from this snapshot.
    #[inline(always)]
    pub(crate) fn update<O: Operation>(
        &self,
        standing: Result<impl Standing, Error>,
        operation: O,
    ) -> Result<Answer<O>, Retry> {
        let salt = if let Encoding::Salted { salt } = self.encoding { salt } else { NO_SALT };
        let failure = match standing {
            Ok(standing) => match operation.apply(&standing, salt) {
                Ok((write, done)) => return self.commit(standing.count(), write, O::READ_ONLY).map(|()| Ok(done)),
                Err(failure) => failure,
            },
            Err(error) => error.into(),
        };
        self.validate().map(|()| Err(failure))
    }

    #[inline(always)]
    fn commit(&self, before: u64, write: Write, read_only: bool) -> Result<(), Retry> {
        let committed = match write {
            Write::Nothing => return self.validate(),
            _ if matches!(self.encoding, Encoding::NoSlot) => return self.validate().and(Err(Retry::NoSlot)),
            _ if read_only => return self.validate(),
            Write::Count(count) => self.swap(count),
            Write::Stamped { count, position, date } => {
                // A count that was decoded with a torn salt is garbage, and its stamps would overwrite real entries.
                self.validate()?;
                self.ring.stamp_entries(position, count.wrapping_sub(before), date);
                self.swap(count)
            }
            Write::Refund { from, to, date } => {
                self.validate()?; // For the same reason.
                self.ring.refund(from, to, date)
            }
        };
        if committed { Ok(()) } else { Err(Retry::Lost) }
    }

    /// Stores `count`, unless the word has changed.
    #[inline]
    pub(crate) fn swap(&self, count: u64) -> bool {
        let next = match self.encoding {
            Encoding::Plain { base } => count.wrapping_add(base),
            Encoding::Salted { salt } => salted(count, salt),
            Encoding::NoSlot => return false,
        };
        // Release: publishes a setter's quota, a log's stamps and a permit holder's work, and keeps this call's reads
        // before a later setter's writes. Acquire: takes over the work of whoever released these permits.
        self.word.replace(self.seen, next, Ordering::AcqRel)
    }

    /// Checks that all that was read since the word was loaded belongs together, as a seqlock's reader does.
    #[inline]
    pub(crate) fn validate(&self) -> Result<(), Retry> {
        if matches!(self.encoding, Encoding::Plain { .. }) {
            return Ok(());
        }
        // Acquire: pairs with the fence in `stage`, and with a ring's writes. Whoever read anything newer from those
        // now sees a newer word.
        fence(Ordering::Acquire);
        // Relaxed: ordered by the fence.
        let unchanged = |(word, seen): (&Word, u64)| word.load(Ordering::Relaxed) == seen;
        if unchanged((self.word, self.seen)) && self.ring.owner.is_none_or(unchanged) {
            Ok(())
        } else {
            Err(Retry::Torn)
        }
    }
}

/// Repeats `try_once` until it has an answer. It repeats only because another call has made progress.
#[inline(always)]
pub(crate) fn until_done<T>(mut try_once: impl FnMut() -> Result<T, Retry>) -> T {
    let mut backoff = Backoff::new();
    loop {
        match try_once() {
            Ok(answer) => return answer,
            Err(retry) => {
                rarely();
                if matches!(retry, Retry::Lost) {
                    backoff.pause();
                }
            }
        }
    }
}
