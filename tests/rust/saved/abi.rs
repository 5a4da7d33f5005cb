//! The C calls for saving and restoring.

use super::bytes::{BUCKET, SAVED_BUCKET};
use pawl_core::{BareBucket, BareQuota, LIMITER_WORDS, Limiter, SAVED_SIZE, SECOND, Word};
use pawl_ffi::*;
use std::ffi::c_void;
use std::ptr::{from_ref, null, null_mut};

/// Checks one pair of calls on `state`, a full [`BUCKET`].
fn check<T>(
    state: *mut T,
    save: impl Fn(*mut T, *mut c_void, usize) -> pawl_status,
    restore: impl Fn(*mut T, *mut c_void, usize) -> pawl_status,
) {
    let (mut good, mut buffer) = (SAVED_BUCKET, [0xee_u8; SAVED_SIZE + 2]);
    let bytes = buffer.as_mut_ptr().wrapping_add(1).cast();
    for (state, bytes, size, status) in [
        (null_mut(), bytes, SAVED_SIZE, PAWL_ERR_NULL),
        (state.wrapping_byte_add(1), bytes, SAVED_SIZE, PAWL_ERR_MISALIGNED),
        (state, null_mut(), SAVED_SIZE, PAWL_ERR_NULL),
        (state, bytes, SAVED_SIZE - 1, PAWL_ERR_TOO_SMALL),
        (state, bytes, 0, PAWL_ERR_TOO_SMALL),
    ] {
        assert_eq!((save(state, bytes, size), restore(state, bytes, size)), (status, status));
    }
    assert_eq!((restore(state, bytes, SAVED_SIZE), buffer), (PAWL_ERR_DAMAGED, [0xee; SAVED_SIZE + 2]));
    assert_eq!(restore(state, good.as_mut_ptr().cast(), SAVED_SIZE), PAWL_OK);
    assert_eq!(save(state, bytes, SAVED_SIZE + 1), PAWL_OK);
    assert_eq!(buffer[..], [&[0xee][..], &SAVED_BUCKET, &[0xee]].concat());
}

#[test]
fn limiter_calls_refuse_bad_input() {
    let memory = [const { Word::new() }; LIMITER_WORDS];
    let limiter: *mut pawl_limiter = memory.as_ptr().cast_mut().cast();
    // SAFETY: each pointer is valid, null or misaligned.
    let save = |limiter: *mut _, bytes, size| unsafe { pawl_limiter_save(limiter, SECOND, bytes, size) };
    // SAFETY: as above.
    let restore = |limiter, bytes: *mut _, size| unsafe { pawl_limiter_restore(limiter, bytes, size, 0, SECOND) };
    let mut good = SAVED_BUCKET;
    let bytes = good.as_mut_ptr().cast();
    assert_eq!([save(limiter, bytes, SAVED_SIZE), restore(limiter, bytes, SAVED_SIZE)], [PAWL_ERR_UNINITIALIZED; 2]);
    Limiter::init(&memory, BUCKET, 0).unwrap();
    check(limiter, save, restore);
}

#[test]
fn bare_calls_refuse_bad_input() {
    let (bucket, prepared, blank) = (BareBucket::new(), BareQuota::new(BUCKET), [0_u64; size_of::<BareQuota>() / 8]);
    let (bare, quota): (*mut pawl_bare, _) = (from_ref(&bucket).cast_mut().cast(), from_ref(&prepared).cast());
    let mut good = SAVED_BUCKET;
    let bytes: *mut c_void = good.as_mut_ptr().cast();
    // SAFETY: each pointer is valid, null or misaligned.
    unsafe {
        for (quota, status) in [(null(), PAWL_ERR_NULL), (blank.as_ptr().cast(), PAWL_ERR_UNINITIALIZED)] {
            assert_eq!(pawl_bare_save(bare, quota, 0, bytes, SAVED_SIZE), status);
            assert_eq!(pawl_bare_restore(bare, quota, bytes, SAVED_SIZE, 0, 0), status);
        }
        check(
            bare,
            |bare, bytes, size| pawl_bare_save(bare, quota, SECOND, bytes, size),
            |bare, bytes, size| pawl_bare_restore(bare, quota, bytes, size, 0, SECOND),
        );
    }
}
