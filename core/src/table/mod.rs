//! A limiter for each key, in fixed memory. Each module uses only those above it.

mod layout;

mod config;
mod slot;
mod slots;

mod lookup;

mod evict;

mod insert;

mod records;

mod rules;

mod sweep;

mod recover;

mod search;

mod key;

mod calls;

pub use calls::{Occupancy, Table, table_extent};
pub use config::TableConfig;
pub use key::{Key, MAX_KEY_LEN};
