//! The sliding window's log. Its ring is as short as the limit allows, so that calls lap each other.

use super::harness::{MEDIUM, ONE_THREAD, Preemptions, SHALLOW, check, check_every_step, race, spawn, stop_at};
use super::remaining;
use crate::{LIMITER_WORDS, Limiter, Quota, Word};
use std::sync::Arc;

type OnePerTen = Limiter<[Word; LIMITER_WORDS + 2]>;
type TwoPerTen = Limiter<[Word; LIMITER_WORDS + 4]>;

/// Two in any 10 ns, with `used` taken at time 0.
fn two_per_ten(used: u64) -> Arc<TwoPerTen> {
    let log = Limiter::with_log(Quota::sliding_window(2, 10));
    assert!(log.allow(used, 0));
    Arc::new(log)
}

/// The stalled call stamps a place in the ring that by then holds the newest entry.
#[test]
fn lapped_call_erases_no_grant() {
    check(Preemptions { unpruned: 2, ..MEDIUM }, || {
        let log = Arc::new(OnePerTen::with_log(Quota::sliding_window(1, 10)));
        let (_, laps) = race(&log, |log| log.allow(1, 0), |log| [10, 20, 30].map(|now| log.allow(1, now)));
        assert!(laps[1] && laps[2]);
        assert!(!log.allow(1, 39));
    });
}

#[test]
fn weighted_race_admits_one() {
    check(MEDIUM, || {
        let log = two_per_ten(2);
        let (heavy, light) = race(&log, |log| log.allow(2, 10), |log| log.allow(1, 10));
        assert_ne!(heavy, light);
        assert_eq!((remaining(&log, 19), remaining(&log, 20)), (u64::from(light), 2));
    });
}

/// There is room at 25 throughout, but the next lap overwrites the stamp that shows it.
#[test]
fn later_lap_causes_no_false_refusal() {
    check(MEDIUM, || {
        let (granted, seen) = race(&two_per_ten(2), |log| log.allow(2, 10) && log.allow(1, 20), |log| log.peek(1, 25));
        assert!(granted && seen.is_ok(), "{seen:?}");
    });
}

#[test]
fn two_refunds_both_count() {
    check(MEDIUM, || {
        let log = two_per_ten(2);
        let refund = |log: &TwoPerTen| log.refund(1, 0, 0).unwrap();
        race(&log, refund, refund);
        assert_eq!(remaining(&log, 0), 2);
    });
}

#[test]
fn refund_spares_a_newer_grant() {
    check(MEDIUM, || {
        let log = two_per_ten(1);
        let ((), granted) = race(&log, |log| log.refund(1, 0, 5).unwrap(), |log| log.allow(1, 5));
        assert!(granted);
        assert_eq!((remaining(&log, 5), remaining(&log, 14)), (1, 1));
    });
}

/// The log is full, so a grant can only come after the reset, and must be counted.
#[test]
fn reset_against_a_grant() {
    check(MEDIUM, || {
        let log = two_per_ten(2);
        let ((), granted) = race(&log, |log| log.reset(0).unwrap(), |log| log.allow(1, 0));
        assert_eq!(remaining(&log, 0), 2 - u64::from(granted));
    });
}

/// One entry or two count throughout. The old head less the refund would leave none.
#[test]
fn refund_is_not_seen_before_its_grant() {
    check(Preemptions { unpruned: 2, ..MEDIUM }, || {
        let take_and_refund = |log: &TwoPerTen| log.allow(1, 0) && log.refund(1, 0, 0).is_ok();
        let (refunded, seen) = race(&two_per_ten(1), take_and_refund, |log| remaining(log, 0));
        assert!(refunded && seen < 2);
    });
}

/// The refund passes over a grant that still counts at 9, so whoever sees it must be dated no earlier than it was.
#[test]
fn refund_dates_a_stale_grant() {
    check(MEDIUM, || {
        let log = two_per_ten(1);
        assert!(log.allow(1, 5));
        let ((), granted) = race(&log, |log| log.refund(1, 5, 10).unwrap(), |log| log.allow(2, 9));
        assert_eq!(remaining(&log, 19), if granted { 0 } else { 2 });
    });
}

/// Runs `call` on a log with grants at 100 and 105. At `step`, two changes overwrite its salt, so its head is wild.
fn with_a_torn_head(step: usize, call: fn(&TwoPerTen)) -> (bool, Arc<TwoPerTen>) {
    let log = two_per_ten(0);
    assert!(log.allow(1, 100) && log.allow(1, 105));
    let setter = Arc::clone(&log);
    let change_twice = move || (0..2).for_each(|_| setter.set_quota(Quota::sliding_window(2, 10), 0).unwrap());
    (stop_at(step, || call(&log), change_twice), log)
}

#[test]
fn torn_head_stamps_nothing() {
    check_every_step(ONE_THREAD, |step| {
        let (reached, log) = with_a_torn_head(step, |log| assert!(!log.allow(1, 107)));
        assert_eq!(remaining(&log, 110), 1);
        reached
    });
}

#[test]
fn torn_head_refunds_nothing() {
    check_every_step(ONE_THREAD, |step| {
        let (reached, log) = with_a_torn_head(step, |log| log.refund(1, 105, 110).unwrap());
        assert!(log.allow(2, 110) && !log.allow(1, 110));
        reached
    });
}

/// A reset refunds a grant that lands in the middle of it. More entries refunded than granted would be damage.
#[test]
fn reset_never_looks_like_damage() {
    check(SHALLOW, || {
        let log = two_per_ten(0);
        let granter = spawn(&log, |log| log.allow(1, 0));
        let results = race(&log, |log| log.reset(0), |log| Limiter::attach(&log.0).map(drop));
        assert_eq!((granter.join().unwrap(), results), (true, (Ok(()), Ok(()))));
    });
}
