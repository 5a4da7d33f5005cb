//! Integer arithmetic. It may take another route on another target, but gives the same answers.

mod hash;
mod ratio;
mod wide;

pub(crate) use {hash::*, ratio::*, wide::*};
