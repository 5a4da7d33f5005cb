//! The C ABI's constants against the core's errors, and the calls that `tests/fuzz` does not pin down.

use crate::opening::words;
use pawl_core::{Error, HOUR, Quota, Table, TableConfig};
use pawl_ffi::*;
use std::collections::HashSet;
use std::ffi::CStr;

const ERRORS: &[(pawl_status, Error)] = &[
    (PAWL_ERR_NULL, Error::Null),
    (PAWL_ERR_MISALIGNED, Error::Misaligned),
    (PAWL_ERR_TOO_SMALL, Error::TooSmall),
    (PAWL_ERR_UNINITIALIZED, Error::Uninitialized),
    (PAWL_ERR_VERSION, Error::Version),
    (PAWL_ERR_MISMATCH, Error::Mismatch),
    (PAWL_ERR_ALGORITHM, Error::Algorithm),
    (PAWL_ERR_PERIOD, Error::Period),
    (PAWL_ERR_RATE, Error::Rate),
    (PAWL_ERR_BURST, Error::Burst),
    (PAWL_ERR_LIMIT, Error::Limit),
    (PAWL_ERR_RANGE, Error::Range),
    (PAWL_ERR_BUSY, Error::Busy),
    (PAWL_ERR_UNSUPPORTED, Error::Unsupported),
    (PAWL_ERR_NOT_HELD, Error::NotHeld),
    (PAWL_ERR_FULL, Error::Full),
    (PAWL_ERR_NO_KEY, Error::NoKey),
    (PAWL_ERR_KEY_TOO_LONG, Error::KeyTooLong),
    (PAWL_ERR_SEED, Error::Seed),
    (PAWL_ERR_TOO_LARGE, Error::TooLarge),
    (PAWL_ERR_TOO_MANY_CLAIMS, Error::TooManyClaims),
    (PAWL_ERR_DAMAGED, Error::Damaged),
    (PAWL_ERR_TEXT, Error::Text),
    (PAWL_ERR_TEXT_PERIOD, Error::TextPeriod),
    (PAWL_ERR_TEXT_NUMBER, Error::TextNumber),
    (PAWL_ERR_TEXT_BITS, Error::TextBits),
    (PAWL_ERR_TEXT_FRACTION, Error::TextFraction),
    (PAWL_ERR_TEXT_OPTION, Error::TextOption),
    (PAWL_ERR_TEXT_TOO_LONG, Error::TextTooLong),
    (PAWL_ERR_COUNTER, Error::Counter),
    (PAWL_ERR_PREFIX, Error::Prefix),
    (PAWL_ERR_TEXT_ALGORITHM, Error::TextAlgorithm),
    (PAWL_ERR_OTHER_LIMITER, Error::OtherLimiter),
    (PAWL_ERR_ALIGNMENT, Error::Alignment),
    (PAWL_ERR_NO_DATE, Error::NoDate),
];

fn text(status: pawl_status) -> &'static str {
    // SAFETY: the text is never null, and lives for ever.
    unsafe { CStr::from_ptr(pawl_status_text(status)) }.to_str().unwrap()
}

#[test]
fn each_error_constant_is_the_cores_error() {
    for &(status, error) in ERRORS {
        assert_eq!((status, text(status)), (error as i32, &*error.to_string()));
    }
    assert_eq!(include_str!("../../include/pawl.h").matches("#define PAWL_ERR_").count(), ERRORS.len());
}

#[test]
fn each_status_has_its_own_text() {
    let lowest = -(ERRORS.len() as i32);
    let texts: HashSet<_> = (lowest..=PAWL_NEVER).map(text).collect();
    assert_eq!((texts.len(), text(PAWL_OK)), (ERRORS.len() + 3, "ok"));
    for unknown in [i32::MIN, lowest - 1, PAWL_NEVER + 1, i32::MAX] {
        assert!(text(unknown) == "unknown status" && !texts.contains(text(unknown)));
    }
}

#[test]
fn permits_open_once_and_then_only_under_their_limit() {
    let mut permits = pawl_permits { opaque: [0; 2] };
    // SAFETY: the pointer is valid.
    let statuses = [2, 2, 3].map(|limit| unsafe { pawl_permits_open(&mut permits, limit) });
    assert_eq!(statuses, [PAWL_OK, PAWL_OK, PAWL_ERR_MISMATCH]);
}

#[test]
fn a_key_in_debt_gets_no_rule_from_a_first_slice() {
    let quota = Quota::token_bucket(1, HOUR).into();
    let config = pawl_table_config { quota, keys: 1, rules: 1, max_log: 0, seed: [1, 2], overflow: 0 };
    let mut memory = [0_u64; 512];
    let (table, key) = (memory.as_mut_ptr().cast(), std::ptr::null());
    // SAFETY: each pointer is valid, and an empty key may be null.
    unsafe {
        assert_eq!(pawl_table_charge(table, key, 0, 2, 0), PAWL_ERR_UNINITIALIZED);
        assert_eq!(pawl_table_init(table, size_of_val(&memory), &config, 0), PAWL_OK);
        assert_eq!(pawl_table_charge(table, key, 0, 2, 0), PAWL_OK);
        for (now, progress_and_rules) in [(HOUR - 1, (1, 0)), (HOUR, (0, 1))] {
            let (mut progress, mut usage) = (0, pawl_occupancy::default());
            assert_eq!(pawl_table_add_slice(table, key, 0, &quota, now, &mut progress), PAWL_OK);
            assert_eq!(pawl_table_usage(table, now, &mut usage), PAWL_OK);
            assert_eq!((progress, usage.rules_in_use), progress_and_rules);
        }
    }
}

