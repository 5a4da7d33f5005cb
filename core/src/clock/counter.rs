//! Nanoseconds from a hardware counter that wraps.

use crate::math::{Ratio, saturate};
use crate::sync::{Ordering, Word, const_unless_loom};
use crate::types::{Error, SECOND};

/// Turns a wrapping counter of any width and frequency into nanoseconds, with no drift.
///
/// It must be read more often than [`wrap_ns`](Self::wrap_ns). If it is not, it loses whole wraps, so limiters refill
/// late but never early. Any thread or interrupt may read it.
///
/// ```
/// use pawl_core::{Counter, SECOND};
///
/// static RTC: Counter = Counter::new(16, 32_768);
///
/// assert_eq!(RTC.now_ns(|| 49_152), SECOND * 3 / 2);
/// assert_eq!(RTC.now_ns(|| 0), 2 * SECOND); // it has wrapped
/// ```
#[derive(Debug)]
#[repr(C)]
pub struct Counter {
    /// The latest reading, with the wraps above it.
    ticks: Word,
    mask: u64,
    nanoseconds_per_tick: [u64; 3],
}

impl Counter {
    const_unless_loom! {
        /// For a counter of `bits` bits that counts up `hz` times a second.
        ///
        /// # Panics
        ///
        /// Where [`try_new`](Self::try_new) fails. In a `static` that is a compile error.
        pub fn new(bits: u32, hz: u32) -> Self {
            match Self::try_new(bits, hz) {
                Ok(counter) => counter,
                Err(error) => error.fail(),
            }
        }

        /// [`new`](Self::new), for numbers known only at run time. It takes 1 to 32 bits, and at least 1 Hz.
        pub fn try_new(bits: u32, hz: u32) -> Result<Self, Error> {
            if bits == 0 || bits > u32::BITS || hz == 0 {
                return Err(Error::Counter);
            }
            let nanoseconds_per_tick = Ratio::new(SECOND as u128, hz as u128).0;
            Ok(Self { ticks: Word::new(), mask: (u32::MAX >> (u32::BITS - bits)) as u64, nanoseconds_per_tick })
        }
    }

    /// The time, by the counter that `read` returns. For one that counts down, return `!value`.
    #[inline]
    pub fn now_ns(&self, read: impl FnOnce() -> u32) -> u64 {
        let last_ticks = self.last_ticks();
        self.ns(last_ticks, read())
    }

    /// How long the counter takes to wrap, rounded down.
    pub const fn wrap_ns(&self) -> u64 {
        self.convert(self.mask.wrapping_add(1))
    }

    /// The first half of [`now_ns`](Self::now_ns). Loaded before the hardware is read, it cannot be the later of the
    /// two, so an interrupt in between cannot make the reading look like a wrap.
    #[doc(hidden)]
    pub fn last_ticks(&self) -> u64 {
        // Acquire: pairs with `ns`, and keeps the caller's reading after this load.
        self.ticks.load(Ordering::Acquire)
    }

    /// The second half of [`now_ns`](Self::now_ns).
    #[doc(hidden)]
    pub fn ns(&self, last_ticks: u64, reading: u32) -> u64 {
        let ticks = last_ticks.saturating_add(u64::from(reading).wrapping_sub(last_ticks) & self.mask);
        // Release: keeps the reading before this store.
        self.convert(self.ticks.raise(ticks, Ordering::Release))
    }

    const fn convert(&self, ticks: u64) -> u64 {
        saturate(Ratio(self.nanoseconds_per_tick).floor(ticks))
    }
}
