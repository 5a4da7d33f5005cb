//! Tests of pawl's public interfaces, as a user meets them.
#![cfg(not(loom))]

mod abi;
mod bucket;
mod random;
mod threads;
mod vectors;
