//! Every call that writes must try again when it loses a race, and never show that to its caller.
//!
//! `make test-optimised` builds this as users build their programs. Each call has its own copy of the retry loop, and
//! an optimiser can get any one of them wrong.
#![cfg(not(loom))]

use pawl_core::{BareBucket, BareQuota, FOREVER, HOUR, Limiter, Permits, Quota, Store, Table, TableConfig, Word};
use pawl_ffi::{PAWL_OK, pawl_limiter_try_acquire};
use std::sync::Barrier;

const CALLS: u64 = 100_000;
const LIMIT: u64 = 2 * CALLS;
const TIMED: [Quota; 3] =
    [Quota::token_bucket(LIMIT, HOUR), Quota::fixed_window(LIMIT, HOUR), Quota::sliding_window(LIMIT, HOUR)];

/// Makes `LIMIT` calls from two threads, and expects each to succeed.
#[track_caller]
fn all_succeed(call: impl Fn() -> bool + Sync) {
    let start = Barrier::new(2);
    let failures = || {
        start.wait();
        (0..CALLS).filter(|_| !call()).count()
    };
    let failures = std::thread::scope(|scope| {
        let other = scope.spawn(failures);
        failures() + other.join().unwrap()
    });
    assert_eq!(failures, 0, "calls failed although there was room");
}

/// Empties `limiter` by `take`, and resets it.
#[track_caller]
fn drain(limiter: &Limiter<impl Store>, take: impl Fn() -> bool + Sync) {
    all_succeed(take);
    assert_eq!(limiter.peek(0, 0).unwrap().remaining, 0, "a grant was not counted");
    limiter.reset(0).unwrap();
}

fn drain_every_way(limiter: &Limiter<impl Store + Sync>, is_bucket: bool) {
    drain(limiter, || limiter.allow(1, 0));
    drain(limiter, || limiter.try_acquire(1, 0).is_ok());
    drain(limiter, || limiter.charge(1, 0).is_ok());
    if is_bucket {
        drain(limiter, || limiter.acquire_up_to(1, 0) == Ok(1));
        drain(limiter, || limiter.reserve(1, FOREVER, 0).is_ok());
        assert!(limiter.allow(LIMIT, 0));
        all_succeed(|| limiter.refund(1, 0, 0).is_ok());
        assert_eq!(limiter.peek(0, 0).unwrap().remaining, LIMIT, "a refund was not counted");
    }
}

#[test]
fn limiters_keys_and_permits_retry_lost_races() {
    // This is one test, so that its two threads have the cores to themselves and do race.
    drain_every_way(&BareBucket::new().under(&BareQuota::new(TIMED[0])), true);
    for quota in TIMED {
        let limiter = Limiter::allocate(quota, 0).unwrap();
        drain_every_way(&limiter, quota == TIMED[0]);
        drain(&limiter, || pawl_core::try_acquire_all(&[limiter.claim(1)], 0).is_ok());
        drain_every_way(&Table::allocate(TableConfig::new(quota, 1), 0).unwrap().key("ada"), quota == TIMED[0]);

        let memory: Vec<_> = (0..quota.words()).map(|_| Word::new()).collect();
        let limiter = Limiter::init(&memory[..], quota, 0).unwrap();
        drain(&limiter, || {
            // SAFETY: `memory` holds a limiter and outlives the call; the output may be null.
            unsafe {
                pawl_limiter_try_acquire(memory.as_ptr().cast_mut().cast(), 1, 0, std::ptr::null_mut()) == PAWL_OK
            }
        });
    }
    let permits = Permits::new(2);
    all_succeed(|| permits.try_acquire(1).is_ok());
    assert_eq!(permits.usage().held, 0);
}
