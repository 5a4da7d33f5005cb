//! Fuzzing of the C ABI. Any input must get an error or a right answer: no crash, hang or stray write.
//!
//! `cargo test` runs the same cases every time, and `scripts/fuzz` draws new ones.
#![cfg(all(unix, not(loom)))]

#[path = "../rust/ledger.rs"]
#[allow(dead_code)]
mod ledger;
#[path = "../rust/bucket/model.rs"]
#[allow(dead_code)]
mod model;
#[path = "../rust/random.rs"]
#[allow(dead_code)]
mod random;

// The harness.
mod call;
mod inputs;
mod memory;
mod runner;
mod subject;

// The targets.
mod damage;
mod found;
mod rates;
mod remote;
mod saved;
mod sequences;
mod text;
