//! The calls that read the monotonic clock themselves.

use crate::operations::{Target, decide};
use crate::pointers::input;
use crate::status::{done, status};
use crate::table::view;
use crate::{PAWL_OK, key, limiter, pawl_decision, pawl_limiter, pawl_quota, pawl_status, pawl_table};
use core::ffi::c_void;
use pawl_core::{Clock, Monotonic, Store};

/// pawl_limiter_try_acquire on the monotonic clock. It never refuses because its reading went stale.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pawl_limiter_try_acquire_now(
    limiter: *mut pawl_limiter,
    n: u64,
    out_or_null: *mut pawl_decision,
) -> pawl_status {
    // SAFETY: `limiter` outlives the call; `out_or_null` is ours to write.
    unsafe { try_acquire(limiter::target(limiter), n, out_or_null) }
}

/// See pawl_limiter_try_acquire_now.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pawl_table_try_acquire_now(
    table: *mut pawl_table,
    key: *const c_void,
    key_len: usize,
    n: u64,
    out_or_null: *mut pawl_decision,
) -> pawl_status {
    // SAFETY: `table` outlives the call; `key` spans `key_len`; `out_or_null` is ours to write.
    unsafe { try_acquire(key::target(table, key, key_len), n, out_or_null) }
}

/// pawl_limiter_set_quota on the monotonic clock. It takes no grant that came after its reading for debt.
/// It waits its turn behind another setter, and is PAWL_ERR_BUSY only if that stands still for a second.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pawl_limiter_set_quota_now(
    limiter: *mut pawl_limiter,
    quota: *const pawl_quota,
) -> pawl_status {
    // SAFETY: `limiter` and `quota` outlive the call.
    done(|| unsafe { limiter::target(limiter)?.with_clock(Monotonic).set_quota(input(quota)?.try_into()?) })
}

/// pawl_table_set_quota on the monotonic clock, which it reads again as it goes. See pawl_limiter_set_quota_now.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pawl_table_set_quota_now(table: *mut pawl_table, quota: *const pawl_quota) -> pawl_status {
    // SAFETY: `table` and `quota` outlive the call.
    done(|| unsafe { view(table)?.with_clock(Monotonic).set_quota(input(quota)?.try_into()?) })
}

/// pawl_table_set_quota_keeping_usage on the monotonic clock. See pawl_table_set_quota_now.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pawl_table_set_quota_keeping_usage_now(
    table: *mut pawl_table,
    quota: *const pawl_quota,
) -> pawl_status {
    // SAFETY: `table` and `quota` outlive the call.
    done(|| unsafe { view(table)?.with_clock(Monotonic).set_quota_keeping_usage(input(quota)?.try_into()?) })
}

/// pawl_table_remove_rule on the monotonic clock. See pawl_limiter_set_quota_now.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pawl_table_remove_rule_now(
    table: *mut pawl_table,
    key: *const c_void,
    key_len: usize,
) -> pawl_status {
    // SAFETY: `table` outlives the call; `key` spans `key_len`.
    done(|| unsafe { view(table)?.with_clock(Monotonic).remove_rule(key::bytes(key, key_len)?) })
}

/// pawl_table_add on the monotonic clock. See pawl_limiter_set_quota_now.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pawl_table_add_now(
    table: *mut pawl_table,
    key: *const c_void,
    key_len: usize,
    quota: *const pawl_quota,
) -> pawl_status {
    // SAFETY: `table` and `quota` outlive the call; `key` spans `key_len`.
    done(|| unsafe { view(table)?.with_clock(Monotonic).add(key::bytes(key, key_len)?, input(quota)?.try_into()?) })
}

/// Blocks until `n` is granted. A bucket serves callers in the order of their calls; a window lets them race.
/// It refuses, taking nothing, as soon as it knows that the wait would be over `max_wait_ns`, or if the queue is full.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pawl_limiter_wait(limiter: *mut pawl_limiter, n: u64, max_wait_ns: u64) -> pawl_status {
    // SAFETY: `limiter` outlives the call.
    wait(unsafe { limiter::target(limiter) }, n, max_wait_ns)
}

/// See pawl_limiter_wait. A table of permits refuses at once, since time does not free one.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pawl_table_wait(
    table: *mut pawl_table,
    key: *const c_void,
    key_len: usize,
    n: u64,
    max_wait_ns: u64,
) -> pawl_status {
    // SAFETY: `table` outlives the call; `key` spans `key_len`.
    wait(unsafe { key::target(table, key, key_len) }, n, max_wait_ns)
}

/// `Monotonic` as another type. That gets its own copy of a call, from which the numbers that nobody reads are left out.
struct ForStatus;

impl Clock for ForStatus {
    fn now_ns(&self) -> u64 {
        Monotonic.now_ns()
    }

    fn unix_ns(&self) -> Option<u64> {
        Monotonic.unix_ns()
    }
}

/// # Safety
///
/// As for [`decide`].
#[inline(always)]
unsafe fn try_acquire(target: Target<impl Store>, n: u64, out_or_null: *mut pawl_decision) -> pawl_status {
    if out_or_null.is_null() {
        return status(|| Ok(target?.with_clock(ForStatus).try_acquire(n).map_or_else(|it| it.status(), |_| PAWL_OK)));
    }
    // SAFETY: `out_or_null` is ours to write.
    unsafe { decide(target, out_or_null, |it| it.with_clock(Monotonic).try_acquire(n)) }
}

fn wait(target: Target<impl Store>, n: u64, max_wait_ns: u64) -> pawl_status {
    status(|| Ok(target?.with_clock(Monotonic).wait(n, max_wait_ns).map_or_else(|it| it.status(), |()| PAWL_OK)))
}
