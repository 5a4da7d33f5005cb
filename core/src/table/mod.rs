//! A limiter for each key, in fixed memory. Read `layout` and `slot` first, and then `lookup` and `insert`.

mod calls;
mod config;
mod evict;
mod insert;
mod key;
mod layout;
mod lookup;
mod records;
mod recover;
mod rules;
mod search;
mod slot;
mod slots;
mod sweep;

pub use {calls::*, config::*, key::*};
