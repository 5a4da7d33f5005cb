//! `pawl_limiter_*`.

use crate::operations::{self, Target};
use crate::pointers::{input, memory};
use crate::status::done;
use crate::{pawl_balance, pawl_decision, pawl_quota, pawl_reservation, pawl_status};
use pawl_core::{FOREVER, LIMITER_WORDS, Limiter, Quota, Word, abi};

/// A rate limiter whose quota can change in use. Do not copy or move one that is in use.
#[repr(C, align(8))]
pub struct pawl_limiter {
    /// Private.
    pub opaque: [u64; 46],
}
const _: () = assert!(size_of::<pawl_limiter>() == size_of::<[Word; LIMITER_WORDS]>());

/// # Safety
///
/// If `limiter` is aligned and not null, it points to a whole limiter that lives for `'a`.
#[inline]
pub(crate) unsafe fn target<'a>(limiter: *const pawl_limiter) -> Target<&'a [Word]> {
    // SAFETY: a `pawl_limiter` has the layout of these words, and only atomics touch it.
    let start = unsafe { input(limiter.cast::<[Word; LIMITER_WORDS]>()) }?;
    // SAFETY: the extent was recorded from, or checked against, a size that the caller gave.
    Ok(abi::limiter(unsafe { core::slice::from_raw_parts(limiter.cast(), abi::limiter_extent(start)) }))
}

/// The bytes that a limiter with this quota needs: sizeof(pawl_limiter), or more for a sliding window or counter.
/// It is 0 if the quota is invalid, and init then says why.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pawl_limiter_size(quota: *const pawl_quota) -> usize {
    // SAFETY: `quota` outlives the call.
    let quota = unsafe { input(quota) }.and_then(Quota::try_from);
    quota.and_then(|quota| quota.try_words()).map_or(0, |words| words * size_of::<Word>())
}

/// Creates a limiter at `now_ns` in `size` bytes of memory that nobody else is using. A sliding window uses them all,
/// so more than pawl_limiter_size leaves room to raise its limit.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pawl_limiter_init(
    limiter: *mut pawl_limiter,
    size: usize,
    quota: *const pawl_quota,
    now_ns: u64,
) -> pawl_status {
    done(|| {
        // SAFETY: `limiter` spans `size` bytes; `quota` outlives the call.
        let (quota, memory) = unsafe { (input(quota)?.try_into()?, memory(limiter, size)?) };
        Limiter::init(memory, quota, now_ns).map(drop)
    })
}

/// Creates a limiter if the memory is all zeros, or else checks that it holds one with this quota in force.
/// Callers may race: while one is creating, the others get PAWL_ERR_BUSY. If it is known to be dead, call init.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pawl_limiter_open(
    limiter: *mut pawl_limiter,
    size: usize,
    quota: *const pawl_quota,
    now_ns: u64,
) -> pawl_status {
    done(|| {
        // SAFETY: `limiter` spans `size` bytes; `quota` outlives the call.
        let (quota, memory) = unsafe { (input(quota)?.try_into()?, memory(limiter, size)?) };
        Limiter::open(memory, quota, now_ns).map(drop)
    })
}

/// Checks that `size` bytes hold a whole limiter, whatever its quota. Memory from elsewhere needs this or open first.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pawl_limiter_attach(limiter: *const pawl_limiter, size: usize) -> pawl_status {
    // SAFETY: `limiter` spans `size` bytes.
    done(|| Limiter::attach(unsafe { memory(limiter, size) }?).map(drop))
}

/// Takes `n`, whole or not at all: PAWL_OK, PAWL_LIMITED or PAWL_NEVER. It is faster with no output.
#[cfg_attr(pawl_portable, optimize(speed))]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pawl_limiter_try_acquire(
    limiter: *mut pawl_limiter,
    n: u64,
    now_ns: u64,
    out_or_null: *mut pawl_decision,
) -> pawl_status {
    // SAFETY: `limiter` outlives the call; `out_or_null` is ours to write.
    unsafe { operations::try_acquire(target(limiter), n, now_ns, out_or_null) }
}

