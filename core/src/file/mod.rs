//! What a shared file holds, and all that opening one decides. The host maps, locks and sizes the file.

mod anchor;
mod contents;
mod mismatch;
mod open;

pub use {anchor::Clocks, contents::Wanted, mismatch::*, open::*};
