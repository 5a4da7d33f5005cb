//! The wrapping counter against exact arithmetic.

use crate::random::{Pick, check, steps, up_to};
use pawl_core::{Counter, Error, HOUR, SECOND};
use pawl_ffi::*;
use proptest::prelude::*;
use std::ptr::null_mut;

fn exact_ns(ticks: u64, hz: u32) -> u64 {
    (u128::from(ticks) * u128::from(SECOND) / u128::from(hz)).try_into().unwrap_or(u64::MAX)
}

#[test]
fn ten_years_bring_no_drift() {
    for (bits, hz) in [(16, 997), (16, 32_768), (24, 32_771), (24, 1_000_003), (32, 14_745_601), (32, u32::MAX)] {
        let (counter, mut rng) = (Counter::new(bits, hz), fastrand::Rng::with_seed(hz.into()));
        // Fast counters wrap too often to follow for so long, so they skip ahead to the last stretch.
        let (longest, end) = ((1 << bits) - 1, 10 * 365 * 24 * HOUR / SECOND * u64::from(hz));
        let mut ticks = end.saturating_sub(longest * 5_000_000);
        assert_eq!(counter.ns(ticks, ticks as u32), exact_ns(ticks, hz));
        while ticks < end {
            ticks += longest - rng.u64(..100);
            assert_eq!(counter.now_ns(|| (ticks & longest) as u32), exact_ns(ticks, hz), "{bits} bits at {hz} Hz");
        }
    }
}

#[test]
fn any_width_and_frequency_is_exact_whatever_the_unused_bits_hold() {
    let hz = up_to(u32::MAX.into()).prop_map(|hz| hz.max(1) as u32);
    check(2_000, (1..=32u32, hz, steps(200, any::<(Pick, u64)>())), |(bits, hz, steps)| {
        let (counter, mask, mut ticks) = (Counter::new(bits, hz), (1 << bits) - 1, 0);
        assert_eq!(counter.wrap_ns(), exact_ns(1 << bits, hz));
        for (gap, noise) in steps {
            ticks += gap.up_to(mask);
            assert_eq!(counter.now_ns(|| (ticks & mask | noise & !mask) as u32), exact_ns(ticks, hz));
        }
    });
}

#[test]
fn a_late_reading_loses_whole_wraps() {
    let counter = Counter::new(16, 1);
    assert_eq!([10, 3 * 65_536 + 12].map(|ticks| counter.now_ns(|| ticks % 65_536)), [10 * SECOND, 12 * SECOND]);
}

#[test]
fn an_interrupt_on_either_side_of_the_reading_is_no_wrap() {
    for (outer, inner) in [(5, 6), (6, 5)] {
        let counter = Counter::new(16, 1);
        let interrupted = || {
            assert_eq!(counter.now_ns(|| inner), u64::from(inner) * SECOND);
            outer
        };
        assert_eq!(counter.now_ns(interrupted), 6 * SECOND);
    }
}

#[test]
fn c_calls_refuse_bad_input() {
    let mut storage = pawl_counter { opaque: [0; 5] };
    let counter = &raw mut storage;
    // SAFETY: each pointer is valid, null or misaligned.
    unsafe {
        for (bits, hz) in [(0, 1), (33, 1), (u32::MAX, 1), (16, 0)] {
            assert_eq!(Counter::try_new(bits, hz).err(), Some(Error::Counter));
            assert_eq!(pawl_counter_init(counter, bits, hz), PAWL_ERR_COUNTER);
        }
        assert_eq!(pawl_counter_init(null_mut(), 16, 1), PAWL_ERR_NULL);
        assert_eq!(pawl_counter_init(counter.byte_add(1), 16, 1), PAWL_ERR_MISALIGNED);
        let read = |at| (pawl_counter_ns(at, pawl_counter_mark(at), 7), pawl_counter_wrap_ns(at));
        assert_eq!([counter, null_mut(), counter.byte_add(1)].map(read), [(0, 0); 3]);
        assert_eq!([1, 32, 16].map(|bits| pawl_counter_init(counter, bits, 1)), [PAWL_OK; 3]);
        assert_eq!(read(counter), (7 * SECOND, 65_536 * SECOND));
        assert_eq!(pawl_counter_ns(counter, pawl_counter_mark(counter), 6), 65_542 * SECOND, "it has wrapped");
    }
}
