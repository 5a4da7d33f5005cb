//! `pawl_try_acquire_all`.

use crate::operations::report;
use crate::pointers::{input, items, optional_output, output};
use crate::status::status;
use crate::{pawl_decision, pawl_limiter, pawl_permits, pawl_status, pawl_table};
use core::ffi::c_void;
use core::mem::MaybeUninit;
use pawl_core::{Claim, ClaimRefused, Decision, Error, MAX_CLAIMS, abi, try_acquire_all, try_acquire_all_since};

/// The most claims in one pawl_try_acquire_all.
pub const PAWL_MAX_CLAIMS: usize = 16;
const _: () = assert!(PAWL_MAX_CLAIMS == MAX_CLAIMS);

/// A cost on one limiter, key or set of permits. Set exactly one of the three: more is PAWL_ERR_MISMATCH.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct pawl_claim {
    /// A limiter, or null.
    pub limiter: *mut pawl_limiter,
    /// Permits, or null.
    pub permits: *mut pawl_permits,
    /// A table, or null.
    pub table: *mut pawl_table,
    /// The key in `table`.
    pub key: *const c_void,
    /// The bytes in `key`.
    pub key_len: usize,
    /// The cost.
    pub n: u64,
}

unsafe fn convert<'a>(
    &pawl_claim { limiter, permits, table, key, key_len, n }: &pawl_claim,
) -> Result<Claim<'a>, Error> {
    // SAFETY: the claim's pointers outlive the call, and its `key` spans `key_len`.
    unsafe {
        match (limiter.is_null(), permits.is_null(), table.is_null()) {
            (_, true, true) => Ok(abi::claim_limiter(crate::limiter::target(limiter)?, n)),
            (true, true, false) => Ok(crate::key::target(table, key, key_len)?.claim(n)),
            (true, false, true) => abi::claim_permits(crate::permits::words(permits)?, n),
            _ => Err(Error::Mismatch),
        }
    }
}

/// Takes every claim, or none. The outputs name one claim and give its decision: after a refusal the one with the
/// longest wait, and after success the one with the least remaining. Unlike other outputs, the index
/// is written after an error too.
///
/// A call that loses a race half way gives back what it can, but earlier limiters may keep the cost until they refill.
/// So put the most contended one last. No limit is ever exceeded. All the limiters must be on one clock.
#[cfg_attr(pawl_portable, optimize(speed))]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pawl_try_acquire_all(
    claims: *const pawl_claim,
    count: usize,
    now_ns: u64,
    index_or_null: *mut usize,
    out_or_null: *mut pawl_decision,
) -> pawl_status {
    // SAFETY: the pointers are passed on as they came.
    unsafe { decide(claims, count, index_or_null, out_or_null, |claims| try_acquire_all(claims, now_ns)) }
}

/// pawl_try_acquire_all, for a waiter whose turn came at `*since_ns`. Its buckets are charged as of the earliest time
/// from then on at which all of them had room, so a timer that fires late does not lower their rate. After PAWL_OK that
/// time is in `*since_ns`. The other claims are decided at `now_ns`, and all waits count from `now_ns`.
///
/// A bucket's bound holds for those times, and `remaining` is as of then. So `*since_ns` must be no earlier than the
/// waiter's arrival, nor than the last waiter's time. A refusal may name a claim whose wait is not the longest.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pawl_try_acquire_all_since(
    claims: *const pawl_claim,
    count: usize,
    since_ns: *mut u64,
    now_ns: u64,
    index_or_null: *mut usize,
    out_or_null: *mut pawl_decision,
) -> pawl_status {
    status(|| {
        // SAFETY: `since_ns` is ours to read, and then to write. The other pointers are passed on as they came.
        unsafe {
            let (since, slot_out) = (*input(since_ns)?, output(since_ns)?);
            Ok(decide(claims, count, index_or_null, out_or_null, |claims| {
                let (index, decision, slot) = try_acquire_all_since(claims, since, now_ns)?;
                slot_out.write(slot);
                Ok((index, decision))
            }))
        }
    })
}

/// # Safety
///
/// `claims` spans `count`, and the pointers in them outlive the call. The outputs are ours to write.
#[inline(always)]
unsafe fn decide(
    claims: *const pawl_claim,
    count: usize,
    index_or_null: *mut usize,
    out_or_null: *mut pawl_decision,
    take: impl FnOnce(&[Claim<'_>]) -> Result<(usize, Decision), ClaimRefused>,
) -> pawl_status {
    status(|| {
        // SAFETY: `claims` spans `count`; `index_or_null` and `out_or_null` are ours to write.
        let (claims, index_out, out) = unsafe {
            (
                items(claims, count, MAX_CLAIMS, Error::TooManyClaims)?,
                optional_output(index_or_null)?,
                optional_output(out_or_null)?,
            )
        };
        let name = |index: usize| _ = index_out.map(|out| out.write(index));
        // Left unwritten past `count`: filling all of it took as long as the decisions.
        let mut converted = [const { MaybeUninit::uninit() }; MAX_CLAIMS];
        for (index, (to, from)) in converted.iter_mut().zip(claims).enumerate() {
            // SAFETY: the claim's pointers outlive the call, and its `key` spans `key_len`.
            match unsafe { convert(from) } {
                Ok(claim) => _ = to.write(claim),
                Err(error) => {
                    name(index);
                    return Err(error);
                }
            }
        }
        // SAFETY: `items` held `count` to the array's length, and the loop has written that many.
        let converted = unsafe { core::slice::from_raw_parts(converted.as_ptr().cast::<Claim<'_>>(), count) };
        let (index, answer) = match take(converted) {
            Ok((index, decision)) => (index, Ok(decision)),
            Err(refused) => (refused.index, Err(refused.refusal)),
        };
        name(index);
        report(answer, out)
    })
}