/// Takes as much of `n` as a bucket has. An empty bucket grants 0, and refuses as for a cost of 1.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pawl_limiter_acquire_up_to(
    limiter: *mut pawl_limiter,
    n: u64,
    now_ns: u64,
    granted: *mut u64,
    out_or_null: *mut pawl_decision,
) -> pawl_status {
    // SAFETY: `limiter` outlives the call; `granted` and `out_or_null` are ours to write.
    unsafe { operations::acquire_up_to(target(limiter), n, now_ns, granted, out_or_null) }
}

/// What try_acquire would answer, taking nothing. The numbers describe the untouched limiter.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pawl_limiter_peek(
    limiter: *const pawl_limiter,
    n: u64,
    now_ns: u64,
    out_or_null: *mut pawl_decision,
) -> pawl_status {
    // SAFETY: `limiter` outlives the call; `out_or_null` is ours to write.
    unsafe { operations::decide(target(limiter), out_or_null, |limiter| limiter.peek(n, now_ns)) }
}

/// Books a bucket's `n` tokens for the earliest time, if that is at most `max_wait_ns` away and the queue has room.
/// On PAWL_OK, wait `reservation->delay_ns` and then act.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pawl_limiter_reserve(
    limiter: *mut pawl_limiter,
    n: u64,
    max_wait_ns: u64,
    now_ns: u64,
    reservation: *mut pawl_reservation,
    out_or_null: *mut pawl_decision,
) -> pawl_status {
    // SAFETY: `limiter` outlives the call; `reservation` and `out_or_null` are ours to write.
    unsafe { operations::reserve(target(limiter), n, max_wait_ns, now_ns, reservation, out_or_null) }
}

/// Gives the delay until a bucket has given `n` to callers who take it as it comes. It books nothing, and `n` may be over
/// the burst: code that keeps its own queue of waiters asks with their total cost. For 0 it is until any debt is paid.
/// It refuses if that is over `max_wait_ns` or the queue has no room, with PAWL_NEVER if even a full bucket would.
/// After a refusal `*delay_ns` is PAWL_FOREVER, as it can be under a limit of 0.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pawl_limiter_forecast(
    limiter: *const pawl_limiter,
    n: u64,
    max_wait_ns: u64,
    now_ns: u64,
    delay_ns: *mut u64,
    out_or_null: *mut pawl_decision,
) -> pawl_status {
    // SAFETY: `limiter` outlives the call; `delay_ns` and `out_or_null` are ours to write.
    unsafe {
        operations::measure(target(limiter), (delay_ns, FOREVER), out_or_null, |it| {
            it.forecast_in_detail(n, max_wait_ns, now_ns)
        })
    }
}

/// Gives back a reservation that was not acted on: PAWL_OK. It is PAWL_LIMITED, and the tokens stay taken, if its time
/// has passed, something later is still booked, or the quota has changed. Either way a second cancel does nothing.
/// A reservation of another limiter or key is PAWL_ERR_OTHER_LIMITER, and can still be cancelled where it was made.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pawl_limiter_cancel(
    limiter: *mut pawl_limiter,
    reservation: *mut pawl_reservation,
    now_ns: u64,
) -> pawl_status {
    // SAFETY: `limiter` outlives the call; `reservation` is ours to write.
    unsafe { operations::cancel(target(limiter), reservation, now_ns) }
}

/// Gives back `n` of what was granted at `granted_at_ns`, when the real cost was lower. It stops at full.
/// A bucket ignores that time. A window or a counter gives nothing back once that grant has stopped counting.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pawl_limiter_refund(
    limiter: *mut pawl_limiter,
    n: u64,
    granted_at_ns: u64,
    now_ns: u64,
) -> pawl_status {
    // SAFETY: `limiter` outlives the call.
    done(|| unsafe { target(limiter) }?.refund(n, granted_at_ns, now_ns))
}

/// Takes `n` regardless, when the real cost was higher. A bucket goes into debt; a window is blocked for one period
/// at most.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pawl_limiter_charge(limiter: *mut pawl_limiter, n: u64, now_ns: u64) -> pawl_status {
    // SAFETY: `limiter` outlives the call.
    done(|| unsafe { target(limiter) }?.charge(n, now_ns))
}

