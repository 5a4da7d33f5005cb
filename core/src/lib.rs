//! Exact, lock-free rate limiters with no allocation, over a clock that the caller supplies.
//!
//! ```
//! use pawl_core::{Limiter, Quota, Refusal, SECOND};
//!
//! static API: Limiter = Limiter::new(Quota::token_bucket(10, SECOND).with_burst(2));
//!
//! let now = 0; // nanoseconds, from any origin
//! assert!(API.allow(1, now) && API.allow(1, now));
//! let Err(Refusal::Limited(decision)) = API.try_acquire(1, now) else { panic!() };
//! assert_eq!(decision.retry_after_ns, SECOND / 10);
//! ```
//!
//! | To limit | Use |
//! |---|---|
//! | A rate | [`Limiter`], with a [`Quota`] |
//! | A rate, in 8 bytes inside your own struct | [`BareBucket`] |
//! | A rate, or how many run at once, for each key | [`Table`] |
//! | Several of these together | [`try_acquire_all`] |
//! | How many run at once | [`Permits`] |
//!
//! [`Limiter::with_clock`] and [`Table::with_clock`] give calls that read a [`Clock`] themselves. [`Counter`] makes one
//! of a hardware timer.
//!
//! # Features
//!
//! - `std`: the system's clock, `Monotonic`; blocking waits; and limiters on the heap (`allocate`) or in a file that
//!   processes share (`shared`).
//! - `single-core`: for chips with no 64-bit compare-and-swap, masks interrupts for each atomic step. It is sound only
//!   in privileged code on one core.
//! - `critical-section`: for the same chips anywhere else, runs each atomic step in the `critical-section` crate's.
//!
//! Under `--cfg loom` the atomics are loom's, so you can model-check your own code over these types.
//! Constructors are then not `const`.
#![no_std]
#![deny(unsafe_code)]
// Go's portable transport is built for size, but for the functions that say otherwise.
#![cfg_attr(pawl_portable, feature(optimize_attribute))]

#[cfg(any(feature = "std", test))]
extern crate std;

// The layers, from the bottom up. Each uses only those before it.
mod types;

mod math;

mod algorithm;

mod sync;

mod state;

mod limiter;

mod table;

mod joint;

mod clock;

mod text;

mod remote;

mod file;

#[cfg(all(feature = "std", not(loom)))]
mod os;

#[doc(hidden)]
pub mod abi;

#[cfg(all(test, loom))]
mod models;

#[cfg(feature = "std")]
pub use clock::Monotonic;
pub use clock::{Clock, Clocked, ClockedTable, Counter};
pub use file::FILE_FORMAT;
pub use joint::{Claim, ClaimRefused, MAX_CLAIMS, try_acquire_all, try_acquire_all_since};
pub use limiter::{Bare, BareBucket, BareQuota, LIMITER_WORDS, Limiter, Reservation, SAVED_SIZE, Store};
pub use limiter::{PERMITS_WORDS, Permit, Permits, Usage};
#[cfg(all(feature = "std", not(loom)))]
pub use os::Mapping;
pub use state::LAYOUT_VERSION;
pub use sync::Word;
pub use table::{DEFAULT_OVERFLOW, Key, MAX_KEY_LEN, Occupancy, Table, TableConfig};
pub use text::{MAX_TEXT_LEN, ParseError};
pub use types::{Algorithm, Balance, Decision, Error, Quota, Refusal};
pub use types::{DAY, FOREVER, HOUR, MILLISECOND, MINUTE, MONTH, SECOND, WEEK};
