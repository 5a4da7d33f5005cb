//! Tests of pawl's public interfaces, as a user meets them.
#![cfg(not(loom))]

mod abi;
mod all;
mod bucket;
mod calendar;
mod clock;
mod counter;
mod edges;
mod files;
mod homes;
mod hosted;
mod images;
mod layers;
mod ledger;
mod opening;
mod plans;
mod random;
mod released;
mod remote;
mod reservations;
mod saved;
mod sliding_counter;
mod table;
mod text;
mod threads;
mod unlimited;
mod vectors;
mod waiting;
mod windows;
mod words;
mod wrong_times;
