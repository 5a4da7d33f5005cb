//! The C ABI of pawl: pointer checks and dispatch, with no limiter logic. `include/pawl.h` is generated from it.
//!
//! # Safety
//!
//! Every function checks its pointers for null and alignment. Beyond that, the caller promises that each one points
//! to live memory of its type and size, and that nobody else touches an output during the call.
#![no_std]
#![allow(non_camel_case_types, clippy::missing_safety_doc)]

mod all;
mod bare;
mod calls;
mod counter;
/// cbindgen:ignore
#[cfg(feature = "critical-hooks")]
mod hooks;
mod key;
mod limiter;
mod permits;
mod pointers;
mod remote;
mod saved;
mod status;
mod table;
mod text;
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
