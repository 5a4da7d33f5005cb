//! The calls for code that keeps a queue of waiters.

use crate::operations::{self, Target};
use crate::pointers::{input, memory, output};
use crate::status::{done, status};
use crate::{PAWL_LIMITED, PAWL_OK, pawl_balance, pawl_decision, pawl_limiter, pawl_quota};
use crate::{key, limiter, pawl_reservation, pawl_status, pawl_table};
use core::ffi::c_void;
use pawl_core::abi::{GAPS_HEADER_WORDS, Gaps, Request};
use pawl_core::{Balance, Error, Refusal, Store, Word};

/// For code that keeps a queue of waiters: peek, for a caller that must leave room for the cost that is `ahead` of it.
/// `remaining` leaves that out. The wait supposes that they all stay: it is exact for a bucket, and the least possible
/// for a window. It is PAWL_NEVER only if `n` alone is.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pawl_limiter_peek_behind(
    limiter: *const pawl_limiter,
    n: u64,
    ahead: u64,
    now_ns: u64,
    out_or_null: *mut pawl_decision,
) -> pawl_status {
    // SAFETY: `limiter` outlives the call; `out_or_null` is ours to write.
    unsafe { operations::decide(limiter::target(limiter), out_or_null, |it| it.peek_behind(n, ahead, now_ns)) }
}

/// See pawl_limiter_peek_behind.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pawl_table_peek_behind(
    table: *const pawl_table,
    key: *const c_void,
    key_len: usize,
    n: u64,
    ahead: u64,
    now_ns: u64,
    out_or_null: *mut pawl_decision,
) -> pawl_status {
    // SAFETY: `table` outlives the call; `key` spans `key_len`; `out_or_null` is ours to write.
    unsafe { operations::decide(key::target(table, key, key_len), out_or_null, |it| it.peek_behind(n, ahead, now_ns)) }
}

/// # Safety
///
/// Each pointer is null, misaligned, or valid for reading and writing its type.
unsafe fn retime(target: Target<impl Store>, quota: *mut pawl_quota, ready_at: *mut u64, now: u64) -> pawl_status {
    // SAFETY: the caller's promise. The references from `input` end before those from `output` begin.
    done(|| unsafe {
        let (time, in_force) = target?.retime(*input(ready_at)?, input(quota)?.try_into()?, now)?;
        output(ready_at)?.write(time);
        output(quota)?.write(in_force.into());
        Ok(())
    })
}

/// Moves `*ready_at_ns`, the time of a booking that was made under `*quota`, to when its tokens come now, and puts the
/// quota in force in `*quota`. After a change of rate, what was still owed comes at the new one. It is never later than
/// when all debt is paid. Call it after each change of rate: of several it sees only the last, and may answer too early.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pawl_limiter_retime(
    limiter: *const pawl_limiter,
    quota: *mut pawl_quota,
    ready_at_ns: *mut u64,
    now_ns: u64,
) -> pawl_status {
    // SAFETY: `limiter` outlives the call; `quota` and `ready_at_ns` are ours to write.
    unsafe { retime(limiter::target(limiter), quota, ready_at_ns, now_ns) }
}

/// See pawl_limiter_retime.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pawl_table_retime(
    table: *const pawl_table,
    key: *const c_void,
    key_len: usize,
    quota: *mut pawl_quota,
    ready_at_ns: *mut u64,
    now_ns: u64,
) -> pawl_status {
    // SAFETY: `table` outlives the call; `key` spans `key_len`; `quota` and `ready_at_ns` are ours to write.
    unsafe { retime(key::target(table, key, key_len), quota, ready_at_ns, now_ns) }
}

/// The gaps that cancelled reservations leave in one bucket's bookings, for the next callers that fit. Start with zeros:
/// this struct, and 16 bytes for each gap. To make room for more, copy it all into more zeros.
///
/// Calls on one pawl_gaps, and the bucket's setters, must take turns, and nothing else may put the bucket in debt.
/// Just before a change of quota, and just after it or a refund, reserve a cost of 0.
#[repr(C, align(8))]
pub struct pawl_gaps {
    /// Private.
    pub opaque: [u64; 6],
}
const _: () = assert!(size_of::<pawl_gaps>() == size_of::<[Word; GAPS_HEADER_WORDS]>());

