//! Atomics. No other module names an atomic type, or asks what the target's atomics can do.

mod backoff;
#[cfg(all(not(target_has_atomic = "64"), feature = "critical-section"))]
mod critical;
mod serial;
mod word;

pub(crate) use backoff::Backoff;
pub(crate) use serial::next_serial;
pub use word::Word;
pub(crate) use word::{Ordering, const_unless_loom, fence};
