//! For code that reads a clock: `pawl_refusal_stands`, and `pawl_counter_*`.

use crate::pointers::{input, output};
use crate::status::done;
use crate::{pawl_decision, pawl_status};
use pawl_core::{Counter, Decision, abi};

/// For code that reads a clock for its callers. Another thread can get in between the reading and the call, and the
/// call may then be refused although there is room. So after PAWL_LIMITED at `then_ns`, read the clock again and ask.
/// 1: the refusal stands, and its waits now count from `now_ns`. 0: its wait is over, so repeat the call at `now_ns`.
/// It grants nothing itself. It needs the refusal's own decision: a null gives 1.
#[cfg_attr(pawl_portable, optimize(speed))]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pawl_refusal_stands(refusal: *mut pawl_decision, then_ns: u64, now_ns: u64) -> u32 {
    // SAFETY: `refusal` is ours to read.
    let Ok(&pawl_decision { remaining, retry_after_ns, reset_after_ns }) = (unsafe { input(refusal) }) else {
        return 1;
    };
    let mut decision = Decision { remaining, retry_after_ns, reset_after_ns };
    let stands = abi::refusal_stands(&mut decision, then_ns, now_ns);
    // SAFETY: `input` checked the pointer, and its shared reference has ended.
    unsafe { refusal.write(decision.into()) };
    stands.into()
}

/// Turns a wrapping hardware counter into nanoseconds, with no drift. Read it with pawl_counter_now_ns, from
/// pawl_firmware.h. If it is null or was never initialised, it always reads 0, and limiters never refill.
#[repr(C, align(8))]
pub struct pawl_counter {
    /// Private.
    pub opaque: [u64; 5],
}
const _: () = assert!(size_of::<pawl_counter>() == size_of::<Counter>());

unsafe fn read(counter: *const pawl_counter, reader: impl FnOnce(&Counter) -> u64) -> u64 {
    // SAFETY: `counter` outlives the call. A `pawl_counter` has the layout of a `Counter`, in which any bits are valid.
    unsafe { input(counter.cast()) }.map_or(0, reader)
}

/// For a counter of 1 to 32 `bits` that counts up `hz` times a second. For one that counts down, read `~value`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pawl_counter_init(counter: *mut pawl_counter, bits: u32, hz: u32) -> pawl_status {
    done(|| {
        // SAFETY: `counter` is ours to write. A `pawl_counter` has the layout of a `Counter`.
        unsafe { output(counter.cast()) }?.write(Counter::try_new(bits, hz)?);
        Ok(())
    })
}

/// How long the counter takes to wrap. Read it more often than this, or it loses whole wraps, and limiters refill late.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pawl_counter_wrap_ns(counter: *const pawl_counter) -> u64 {
    // SAFETY: `counter` outlives the call.
    unsafe { read(counter, Counter::wrap_ns) }
}

/// The first half of pawl_counter_now_ns: call it before reading the hardware.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pawl_counter_mark(counter: *const pawl_counter) -> u64 {
    // SAFETY: `counter` outlives the call.
    unsafe { read(counter, Counter::last_ticks) }
}

/// The second half of pawl_counter_now_ns: the time of a reading that was taken after `mark`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pawl_counter_ns(counter: *mut pawl_counter, mark: u64, reading: u32) -> u64 {
    // SAFETY: `counter` outlives the call.
    unsafe { read(counter, |counter| counter.ns(mark, reading)) }
}
