//! `pawl_table_*`: the operations on one key.

use crate::operations::{self, Target};
use crate::pointers::{input, items, output};
use crate::status::done;
use crate::table::view;
use crate::{pawl_balance, pawl_decision, pawl_quota, pawl_reservation, pawl_status, pawl_table};
use core::ffi::c_void;
use pawl_core::abi::{Keep, LAST_READING};
use pawl_core::{Error, FOREVER, Key, MAX_KEY_LEN, abi};

/// The longest key, in bytes. A key is any bytes, and may be null if it is empty.
pub const PAWL_MAX_KEY_LEN: usize = 65536;
const _: () = assert!(PAWL_MAX_KEY_LEN == MAX_KEY_LEN);

pub(crate) unsafe fn bytes<'a>(key: *const c_void, key_len: usize) -> Result<&'a [u8], Error> {
    // SAFETY: `key` spans `key_len`.
    unsafe { items(key.cast(), key_len, MAX_KEY_LEN, Error::KeyTooLong) }
}

#[cfg_attr(target_pointer_width = "64", inline(always))]
#[cfg_attr(not(target_pointer_width = "64"), inline(never))]
pub(crate) unsafe fn target<'a>(table: *const pawl_table, key: *const c_void, key_len: usize) -> Target<Key<'a>> {
    // SAFETY: `table` outlives the call; `key` spans `key_len`.
    Ok(unsafe { abi::key(view(table)?, bytes(key, key_len)?) })
}

/// See pawl_limiter_try_acquire. A new key can also get PAWL_ERR_FULL in a table with no overflow, or PAWL_ERR_NO_KEY in a table of rules alone.
#[cfg_attr(pawl_portable, optimize(speed))]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pawl_table_try_acquire(
    table: *mut pawl_table,
    key: *const c_void,
    key_len: usize,
    n: u64,
    now_ns: u64,
    out_or_null: *mut pawl_decision,
) -> pawl_status {
    // SAFETY: `table` outlives the call; `key` spans `key_len`; `out_or_null` is ours to write.
    unsafe { operations::try_acquire(target(table, key, key_len), n, now_ns, out_or_null) }
}

/// See pawl_limiter_acquire_up_to.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pawl_table_acquire_up_to(
    table: *mut pawl_table,
    key: *const c_void,
    key_len: usize,
    n: u64,
    now_ns: u64,
    granted: *mut u64,
    out_or_null: *mut pawl_decision,
) -> pawl_status {
    // SAFETY: `table` outlives the call; `key` spans `key_len`; `granted` and `out_or_null` are ours to write.
    unsafe { operations::acquire_up_to(target(table, key, key_len), n, now_ns, granted, out_or_null) }
}

/// See pawl_limiter_peek.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pawl_table_peek(
    table: *const pawl_table,
    key: *const c_void,
    key_len: usize,
    n: u64,
    now_ns: u64,
    out_or_null: *mut pawl_decision,
) -> pawl_status {
    // SAFETY: `table` outlives the call; `key` spans `key_len`; `out_or_null` is ours to write.
    unsafe { operations::decide(target(table, key, key_len), out_or_null, |key| key.peek(n, now_ns)) }
}

/// See pawl_limiter_reserve.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pawl_table_reserve(
    table: *mut pawl_table,
    key: *const c_void,
    key_len: usize,
    n: u64,
    max_wait_ns: u64,
    now_ns: u64,
    reservation: *mut pawl_reservation,
    out_or_null: *mut pawl_decision,
) -> pawl_status {
    // SAFETY: `table` outlives the call; `key` spans `key_len`; `reservation` and `out_or_null` are ours to write.
    unsafe { operations::reserve(target(table, key, key_len), n, max_wait_ns, now_ns, reservation, out_or_null) }
}

