//! Tables.

mod capacity;
mod cells;
mod clocked;
mod flood;
mod grants;
mod map;
mod placement;
mod soak;
mod threads;
mod upkeep;

use pawl_core::{Mapping, Quota, Table, TableConfig, Word};

pub fn config(quota: Quota, keys: u64) -> TableConfig {
    TableConfig::new(quota, keys).with_seed([1, 2])
}

pub fn boxed(config: TableConfig) -> Table<Mapping> {
    Table::allocate(config, 0).unwrap()
}

/// Takes 1 for new keys until no slot is left.
pub fn fill(table: &Table<impl AsRef<[Word]>>, now: u64) {
    let room = table.usage(now).unwrap();
    for number in 0..20 * (room.keys + room.rules + 24) {
        let key = table.key(format!("filler {now} {number}"));
        assert!(key.overflows(now).unwrap() || key.charge(1, now).is_ok());
    }
}

/// `limit` under each algorithm that has a period.
pub fn timed(limit: u64, period: u64) -> [Quota; 4] {
    [Quota::token_bucket, Quota::fixed_window, Quota::sliding_window, Quota::sliding_counter]
        .map(|it| it(limit, period))
}

/// `limit` under each algorithm that is exact.
fn every_algorithm(limit: u64, period: u64) -> [Quota; 4] {
    [
        Quota::token_bucket(limit, period),
        Quota::fixed_window(limit, period),
        Quota::sliding_window(limit, period),
        Quota::permits(limit),
    ]
}
