//! The token bucket, as pure arithmetic on one count.
//!
//! The count is the tick at which the bucket is full again. Time raises a *floor* under it, a grant adds its *cost*,
//! and the sum must stay within a *ceiling* of one burst above the floor.

use crate::plan::{Field, Plan, TOP};
use crate::ratio::{divide, rarely, saturate};
use crate::raw::{Call, Detail, Op, Outcome, Verdict};
use crate::{Error, FOREVER};

/// All that a store must do to admit a call.
#[derive(Clone, Copy)]
pub(crate) struct Step {
    pub(crate) floor: u64,
    pub(crate) cost: u64,
    pub(crate) ceiling: u64,
}

impl Step {
    /// The count after the step, as `Ok` if that is within the ceiling.
    #[inline(always)]
    pub(crate) fn apply(self, count: u64) -> Result<u64, u64> {
        let (next, overflow) = count.max(self.floor).overflowing_add(self.cost);
        if overflow {
            rarely();
            return Err(u64::MAX);
        }
        if next <= self.ceiling { Ok(next) } else { Err(next) }
    }
}

/// What `call` does to a bucket at `count`.
#[cfg_attr(not(any(debug_assertions, loom)), inline(always))]
pub(crate) fn decide<F: Field>(plan: Plan<'_, F>, count: u64, call: Call) -> Outcome {
    match plan.tick_at(call.now) {
        Ok(floor) => Bucket { plan, count, floor, call }.decide(),
        Err(error) => Outcome::failed(error),
    }
}

/// The step of a call that is in range and may wait `max_wait`, for a store that knows nothing else.
pub(crate) fn step(plan: Plan<'_, impl Field>, n: u64, max_wait: u64, now: u64) -> Step {
    let floor = plan.saturating_tick_at(now);
    let queue = if plan.queue() == 0 { u64::MAX } else { plan.queue().saturating_mul(plan.unit()) };
    let latest =
        plan.saturating_tick_at(now.saturating_add(max_wait)).min(floor.saturating_add(queue)).min(plan.last_tick());
    Step { floor, cost: n.saturating_mul(plan.unit()), ceiling: latest.saturating_add(plan.capacity()) }
}

/// Whether more than a burst is used at `now`.
pub(crate) fn in_debt(plan: Plan<'_, impl Field>, count: u64, now: u64) -> bool {
    count.saturating_sub(plan.saturating_tick_at(now)) > plan.capacity()
}

/// The time from which the bucket is full.
#[cfg_attr(target_has_atomic = "64", inline(always))]
pub(crate) fn fresh_since(plan: Plan<'_, impl Field>, count: u64) -> u64 {
    if count == 0 { 0 } else { plan.wait_for(count, 0) }
}

/// The count under `new` that keeps the balance at `now`. Rounding goes against the caller.
pub(crate) fn convert(old: Plan<'_, impl Field>, count: u64, new: Plan<'_, impl Field>, now: u64) -> u64 {
    let used = count.saturating_sub(old.saturating_tick_at(now));
    let rescale = |ticks: u64| divide(u128::from(ticks) * u128::from(new.unit()), old.unit().into());
    let used = match old.capacity().checked_sub(used) {
        Some(credit) => new.capacity().saturating_sub(saturate(rescale(credit).0)),
        None => {
            let (debt, rest) = rescale(used.wrapping_sub(old.capacity()));
            new.capacity().saturating_add(saturate(debt + u128::from(rest != 0)))
        }
    };
    count_at(new, used, now)
}

/// The count at which `used` ticks were missing `slept` before `now`.
pub(crate) fn restore(plan: Plan<'_, impl Field>, used: u64, slept: u64, now: u64) -> u64 {
    count_at(plan, used.saturating_sub(plan.ticks_in(slept)), now)
}

fn count_at(plan: Plan<'_, impl Field>, used: u64, now: u64) -> u64 {
    // After the origin, `now` may lie part of the way through a tick.
    let partial_tick = u64::from(used != 0 && now > plan.origin() && !plan.tick_is_nanosecond());
    plan.saturating_tick_at(now).saturating_add(used).saturating_add(partial_tick).min(TOP)
}

struct Bucket<'a, F> {
    plan: Plan<'a, F>,
    count: u64,
    floor: u64,
    call: Call,
}

