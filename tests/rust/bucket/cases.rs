//! Mistakes that rate limiters are known to make.

use pawl_core::{FOREVER, Limiter, MILLISECOND, Permits, Quota, Refusal, SECOND};

fn bucket(limit: u64, period: u64, burst: u64) -> Limiter {
    Limiter::new(Quota::token_bucket(limit, period).with_burst(burst))
}

fn drained(limit: u64, period: u64, burst: u64) -> Limiter {
    let limiter = bucket(limit, period, burst);
    assert!(limiter.allow(burst, 0));
    limiter
}

fn retry_after(limiter: &Limiter, now: u64) -> u64 {
    match limiter.try_acquire(1, now) {
        Err(Refusal::Limited(decision)) => decision.retry_after_ns,
        other => panic!("expected a wait, got {other:?}"),
    }
}

#[test]
fn the_interval_is_not_rounded_to_whole_units() {
    for rate in [80_000, 600_000_000] {
        let limiter = bucket(rate, SECOND, 10_000);
        let times = (0..SECOND).step_by(9_973).chain([SECOND]);
        assert_eq!(times.map(|now| limiter.acquire_up_to(u64::MAX, now).unwrap_or(0)).sum::<u64>(), 10_000 + rate);
    }
}

#[test]
fn polling_keeps_the_remainder() {
    let limiter = drained(1, SECOND, 1);
    assert_eq!((1..=20).map(|i| i * 100 * MILLISECOND).find(|&now| limiter.allow(1, now)), Some(SECOND));
}

#[test]
fn idling_adds_no_extra_token() {
    let limiter = drained(5, SECOND, 5);
    assert_eq!((0..100).filter(|_| limiter.allow(1, 2 * SECOND)).count(), 5);
}

#[test]
fn the_start_does_not_depend_on_the_clocks_origin() {
    assert!(bucket(1, 10_000 * SECOND, 1).allow(1, 0));
}

#[test]
fn an_old_timestamp_does_not_pay_twice() {
    let limiter = bucket(10, SECOND, 2);
    let admitted = [1000, 900, 1000].into_iter().filter(|ms| limiter.allow(1, ms * MILLISECOND)).count();
    assert!((1..=2).contains(&admitted));
}

#[test]
fn a_tiny_rate_does_not_fail_open() {
    assert!(!drained(1, 10_000_000_000 * SECOND, 1).allow(1, 0));
}

#[test]
fn a_change_mints_no_burst() {
    let limiter = drained(10, SECOND, 10);
    limiter.set_quota(Quota::token_bucket(20, SECOND), 0).unwrap();
    assert_eq!(retry_after(&limiter, 0), 50 * MILLISECOND);
    assert_eq!(limiter.acquire_up_to(20, 50 * MILLISECOND), Ok(1));
}

#[test]
fn a_zero_rate_is_a_pause() {
    let limiter = drained(0, SECOND, 1);
    limiter.set_quota(Quota::token_bucket(10, SECOND).with_burst(1), 0).unwrap();
    assert_eq!(retry_after(&limiter, 0), 100 * MILLISECOND);
    assert!(limiter.allow(1, 100 * MILLISECOND));
}

#[test]
fn the_retry_time_counts_the_elapsed_part() {
    assert_eq!(retry_after(&drained(1, SECOND, 1), 200 * MILLISECOND), 800 * MILLISECOND);
}

#[test]
fn the_impossible_has_no_finite_wait() {
    let answer = bucket(3, 2 * SECOND, 3).try_acquire(4, 0);
    assert!(matches!(answer, Err(Refusal::Never(decision)) if decision.retry_after_ns == FOREVER));
}

#[test]
fn large_costs_do_not_starve() {
    let limiter = drained(1, SECOND, 10);
    assert_eq!(limiter.reserve(10, FOREVER, 0).unwrap().ready_at_ns(), 10 * SECOND);
    assert_eq!((1..20).find(|second| limiter.allow(1, second * SECOND)), Some(11));
}

#[test]
fn cancelled_work_leaves_no_debt() {
    let limiter = drained(1, SECOND, 1);
    for reservation in [(); 3].map(|()| limiter.reserve(1, FOREVER, 0).unwrap()).into_iter().rev() {
        assert_eq!(limiter.cancel(reservation, 0), Ok(true));
    }
    assert_eq!(retry_after(&limiter, 0), SECOND);
}

#[test]
fn permits_shrunk_below_what_is_held_admit_nobody() {
    let permits = Permits::new(2);
    let [first, second] = [(); 2].map(|()| permits.try_acquire(1).unwrap());
    permits.set_limit(1);
    drop(first);
    assert!(matches!(permits.try_acquire(1), Err(Refusal::Limited(_))));
    drop(second);
    assert!(permits.try_acquire(1).is_ok());
}
