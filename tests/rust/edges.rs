//! Promises that random calls seldom test: what is not written, undoing, dead setters and the ends of ranges.

use crate::opening::{values, words};
use pawl_core::raw::{Call, Op};
use pawl_core::{BareBucket, BareQuota, Error, HOUR, Limiter, Quota, Refusal, Store, Word};
use pawl_ffi::PAWL_LIMITER_MARK;

const TIMED: [Quota; 3] = [Quota::token_bucket(5, HOUR), Quota::fixed_window(5, HOUR), Quota::sliding_window(5, HOUR)];

fn created(quota: Quota) -> Vec<Word> {
    let memory = words(vec![0; quota.words()]);
    Limiter::init(&memory, quota, 0).unwrap();
    memory
}

fn remaining(limiter: &Limiter<impl Store>) -> u64 {
    limiter.peek(0, 0).unwrap().remaining
}

#[test]
fn calls_that_change_nothing_write_nothing() {
    for quota in TIMED {
        let memory = created(quota);
        let limiter = Limiter::attach(&memory).unwrap();
        assert!(limiter.allow(3, 0));
        let before = values(&memory);
        assert!(!limiter.allow(3, 1));
        for now in [1, 2 * HOUR] {
            assert!(limiter.allow(0, now) && !limiter.allow(6, now) && limiter.peek(1, now).is_ok());
            assert_eq!([limiter.charge(0, now), limiter.refund(0, now, now)], [Ok(()); 2]);
        }
        limiter.refund(1, 0, 2 * HOUR).unwrap();
        let free = limiter.store().run(Call::detailed(Op::TryAcquire, 0, 2 * HOUR));
        limiter.store().run(Call::quiet(Op::Cancel { count: free.count, salt: free.salt }, 0, 2 * HOUR));
        assert_eq!(values(&memory), before, "{quota:?}");
    }
}

/// Takes `n` as `try_acquire_all` does, and returns what it would do on losing a race for a later claim.
fn take<S: Store>(limiter: &Limiter<S>, n: u64) -> impl Fn() {
    let taken = limiter.store().run(Call::detailed(Op::TryAcquire, n, 0));
    move || _ = limiter.store().run(Call::quiet(Op::Cancel { count: taken.count, salt: taken.salt }, n, 0))
}

#[test]
fn undoing_a_claim_gives_back_its_cost_and_no_more() {
    for quota in TIMED {
        let limiter = Limiter::allocate(quota, 0).unwrap();
        assert!(limiter.allow(1, 0));
        take(&limiter, 2)();
        assert_eq!(remaining(&limiter), 4, "{quota:?}");
    }
    // After a later grant, only a log can still tell the two apart.
    for (quota, left) in TIMED.into_iter().zip([2, 2, 3]) {
        let limiter = Limiter::allocate(quota, 0).unwrap();
        let undo = take(&limiter, 1);
        assert!(limiter.allow(2, 0));
        undo();
        assert_eq!(remaining(&limiter), left, "{quota:?}");
    }
    // A log whose grant was refunded meanwhile has nothing left to undo.
    let log = Limiter::allocate(TIMED[2], 0).unwrap();
    let undo = take(&log, 1);
    assert!(log.allow(3, 0));
    log.refund(2, 0, 0).unwrap();
    undo();
    assert_eq!(remaining(&log), 3);
}

#[test]
fn a_bare_bucket_has_no_cancel() {
    let (bucket, quota) = (BareBucket::new(), BareQuota::new(TIMED[0]));
    let bare = bucket.under(&quota);
    assert_eq!((bare.cancel(bare.reserve(1, 0, 0).unwrap(), 0), remaining(&bare)), (Err(Error::Unsupported), 4));
}

#[test]
fn only_real_debt_defers_a_change() {
    let limiter = Limiter::new(TIMED[0]);
    for (n, changed) in [(4, true), (1, true), (1, false)] {
        limiter.charge(n, 0).unwrap();
        assert_eq!(limiter.set_quota_unless_in_debt(TIMED[0], 0), Ok(changed));
    }
}

#[test]
fn a_dead_setter_stops_only_setters_and_only_until_recovery() {
    const LOCK: usize = 2;
    let mut image = values(&created(TIMED[0]));
    image[LOCK] = 1;
    let limiter = Limiter::attach(words(image)).unwrap();
    assert_eq!((limiter.allow(5, 0), limiter.reset(0)), (true, Err(Error::Busy)));
    assert_eq!((limiter.recover(), limiter.reset(0), remaining(&limiter)), (Ok(()), Ok(()), 5));
}

#[test]
fn a_log_that_runs_out_of_tickets_is_an_error_and_never_wraps() {
    // The count lies above two low bits, and ends at 2^62 - 1.
    let mut image = values(&created(TIMED[2]));
    image[PAWL_LIMITER_MARK] += ((1 << 62) - 2) << 2;
    let limiter = Limiter::attach(words(image)).unwrap();
    assert!(limiter.allow(1, HOUR));
    assert_eq!([1, 2].map(|n| limiter.try_acquire(n, HOUR)), [Err(Refusal::Error(Error::Range)); 2]);
}

#[test]
fn a_damaged_log_length_never_makes_an_extent_that_no_address_could_hold() {
    const LOG_LENGTH: usize = 3;
    let most = isize::MAX as usize / 8;
    for (length, ring) in [(5, 10), (most / 4, most / 4 * 2), (most / 2, 0), (usize::MAX, 0)] {
        let mut image = values(&created(TIMED[2]));
        image[LOG_LENGTH] = length as u64;
        assert_eq!(Limiter::extent(words(image).first_chunk().unwrap()), pawl_core::LIMITER_WORDS + ring);
    }
}
