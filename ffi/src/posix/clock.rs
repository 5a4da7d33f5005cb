//! What the system supplies: the time, and seeds.

use super::errors::system_failure;
use crate::pointers::output;
use crate::status::status;
use crate::{PAWL_OK, pawl_status};
use pawl_core::{Clock, Monotonic};
use std::time::Duration;

/// Draws a seed for a pawl_table_config.
/// cbindgen:ptrs-as-arrays=[[seed; 2]]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pawl_random_seed(seed: *mut u64) -> pawl_status {
    status(|| {
        // SAFETY: `seed` is two words that are ours to write.
        let seed = unsafe { output(seed.cast::<[u64; 2]>()) }?;
        match (getrandom::u64(), getrandom::u64()) {
            (Ok(first), Ok(second)) => seed.write([first, second]),
            (Err(error), _) | (_, Err(error)) => return Ok(system_failure(error.raw_os_error())),
        };
        Ok(PAWL_OK)
    })
}

/// CLOCK_MONOTONIC, which all processes share.
#[unsafe(no_mangle)]
pub extern "C" fn pawl_now_ns() -> u64 {
    Monotonic.now_ns()
}

/// The wall clock, in nanoseconds since 1970; 0 before then. It is for pawl_limiter_set_date.
#[unsafe(no_mangle)]
pub extern "C" fn pawl_unix_ns() -> u64 {
    Monotonic.unix_ns().unwrap_or(0)
}

/// Sleeps until pawl_now_ns reaches `time_ns`. Signals do not cut it short.
#[unsafe(no_mangle)]
pub extern "C" fn pawl_sleep_until(time_ns: u64) {
    while let left @ 1.. = time_ns.saturating_sub(Monotonic.now_ns()) {
        std::thread::sleep(Duration::from_nanos(left));
    }
}
