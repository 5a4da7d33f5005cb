//! Reading the clock again, so that a stale reading does no harm.
//!
//! Another thread can commit with a later reading between our reading and our decision. Ours is then *stale*: seen
//! from it, the other's grant looks like debt, and a bucket refuses although there is room.

use super::source::Clock;
use crate::limiter::Storage;
use crate::sync::{Ordering, Word};
use crate::types::{Decision, Error, FOREVER, Refusal};

/// Whether a refusal at `then` stands at `now`, a later reading. If so, its waits are made to count from `now`.
/// If not, its wait is over, and the caller decides again. Every language's calls go by this rule.
#[inline]
pub fn refusal_stands(refusal: &mut Decision, then: u64, now: u64) -> bool {
    let elapsed = now.saturating_sub(then);
    let stands = elapsed < refusal.retry_after_ns;
    for wait in [&mut refusal.retry_after_ns, &mut refusal.reset_after_ns] {
        if stands && *wait != FOREVER {
            *wait = wait.saturating_sub(elapsed);
        }
    }
    stands
}

/// A reading of the clock, and the limiter's state word just before it.
pub(super) struct Reading {
    state: Option<u64>,
    pub(super) now: u64,
}

#[inline]
fn load(word: &Word) -> u64 {
    // Acquire: pairs with a grant's swap, so whoever sees the grant reads its clock later than the granter did.
    word.load(Ordering::Acquire)
}

impl Reading {
    #[inline]
    pub(super) fn take(store: &impl Storage, clock: &impl Clock) -> Self {
        let state = store.state_word().map(load);
        Self { state, now: clock.now_ns() }
    }

    /// It cannot be if nothing has been granted since.
    #[inline]
    pub(super) fn may_be_stale(&self, store: &impl Storage) -> bool {
        store.minds_stale_time() && store.state_word().is_none_or(|word| Some(load(word)) != self.state)
    }
}

/// What `call` answers at the present time. It leaves in `now` the reading from which the answer's waits count.
#[inline(always)]
pub(super) fn decide_now<T>(
    store: &impl Storage,
    clock: &impl Clock,
    now: &mut u64,
    call: impl Fn(u64) -> Result<T, Refusal>,
) -> Result<T, Refusal> {
    let mut reading = Reading::take(store, clock);
    loop {
        *now = reading.now;
        let mut answer = call(reading.now);
        if let Err(Refusal::Limited(decision)) = &mut answer
            && reading.may_be_stale(store)
        {
            reading = Reading::take(store, clock);
            if !refusal_stands(decision, core::mem::replace(now, reading.now), reading.now) {
                continue;
            }
        }
        return answer;
    }
}

/// Runs a setter's slices to their end, each with a new reading.
pub(super) fn set_now(clock: &impl Clock, slice: impl Fn(u64, usize) -> Result<usize, Error>) -> Result<(), Error> {
    let mut setter = Unfinished { slice, now: clock.now_ns(), progress: 0 };
    while setter.advance()? {
        setter.now = clock.now_ns();
    }
    Ok(())
}

/// A setter between two slices. If the clock panics, dropping this finishes the work at the last reading: a table
/// cannot be left half changed and unlocked, and left locked it would refuse every later setter.
struct Unfinished<F: Fn(u64, usize) -> Result<usize, Error>> {
    slice: F,
    now: u64,
    progress: usize,
}

impl<F: Fn(u64, usize) -> Result<usize, Error>> Unfinished<F> {
    /// Does one slice, and says whether there is another.
    fn advance(&mut self) -> Result<bool, Error> {
        self.progress = (self.slice)(self.now, core::mem::take(&mut self.progress))?;
        Ok(self.progress != 0)
    }
}

impl<F: Fn(u64, usize) -> Result<usize, Error>> Drop for Unfinished<F> {
    fn drop(&mut self) {
        while self.progress != 0 {
            // An error ends the work too, and there is nobody to tell.
            let _ = self.advance();
        }
    }
}
