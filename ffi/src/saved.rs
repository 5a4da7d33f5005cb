//! Saving and restoring, for deep sleep.

use crate::pointers::{input, output};
use crate::status::done;
use crate::{bare, limiter, pawl_bare, pawl_bare_quota, pawl_limiter, pawl_status};
use core::ffi::c_void;
use pawl_core::{Error, SAVED_SIZE};

/// The bytes in a saved limiter. They carry a version and a checksum, and need no alignment.
pub const PAWL_SAVED_SIZE: usize = 28;
const _: () = assert!(PAWL_SAVED_SIZE == SAVED_SIZE);

fn sized(bytes: *const c_void, size: usize) -> Result<*mut [u8; SAVED_SIZE], Error> {
    if size < SAVED_SIZE { Err(Error::TooSmall) } else { Ok(bytes.cast_mut().cast()) }
}

/// Writes the usage of a bucket or a fixed window into `bytes`, to carry it across a reboot.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pawl_limiter_save(
    limiter: *const pawl_limiter,
    now_ns: u64,
    bytes: *mut c_void,
    size: usize,
) -> pawl_status {
    // SAFETY: `limiter` outlives the call; `bytes` is ours to write.
    done(|| unsafe { Ok(_ = output(sized(bytes, size)?)?.write(limiter::target(limiter)?.save(now_ns)?)) })
}

/// Replaces a limiter's usage with what was saved `slept_ns` ago. The clock may have started again since.
/// Damaged bytes are PAWL_ERR_DAMAGED, and those saved under another quota PAWL_ERR_MISMATCH. It is a setter.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pawl_limiter_restore(
    limiter: *mut pawl_limiter,
    bytes: *const c_void,
    size: usize,
    slept_ns: u64,
    now_ns: u64,
) -> pawl_status {
    // SAFETY: `limiter` outlives the call; `bytes` spans `size`.
    done(|| unsafe { limiter::target(limiter)?.try_restore(input(sized(bytes, size)?)?, slept_ns, now_ns) })
}

/// See pawl_limiter_save.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pawl_bare_save(
    bare: *const pawl_bare,
    quota: *const pawl_bare_quota,
    now_ns: u64,
    bytes: *mut c_void,
    size: usize,
) -> pawl_status {
    // SAFETY: `bare` and `quota` outlive the call; `bytes` is ours to write.
    done(|| unsafe { Ok(_ = output(sized(bytes, size)?)?.write(bare::target(bare, quota)?.save(now_ns)?)) })
}

/// See pawl_limiter_restore.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pawl_bare_restore(
    bare: *mut pawl_bare,
    quota: *const pawl_bare_quota,
    bytes: *const c_void,
    size: usize,
    slept_ns: u64,
    now_ns: u64,
) -> pawl_status {
    // SAFETY: `bare` and `quota` outlive the call; `bytes` spans `size`.
    done(|| unsafe { bare::target(bare, quota)?.restore(input(sized(bytes, size)?)?, slept_ns, now_ns) })
}
