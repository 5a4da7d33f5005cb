//! The smallest table that takes any key, and keys that compete for the same slots in it.

use super::harness::alone;
use super::one_per;
use crate::{Quota, Table, TableConfig, Word};
use std::sync::{Arc, OnceLock};
use std::vec::Vec;

/// More than the 16 slots that they share.
pub(super) const RIVALS: usize = 18;
pub(super) const PERIOD: u64 = 10;

const fn config(quota: Quota) -> TableConfig {
    TableConfig::new(quota, 1).with_rules(2).with_seed([1, 2])
}

pub(super) type Small = Table<[Word; config(Quota::sliding_window(3, PERIOD)).with_overflow(1).words()]>;

pub(super) fn table(quota: Quota) -> Arc<Small> {
    Arc::new(Table::new(config(quota)))
}

/// The same, with one overflow cell.
pub(super) fn overflowing_table(quota: Quota) -> Arc<Small> {
    Arc::new(Table::new(config(quota).with_overflow(1)))
}

/// A table with room for a sliding counter's rings, which loom takes long to create.
pub(super) type Wide = Table<[Word; config(Quota::sliding_counter(1, PERIOD)).with_overflow(1).words()]>;

pub(super) fn wide_table(quota: Quota, cells: u64) -> Arc<Wide> {
    Arc::new(Table::new(config(quota).with_overflow(cells)))
}

/// A bucket and a sliding window, each with room for `limit`. Unlike held permits, their usage can be forgotten.
pub(super) fn rates(limit: u64) -> [Quota; 2] {
    [one_per(PERIOD, limit), Quota::sliding_window(limit, PERIOD)]
}

/// A bucket, a sliding window and permits, each with room for `limit`.
pub(super) fn kinds(limit: u64) -> [Quota; 3] {
    [one_per(PERIOD, limit), Quota::sliding_window(limit, PERIOD), Quota::permits(limit)]
}

static FOUND: OnceLock<Vec<[u8; 4]>> = OnceLock::new();

/// Searches for the keys of [`rival`]. Call it before the model, since the search is a model of its own.
pub(super) fn find_rivals() {
    alone(|| {
        FOUND.get_or_init(|| {
            let table = table(one_per(PERIOD, 1));
            let lines = |key: &[u8; 4]| table.key(key).0.candidates().unwrap();
            let shared = lines(&[0; 4]);
            (0..).map(u32::to_le_bytes).filter(|key| lines(key) == shared).take(RIVALS).collect()
        });
    });
}

/// One of [`RIVALS`] keys with the same home, and the same other lines.
pub(super) fn rival(number: usize) -> [u8; 4] {
    FOUND.get().expect("call find_rivals first")[number]
}
