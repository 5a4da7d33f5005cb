//! The one place that chooses atomics: portable-atomic, the firmware's critical sections, or loom under `--cfg loom`.

pub(crate) use core::sync::atomic::Ordering;

#[cfg(not(loom))]
pub(crate) use core::sync::atomic::fence;
#[cfg(loom)]
pub(crate) use loom::sync::atomic::fence;

#[cfg(loom)]
use loom::sync::atomic::AtomicU64;
#[cfg(all(
    not(loom),
    any(target_has_atomic = "64", all(feature = "single-core", not(feature = "critical-section")))
))]
use portable_atomic::AtomicU64;

// Where two crates of one firmware choose differently, this is the choice that is always safe.
#[cfg(all(not(target_has_atomic = "64"), feature = "critical-section"))]
use super::critical::AtomicU64;

#[cfg(not(any(target_has_atomic = "64", feature = "single-core", feature = "critical-section")))]
compile_error!(
    "this chip has no 64-bit compare-and-swap, so choose one of pawl's features: `single-core` masks interrupts, for \
     privileged code on one core; `critical-section` uses your own, for an RTOS, unprivileged code or two cores"
);

/// Declares functions that are `const`, except under loom, whose atomics cannot be.
macro_rules! const_unless_loom {
    ($($(#[$attribute:meta])* $visibility:vis fn $name:ident $(<const $n:ident: usize>)?
        ($($arguments:tt)*) -> $result:ty $body:block)*) => {$(
        #[cfg(not(loom))]
        $(#[$attribute])* $visibility const fn $name $(<const $n: usize>)? ($($arguments)*) -> $result $body
        #[cfg(loom)]
        $(#[$attribute])* $visibility fn $name $(<const $n: usize>)? ($($arguments)*) -> $result $body
    )*};
}
pub(crate) use const_unless_loom;

/// Eight bytes of limiter memory, 8-aligned on every target. All zeros is a valid `Word`.
#[repr(C, align(8))]
pub struct Word(AtomicU64);

impl Default for Word {
    fn default() -> Self {
        Self::new()
    }
}

impl core::fmt::Debug for Word {
    fn fmt(&self, formatter: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        // Relaxed: it is only shown.
        self.load(Ordering::Relaxed).fmt(formatter)
    }
}

impl Word {
    const_unless_loom! {
        /// A word of zeros.
        pub fn new() -> Self {
            Self(AtomicU64::new(0))
        }
    }

    /// `image`, followed by zeros.
    #[cfg(not(loom))]
    pub(crate) const fn array<const N: usize>(image: &[u64]) -> [Self; N] {
        let mut words = [const { Self::new() }; N];
        let mut i = 0;
        while i < N && i < image.len() {
            words[i] = Self(AtomicU64::new(image[i]));
            i += 1;
        }
        words
    }

    #[cfg(loom)]
    pub(crate) fn array<const N: usize>(image: &[u64]) -> [Self; N] {
        core::array::from_fn(|i| Self(AtomicU64::new(image.get(i).copied().unwrap_or(0))))
    }

    #[inline]
    pub(crate) fn load(&self, order: Ordering) -> u64 {
        #[cfg(all(test, loom))]
        crate::models::before_step();
        self.0.load(order)
    }

    #[inline]
    pub(crate) fn store(&self, value: u64, order: Ordering) {
        #[cfg(all(test, loom))]
        crate::models::before_step();
        self.0.store(value, order);
    }

    /// Compare-and-swap. It fails only if the word differs, never spuriously.
    #[inline]
    pub(crate) fn replace(&self, seen: u64, next: u64, order: Ordering) -> bool {
        #[cfg(all(test, loom))]
        crate::models::before_step();
        // Relaxed on failure: every caller that loses starts over with a load of its own.
        self.0.compare_exchange(seen, next, order, Ordering::Relaxed).is_ok()
    }

    /// Adds 1, and returns what the word held.
    pub(crate) fn increment(&self, order: Ordering) -> u64 {
        loop {
            // Relaxed: the swap checks it.
            let seen = self.load(Ordering::Relaxed);
            if self.replace(seen, seen.wrapping_add(1), order) {
                return seen;
            }
        }
    }

    /// Lowers the word to at most `value`, writing nothing if it is there already.
    pub(crate) fn lower(&self, value: u64, order: Ordering) {
        loop {
            // Relaxed: as in `raise`.
            let seen = self.load(Ordering::Relaxed);
            if seen <= value || self.replace(seen, value, order) {
                return;
            }
        }
    }

    /// Raises the word to at least `value`, writing nothing if it is there already. It returns the result.
    #[inline]
    pub(crate) fn raise(&self, value: u64, order: Ordering) -> u64 {
        loop {
            // Relaxed: whoever later synchronises with this thread sees at least what it saw.
            let seen = self.load(Ordering::Relaxed);
            if seen >= value || self.replace(seen, value, order) {
                return seen.max(value);
            }
        }
    }
}
