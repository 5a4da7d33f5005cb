//! `pawl_bare_*`.

use crate::operations::{self, Target};
use crate::pointers::{input, output};
use crate::status::done;
use crate::{pawl_balance, pawl_decision, pawl_quota, pawl_reservation, pawl_status};
use pawl_core::{Bare, BareBucket, BareQuota, abi};

/// A token bucket in 8 bytes, to put inside your own structs. All zeros is a full bucket, so it needs no init.
/// Use it under the same pawl_bare_quota all its life. It has no cancel or set_quota.
#[repr(C, align(8))]
pub struct pawl_bare {
    /// Private.
    pub opaque: [u64; 1],
}
const _: () = assert!(size_of::<pawl_bare>() == size_of::<BareBucket>());

/// A token bucket's quota, prepared once for any number of pawl_bare. It can be copied.
#[repr(C, align(8))]
pub struct pawl_bare_quota {
    /// Private.
    pub opaque: [u64; 20],
}
const _: () = assert!(size_of::<pawl_bare_quota>() == size_of::<BareQuota>());

pub(crate) unsafe fn target<'a>(bare: *const pawl_bare, quota: *const pawl_bare_quota) -> Target<Bare<'a>> {
    // SAFETY: `bare` and `quota` outlive the call. Each pair of types has one layout, in which any bits are valid.
    Ok(unsafe { input(bare.cast::<BareBucket>())?.under(input(quota.cast())?) })
}

/// Prepares a token bucket's quota. Its life counts from `origin_ns`: pass 0, or the time now.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pawl_bare_quota_init(
    prepared: *mut pawl_bare_quota,
    quota: *const pawl_quota,
    origin_ns: u64,
) -> pawl_status {
    done(|| {
        // SAFETY: `quota` outlives the call; `prepared` is ours to write. A `pawl_bare_quota` has the layout of a
        // `BareQuota`.
        let (prepared, quota) = unsafe { (output(prepared.cast())?, input(quota)?) };
        BareQuota::prepare_in(prepared, quota.try_into()?, origin_ns).map(drop)
    })
}

/// See pawl_limiter_try_acquire.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pawl_bare_try_acquire(
    bare: *mut pawl_bare,
    quota: *const pawl_bare_quota,
    n: u64,
    now_ns: u64,
    out_or_null: *mut pawl_decision,
) -> pawl_status {
    // SAFETY: `bare` and `quota` outlive the call; `out_or_null` is ours to write.
    unsafe { operations::try_acquire(target(bare, quota), n, now_ns, out_or_null) }
}

/// See pawl_limiter_acquire_up_to.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pawl_bare_acquire_up_to(
    bare: *mut pawl_bare,
    quota: *const pawl_bare_quota,
    n: u64,
    now_ns: u64,
    granted: *mut u64,
    out_or_null: *mut pawl_decision,
) -> pawl_status {
    // SAFETY: `bare` and `quota` outlive the call; `granted` and `out_or_null` are ours to write.
    unsafe { operations::acquire_up_to(target(bare, quota), n, now_ns, granted, out_or_null) }
}

/// See pawl_limiter_peek.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pawl_bare_peek(
    bare: *const pawl_bare,
    quota: *const pawl_bare_quota,
    n: u64,
    now_ns: u64,
    out_or_null: *mut pawl_decision,
) -> pawl_status {
    // SAFETY: `bare` and `quota` outlive the call; `out_or_null` is ours to write.
    unsafe { operations::decide(target(bare, quota), out_or_null, |bare| bare.peek(n, now_ns)) }
}

/// See pawl_limiter_reserve.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pawl_bare_reserve(
    bare: *mut pawl_bare,
    quota: *const pawl_bare_quota,
    n: u64,
    max_wait_ns: u64,
    now_ns: u64,
    reservation: *mut pawl_reservation,
    out_or_null: *mut pawl_decision,
) -> pawl_status {
    // SAFETY: `bare` and `quota` outlive the call; `reservation` and `out_or_null` are ours to write.
    unsafe { operations::reserve(target(bare, quota), n, max_wait_ns, now_ns, reservation, out_or_null) }
}

/// See pawl_limiter_refund.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pawl_bare_refund(
    bare: *mut pawl_bare,
    quota: *const pawl_bare_quota,
    n: u64,
    now_ns: u64,
) -> pawl_status {
    // SAFETY: `bare` and `quota` outlive the call.
    done(|| unsafe { target(bare, quota) }?.refund(n, now_ns, now_ns))
}

/// See pawl_limiter_charge.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pawl_bare_charge(
    bare: *mut pawl_bare,
    quota: *const pawl_bare_quota,
    n: u64,
    now_ns: u64,
) -> pawl_status {
    // SAFETY: `bare` and `quota` outlive the call.
    done(|| unsafe { target(bare, quota) }?.charge(n, now_ns))
}

/// See pawl_limiter_balance.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pawl_bare_balance(
    bare: *const pawl_bare,
    quota: *const pawl_bare_quota,
    now_ns: u64,
    out: *mut pawl_balance,
) -> pawl_status {
    // SAFETY: `bare` and `quota` outlive the call; `out` is ours to write.
    unsafe { operations::balance(target(bare, quota), now_ns, out) }
}

/// Fills the bucket. It does not renew the quota's life.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pawl_bare_reset(bare: *mut pawl_bare, quota: *const pawl_bare_quota) -> pawl_status {
    // SAFETY: `bare` and `quota` outlive the call.
    done(|| abi::try_reset(&unsafe { target(bare, quota) }?, 0))
}
