//! The plain values that users give and get.

mod decision;
mod error;
mod quota;

pub use {decision::*, error::*, quota::*};
