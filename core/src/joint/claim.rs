//! One claim, and the three things that a joint claim does with it: look, take and undo.

use crate::algorithm::{Refund, Time, Write};
use crate::limiter::{Limiter, Permits, Storage, in_steps, update_permits};
use crate::state::{Operation, Snapshot, State};
use crate::sync::Word;
use crate::table::Key;
use crate::types::{Decision, Error, Verdict};
use core::cell::Cell;

/// A cost on one limiter, key or set of permits. Their `claim` methods make one.
#[derive(Clone, Copy, Debug)]
pub struct Claim<'a> {
    target: Target<'a>,
    pub(super) n: u64,
}

#[derive(Clone, Copy, Debug)]
enum Target<'a> {
    Limiter(&'a [Word]),
    Key(Key<'a>),
    Permits(&'a [Word]),
}

impl<M: AsRef<[Word]>> Limiter<M> {
    /// A cost of `n` on this limiter, for [`try_acquire_all`](crate::try_acquire_all).
    pub fn claim(&self, n: u64) -> Claim<'_> {
        Claim::on_limiter(self.0.as_ref(), n)
    }
}

impl<'a> Limiter<Key<'a>> {
    /// A cost of `n` on this key, for [`try_acquire_all`](crate::try_acquire_all).
    pub fn claim(&self, n: u64) -> Claim<'a> {
        Claim { target: Target::Key(self.0), n }
    }
}

impl<M: AsRef<[Word]>> Permits<M> {
    /// `n` of these permits, for [`try_acquire_all`](crate::try_acquire_all). Give them back with
    /// [`release`](Self::release).
    pub fn claim(&self, n: u32) -> Claim<'_> {
        Claim::on_permits(self.words(), n.into())
    }
}

/// A joint claim's work on one limiter.
#[derive(Default)]
pub(super) struct Part {
    pub(super) cost: u64,
    /// The state that the grant leaves.
    pub(super) left: Cell<State>,
    pub(super) decision: Cell<Decision>,
}

impl<'a> Claim<'a> {
    pub(crate) fn on_limiter(memory: &'a [Word], n: u64) -> Self {
        Self { target: Target::Limiter(memory), n }
    }

    /// The magic number in `memory` must have been checked.
    pub(crate) fn on_permits(memory: &'a [Word], n: u64) -> Self {
        Self { target: Target::Permits(memory), n }
    }

    pub(super) fn has_limiter_of(&self, other: &Self) -> bool {
        match (&self.target, &other.target) {
            (Target::Limiter(a), Target::Limiter(b)) | (Target::Permits(a), Target::Permits(b)) => {
                a.as_ptr() == b.as_ptr()
            }
            (Target::Key(a), Target::Key(b)) => a.is(b),
            _ => false,
        }
    }

    pub(super) fn is_on_bucket(&self) -> bool {
        match &self.target {
            Target::Limiter(memory) => memory.bucket_view().is_some(),
            Target::Key(key) => key.minds_stale_time(),
            Target::Permits(_) => false,
        }
    }

    /// The grant of this claim and the snapshot to swap it into, if it is on a bucket that is quick to find and has room.
    #[inline(always)]
    pub(super) fn quick_grant(&self, now: u64) -> Option<(Snapshot<'_>, State, Decision)> {
        let (view, now) = match &self.target {
            Target::Limiter(memory) => (memory.bucket_view()?, memory.own_time(now)),
            Target::Key(key) => (key.bucket_view()?, key.own_time(now)),
            Target::Permits(_) => return None,
        };
        let bucket = view.counted().at(Time::at(now)).ok()?;
        let write @ Write::Count(_) = bucket.take(self.n)? else { return None };
        Some((view.snapshot, view.snapshot.state.after(write), bucket.describe(write)))
    }