/// See pawl_limiter_forecast. It does not ask whether a new key would find room.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pawl_table_forecast(
    table: *const pawl_table,
    key: *const c_void,
    key_len: usize,
    n: u64,
    max_wait_ns: u64,
    now_ns: u64,
    delay_ns: *mut u64,
    out_or_null: *mut pawl_decision,
) -> pawl_status {
    // SAFETY: `table` outlives the call; `key` spans `key_len`; `delay_ns` and `out_or_null` are ours to write.
    unsafe {
        operations::measure(target(table, key, key_len), (delay_ns, FOREVER), out_or_null, |it| {
            it.forecast_in_detail(n, max_wait_ns, now_ns)
        })
    }
}

/// See pawl_limiter_cancel.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pawl_table_cancel(
    table: *mut pawl_table,
    key: *const c_void,
    key_len: usize,
    reservation: *mut pawl_reservation,
    now_ns: u64,
) -> pawl_status {
    // SAFETY: `table` outlives the call; `key` spans `key_len`; `reservation` is ours to write.
    unsafe { operations::cancel(target(table, key, key_len), reservation, now_ns) }
}

/// See pawl_limiter_refund. Sliding windows in a table have none, and a key in the overflow gets nothing back.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pawl_table_refund(
    table: *mut pawl_table,
    key: *const c_void,
    key_len: usize,
    n: u64,
    granted_at_ns: u64,
    now_ns: u64,
) -> pawl_status {
    // SAFETY: `table` outlives the call; `key` spans `key_len`.
    done(|| unsafe { target(table, key, key_len) }?.refund(n, granted_at_ns, now_ns))
}

/// See pawl_limiter_charge.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pawl_table_charge(
    table: *mut pawl_table,
    key: *const c_void,
    key_len: usize,
    n: u64,
    now_ns: u64,
) -> pawl_status {
    // SAFETY: `table` outlives the call; `key` spans `key_len`.
    done(|| unsafe { target(table, key, key_len) }?.charge(n, now_ns))
}

/// See pawl_limiter_balance.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pawl_table_balance(
    table: *const pawl_table,
    key: *const c_void,
    key_len: usize,
    now_ns: u64,
    out: *mut pawl_balance,
) -> pawl_status {
    // SAFETY: `table` outlives the call; `key` spans `key_len`; `out` is ours to write.
    unsafe { operations::balance(target(table, key, key_len), now_ns, out) }
}

/// Gives back `n` of a key's permits. More than are held is PAWL_ERR_NOT_HELD.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pawl_table_release(
    table: *mut pawl_table,
    key: *const c_void,
    key_len: usize,
    n: u64,
) -> pawl_status {
    // SAFETY: `table` outlives the call; `key` spans `key_len`.
    done(|| unsafe { target(table, key, key_len) }?.release(n))
}

/// Forgets a key's usage, but for held permits and what its overflow cell shares with others. It keeps its rule.
/// For a key with a rule it is a setter, like add.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pawl_table_reset(
    table: *mut pawl_table,
    key: *const c_void,
    key_len: usize,
    now_ns: u64,
) -> pawl_status {
    // SAFETY: `table` outlives the call; `key` spans `key_len`.
    done(|| abi::try_reset(&unsafe { target(table, key, key_len) }?, now_ns))
}

/// Writes 1 if a key has no slot and would find none, so that a call on it goes to its overflow cell; or else 0.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pawl_table_overflows(
    table: *const pawl_table,
    key: *const c_void,
    key_len: usize,
    now_ns: u64,
    out: *mut u32,
) -> pawl_status {
    // SAFETY: `table` outlives the call; `key` spans `key_len`; `out` is ours to write.
    done(|| unsafe { Ok(_ = output(out)?.write(target(table, key, key_len)?.overflows(now_ns)?.into())) })
}

/// Reads a key's quota: its rule, or else the table's.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pawl_table_key_quota(
    table: *const pawl_table,
    key: *const c_void,
    key_len: usize,
    out: *mut pawl_quota,
) -> pawl_status {
    // SAFETY: `table` outlives the call; `key` spans `key_len`; `out` is ours to write.
    unsafe { operations::quota(target(table, key, key_len), out) }
}

