//! Tests of pawl's public interfaces, as a user meets them.
#![cfg(not(loom))]

mod abi;
mod all;
mod bucket;
mod counter;
mod images;
mod ledger;
mod random;
mod saved;
mod table;
mod text;
mod threads;
mod vectors;
mod windows;
