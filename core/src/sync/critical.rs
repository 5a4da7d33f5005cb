//! A 64-bit atomic made of the firmware's own critical sections.
//!
//! portable-atomic has a feature of this name, but ignores it on chips with a 32-bit compare-and-swap. There it falls
//! back on a spin lock, which deadlocks under interrupts.

use core::cell::Cell;
use core::sync::atomic::Ordering;
use critical_section::{Mutex, with};

/// Every operation is sequentially consistent, whatever order is asked for.
pub(super) struct AtomicU64(Mutex<Cell<u64>>);

const _: () = assert!(size_of::<AtomicU64>() == 8);

impl AtomicU64 {
    pub(super) const fn new(value: u64) -> Self {
        Self(Mutex::new(Cell::new(value)))
    }

    pub(super) fn load(&self, _: Ordering) -> u64 {
        self.get()
    }

    pub(super) fn store(&self, value: u64, _: Ordering) {
        self.set(value);
    }

    pub(super) fn compare_exchange(&self, seen: u64, next: u64, _: Ordering, _: Ordering) -> Result<(), ()> {
        self.replace(seen, next)
    }

    // Out of line, these three: it saves flash, and no caller's work can drift into the critical section.
    #[inline(never)]
    fn get(&self) -> u64 {
        with(|section| self.0.borrow(section).get())
    }

    #[inline(never)]
    fn set(&self, value: u64) {
        with(|section| self.0.borrow(section).set(value));
    }

    #[inline(never)]
    fn replace(&self, seen: u64, next: u64) -> Result<(), ()> {
        with(|section| {
            let cell = self.0.borrow(section);
            (cell.get() == seen).then(|| cell.set(next)).ok_or(())
        })
    }
}
