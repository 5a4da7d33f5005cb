//! The subjects written in Rust. See subject.h; the linker keeps only the one that an image names.
#![no_std]

use core::hint::black_box;
use core::mem::MaybeUninit;

use burster::TokenBucket;
use pawl_core::{BareBucket, BareQuota, Quota, SECOND};

const RATE: u64 = 997;
const BURST: u64 = 10;

/// One time in both units, so that neither limiter pays to convert it.
#[repr(C)]
struct Moment {
    ns: u64,
    ms: u64,
}

unsafe extern "C" {
    /// The driver writes this only between calls.
    static mut now: Moment;
}

static QUOTA: BareQuota = BareQuota::new(Quota::token_bucket(RATE, SECOND).with_burst(BURST));
static BUCKET: BareBucket = BareBucket::new();

#[unsafe(no_mangle)]
extern "C" fn rust_bare_start() -> usize {
    size_of::<BareBucket>()
}

#[unsafe(no_mangle)]
extern "C" fn rust_bare_decide(n: u32) -> bool {
    // SAFETY: see `now`.
    BUCKET.under(black_box(&QUOTA)).allow(n.into(), unsafe { now.ns })
}

type Peer = TokenBucket<fn() -> u64>;
static mut PEER: MaybeUninit<Peer> = MaybeUninit::uninit();

fn peer_clock() -> u64 {
    // SAFETY: see `now`.
    unsafe { now.ms }
}

#[unsafe(no_mangle)]
extern "C" fn burster_start() -> usize {
    // SAFETY: the driver has one thread and no interrupts.
    unsafe { PEER = MaybeUninit::new(Peer::new_with_time_provider(RATE, BURST, peer_clock)) };
    size_of::<Peer>()
}

#[unsafe(no_mangle)]
extern "C" fn burster_decide(_: u32) -> bool {
    // This version takes only a cost of 1, which is what the driver asks for.
    let peer = (&raw mut PEER).cast::<Peer>();
    // SAFETY: as above, and the driver calls `burster_start` first.
    unsafe { (*peer).try_consume_one().is_ok() }
}

#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    loop {}
}
