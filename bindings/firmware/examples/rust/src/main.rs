//! A `static` limiter shared by the SysTick interrupt and the main loop, with no lock and no set-up.
#![no_std]
#![no_main]

use core::panic::PanicInfo;
use core::sync::atomic::{AtomicU32, Ordering::Relaxed}; // Relaxed: these are counts, and they publish nothing.

use cortex_m::peripheral::syst::SystClkSource;
use cortex_m_rt::{entry, exception};
use cortex_m_semihosting::{debug, hprintln};
use pawl_core::{Limiter, MILLISECOND, Quota, SECOND};

const CORE_HZ: u32 = 25_000_000;
const RATE: u32 = 100;
const BURST: u32 = 5;

// An invalid quota here is a compile error.
static REPORTS: Limiter = Limiter::new(Quota::token_bucket(RATE as u64, SECOND).with_burst(BURST as u64));

static MILLISECONDS: AtomicU32 = AtomicU32::new(0);
static FROM_INTERRUPT: AtomicU32 = AtomicU32::new(0);

fn may_report(milliseconds: u32) -> bool {
    REPORTS.allow(1, u64::from(milliseconds) * MILLISECOND)
}

#[exception]
fn SysTick() {
    let milliseconds = MILLISECONDS.fetch_add(1, Relaxed) + 1;
    if milliseconds <= 1000 && milliseconds.is_multiple_of(3) && may_report(milliseconds) {
        FROM_INTERRUPT.fetch_add(1, Relaxed);
    }
}

#[entry]
fn main() -> ! {
    let mut systick = cortex_m::Peripherals::take().unwrap().SYST;
    systick.set_clock_source(SystClkSource::Core);
    systick.set_reload(CORE_HZ / 1000 - 1);
    systick.clear_current();
    systick.enable_interrupt();
    systick.enable_counter();

    let mut from_main = 0;
    while let milliseconds @ ..=1000 = MILLISECONDS.load(Relaxed) {
        from_main += u32::from(may_report(milliseconds));
    }

    let from_interrupt = FROM_INTERRUPT.load(Relaxed);
    hprintln!("in one second: {} reports from the main loop, {} from the interrupt", from_main, from_interrupt);
    assert!(from_main > 0 && from_interrupt > 0);
    assert_eq!(from_main + from_interrupt, BURST + RATE);
    exit(debug::EXIT_SUCCESS)
}

#[panic_handler]
fn panic(info: &PanicInfo) -> ! {
    hprintln!("{}", info);
    exit(debug::EXIT_FAILURE)
}

fn exit(status: debug::ExitStatus) -> ! {
    debug::exit(status);
    loop {
        cortex_m::asm::wfi();
    }
}
