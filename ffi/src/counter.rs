//! `pawl_counter_*`.

use crate::pawl_status;
use crate::pointers::{input, output};
use crate::status::done;
use pawl_core::Counter;

/// Turns a wrapping hardware counter into nanoseconds, with no drift. Read it with pawl_counter_now_ns, from
/// pawl_firmware.h. One that is null, or still all zeros, stands at time 0, so its limiters never refill.
#[repr(C, align(8))]
pub struct pawl_counter {
    /// Private.
    pub opaque: [u64; 5],
}
const _: () = assert!(size_of::<pawl_counter>() == size_of::<Counter>());

unsafe fn read(counter: *const pawl_counter, reader: impl FnOnce(&Counter) -> u64) -> u64 {
    // SAFETY: the crate's promise. A `pawl_counter` has the layout of a `Counter`, in which any bits are valid.
    unsafe { input(counter.cast()) }.map_or(0, reader)
}

/// For a counter of 1 to 32 `bits` that counts up `hz` times a second. For one that counts down, read `~value`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pawl_counter_init(counter: *mut pawl_counter, bits: u32, hz: u32) -> pawl_status {
    done(|| {
        // SAFETY: the crate's promise. A `pawl_counter` has the layout of a `Counter`.
        unsafe { output(counter.cast()) }?.write(Counter::try_new(bits, hz)?);
        Ok(())
    })
}

/// How long the counter takes to wrap. Read it more often than this, or it loses whole wraps, and limiters refill late.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pawl_counter_wrap_ns(counter: *const pawl_counter) -> u64 {
    // SAFETY: the crate's promise.
    unsafe { read(counter, Counter::wrap_ns) }
}

/// The first half of pawl_counter_now_ns: call it before reading the hardware.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pawl_counter_mark(counter: *const pawl_counter) -> u64 {
    // SAFETY: the crate's promise.
    unsafe { read(counter, Counter::mark) }
}

/// The second half of pawl_counter_now_ns: the time of a reading that was taken after `mark`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pawl_counter_ns(counter: *mut pawl_counter, mark: u64, reading: u32) -> u64 {
    // SAFETY: the crate's promise.
    unsafe { read(counter, |counter| counter.ns(mark, reading)) }
}
