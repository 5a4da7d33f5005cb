//! The algorithms, one to a file, as pure functions: they read a prepared quota and a *count*, which is a limiter's
//! usage as one number, and say what to write.
//!
//! To add one, write its file and name it in `Algorithm`. The compiler then points at each `match` that lacks it.

mod calendar;
mod counted;
mod fields;
mod fixed_window;
mod permits;
mod scale;
mod sliding_counter;
mod sliding_window;
mod standing;
mod token_bucket;
mod two_windows;
mod write;

pub use write::Keep;
pub(crate) use {calendar::*, counted::*, fields::*, fixed_window::*, permits::*, sliding_counter::*};
pub(crate) use {sliding_window::*, standing::*, token_bucket::*, two_windows::*, write::*};
