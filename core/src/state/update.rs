//! The one way in which a decision changes a limiter: load the state word, decide, compare and swap.

use super::ring::Ring;
use crate::algorithm::{Field, Standing, Write};
use crate::sync::{Backoff, Ordering, Word, fence};
use crate::types::{Error, Refusal};

/// One thing that a caller asks of a limiter: what to write, and the answer once that is written. A failure writes
/// nothing. It must be safe to run again, as it is after a lost race.
pub trait Operation<F, T, E>: Fn(&Standing<'_, F>, State) -> Result<(Write, T), E> + Copy {}

impl<F, T, E, O: Fn(&Standing<'_, F>, State) -> Result<(Write, T), E> + Copy> Operation<F, T, E> for O {}

/// The operation that takes `n`, and has numbers only for a refusal.
pub(crate) fn admit<F: Field>(n: u64) -> impl Operation<F, (), Refusal> {
    #[inline(always)]
    move |it: &Standing<'_, F>, _| Ok((it.acquire(n)?, ()))
}

/// What a state word holds.
#[derive(Clone, Copy, Default)]
pub struct State {
    pub(crate) count: u64,
    /// Names the quota that the count is under. It is 0 where that cannot change, and for a key that has no slot.
    pub(crate) salt: u64,
}

impl State {
    /// The state that `write` leaves.
    pub(crate) const fn after(self, write: Write) -> Self {
        Self { count: write.count(self.count), ..self }
    }

    /// The word of a [`QuotaCell`](super::QuotaCell) in this state.
    pub(crate) const fn salted(self) -> u64 {
        (self.count << 2).wrapping_add(self.salt)
    }
}

/// How a state word holds its count.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Encoding {
    /// In its low bits. The word is the whole state, so what is read from it is never torn.
    Plain,
    /// [Salted](State::salted), beside a quota that a setter may be overwriting.
    Salted,
    /// Not at all: the word only vouches for the quota of a key that has no slot, and may or may not find one.
    NoSlot { has_room: bool },
}

/// Why a try gave no answer. But for an error, the call starts over.
// It is no wider than an `Error`. Else, in a `Result`, it would split an answer's words and stall their reader.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Miss {
    /// It lost a compare-and-swap.
    Lost,
    /// The state changed while it was reading.
    Torn,
    /// Its key has no slot, and it has something to write.
    NoSlotToWrite,
    /// The same for a `peek`, which would have had.
    NoSlotToProbe,
    /// Its key cannot be decided at all.
    Error(Error),
}

impl From<Error> for Miss {
    fn from(error: Error) -> Self {
        Self::Error(error)
    }
}

/// A state word as one call loaded it.
#[derive(Clone, Copy)]
pub(crate) struct Snapshot<'a> {
    pub(crate) word: &'a Word,
    pub(crate) seen: u64,
    pub(crate) state: State,
    pub(crate) encoding: Encoding,
    pub(crate) ring: Ring<'a>,
}

impl<'a> Snapshot<'a> {
    /// Loads a word that is the whole state, and has its count in the bits of `mask`.
    #[inline]
    pub(crate) fn plain(word: &'a Word, mask: u64) -> Self {
        // Relaxed: there is nothing else to see.
        let seen = word.load(Ordering::Relaxed);
        Self { word, seen, state: State { count: seen & mask, salt: 0 }, encoding: Encoding::Plain, ring: Ring::NONE }
    }

    /// One try at `operation`, on the `standing` that follows from this snapshot.
    ///
    /// Unoptimised, inlined copies share no stack, and would overflow a small one such as a loom thread's.
    #[cfg_attr(not(any(debug_assertions, loom)), inline(always))]
    pub(crate) fn update<F, T, E: From<Error>>(
        &self,
        standing: Result<Standing<'_, F>, Error>,
        operation: impl Operation<F, T, E>,
    ) -> Result<Result<T, E>, Miss> {
        let failure = match standing {
            Ok(ref standing) => match operation(standing, self.state) {
                Ok((write, answer)) => return self.commit(write).map(|()| Ok(answer)),
                Err(failure) => failure,
            },
            Err(error) => error.into(),
        };
        self.validate().map(|()| Err(failure))
    }

