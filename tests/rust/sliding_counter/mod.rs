//! The sliding counter.

mod cases;
mod grants;
mod threads;
