//! Tests of pawl's public interfaces, as a user meets them.
#![cfg(not(loom))]

mod abi;
mod all;
mod bucket;
mod clock;
mod counter;
mod edges;
mod hosted;
mod images;
mod layers;
mod ledger;
mod opening;
mod random;
mod released;
mod remote;
mod reservations;
mod saved;
mod table;
mod text;
mod threads;
mod vectors;
mod windows;
mod words;
