//! Clocks, and calls that read one themselves.

mod counter;
mod limiter;
mod reread;
mod source;
mod table;
#[cfg(feature = "std")]
mod wait;

pub use counter::Counter;
pub use limiter::Clocked;
pub use reread::refusal_stands;
pub use source::Clock;
#[cfg(feature = "std")]
pub use source::Monotonic;
pub use table::ClockedTable;
