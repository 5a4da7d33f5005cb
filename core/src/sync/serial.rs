//! A global counter that tells apart limiters which have lived at one address.

/// A number that no earlier call in this process has returned.
#[cfg(not(any(loom, pawl_no_statics)))]
pub(crate) fn next_serial() -> u64 {
    use super::word::{Ordering, Word};

    static SERIAL: Word = Word::new();
    // Relaxed: the number only has to be unique.
    SERIAL.increment(Ordering::Relaxed)
}

/// Loom's atomics cannot be a `static`, and Go's objects can hold no writable data. Go needs none: its limiters never
/// move, and outlive their reservations.
#[cfg(any(loom, pawl_no_statics))]
pub(crate) fn next_serial() -> u64 {
    0
}
