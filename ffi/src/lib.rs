//! The C ABI of pawl: pointer checks and dispatch, with no limiter logic. `include/pawl.h` is generated from it.
//!
//! # Safety
//!
//! Every function checks its pointers for null and alignment. Beyond that, the caller promises that each one points
//! to live memory of its type and size, and that nobody else touches an output during the call.
#![no_std]
#![allow(non_camel_case_types, clippy::missing_safety_doc)]

// The header lists functions in the order of these lines.
mod limiter;

mod permits;
mod table;

mod key;

mod all;
mod bare;
mod text;

mod counter;
mod saved;

mod remote;
mod status;

mod calls;
/// cbindgen:ignore
#[cfg(feature = "critical-hooks")]
mod hooks;
mod pointers;
mod types;

pub use all::*;
pub use bare::*;
pub use counter::*;
pub use key::*;
pub use limiter::*;
pub use permits::*;
pub use remote::*;
pub use saved::*;
pub use status::*;
pub use table::*;
pub use text::*;
pub use types::*;

/// cbindgen:ignore
#[cfg(all(feature = "standalone", not(test)))]
#[panic_handler]
fn panic(_: &core::panic::PanicInfo<'_>) -> ! {
    unsafe extern "C" {
        /// Defined nowhere, so a library that can panic does not link.
        safe fn a_panic_path_is_linked_into_pawl() -> !;
    }
    a_panic_path_is_linked_into_pawl()
}
