//! The lock-free protocols that every kind of limiter shares.

mod cell;
mod change;
mod header;
mod id;
mod lock;
mod ring;
mod update;

pub use header::LAYOUT_VERSION;
pub(crate) use {cell::*, change::*, header::*, id::*, lock::*, ring::*, update::*};
