//! The wrapping counter, read from two threads.

use super::harness::{DEEP, check, race};
use crate::{Counter, SECOND};
use loom::sync::atomic::{AtomicU32, Ordering};
use std::sync::Arc;

/// The hardware ticks at each reading, and wraps between the two.
#[test]
fn a_reading_never_looks_like_a_wrap() {
    fn read((counter, hardware): &(Counter, AtomicU32)) -> u64 {
        // Relaxed: a register orders nothing.
        counter.now_ns(|| hardware.fetch_add(1, Ordering::Relaxed) % 16) / SECOND
    }
    check(DEEP, || {
        let timer = Arc::new((Counter::new(4, 1), AtomicU32::new(14)));
        assert_eq!(read(&timer), 14);
        let (first, second) = race(&timer, read, read);
        assert!(first.min(second) >= 15 && first.max(second) == 16, "{first} and {second}");
        assert_eq!(read(&timer), 17);
    });
}

/// Here a reading is a load, which can be stale unless the counter orders it.
#[test]
fn a_reading_is_no_older_than_the_last() {
    // Relaxed, both: a register orders nothing.
    fn read((counter, hardware): &(Counter, AtomicU32)) -> u64 {
        counter.now_ns(|| hardware.load(Ordering::Relaxed)) / SECOND
    }
    fn tick_and_read(timer: &(Counter, AtomicU32)) -> u64 {
        timer.1.store(2, Ordering::Relaxed);
        read(timer)
    }
    check(DEEP, || {
        let seconds = race(&Arc::new((Counter::new(4, 1), AtomicU32::new(1))), tick_and_read, read);
        assert!(matches!(seconds, (2, 1 | 2)), "{seconds:?}");
    });
}
