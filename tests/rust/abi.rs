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
fn a_key_in_debt_gets_no_rule_from_add_unless_in_debt() {
    let quota = Quota::token_bucket(1, HOUR).into();
    let config = pawl_table_config { quota, keys: 1, rules: 1, max_log: 0, seed: [1, 2] };
    let mut memory = [0_u64; 512];
    let (table, key) = (memory.as_mut_ptr().cast(), std::ptr::null());
    // SAFETY: each pointer is valid, and an empty key may be null.
    unsafe {
        assert_eq!(pawl_table_charge(table, key, 0, 2, 0), PAWL_ERR_UNINITIALIZED);
        assert_eq!(pawl_table_init(table, size_of_val(&memory), &config, 0), PAWL_OK);
        assert_eq!(pawl_table_charge(table, key, 0, 2, 0), PAWL_OK);
        let statuses = [HOUR - 1, HOUR].map(|now| pawl_table_add_unless_in_debt(table, key, 0, &quota, now));
        assert_eq!(statuses, [PAWL_LIMITED, PAWL_OK]);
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
        assert_eq!(table.del("ada"), Err(Error::Busy));
        // SAFETY: `memory` holds a table, and only atomics write to it.
        assert_eq!(unsafe { pawl_table_recover_slice(memory.as_ptr().cast_mut().cast(), 0, &mut progress) }, PAWL_OK);
        slices += 1;
    }
    assert_eq!((slices, table.del("ada")), (4, Ok(())));
}
