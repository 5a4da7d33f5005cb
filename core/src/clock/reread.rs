//! Reading the clock again, so that a stale reading does no harm.
//!
//! Another thread can commit with a later reading between our reading and our decision. Ours is then *stale*: seen
//! from it, the other's grant looks like debt, and a bucket refuses although there is room.

use super::source::Clock;
use crate::limiter::Storage;
use crate::state::in_turn;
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

/// The limiter's state word, where that is at hand. Load it before reading the clock.
pub(super) fn state_of(store: &impl Storage) -> Option<u64> {
    // Acquire: pairs with a grant's swap, so whoever sees the grant reads its clock later than the granter did.
    store.state_word().map(|word| word.load(Ordering::Acquire))
}

/// Whether a reading that was taken after `state` may be stale. That takes a grant in between.
pub(super) fn may_be_stale(store: &impl Storage, state: Option<u64>) -> bool {
    store.minds_stale_time() && (state.is_none() || state_of(store) != state)
}

/// What `call` answers at the present time. It leaves in `now` the reading from which the answer's waits count.
#[inline(always)]
pub(super) fn decide_now<T>(
    store: &impl Storage,
    clock: &impl Clock,
    now: &mut u64,
    call: impl Fn(u64) -> Result<T, Refusal>,
) -> Result<T, Refusal> {
    let mut state;
    (state, *now) = (state_of(store), clock.now_ns());
    loop {
        let (then, mut answer) = (*now, call(*now));
        if let Err(Refusal::Limited(decision)) = &mut answer
            && may_be_stale(store, state)
        {
            (state, *now) = (state_of(store), clock.now_ns());
            if !refusal_stands(decision, then, *now) {
                continue;
            }
        }
        return answer;
    }
}

/// Runs a setter's slices to their end, each with a new reading. A `sweep` holds the `lock` between its slices.
pub(super) fn set_now(
    lock: Option<&Word>,
    clock: &impl Clock,
    sweep: bool,
    slice: impl Fn(u64, usize) -> Result<usize, Error>,
) -> Result<(), Error> {
    in_turn(lock, || {
        let mut setter = Unfinished { slice: &slice, sweep, now: 0, progress: 0 };
        loop {
            setter.now = clock.now_ns();
            setter.progress = (setter.slice)(setter.now, core::mem::take(&mut setter.progress))?;
            if setter.progress == 0 {
                return Ok(());
            }
        }
    })
}

/// A setter between two slices. If the clock panics, dropping this finishes a sweep at the last reading: a table
/// cannot be left half changed and unlocked, and left locked it would refuse every later setter.
struct Unfinished<F: Fn(u64, usize) -> Result<usize, Error>> {
    slice: F,
    sweep: bool,
    now: u64,
    progress: usize,
}

impl<F: Fn(u64, usize) -> Result<usize, Error>> Drop for Unfinished<F> {
    fn drop(&mut self) {
        while self.sweep && self.progress != 0 {
            self.progress = (self.slice)(self.now, self.progress).unwrap_or(0);
        }
    }
}