/// # Safety
///
/// If `gaps` is aligned and not null, it spans `size` bytes that live for `'a`.
unsafe fn gaps_in<'a>(gaps_or_null: *const pawl_gaps, size: usize) -> Result<Gaps<'a>, Error> {
    match size {
        _ if gaps_or_null.is_null() => Ok(Gaps::NONE),
        // SAFETY: the caller's promise.
        _ if size >= size_of::<pawl_gaps>() => unsafe { memory(gaps_or_null, size) }.map(Gaps),
        _ => Err(Error::TooSmall),
    }
}

/// What a caller asks of pawl_gaps_reserve.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct pawl_gaps_request {
    /// The cost.
    pub n: u64,
    /// A cost to leave room for, before it.
    pub ahead: u64,
    /// The longest delay that will do.
    pub max_wait_ns: u64,
    /// A gap that is still to come is taken only if it is so far away. A caller that cancels on seeing any delay would
    /// hold a nearer one until too late, and waste it.
    pub notice_ns: u64,
}

/// Books the earliest tokens that suit the request. The quota's queue does not bound it. Only pawl_gaps_cancel takes the
/// reservation back. After PAWL_LIMITED, its `delay_ns` is by how much it would be too late. With no gaps and no wait, it
/// need not take turns.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pawl_gaps_reserve(
    gaps_or_null: *mut pawl_gaps,
    size: usize,
    limiter: *mut pawl_limiter,
    request: *const pawl_gaps_request,
    now_ns: u64,
    reservation: *mut pawl_reservation,
) -> pawl_status {
    status(|| {
        // SAFETY: `gaps_or_null` spans `size`; `limiter` outlives the call; `reservation` is ours to write.
        let (gaps, limiter, out) =
            unsafe { (gaps_in(gaps_or_null, size)?, limiter::target(limiter)?, output(reservation)?) };
        // SAFETY: `request` outlives the call.
        let &pawl_gaps_request { n, ahead, max_wait_ns: max_wait, notice_ns: notice } = unsafe { input(request) }?;
        match gaps.reserve(&limiter, Request { n, ahead, max_wait, notice }, now_ns) {
            Ok(receipt) => _ = out.write(pawl_reservation::of(receipt, receipt.ready_at.wrapping_sub(now_ns))),
            Err(Refusal::Error(error)) => return Err(error),
            Err(refusal @ (Refusal::Limited(decision) | Refusal::Never(decision))) => {
                out.write(pawl_reservation { delay_ns: decision.retry_after_ns, ..pawl_reservation::REFUSED });
                return Ok(refusal.status());
            }
        }
        Ok(PAWL_OK)
    })
}

/// Gives back a reservation of pawl_gaps_reserve, whatever is booked behind it: PAWL_OK. It is PAWL_LIMITED if its time
/// has passed. Either way a second cancel does nothing. It cannot tell a reservation of another bucket.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pawl_gaps_cancel(
    gaps_or_null: *mut pawl_gaps,
    size: usize,
    limiter: *mut pawl_limiter,
    reservation: *mut pawl_reservation,
    now_ns: u64,
) -> pawl_status {
    // SAFETY: `gaps_or_null` spans `size`; `limiter` outlives the call; `reservation` is ours to read and write.
    status(|| unsafe {
        let receipt = input(reservation)?.receipt();
        let given_back = gaps_in(gaps_or_null, size)?.cancel(&limiter::target(limiter)?, receipt, now_ns)?;
        (*reservation).n = 0;
        Ok(if given_back { PAWL_OK } else { PAWL_LIMITED })
    })
}

/// Reads the bucket's balance, with the gaps as credit.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pawl_gaps_balance(
    gaps_or_null: *const pawl_gaps,
    size: usize,
    limiter: *const pawl_limiter,
    now_ns: u64,
    out: *mut pawl_balance,
) -> pawl_status {
    // SAFETY: `gaps_or_null` spans `size`; `limiter` outlives the call; `out` is ours to write.
    done(|| unsafe {
        let Balance { ticks, ticks_per_token } =
            gaps_in(gaps_or_null, size)?.balance(&limiter::target(limiter)?, now_ns)?;
        output(out)?.write(pawl_balance { ticks, ticks_per_token });
        Ok(())
    })
}

/// How many gaps there are, or 0 for a bad pointer. The next call adds at most one, which is lost if there is no room.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pawl_gaps_count(gaps_or_null: *const pawl_gaps, size: usize) -> usize {
    // SAFETY: `gaps_or_null` spans `size`.
    unsafe { gaps_in(gaps_or_null, size) }.map_or(0, Gaps::count)
}