/// Reads a bucket's exact balance, debt included.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pawl_limiter_balance(
    limiter: *const pawl_limiter,
    now_ns: u64,
    out: *mut pawl_balance,
) -> pawl_status {
    // SAFETY: `limiter` outlives the call; `out` is ours to write.
    unsafe { operations::balance(target(limiter), now_ns, out) }
}

/// Reads the quota in force.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pawl_limiter_quota(limiter: *const pawl_limiter, out: *mut pawl_quota) -> pawl_status {
    // SAFETY: `limiter` outlives the call; `out` is ours to write.
    unsafe { operations::quota(target(limiter), out) }
}

/// Changes the quota from `now_ns` on, while others go on deciding. Tokens are kept up to the new burst, and debt is
/// kept; so is what was granted after `now_ns`. The algorithm stays. Two setters exclude each other with PAWL_ERR_BUSY.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pawl_limiter_set_quota(
    limiter: *mut pawl_limiter,
    quota: *const pawl_quota,
    now_ns: u64,
) -> pawl_status {
    // SAFETY: `limiter` and `quota` outlive the call.
    done(|| unsafe { target(limiter)?.set_quota_slice(input(quota)?.try_into()?, now_ns, abi::LAST_READING) }.map(drop))
}

/// set_quota, for code that reads a clock. Start with `*progress` at 0, and call it with a new reading until that is 0
/// again. Seen from a stale time a later grant looks like debt, so it believes in debt only at a third reading.
/// Only the last call changes anything, so you may stop before it. Any other `*progress` is PAWL_ERR_MISMATCH.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pawl_limiter_set_quota_slice(
    limiter: *mut pawl_limiter,
    quota: *const pawl_quota,
    now_ns: u64,
    progress: *mut usize,
) -> pawl_status {
    // SAFETY: `limiter` and `quota` outlive the call; `progress` is ours to write.
    done(|| unsafe {
        let (limiter, quota) = (target(limiter)?, input(quota)?.try_into()?);
        operations::advance(progress, |from| limiter.set_quota_slice(quota, now_ns, from))
    })
}

/// Forgets all usage, and any time later than `now_ns` that a wrong clock has left. It is a setter, like set_quota.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pawl_limiter_reset(limiter: *mut pawl_limiter, now_ns: u64) -> pawl_status {
    // SAFETY: `limiter` outlives the call.
    done(|| abi::try_reset(&unsafe { target(limiter) }?, now_ns))
}

/// Says that `now_ns` is `unix_ns` in Unix time, which aligned windows need to know. Until then they take times from the
/// year 2000 on for Unix times, and answer PAWL_ERR_NO_DATE to earlier ones. The calls of pawl_posix.h say it for you.
/// A later date can start a new window at once; under an earlier one, the newest window goes on until its end.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pawl_limiter_set_date(limiter: *mut pawl_limiter, unix_ns: u64, now_ns: u64) -> pawl_status {
    // SAFETY: `limiter` outlives the call.
    done(|| unsafe { target(limiter) }?.set_date(unix_ns, now_ns))
}

/// Clears the PAWL_ERR_BUSY left by a thread or process that died in a setter. Its change took effect wholly or not at
/// all. Call this only when no setter is still alive.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pawl_limiter_recover(limiter: *mut pawl_limiter) -> pawl_status {
    // SAFETY: `limiter` outlives the call.
    done(|| unsafe { target(limiter) }?.recover())
}

/// For code that reads a clock for its callers, on a host: the word that changes with every grant, or null for a bad
/// pointer. If an atomic load with acquire order gives the same before the clock is read and after a refusal, that
/// refusal needs no pawl_refusal_stands.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pawl_limiter_state_word(limiter: *const pawl_limiter) -> *const u64 {
    // SAFETY: a `pawl_limiter` has the layout of these words, and only atomics touch it.
    let start = unsafe { input(limiter.cast::<[Word; LIMITER_WORDS]>()) };
    start.ok().and_then(abi::state_word).map_or(core::ptr::null(), |word| core::ptr::from_ref(word).cast())
}
