//! A `static` limiter shared by the SysTick interrupt and the main loop, with no lock and no set-up.
#![no_std]
#![no_main]

use core::panic::PanicInfo;
use core::sync::atomic::{AtomicU32, Ordering::Relaxed}; // Relaxed: these are counts, and they publish nothing.

use cortex_m::peripheral::syst::SystClkSource;
use cortex_m_rt::{entry, exception};
use cortex_m_semihosting::{debug, hprintln};
use pawl_core::{Counter, Limiter, Quota, SECOND};

static UPTIME: Counter = Counter::new(32, 1000); // bits and hertz of what `read_timer` returns
static REPORTS: Limiter = Limiter::new(Quota::token_bucket(100, SECOND).with_burst(5));

fn may_report() -> bool {
    REPORTS.allow(1, UPTIME.now_ns(read_timer))
}

const CORE_HZ: u32 = 25_000_000;

static MILLISECONDS: AtomicU32 = AtomicU32::new(0);
static FROM_INTERRUPT: AtomicU32 = AtomicU32::new(0);

fn read_timer() -> u32 {
    MILLISECONDS.load(Relaxed)
}

#[exception]
fn SysTick() {
    let milliseconds = MILLISECONDS.fetch_add(1, Relaxed) + 1;
    if milliseconds <= 1000 && milliseconds.is_multiple_of(3) && may_report() {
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
    while read_timer() <= 1000 {
        from_main += u32::from(may_report());
    }

    let from_interrupt = FROM_INTERRUPT.load(Relaxed);
    hprintln!("in one second: {} reports from the main loop, {} from the interrupt", from_main, from_interrupt);
    assert!(from_main > 0 && from_interrupt > 0);
    assert_eq!(from_main + from_interrupt, 5 + 100);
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
