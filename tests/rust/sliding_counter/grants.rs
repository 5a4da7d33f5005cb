//! The counter against lists of grants: one that knows only what is promised, and the ledger, which is exact.

use crate::homes::{Budget, HOMES, Home, on};
use crate::ledger::{Ledger, MAX_CHARGE};
use crate::random::{MAX_LIMIT, Pick, check, origin, steps, weighted};
use pawl_core::{Error, FOREVER, MINUTE, Quota, Refusal};
use proptest::{prelude::*, sample::select};

/// Where the total of all grants ends.
const MAX_TOTAL: u64 = (1 << 62) - 1;

weighted!(Time: Same 2, Soon 2, WithinASegment 6, WithinAPeriod 3, WhenDue 3, Later 1);
weighted!(Reading: Current 4, Stale 1);
weighted!(Cost: One 1, Small 3, NearTheLimit 1, Any 1);
weighted!(Op: TryAcquire 30, Charge 1, Refund 6, SetLimit 1, SetPeriod 1, Reset 1);
type Step = (Time, Reading, Op, Cost, [Pick; 4]);
type Case = (Home, [Pick; 3], u64, Vec<Step>);

fn cases() -> impl Strategy<Value = Case> {
    (select(&HOMES), any::<[Pick; 3]>(), origin(), steps(150, any::<Step>()))
}

fn with_any_limit(period: u64, limit: Pick, kind: Pick) -> Quota {
    let most = [20, 5000, MAX_LIMIT][kind.evenly(u64::MAX) as usize % 3];
    Quota::sliding_counter(limit.up_to(most.min(period.saturating_mul(100))), period)
}

fn any_quota([kind, period, limit]: [Pick; 3]) -> Quota {
    let period = kind.one_of(&[1 + period.evenly(19), 17 + period.evenly(999), MINUTE, period.up_to(u64::MAX).max(1)]);
    with_any_limit(period, limit, kind)
}

fn pass_time(clock: u64, time: Time, gap: Pick, period: u64, due: u64) -> u64 {
    let later = match time {
        Time::Same => clock,
        Time::Soon => clock.saturating_add(gap.evenly(2)),
        Time::WithinASegment => clock.saturating_add(gap.evenly(period / 16)),
        Time::WithinAPeriod => clock.saturating_add(gap.up_to(period)),
        Time::WhenDue => due.saturating_sub(gap.evenly(1)),
        Time::Later => clock.saturating_add(gap.up_to(period.saturating_mul(3))),
    };
    // The clock's last instant stands for "never".
    later.clamp(clock, FOREVER - 1)
}

fn cost(size: Cost, pick: Pick, limit: u64) -> u64 {
    [1, pick.up_to(limit / 4), pick.up_to(limit + 1), pick.up_to(u64::MAX)][size as usize]
}

/// A call with an old time was made at some moment between that time and the clock.
#[derive(Debug)]
struct Grant {
    time: u64,
    /// The latest time of any grant or creation until then.
    no_earlier: u64,
    n: u64,
}

fn keep_the_promises((home, shape, created, steps): Case, in_order: bool) {
    let (quota, created) = (any_quota(shape), created.min(FOREVER - 1));
    let (budget, Quota { limit, period_ns, .. }) = (Budget::new(home, quota, created), quota);
    let period = u128::from(period_ns);
    let longest = if period <= 16 { period } else { (17 * period).div_ceil(16) };
    let (mut grants, mut clock, mut due, mut total) = (Vec::<Grant>::new(), created, 0, 0);
    for (time, reading, op, size, [gap, lag, pick, other]) in steps {
        clock = pass_time(clock, time, gap, period_ns, due);
        let is_stale = reading == Reading::Stale && !in_order;
        let now = if is_stale { clock.saturating_sub(lag.up_to(period_ns.saturating_mul(2))) } else { clock };
        let (n, date) = (cost(size, pick, limit), now.max(grants.last().map_or(created, |last| last.no_earlier)));
        let used_within = |grants: &[Grant], span: u128| -> u64 {
            grants.iter().filter(|grant| u128::from(date - grant.no_earlier) < span).map(|grant| grant.n).sum()
        };
        if op == Op::Refund {
            let Some(grant) = grants.iter_mut().rev().nth(other.skewed(15, 4) as usize) else { continue };
            let n = pick.up_to(grant.n);
            on!(budget.refund(n, grant.time, now)).unwrap();
            grant.n -= n;
            continue;
        }
        let (before, answer) = (on!(budget.peek(0, now)).unwrap(), on!(budget.try_acquire(n, now)));
        let (surely, perhaps) = (used_within(&grants, period), used_within(&grants, longest));
        assert!(before.remaining <= limit - surely, "too much at {now}: {quota:?} {grants:?}");
        assert!(
            !in_order || before.remaining >= limit.saturating_sub(perhaps),
            "too little at {now}: {quota:?} {grants:?}"
        );
        match answer {
            Ok(decision) => {
                assert_eq!(Some(decision.remaining), before.remaining.checked_sub(n));
                assert_eq!(on!(budget.peek(0, now)), Ok(decision));
                if n != 0 {
                    grants.push(Grant { time: now, no_earlier: date, n });
                    total += n;
                }
            }
            Err(Refusal::Limited(decision)) => {
                due = now + decision.retry_after_ns;
                assert!(n > before.remaining && u128::from(due - date) <= longest);
                assert!(on!(budget.peek(n, due - 1)).is_err() && on!(budget.peek(0, due)).unwrap().remaining >= n);
            }
            Err(Refusal::Never(_)) => {
                assert!(n > limit || n > before.remaining && u128::from(date) + longest >= FOREVER.into());
            }
            Err(Refusal::Error(error)) => return assert!(error == Error::Range && total + n > MAX_TOTAL),
        }
        let wait = on!(budget.peek(0, now)).unwrap().reset_after_ns;
        assert_eq!(wait == 0, budget.remaining(now) == limit);
        if wait != 0 && wait != FOREVER {
            assert!(budget.remaining(now + wait - 1) < limit && budget.remaining(now + wait) == limit);
        }
    }
}

