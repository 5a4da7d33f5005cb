//! Tests of pawl's public interfaces, as a user meets them.
#![cfg(not(loom))]

mod abi;
mod all;
mod bucket;
mod ledger;
mod random;
mod table;
mod text;
mod threads;
mod vectors;
mod windows;
