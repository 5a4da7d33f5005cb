//! The lock-free protocols that every kind of limiter shares.

mod cell;
mod change;
mod header;
mod id;
mod lock;
mod ring;
mod update;
mod upkeep;

pub(crate) use {cell::*, change::*, header::*, id::*, lock::*, ring::*, update::*};
pub use {change::LAST_READING, header::LAYOUT_VERSION};
