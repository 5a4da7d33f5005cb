//! Tables.

mod capacity;
mod clocked;
mod map;
mod placement;
mod soak;
mod threads;
mod upkeep;

use pawl_core::{Mapping, Quota, Table, TableConfig};

fn config(quota: Quota, keys: u64) -> TableConfig {
    TableConfig::new(quota, keys).with_seed([1, 2])
}

fn boxed(config: TableConfig) -> Table<Mapping> {
    Table::allocate(config, 0).unwrap()
}

/// `limit` under each algorithm.
fn every_algorithm(limit: u64, period: u64) -> [Quota; 4] {
    [
        Quota::token_bucket(limit, period),
        Quota::fixed_window(limit, period),
        Quota::sliding_window(limit, period),
        Quota::permits(limit),
    ]
}
