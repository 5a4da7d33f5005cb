//! Promises that random calls seldom test: what is not written, dead setters and the ends of ranges.

use crate::opening::{values, words};
use pawl_core::{BareBucket, BareQuota, Error, HOUR, Limiter, Quota, Refusal, Store, Word};

const TIMED: [Quota; 4] = [
    Quota::token_bucket(5, HOUR),
    Quota::fixed_window(5, HOUR),
    Quota::sliding_window(5, HOUR),
    Quota::sliding_counter(5, HOUR),
];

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
        assert_eq!(values(&memory), before, "{quota:?}");
    }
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
    for (n, progress) in [(4, 0), (1, 0), (1, 1)] {
        limiter.charge(n, 0).unwrap();
        assert_eq!(limiter.set_quota_slice(TIMED[0], 0, 0), Ok(progress));
    }
    let later = [1, 2, 3].map(|progress| limiter.set_quota_slice(TIMED[0], 0, progress));
    assert_eq!(later, [Ok(2), Ok(0), Err(Error::Mismatch)]);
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
fn a_log_that_runs_out_of_entries_is_an_error_and_never_wraps() {
    const STATE: usize = 1;
    // The count lies above two low bits, and ends at 2^62 - 1.
    let mut image = values(&created(TIMED[2]));
    image[STATE] += ((1 << 62) - 2) << 2;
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
        assert_eq!(
            pawl_core::abi::limiter_extent(words(image).first_chunk().unwrap()),
            pawl_core::LIMITER_WORDS + ring
        );
    }
}