/// One try at giving a key a rule, or with no `quota` at taking it away.
unsafe fn change_rule(
    table: *mut pawl_table,
    (key, key_len): (*const c_void, usize),
    quota: Option<*const pawl_quota>,
    keep: Keep,
    now_ns: u64,
    progress: usize,
) -> Result<usize, Error> {
    // SAFETY: `table` and `quota` outlive the call; `key` spans `key_len`.
    let (table, key, quota) = unsafe { (view(table)?, bytes(key, key_len)?, quota.map(|quota| input(quota))) };
    table.rule_slice(key, quota.map(|quota| quota?.try_into()).transpose()?, keep, now_ns, progress)
}

/// Gives a key a quota of its own, or changes it, keeping what the key has used: 4 of 30, raised to 5,000, leaves 4,996.
/// A rule's fixed windows follow the table's alignment; with none, they start when the rule is created.
/// A table's setters exclude each other with PAWL_ERR_BUSY.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pawl_table_add(
    table: *mut pawl_table,
    key: *const c_void,
    key_len: usize,
    quota: *const pawl_quota,
    now_ns: u64,
) -> pawl_status {
    // SAFETY: `table` and `quota` outlive the call; `key` spans `key_len`.
    done(|| unsafe { change_rule(table, (key, key_len), Some(quota), Keep::Usage, now_ns, LAST_READING) }.map(drop))
}

/// add, for code that reads a clock. See pawl_limiter_set_quota_slice.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pawl_table_add_slice(
    table: *mut pawl_table,
    key: *const c_void,
    key_len: usize,
    quota: *const pawl_quota,
    now_ns: u64,
    progress: *mut usize,
) -> pawl_status {
    // SAFETY: `table` and `quota` outlive the call; `key` spans `key_len`; `progress` is ours to write.
    done(|| unsafe {
        operations::advance(progress, |from| change_rule(table, (key, key_len), Some(quota), Keep::Usage, now_ns, from))
    })
}

/// Like add, but it forgets the key's usage, and starts afresh its windows that are not aligned. Held permits stay held.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pawl_table_set(
    table: *mut pawl_table,
    key: *const c_void,
    key_len: usize,
    quota: *const pawl_quota,
    now_ns: u64,
) -> pawl_status {
    // SAFETY: `table` and `quota` outlive the call; `key` spans `key_len`.
    done(|| unsafe { change_rule(table, (key, key_len), Some(quota), Keep::Nothing, now_ns, LAST_READING) }.map(drop))
}

/// Puts a key back under the table's quota, keeping what it has used, as add does.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pawl_table_remove_rule(
    table: *mut pawl_table,
    key: *const c_void,
    key_len: usize,
    now_ns: u64,
) -> pawl_status {
    // SAFETY: `table` outlives the call; `key` spans `key_len`.
    done(|| unsafe { change_rule(table, (key, key_len), None, Keep::Usage, now_ns, LAST_READING) }.map(drop))
}

/// remove_rule, for code that reads a clock. See pawl_limiter_set_quota_slice.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pawl_table_remove_rule_slice(
    table: *mut pawl_table,
    key: *const c_void,
    key_len: usize,
    now_ns: u64,
    progress: *mut usize,
) -> pawl_status {
    // SAFETY: `table` outlives the call; `key` spans `key_len`; `progress` is ours to write.
    done(|| unsafe {
        operations::advance(progress, |from| change_rule(table, (key, key_len), None, Keep::Usage, now_ns, from))
    })
}

/// Forgets a key's rule and its usage. Held permits stay held.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pawl_table_del(table: *mut pawl_table, key: *const c_void, key_len: usize) -> pawl_status {
    // SAFETY: `table` outlives the call; `key` spans `key_len`.
    done(|| unsafe { change_rule(table, (key, key_len), None, Keep::Nothing, 0, LAST_READING) }.map(drop))
}
