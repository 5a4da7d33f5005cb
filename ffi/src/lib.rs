//! The C ABI of pawl: pointer checks and conversions, with no limiter logic. `include/pawl.h` is generated from it.
//!
//! # Safety
//!
//! Every function checks its pointers for null and alignment. Beyond that, the caller promises that each one points
//! to valid memory of its type and size, and that nobody else touches an output during the call. Safety comments
//! name the arguments that they rely on for this.
#![no_std]
// Go's portable transport is built for size, but for the calls that say otherwise.
#![cfg_attr(pawl_portable, feature(optimize_attribute))]
#![allow(non_camel_case_types, clippy::missing_safety_doc)]

#[cfg(feature = "posix")]
extern crate std;

// The header lists functions in the order of these lines.
mod limiter;

mod permits;
mod table;

mod key;

mod bare;
mod joint;
mod text;

mod clock;
mod saved;

mod queue;
mod remote;

mod file;
mod status;

/// cbindgen:ignore
#[cfg(feature = "critical-hooks")]
mod critical;
mod operations;
mod pointers;
/// cbindgen:ignore
#[cfg(feature = "posix")]
mod posix;
mod types;

pub use bare::*;
pub use clock::*;
pub use file::*;
pub use joint::*;
pub use key::*;
pub use limiter::*;
pub use permits::*;
#[cfg(feature = "posix")]
pub use posix::*;
pub use queue::*;
pub use remote::*;
pub use saved::*;
pub use status::*;
pub use table::*;
pub use text::*;
pub use types::*;

/// cbindgen:ignore
#[cfg(all(feature = "standalone", not(feature = "posix"), not(test)))]
#[panic_handler]
fn panic(_: &core::panic::PanicInfo<'_>) -> ! {
    unsafe extern "C" {
        /// Defined nowhere, so a library that can panic does not link.
        safe fn a_panic_path_is_linked_into_pawl() -> !;
    }
    a_panic_path_is_linked_into_pawl()
}
