//! Decisions that race under one quota.

use super::harness::{DEEP, MEDIUM, Preemptions, check, race, spawn};
use super::{full, one_per, tokens};
use crate::{BareBucket, BareQuota, Limiter, Store};
use loom::sync::atomic::{AtomicU64, Ordering};
use std::sync::Arc;

#[test]
fn three_race_for_two_tokens() {
    check(Preemptions { unpruned: 2, ..MEDIUM }, || {
        let limiter = full(one_per(10, 2));
        let third = spawn(&limiter, |limiter| limiter.allow(1, 0));
        let (first, second) = race(&limiter, |limiter| limiter.allow(1, 0), |limiter| limiter.allow(1, 0));
        assert_eq!(u8::from(first) + u8::from(second) + u8::from(third.join().unwrap()), 2);
        assert_eq!(tokens(&limiter), 0);
    });
}

#[test]
fn three_race_for_two_bare_tokens() {
    check(DEEP, || {
        let bucket = Arc::new((BareBucket::new(), BareQuota::new(one_per(10, 2))));
        let take = |(bucket, quota): &(BareBucket, BareQuota)| u8::from(bucket.under(quota).allow(1, 0));
        let third = spawn(&bucket, take);
        let (first, second) = race(&bucket, take, take);
        assert_eq!(first + second + third.join().unwrap(), 2);
        assert_eq!(take(&bucket), 0);
    });
}

#[test]
fn racing_reservations_get_their_own_slots() {
    check(MEDIUM, || {
        let book = |limiter: &Limiter| limiter.reserve(1, 100, 0).unwrap().ready_at_ns();
        let slots = race(&full(one_per(10, 1)), book, book);
        assert!(matches!(slots, (0, 10) | (10, 0)), "{slots:?}");
    });
}

/// Takes a token under a clock that moves on by 100 ns at each reading.
fn allow_by_clock(limiter: Limiter<impl Store>, time: &AtomicU64) -> bool {
    // Relaxed: a clock need not order anything.
    limiter.with_clock(|| time.fetch_add(100, Ordering::Relaxed)).allow(1)
}

#[test]
fn stale_clock_refuses_nobody() {
    check(MEDIUM, || {
        let shared = Arc::new((Limiter::new(one_per(10, 2)), AtomicU64::new(0)));
        let take = |(limiter, time): &(Limiter, AtomicU64)| allow_by_clock(Limiter(&limiter.0), time);
        assert_eq!(race(&shared, take, take), (true, true));
    });
}

/// One thread moves the clock to 100 and then uses one of two tokens. The other must get the second.
fn bare_against_a_stale_clock(use_one: fn(&BareBucket, &BareQuota)) {
    let shared = Arc::new((BareBucket::new(), BareQuota::new(one_per(10, 2)), AtomicU64::new(0)));
    // Relaxed, both: a clock need not order anything.
    let ((), granted) = race(
        &shared,
        |(bucket, quota, time)| {
            time.store(100, Ordering::Relaxed);
            use_one(bucket, quota);
        },
        |(bucket, quota, time)| bucket.under(quota).with_clock(|| time.load(Ordering::Relaxed)).allow(1),
    );
    assert!(granted);
}

#[test]
fn stale_clock_refuses_nobody_bare() {
    check(MEDIUM, || bare_against_a_stale_clock(|bucket, quota| assert!(bucket.under(quota).allow(1, 100))));
}

#[test]
fn stale_clock_refuses_nobody_after_a_restore() {
    check(MEDIUM, || {
        bare_against_a_stale_clock(|bucket, quota| {
            let earlier = BareBucket::new();
            assert!(earlier.under(quota).allow(1, 0));
            bucket.under(quota).restore(&earlier.under(quota).save(0).unwrap(), 0, 100).unwrap();
        });
    });
}
