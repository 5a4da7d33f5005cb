//! A limiter for each key, in fixed memory. Read `layout` and `slot` first, and then `lookup` and `insert`.

mod alone;
mod calls;
mod config;
mod evict;
mod insert;
mod key;
mod layout;
mod lookup;
mod overflow;
mod records;
mod recover;
mod rules;
mod search;
mod setters;
mod slot;
mod slots;
mod sweep;
mod usage;

pub use {calls::*, config::*, key::*, setters::*, usage::*};
