//! The sliding counter, with segments of 10 ns. A grant at 10 to 19 counts until 180.

use super::harness::{LONG, ONE_THREAD, SHALLOW, check, check_every_step, race, stop_at};
use super::remaining;
use crate::{Limiter, Quota, Word};
use std::sync::Arc;

const PERIOD: u64 = 160;

type Counter = Limiter<[Word; Quota::sliding_counter(1, PERIOD).words()]>;

/// A counter that has granted 1 at each of `times`.
fn counter(limit: u64, times: &[u64]) -> Arc<Counter> {
    let counter = Limiter::with_log(Quota::sliding_counter(limit, PERIOD));
    assert!(times.iter().all(|&now| counter.allow(1, now)));
    Arc::new(counter)
}

#[test]
fn racing_openers_admit_one() {
    check(LONG, || {
        let counter = counter(2, &[0]);
        let (earlier, later) = race(&counter, |counter| counter.allow(1, 10), |counter| counter.allow(1, 20));
        assert_ne!(earlier, later);
        assert_eq!([169, 170, 179, 190].map(|now| remaining(&counter, now)), [0, 1, 1, 2]);
    });
}

/// The grants at 0 have expired at 170, which only the mark of the segment that is being opened shows.
#[test]
fn opening_causes_no_false_refusal() {
    check(LONG, || {
        let results =
            race(&counter(3, &[0, 0]), |counter| counter.allow(1, 10), |counter| counter.peek(2, 170).is_ok());
        assert_eq!(results, (true, true));
    });
}

/// The counter is full at 100. A call that finds room has seen the floor of 170, and must be dated then.
#[test]
fn later_floor_dates_a_stale_grant() {
    check(LONG, || {
        let counter = counter(2, &[0, 0]);
        let (granted, stale) = race(&counter, |counter| counter.allow(1, 170), |counter| counter.try_acquire(1, 100));
        assert!(granted && stale.ok().is_none_or(|decision| decision.reset_after_ns == 240));
        assert_eq!(remaining(&counter, 339), u64::from(stale.is_err()));
    });
}

/// The stalled call writes the mark of segment 1, whose place by then holds that of segment 18.
#[test]
fn lapped_opener_erases_no_grant() {
    check_every_step(ONE_THREAD, |step| {
        let counter = counter(4, &[0]);
        let other = Arc::clone(&counter);
        let lap = move || assert!([100, 180, 260].iter().all(|&now| other.allow(1, now)));
        let stopped = stop_at(step, || assert!(counter.allow(1, 10)), lap);
        let late = u64::from(stopped);
        assert_eq!([349, 350, 430].map(|now| remaining(&counter, now)), [2 - late, 3 - late, 4]);
        stopped
    });
}

/// Each refund moves a mark, and then the floor.
#[test]
fn two_refunds_both_count() {
    check(LONG, || {
        let counter = counter(3, &[0, 10, 10]);
        let refund = |counter: &Counter| counter.refund(1, 10, 10).unwrap();
        race(&counter, refund, refund);
        assert_eq!([10, 169, 170].map(|now| remaining(&counter, now)), [2, 2, 3]);
    });
}

#[test]
fn refund_spares_a_newer_grant() {
    check(LONG, || {
        let counter = counter(2, &[10]);
        let results = race(&counter, |counter| counter.refund(1, 10, 20), |counter| counter.allow(1, 20));
        assert_eq!(results, (Ok(()), true));
        assert_eq!([20, 189].map(|now| remaining(&counter, now)), [1, 1]);
    });
}

/// One grant or two count throughout. The old total less the refund would leave none.
#[test]
fn refund_is_not_seen_before_its_grant() {
    check(LONG, || {
        let take_and_refund = |counter: &Counter| counter.allow(1, 0) && counter.refund(1, 0, 0).is_ok();
        let (refunded, seen) = race(&counter(2, &[0]), take_and_refund, |counter| remaining(counter, 0));
        assert!(refunded && seen < 2);
    });
}

/// By 170 the refund's first step has expired the cost. Under the longer period its second would count as well.
#[test]
fn refund_counts_once_across_a_change_of_period() {
    check_every_step(ONE_THREAD, |step| {
        let counter = counter(2, &[10, 100]);
        let setter = Arc::clone(&counter);
        let lengthen = move || setter.set_quota(Quota::sliding_counter(2, 10 * PERIOD), 170).unwrap();
        let stopped = stop_at(step, || counter.refund(1, 10, 160).unwrap(), lengthen);
        assert!(remaining(&counter, 170) <= 1);
        stopped
    });
}

/// The racing grant leaves a mark which, read in segments of 20 ns, would expire the grant at 1,000 at 1,320.
#[test]
fn change_of_period_keeps_a_racing_grant() {
    check(SHALLOW, || {
        let counter = counter(2, &[1000]);
        let double = |counter: &Counter| counter.set_quota(Quota::sliding_counter(2, 2 * PERIOD), 1010);
        assert_eq!(race(&counter, double, |counter| counter.allow(1, 1020)), (Ok(()), true));
        assert_eq!([1339, 1360].map(|now| remaining(&counter, now)), [0, 2]);
    });
}

/// The setter may have given up the marks, and never changed the quota.
#[test]
fn change_of_period_dies_at_any_step() {
    check_every_step(ONE_THREAD, |step| {
        let counter = counter(2, &[0, 1000]);
        let survivor = Arc::clone(&counter);
        let aftermath = move || assert!(survivor.allow(1, 1020) && remaining(&survivor, 1169) == 0);
        stop_at(step, || counter.set_quota(Quota::sliding_counter(2, 2 * PERIOD), 1010).unwrap(), aftermath)
    });
}

/// The counter is full, so a grant can only come after the reset. It must be counted, and from the reset's time.
#[test]
fn reset_against_a_stale_grant() {
    check(SHALLOW, || {
        let counter = counter(2, &[0, 0]);
        let ((), granted) = race(&counter, |counter| counter.reset(100).unwrap(), |counter| counter.allow(1, 0));
        assert_eq!([100, 269].map(|now| remaining(&counter, now)), [2 - u64::from(granted); 2]);
    });
}

/// A call may still see the wrong time, but must not bring it back.
#[test]
fn reset_undoes_a_wrong_time() {
    check(SHALLOW, || {
        let counter = counter(2, &[1_000_000]);
        assert_eq!(race(&counter, |counter| counter.reset(0), |counter| counter.allow(1, 10)), (Ok(()), true));
        assert_eq!(remaining(&counter, 180), 2);
    });
}
