//! A stream of distinct keys through a table that is as busy as it was made to be.

use pawl_core::{Error, Mapping, Quota, Refusal, Table, TableConfig};

pub struct Soak {
    table: Table<Mapping>,
    now: u64,
    /// How many new keys found no room.
    pub full: u64,
}

const DEBT: u64 = 1 << 20;

impl Soak {
    /// A key arrives each nanosecond and stays busy for `keys - 1`. The one key left over is deep in debt.
    pub fn new(keys: u64) -> Self {
        let config = TableConfig::new(Quota::token_bucket(1, keys - 1), keys).with_seed([keys, 1]);
        // An overflow would hide a key that found no room.
        let table = Table::allocate(config.with_overflow(0), 0).unwrap();
        table.key("debtor").charge(DEBT, 0).unwrap();
        Self { table, now: 0, full: 0 }
    }

    pub fn pass(&mut self, keys: u64) {
        for _ in 0..keys {
            self.now += 1;
            match self.table.key(self.now.to_le_bytes()).try_acquire(1, self.now) {
                Err(Refusal::Error(Error::Full)) => self.full += 1,
                answer => assert!(answer.is_ok(), "key {}: {answer:?}", self.now),
            }
        }
        let owed = DEBT * self.table.quota().unwrap().period_ns - self.now;
        assert_eq!(self.table.key("debtor").peek(0, self.now).unwrap().reset_after_ns, owed, "a debt changed");
    }
}