#[test]
fn it_never_passes_its_limit_and_is_at_most_a_sixteenth_late() {
    check(1500, cases(), |case| keep_the_promises(case, true));
}

#[test]
fn times_out_of_order_never_pass_the_limit() {
    check(1500, cases(), |case| keep_the_promises(case, false));
}

fn follow_the_ledger((home, shape, created, steps): Case) {
    let (quota, created) = (any_quota(shape), created.min(FOREVER - 1));
    let (budget, mut ledger) = (Budget::new(home, quota, created), Ledger::new(quota, 0, created));
    // The ledger does not follow older times across a refund, nor grants across a setter.
    let (mut clock, mut due, mut total, mut refunded_at, mut since) = (created, 0, 0, 0, created);
    for (time, reading, op, size, [gap, lag, pick, other]) in steps {
        let Quota { limit, period_ns, .. } = ledger.quota;
        clock = pass_time(clock, time, gap, period_ns, due);
        // A key that has no slot is dated after every eviction, which is the table's business.
        let is_stale = reading == Reading::Stale && home != Home::Key;
        let now = if is_stale { clock.saturating_sub(lag.up_to(period_ns)).max(refunded_at) } else { clock };
        let n = cost(size, pick, limit);
        total += n.min(limit.max(MAX_CHARGE));
        if total > MAX_TOTAL {
            return;
        }
        match op {
            Op::TryAcquire => {
                assert_eq!(on!(budget.peek(n, now)), ledger.peek(n, now), "{n} at {now}: {ledger:?}");
                let answer = on!(budget.try_acquire(n, now));
                assert_eq!(answer, ledger.try_acquire(n, now), "{n} at {now}: {ledger:?}");
                if let Err(Refusal::Limited(decision)) = answer {
                    due = now + decision.retry_after_ns;
                }
            }
            Op::Charge => {
                on!(budget.charge(n, now)).unwrap();
                ledger.charge(n, now);
            }
            Op::Refund => {
                let granted_at = clock.saturating_sub(other.up_to(period_ns.saturating_add(period_ns / 8))).max(since);
                on!(budget.refund(n, granted_at, clock)).unwrap();
                ledger.refund(n, granted_at, clock);
                refunded_at = clock;
            }
            Op::SetLimit | Op::SetPeriod => {
                let quota = if op == Op::SetLimit {
                    with_any_limit(period_ns, pick, other)
                } else {
                    any_quota([lag, pick, other])
                };
                budget.set_quota(quota, clock).unwrap();
                ledger.set_quota(quota, created, clock);
                since = if quota.period_ns == period_ns { since } else { clock };
                assert_eq!(on!(budget.quota()), Ok(quota));
            }
            Op::Reset => {
                // A key's reset cannot go back before its table's last change.
                let now = if home == Home::Key { clock } else { now };
                on!(budget.reset(now)).unwrap();
                ledger.reset(now);
                since = now;
            }
        }
    }
}

#[test]
fn it_follows_the_ledger() {
    check(2000, cases(), follow_the_ledger);
}
