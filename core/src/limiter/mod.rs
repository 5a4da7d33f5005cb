//! Limiters that stand alone: [`Limiter`] and its calls, the bare bucket, and permits.

// rustdoc lists methods in the order of these lines.
mod create;

mod calls;

mod change;
mod saved;

mod bare;
mod memory;
mod permits;
mod reservation;
mod store;

pub use {bare::*, memory::*, permits::*, reservation::*, saved::*, store::*};