impl<F: Field> Bucket<'_, F> {
    #[inline(always)]
    fn decide(&self) -> Outcome {
        let Call { op, n, detail, .. } = self.call;
        let mut outcome = match op {
            Op::TryAcquire | Op::Peek | Op::AcquireUpTo | Op::Reserve { .. } => self.acquire(),
            Op::Cancel { count, .. } if count != self.count || n == 0 => self.unchanged(Verdict::Limited),
            Op::Balance => {
                let used = self.count.saturating_sub(self.floor);
                let ticks = self.plan.capacity().wrapping_sub(used);
                return Outcome { value: self.plan.unit(), ..Outcome::unchanged(Verdict::Admitted, ticks) };
            }
            Op::Release => return Outcome::failed(Error::Unsupported),
            _ if n == 0 => self.unchanged(Verdict::Admitted),
            Op::Cancel { .. } => Outcome::storing(self.count.saturating_sub(self.ticks(n))),
            // Stopping at the floor keeps a call with an older time from finding the surplus.
            Op::Refund { .. } if self.count <= self.floor => self.unchanged(Verdict::Admitted),
            Op::Refund { .. } => Outcome::storing(self.count.saturating_sub(self.ticks(n)).max(self.floor)),
            Op::Charge => Outcome::storing(self.count.max(self.floor).saturating_add(self.ticks(n)).min(TOP)),
        };
        if detail.wants_decision(outcome.verdict) {
            outcome.decision.remaining = self.remaining(outcome.count);
            outcome.decision.reset_after_ns = self.wait_for(outcome.count);
        }
        outcome
    }

    #[inline(always)]
    fn acquire(&self) -> Outcome {
        let Call { op, mut n, .. } = self.call;
        if n == 0 {
            return self.unchanged(Verdict::Admitted);
        }
        if matches!(op, Op::AcquireUpTo) {
            // With nothing there, ask for one, so that the refusal says when it comes.
            n = self.remaining(self.count).min(n).max(1);
        }
        let capacity = self.plan.capacity();
        let step = Step { floor: self.floor, cost: self.ticks(n), ceiling: self.floor.wrapping_add(capacity) };
        match step.apply(self.count) {
            Ok(_) if matches!(op, Op::Peek) => self.unchanged(Verdict::Admitted),
            Ok(next) => Outcome { value: if matches!(op, Op::AcquireUpTo) { n } else { 0 }, ..Outcome::storing(next) },
            Err(_) if self.call.detail == Detail::Admission => self.unchanged(Verdict::Limited),
            Err(_) if step.cost > capacity => self.refused(Verdict::Never, FOREVER),
            Err(next) => self.postpone(next, next.wrapping_sub(capacity)),
        }
    }

    /// Books or refuses a call whose tokens are there only at tick `due`.
    #[inline(always)]
    fn postpone(&self, next: u64, due: u64) -> Outcome {
        let (plan, now) = (self.plan, self.call.now);
        if due > plan.last_tick() {
            // Only here can the wait be endless, or end past the plan's life.
            rarely();
            return if plan.wait_for(due, now) == FOREVER {
                self.refused(Verdict::Never, FOREVER)
            } else {
                Outcome::failed(Error::Range)
            };
        }
        let Op::Reserve { max_wait } = self.call.op else {
            let wanted = self.call.detail.wants_decision(Verdict::Limited);
            return self.refused(Verdict::Limited, if wanted { plan.wait_for(due, now) } else { 0 });
        };
        let delay = plan.wait_for(due, now);
        let until_queue_has_room = match plan.queue() {
            0 => 0,
            queue => self.wait_for(due.saturating_sub(self.ticks(queue))),
        };
        match delay.saturating_sub(max_wait).max(until_queue_has_room) {
            0 => Outcome { value: delay, ..Outcome::storing(next) },
            retry_after => self.refused(Verdict::Limited, retry_after),
        }
    }

    #[inline(always)]
    fn unchanged(&self, verdict: Verdict) -> Outcome {
        Outcome::unchanged(verdict, self.count)
    }

    #[inline(always)]
    fn refused(&self, verdict: Verdict, retry_after: u64) -> Outcome {
        let mut outcome = self.unchanged(verdict);
        outcome.decision.retry_after_ns = retry_after;
        outcome
    }

    #[cfg_attr(target_has_atomic = "64", inline(always))]
    fn ticks(&self, tokens: u64) -> u64 {
        let unit = self.plan.unit();
        // A checked 64-bit multiply is dear on a microcontroller.
        if !cfg!(target_pointer_width = "64") && tokens == 1 { unit } else { tokens.saturating_mul(unit) }
    }

    #[cfg_attr(target_has_atomic = "64", inline(always))]
    fn remaining(&self, count: u64) -> u64 {
        self.plan.tokens_in(self.plan.capacity().saturating_sub(count.saturating_sub(self.floor)))
    }

    #[cfg_attr(target_has_atomic = "64", inline(always))]
    fn wait_for(&self, tick: u64) -> u64 {
        if tick <= self.floor { 0 } else { self.plan.wait_for(tick, self.call.now) }
    }
}
