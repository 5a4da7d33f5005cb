//! The C ABI's constants against the core's errors. Its calls are tested from C, in `tests/c`.

use pawl_core::Error;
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
