//! One claim, and the three things that a joint claim does with it: look, take and undo.

use crate::algorithm::{Standing, Write};
use crate::limiter::{Limiter, Permits, Storage, update_permits};
use crate::state::operations::take;
use crate::state::{Answer, Encoding, NO_SALT, Operation, Ring, Snapshot, salted};
use crate::sync::Word;
use crate::table::Key;
use crate::types::{Decision, Error, Refusal};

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

/// A grant that was made, or that a look has found room for.
#[derive(Clone, Copy, Default)]
pub(super) struct Grant {
    pub(super) decision: Decision,
    salt: u64,
    /// The count before it, if it is one plain swap from there.
    swap_from: Option<u64>,
    count: u64,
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

    /// Whether the look that gave `grant` found a key with no slot.
    pub(super) fn is_new_key(&self, grant: &Grant) -> bool {
        matches!(self.target, Target::Key(_)) && grant.salt == NO_SALT
    }

    /// Works out the `grant` of `cost`, and writes nothing.
    #[inline]
    pub(super) fn look(&self, cost: u64, grant: &mut Grant, now: u64) -> Result<(), Refusal> {
        self.update(Take::<true>(cost), now).map(|found| *grant = found)
    }

    /// Makes the `grant` that a look has worked out, or decides again if that no longer applies.
    #[inline]
    pub(super) fn take(&self, cost: u64, grant: &mut Grant, now: u64) -> Result<(), Refusal> {
        if let (Target::Limiter(memory), Some(before)) = (&self.target, grant.swap_from)
            && let Some(word) = memory.state_word()
        {
            let (seen, encoding) = (salted(before, grant.salt), Encoding::Salted { salt: grant.salt });
            if (Snapshot { word, seen, encoding, ring: Ring::NONE }).swap(grant.count) {
                return Ok(());
            }
        }
        self.take_afresh(cost, grant, now)
    }

    #[inline(never)]
    fn take_afresh(&self, cost: u64, grant: &mut Grant, now: u64) -> Result<(), Refusal> {
        self.update(Take::<false>(cost), now).map(|made| *grant = made)
    }

    /// Gives back as much of a `grant` as is safe.
    #[cold]
    pub(super) fn undo(&self, cost: u64, &Grant { count, salt, .. }: &Grant, now: u64) {
        if cost != 0 && !matches!(self.target, Target::Key(key) if count == cost && key.undo_only_grant(count, salt)) {
            // After an error the cost stays charged, which is safe.
            let _ = self.update(Undo { cost, count, salt }, now);
        }
    }

    #[inline(always)]
    fn update<O: Operation>(&self, operation: O, now: u64) -> Answer<O> {
        match &self.target {
            Target::Limiter(memory) => memory.update(operation, now),
            Target::Key(key) => key.update(operation, now),
            Target::Permits(memory) => update_permits(memory, operation),
        }
    }
}

#[derive(Clone, Copy)]
struct Take<const LOOK_ONLY: bool>(u64);

impl<const LOOK_ONLY: bool> Operation for Take<LOOK_ONLY> {
    type Done = Grant;
    type Failed = Refusal;
    const READ_ONLY: bool = LOOK_ONLY;

    #[inline(always)]
    fn apply(self, standing: &impl Standing, salt: u64) -> Result<(Write, Grant), Refusal> {
        let (write, before) = (take::<Refusal>(standing, self.0)?, standing.count());
        let swap_from = matches!(write, Write::Count(_)).then_some(before);
        Ok((write, Grant { decision: standing.describe(write), salt, swap_from, count: write.count(before) }))
    }
}

/// Undoes a grant of `cost` that left `count` under `salt`.
#[derive(Clone, Copy)]
struct Undo {
    cost: u64,
    count: u64,
    salt: u64,
}

impl Operation for Undo {
    type Done = ();
    type Failed = Error;

    fn apply(self, standing: &impl Standing, salt: u64) -> Result<(Write, ()), Error> {
        Ok((standing.undo(self.cost, (salt == self.salt).then_some(self.count)), ()))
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
        let (claim, mut grant) = (limiter.claim(n), Grant::default());
        claim.take(n, &mut grant, 0).unwrap();
        move || claim.undo(n, &grant, 0)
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