#[test]
fn recovery_in_slices_ends_an_abandoned_change() {
    let quota = Quota::token_bucket(1, 10);
    let config = TableConfig::new(quota, 2000).with_seed([1, 2]);
    let memory = words(vec![0; config.words()]);
    let table = Table::init(&memory, config, 0).unwrap();
    assert_ne!(table.set_quota_slice(quota, 0, 0), Ok(0));
    let (mut progress, mut slices) = (0, 0);
    while slices == 0 || progress != 0 {
        assert_eq!(table.set_quota_slice(quota, 0, 0), Err(Error::Busy));
        // SAFETY: `memory` holds a table, and only atomics write to it.
        assert_eq!(unsafe { pawl_table_recover_slice(memory.as_ptr().cast_mut().cast(), 0, &mut progress) }, PAWL_OK);
        slices += 1;
    }
    // Each of three passes over the slots takes four.
    assert_eq!((slices, table.del("ada")), (3 * 4, Ok(())));
}

#[test]
fn a_refusal_stands_until_its_wait_is_over() {
    let refusal = |retry_after_ns, reset_after_ns| pawl_decision { remaining: 3, retry_after_ns, reset_after_ns };
    for (before, now, stands, after) in [
        (refusal(10, 50), 109, 1, refusal(1, 41)),
        (refusal(10, 50), 110, 0, refusal(10, 50)),
        (refusal(10, 50), 99, 1, refusal(10, 50)),
        (refusal(u64::MAX, u64::MAX), 200, 1, refusal(u64::MAX, u64::MAX)),
    ] {
        let mut decision = before;
        // SAFETY: the pointer is valid.
        assert_eq!((unsafe { pawl_refusal_stands(&mut decision, 100, now) }, decision), (stands, after));
    }
    // SAFETY: a null is allowed.
    assert_eq!(unsafe { pawl_refusal_stands(std::ptr::null_mut(), 0, 1) }, 1);
}

#[test]
fn another_limiters_reservation_is_an_error_and_is_not_spent() {
    let (quota, null) = (Quota::token_bucket(1, HOUR).into(), std::ptr::null_mut());
    let [mut ours, mut other] = [0; 2].map(|_| pawl_limiter { opaque: [0; 46] });
    let [mut booked, mut refused] = [pawl_reservation::default(); 2];
    // SAFETY: each pointer is valid, or a null that is allowed.
    unsafe {
        for limiter in [&mut other, &mut ours] {
            assert_eq!(pawl_limiter_init(limiter, size_of::<pawl_limiter>(), &quota, 0), PAWL_OK);
            assert_eq!(pawl_limiter_reserve(limiter, 1, 0, 0, &mut booked, null), PAWL_OK);
        }
        assert_eq!(pawl_limiter_cancel(&mut other, &mut booked, 0), PAWL_ERR_OTHER_LIMITER);
        assert_eq!(pawl_limiter_reserve(&mut other, 1, 0, 0, &mut refused, null), PAWL_LIMITED);
        assert_eq!(pawl_limiter_cancel(&mut ours, &mut refused, 0), PAWL_LIMITED);
        let mut copy = booked;
        assert_eq!(pawl_limiter_cancel(&mut ours, &mut booked, 0), PAWL_OK);

        // A new limiter in the same memory is another one.
        assert_eq!(pawl_limiter_init(&mut ours, size_of::<pawl_limiter>(), &quota, 0), PAWL_OK);
        assert_eq!(pawl_limiter_reserve(&mut ours, 1, 0, 0, &mut booked, null), PAWL_OK);
        assert_eq!(pawl_limiter_cancel(&mut ours, &mut copy, 0), PAWL_ERR_OTHER_LIMITER);
    }
}

#[test]
fn the_state_word_changes_with_a_grant_and_not_with_a_refusal() {
    let (quota, mut memory) = (Quota::token_bucket(1, HOUR).into(), pawl_limiter { opaque: [0; 46] });
    let limiter = &raw mut memory;
    // SAFETY: each pointer is valid, or a null that is allowed, and there is one thread.
    unsafe {
        assert_eq!(pawl_limiter_init(limiter, size_of::<pawl_limiter>(), &quota, 0), PAWL_OK);
        let word = pawl_limiter_state_word(limiter);
        let [before, granted, refused] = [0, 1, 1].map(|n| {
            pawl_limiter_try_acquire(limiter, n, 0, std::ptr::null_mut());
            *word
        });
        assert!(before != granted && granted == refused);
        assert!(pawl_limiter_state_word(std::ptr::null()).is_null());
    }
}
