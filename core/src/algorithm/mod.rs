//! The algorithms, one to a file, as pure functions: they read a prepared quota and a *count*, which is a limiter's
//! usage as one number, and say what to write.
//!
//! To add one, write its file and name it in `Algorithm`. The compiler then points at each `match` that lacks it.

mod dispatch;
mod fields;
mod fixed_window;
mod permits;
mod scale;
mod sliding_window;
mod token_bucket;
mod write;

pub(crate) use {dispatch::*, fields::*, fixed_window::*, permits::*, sliding_window::*, token_bucket::*, write::*};
