//! The calls that need an operating system: fronts on `pawl-core` with `std`. `include/pawl_posix.h` is generated from
//! this folder, and `scripts/library-object` exports what that declares.

// The header lists functions in the order of these lines.
mod errors;

mod clock;

mod calls;

mod shared;

pub use {calls::*, clock::*, errors::*, shared::*};
