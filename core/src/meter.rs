//! The choice between algorithms: all that a store needs to know of any of them.

use crate::live::Witness;
use crate::log::Log;
use crate::plan::Plan;
use crate::raw::{Call, Outcome, Retry};
use crate::{Algorithm, FOREVER, Word, bucket, held, window};

/// An algorithm, with the log that a sliding window keeps beside its count.
#[derive(Clone, Copy)]
pub(crate) struct Meter<'a> {
    pub(crate) algorithm: Algorithm,
    pub(crate) log: Log<'a>,
}

impl Meter<'_> {
    #[inline(always)]
    pub(crate) const fn without_log(algorithm: Algorithm) -> Self {
        Self { algorithm, log: Log { ring: &[], pardon: None } }
    }

    /// What `call` does to a limiter at `count`.
    #[cfg_attr(target_has_atomic = "64", inline(always))]
    #[cfg_attr(not(target_has_atomic = "64"), inline(never))]
    pub(crate) fn decide(
        self,
        plan: Plan<'_, Word>,
        count: u64,
        call: Call,
        witness: Witness<'_>,
    ) -> Result<Outcome, Retry> {
        self.decide_inline(plan, count, call, witness)
    }

    #[cfg_attr(not(any(debug_assertions, loom)), inline(always))]
    pub(crate) fn decide_inline(
        self,
        plan: Plan<'_, Word>,
        count: u64,
        call: Call,
        witness: Witness<'_>,
    ) -> Result<Outcome, Retry> {
        Ok(match self.algorithm {
            Algorithm::TokenBucket => bucket::decide(plan, count, call),
            Algorithm::FixedWindow => window::decide(plan, count, call),
            Algorithm::SlidingWindow => self.log.decide(plan, count, call, witness)?,
            Algorithm::Permits => held::decide(plan.limit(), count, call),
        })
    }

    /// Whether a fresh limiter would take a cost of `n`.
    #[inline(always)]
    pub(crate) fn fits(self, plan: Plan<'_, Word>, n: u64) -> bool {
        let bucket = self.algorithm == Algorithm::TokenBucket;
        n != 0 && if bucket { n.saturating_mul(plan.unit()) <= plan.capacity() } else { n <= plan.limit() }
    }

    /// The time from which a limiter at `count` is as new, if that is `now` or earlier.
    #[cfg_attr(target_has_atomic = "64", inline(always))]
    pub(crate) fn fresh_since(self, plan: Plan<'_, Word>, count: u64, now: u64) -> Option<u64> {
        let since = match self.algorithm {
            Algorithm::TokenBucket => bucket::fresh_since(plan, count),
            Algorithm::FixedWindow => window::fresh_since(plan, count),
            Algorithm::SlidingWindow => self.log.fresh_since(plan, count),
            Algorithm::Permits if count == 0 => 0,
            Algorithm::Permits => FOREVER,
        };
        (since <= now && since != FOREVER).then_some(since)
    }

    /// Whether it is a bucket that has used more than its burst at `now`.
    pub(crate) fn in_debt(self, plan: Plan<'_, Word>, count: u64, now: u64) -> bool {
        self.algorithm == Algorithm::TokenBucket && bucket::in_debt(plan, count, now)
    }

    /// The count under `new` that keeps the usage at `now`.
    pub(crate) fn convert(self, old: Plan<'_, Word>, count: u64, new: Plan<'_, Word>, now: u64) -> u64 {
        match self.algorithm {
            Algorithm::TokenBucket => bucket::convert(old, count, new, now),
            Algorithm::FixedWindow => window::convert(old, count, new, now),
            Algorithm::SlidingWindow | Algorithm::Permits => count,
        }
    }
}