    /// Takes the cost of `part`, or only `looks` whether it could, and records the answer there.
    #[cfg_attr(target_pointer_width = "64", inline(always))]
    pub(super) fn decide(&self, part: &Part, looks: bool, now: u64) -> Result<Verdict, Error> {
        self.update(
            now,
            #[inline(always)]
            move |it, state| {
                let numbers = (!looks || it.take(part.cost).is_none()).then_some(&part.decision);
                let (write, verdict) = it.judge(part.cost, numbers)?;
                part.left.set(state.after(write));
                Ok((if looks { write.probe() } else { write }, verdict))
            },
        )
    }

    /// Whether the look that `part` records found a key with no slot.
    pub(super) fn is_new_key(&self, part: &Part) -> bool {
        matches!(self.target, Target::Key(_)) && part.left.get().salt == 0
    }

    /// Gives back as much as is safe of the grant of `cost` that `left` this state.
    /// After an error the cost stays charged, which is safe too.
    #[cold]
    pub(super) fn undo(&self, cost: u64, left: State, now: u64) {
        let granted_at = match &self.target {
            _ if cost == 0 => return,
            Target::Key(key) if left.count == cost && key.undo_only_grant(left) => return,
            Target::Key(key) => key.own_time(now),
            Target::Limiter(memory) | Target::Permits(memory) => memory.own_time(now),
        };
        let _ = in_steps(Refund::new(cost, granted_at), |grant| {
            self.update(now, move |it, state| Ok(it.undo(grant, (state.salt == left.salt).then_some(left.count))))
        });
    }

    #[cfg_attr(target_pointer_width = "64", inline(always))]
    fn update<T, E: From<Error>>(&self, now: u64, operation: impl Operation<Word, T, E>) -> Result<T, E> {
        match &self.target {
            Target::Limiter(memory) => memory.update_inline(now, operation),
            Target::Key(key) => key.update_inline(now, operation),
            Target::Permits(memory) => update_permits(memory, operation),
        }
    }
}

#[cfg(all(test, not(loom)))]
mod tests {
    use super::*;
    use crate::{HOUR, LIMITER_WORDS, Quota};

    type Any = Limiter<[Word; LIMITER_WORDS + 10]>;

    const TIMED: [Quota; 3] =
        [Quota::token_bucket(5, HOUR), Quota::fixed_window(5, HOUR), Quota::sliding_window(5, HOUR)];

    fn remaining(limiter: &Any) -> u64 {
        limiter.peek(0, 0).unwrap().remaining
    }

    /// Takes `n`, and returns what a joint claim would do on losing a race for a later claim.
    fn take(limiter: &Any, n: u64) -> impl Fn() {
        let claim = limiter.claim(n);
        let part = Part { cost: n, ..Part::default() };
        assert!(claim.decide(&part, false, 0) == Ok(Verdict::Admitted));
        move || claim.undo(n, part.left.get(), 0)
    }

    #[test]
    fn undoing_a_claim_gives_back_its_cost_and_no_more() {
        for (quota, left) in TIMED.into_iter().zip([1, 1, 2]) {
            let limiter = Any::with_log(quota);
            assert!(limiter.allow(1, 0));
            [2, 0].into_iter().for_each(|n| take(&limiter, n)());
            assert_eq!(remaining(&limiter), 4, "{quota:?}");
            // After a later grant, only a log can still tell the two apart.
            let undo = take(&limiter, 1);
            assert!(limiter.allow(2, 0));
            undo();
            assert_eq!(remaining(&limiter), left, "{quota:?}");
        }
    }

    #[test]
    fn a_grant_that_was_refunded_or_reset_has_nothing_left_to_undo() {
        let log = Any::with_log(TIMED[2]);
        let undo = take(&log, 1);
        assert!(log.allow(3, 0));
        log.refund(2, 0, 0).unwrap();
        undo();
        assert_eq!(remaining(&log), 3);

        for limiter in TIMED.map(Any::with_log) {
            let undo = take(&limiter, 1);
            assert!(limiter.reset(0).is_ok() && limiter.allow(1, 0));
            undo();
            assert_eq!(remaining(&limiter), 4);
        }
    }
}
