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

pub use bare::{Bare, BareBucket, BareQuota};
pub use memory::limiter_extent;
pub(crate) use permits::update_permits;
pub use permits::{PERMITS_WORDS, Permit, Permits, Usage};
pub use reservation::{Receipt, Reservation};
pub use saved::SAVED_SIZE;
pub(crate) use store::Storage;
pub use store::{LIMITER_WORDS, Limiter, Store};
