//! The fixed window, as pure arithmetic on one count: `index × stride + used`.

use crate::bucket::Step;
use crate::plan::{Field, Plan, TOP};
use crate::ratio::divide;
use crate::raw::{Call, Op, Outcome, Verdict};
use crate::saved::Saved;
use crate::{Error, FOREVER};

/// One window, and what is used in it.
struct Window {
    index: u64,
    /// The count with nothing used.
    floor: u64,
    used: u64,
}

impl Window {
    /// Window `index`, or the count's own if that is later: a stale call is charged to the newest window.
    #[cfg_attr(target_has_atomic = "64", inline(always))]
    fn new(plan: Plan<'_, impl Field>, count: u64, mut index: u64) -> Self {
        let stride = plan.unit();
        if count.saturating_sub(index.saturating_mul(stride)) >= stride {
            index = plan.tokens_in(count);
        }
        let floor = index.saturating_mul(stride);
        Self { index, floor, used: count.saturating_sub(floor) }
    }
}

/// When window `index` starts; [`FOREVER`] if time ends first.
#[cfg_attr(target_has_atomic = "64", inline(always))]
fn start(plan: Plan<'_, impl Field>, index: u64) -> u64 {
    match index.saturating_mul(plan.period()).saturating_add(plan.origin()) {
        FOREVER => FOREVER,
        start => start.saturating_sub(plan.lead()),
    }
}

/// The window that holds `now`, even past the plan's life.
fn index_at(plan: Plan<'_, impl Field>, now: u64) -> u64 {
    plan.saturating_tick_at(now.saturating_add(plan.lead()))
}

/// What `call` does to a window at `count`.
#[cfg_attr(not(any(debug_assertions, loom)), inline(always))]
pub(crate) fn decide(plan: Plan<'_, impl Field>, count: u64, call: Call) -> Outcome {
    let Call { op, n, now, detail } = call;
    let Window { index, floor, used } = match plan.tick_at(now.saturating_add(plan.lead())) {
        Ok(current) => match Window::new(plan, count, current) {
            // The count's own window can lie past the plan's life, where a grant would overflow the count.
            window if window.index != current && window.floor.saturating_add(plan.unit()) > TOP + 1 => {
                return Outcome::failed(Error::Range);
            }
            window => window,
        },
        Err(error) => return Outcome::failed(error),
    };
    let limit = plan.limit();
    let until_end = || match start(plan, index.wrapping_add(1)) {
        FOREVER => FOREVER,
        end => end.saturating_sub(now),
    };
    // A time before creation counts as creation.
    let is_first = || index == 0 && plan.origin() == plan.grid();
    let admitted = Outcome::unchanged(Verdict::Admitted, count);
    let leaving = |used: u64| Outcome::storing(floor.wrapping_add(used));

    let mut outcome = match op {
        Op::AcquireUpTo | Op::Reserve { .. } | Op::Balance | Op::Release => return Outcome::failed(Error::Unsupported),
        Op::Cancel { count: left, .. } if left != count || n == 0 => Outcome::unchanged(Verdict::Limited, count),
        Op::Cancel { .. } => Outcome::storing(count.saturating_sub(n)),
        _ if n == 0 => admitted,
        Op::TryAcquire | Op::Peek => match (Step { floor, cost: n, ceiling: floor.wrapping_add(limit) }).apply(count) {
            Ok(_) if matches!(op, Op::Peek) => admitted,
            Ok(next) => Outcome::storing(next),
            Err(_) => Outcome::refused(count, if n > limit { FOREVER } else { until_end() }),
        },
        Op::Charge => leaving(used.saturating_add(n).min(plan.unit().wrapping_sub(1))),
        Op::Refund { granted_at } if used == 0 || granted_at < start(plan, index) && !is_first() => admitted,
        Op::Refund { .. } => leaving(used.saturating_sub(n)),
    };
    if detail.wants_decision(outcome.verdict) {
        let used = outcome.count.saturating_sub(floor);
        outcome.decision.remaining = limit.saturating_sub(used);
        outcome.decision.reset_after_ns = if used == 0 { 0 } else { until_end() };
    }
    outcome
}

/// The step of a call that is in range, for a store that knows nothing else and last had `count`.
pub(crate) fn step(plan: Plan<'_, impl Field>, count: u64, n: u64, now: u64) -> Step {
    let floor = Window::new(plan, count, index_at(plan, now)).floor;
    Step { floor, cost: n, ceiling: floor.saturating_add(plan.limit()) }
}

/// The time from which nothing is used.
#[cfg_attr(target_has_atomic = "64", inline(always))]
pub(crate) fn fresh_since(plan: Plan<'_, impl Field>, count: u64) -> u64 {
    let window = Window::new(plan, count, 0);
    if count == 0 { 0 } else { start(plan, window.index.wrapping_add((window.used != 0).into())) }
}

/// The count under `new` that keeps what is used in the newest window.
pub(crate) fn convert(old: Plan<'_, impl Field>, count: u64, new: Plan<'_, impl Field>, now: u64) -> u64 {
    let window = Window::new(old, count, index_at(old, now));
    let index = index_at(new, now.max(start(old, window.index)));
    let stride = new.unit();
    index.saturating_mul(stride).saturating_add(window.used.min(stride.wrapping_sub(1))).min(TOP)
}

/// What is used in the newest window, and how far into it `now` is.
pub(crate) fn capture(plan: Plan<'_, impl Field>, count: u64, now: u64) -> Saved {
    let window = Window::new(plan, count, index_at(plan, now));
    let elapsed = now.saturating_add(plan.lead()).saturating_sub(plan.origin());
    Saved { used: window.used, phase: elapsed.saturating_sub(window.index.saturating_mul(plan.period())) }
}

/// `saved`, after `slept` more. Its phase counts from the window before, so that the restored window is not taken
/// for the first, which accepts refunds of any earlier time.
pub(crate) fn age(plan: Plan<'_, impl Field>, saved: Saved, slept: u64) -> Saved {
    let (windows, phase) = divide(u128::from(saved.phase) + u128::from(slept), plan.period().into());
    let used = if windows == 0 { saved.used.min(plan.unit().wrapping_sub(1)) } else { 0 };
    Saved { used, phase: (phase as u64).checked_add(plan.period()).unwrap_or(phase as u64) }
}
