//! Limiters that stand alone: [`Limiter`] and its calls, the bare bucket, and permits.

// rustdoc lists methods in the order of these lines.
mod create;

mod bare;
mod calls;
mod change;
mod gaps;
mod memory;
mod permits;
mod reservation;
mod saved;
mod store;
mod turn;

pub use {bare::*, gaps::*, memory::*, permits::*, reservation::*, saved::*, store::*};
