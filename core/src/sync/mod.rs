//! Atomics. No other module names an atomic type, or asks what the target's atomics can do.

mod backoff;
#[cfg(all(not(target_has_atomic = "64"), feature = "critical-section"))]
mod critical;
mod patience;
mod serial;
mod word;

pub use word::*;
pub(crate) use {backoff::*, patience::*, serial::*};
