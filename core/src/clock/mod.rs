//! Clocks, and calls that read one themselves.

mod counter;
mod date;
mod limiter;
mod reread;
mod source;
mod table;
#[cfg(feature = "std")]
mod wait;

pub use {counter::*, limiter::*, reread::*, source::*, table::*};
