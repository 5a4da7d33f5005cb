//! The token bucket, changeable and bare.

mod cases;
mod exact;
mod model;
mod spans;
