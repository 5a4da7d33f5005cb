//! Somebody else's Rust archive for a Cortex-M, with Rust's whole runtime and its own copy of pawl.
#![no_std]

use pawl_core::{Limiter, Quota, SECOND};

static LIMITER: Limiter = Limiter::new(Quota::token_bucket(1, SECOND));

#[unsafe(no_mangle)]
extern "C" fn neighbour_allow(now_ns: u64) -> u32 {
    LIMITER.allow(1, now_ns).into()
}

#[unsafe(no_mangle)]
extern "C" fn neighbour_divide(dividend: u64, divisor: u64) -> u64 {
    dividend / divisor
}

#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    unsafe extern "C" {
        safe fn board_exit(status: i32) -> !;
    }
    board_exit(1)
}

#[cfg(feature = "critical-section")]
mod masking {
    use core::arch::asm;

    struct Primask;
    critical_section::set_impl!(Primask);

    // SAFETY: the board has one core and runs privileged, so masking interrupts keeps everything out.
    unsafe impl critical_section::Impl for Primask {
        unsafe fn acquire() -> u32 {
            let saved;
            // SAFETY: it touches only PRIMASK.
            unsafe { asm!("mrs {}, primask", "cpsid i", out(reg) saved) };
            saved
        }

        unsafe fn release(saved: u32) {
            // SAFETY: it puts back what `acquire` found.
            unsafe { asm!("msr primask, {}", in(reg) saved) };
        }
    }
}