    #[inline(always)]
    fn commit(&self, write: Write) -> Result<(), Miss> {
        match (write, self.encoding) {
            (Write::Nothing, _) => self.validate(),
            (Write::Probe, Encoding::NoSlot { has_room: false }) => self.validate().and(Err(Miss::NoSlotToProbe)),
            (Write::Probe, _) => self.validate(),
            (_, Encoding::NoSlot { .. }) => self.validate().and(Err(Miss::NoSlotToWrite)),
            // What one key gives back to an overflow cell, another may have used.
            (Write::Count(count), _) if self.ring.in_overflow && count < self.state.count => self.validate(),
            (Write::Count(count), _) => self.swap(count),
            (Write::Stamped { .. } | Write::Refund { .. } | Write::Opening { .. } | Write::Mark { .. }, _) => {
                self.commit_with_ring(write)
            }
        }
    }

    #[cfg_attr(target_pointer_width = "64", inline(always))]
    #[cfg_attr(not(target_pointer_width = "64"), inline(never))]
    fn commit_with_ring(&self, write: Write) -> Result<(), Miss> {
        // A count that was decoded with a torn salt is garbage, and must not lead to a write to the ring.
        self.validate()?;
        let (ring, before) = (self.ring, self.state.count);
        match write {
            Write::Stamped { count, position, date } => ring.stamp_entries(position, count.wrapping_sub(before), date),
            Write::Opening { date, expired, place, marks, .. } => {
                ring.open(date, expired, (place, marks), before.max(expired));
            }
            Write::Refund { from, to, date } => return ring.refund(from, to, date).then_some(()).ok_or(Miss::Lost),
            Write::Mark { index, from, to } => return ring.move_mark(index, from, to).then_some(()).ok_or(Miss::Lost),
            Write::Nothing | Write::Probe | Write::Count(_) => {}
        }
        self.swap(write.count(before))
    }

    /// Stores `count`, unless the word has changed.
    #[inline]
    pub(crate) fn swap(&self, count: u64) -> Result<(), Miss> {
        let plain = self.seen.wrapping_sub(self.state.count).wrapping_add(count);
        let next = if self.encoding == Encoding::Plain { plain } else { State { count, ..self.state }.salted() };
        // Release: publishes a setter's quota, a log's stamps and a permit holder's work, and keeps this call's reads
        // before a later setter's writes. Acquire: takes over the work of whoever released these permits.
        if !self.word.replace(self.seen, next, Ordering::AcqRel) {
            core::hint::cold_path();
            return Err(Miss::Lost);
        }
        Ok(())
    }

    /// Checks that all that was read since the word was loaded belongs together, as a seqlock's reader does.
    #[inline]
    pub(crate) fn validate(&self) -> Result<(), Miss> {
        if self.encoding == Encoding::Plain {
            return Ok(());
        }
        // Acquire: pairs with the fence in `stage`, and with a ring's writes. Whoever read anything newer from those
        // now sees a newer word.
        fence(Ordering::Acquire);
        // Relaxed: ordered by the fence.
        let same = |(word, seen): (&Word, u64)| word.load(Ordering::Relaxed) == seen;
        if same((self.word, self.seen)) && self.ring.owner.is_none_or(same) { Ok(()) } else { Err(Miss::Torn) }
    }
}

/// Repeats `try_once` until it has an answer. It repeats only because another call has made progress.
#[inline(always)]
pub(crate) fn until_done<T, E: From<Error>>(mut try_once: impl FnMut() -> Result<Result<T, E>, Miss>) -> Result<T, E> {
    let mut backoff = Backoff::new();
    loop {
        match try_once() {
            Ok(answer) => return answer,
            Err(Miss::Error(error)) => return Err(error.into()),
            // One arm: LLVM 23's DFA jump threading miscompiles a switch on these, and returns a lost race as an error.
            Err(miss) => backoff.pause_if(miss == Miss::Lost),
        }
    }
}
