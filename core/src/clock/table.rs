//! A table with calls that read a clock themselves.

use super::limiter::Clocked;
use super::reread::set_now;
use super::source::Clock;
use crate::sync::Word;
use crate::table::{Key, Occupancy, Table};
use crate::types::{Error, Quota};

/// A table and the clock that it reads. No call is harmed by its reading going stale.
///
/// ```
/// use pawl_core::{MINUTE, Quota, Table, TableConfig, Word};
///
/// # const RANDOM: [u64; 2] = [1, 2];
/// const CONFIG: TableConfig = TableConfig::new(Quota::token_bucket(1, MINUTE), 100).with_seed(RANDOM);
/// let users = Table::<[Word; CONFIG.words()]>::new(CONFIG).with_clock(|| 0);
///
/// assert!(users.key("ada").allow(1));
/// assert!(!users.key("ada").allow(1));
/// ```
#[derive(Clone, Copy, Debug)]
pub struct ClockedTable<C, M> {
    table: Table<M>,
    clock: C,
}

impl<M> Table<M> {
    /// This table, with calls that read `clock`.
    pub const fn with_clock<C: Clock>(self, clock: C) -> ClockedTable<C, M> {
        ClockedTable { table: self, clock }
    }
}

impl<C: Clock, M: AsRef<[Word]>> ClockedTable<C, M> {
    /// The table, for the calls that take a time or need none.
    pub const fn table(&self) -> &Table<M> {
        &self.table
    }

    /// See [`Table::key`].
    #[inline(always)]
    pub fn key(&self, key: impl AsRef<[u8]>) -> Clocked<C, Key<'_>>
    where
        C: Copy,
    {
        self.table.key(key).with_clock(self.clock)
    }

    /// See [`Table::add`].
    pub fn add(&self, key: impl AsRef<[u8]>, quota: Quota) -> Result<(), Error> {
        set_now(&self.clock, |now, progress| self.table.add_slice(key.as_ref(), quota, now, progress))
    }

    /// See [`Table::set`].
    pub fn set(&self, key: impl AsRef<[u8]>, quota: Quota) -> Result<(), Error> {
        self.table.set(key, quota, self.clock.now_ns())
    }

    /// See [`Table::del`].
    pub fn del(&self, key: impl AsRef<[u8]>) -> Result<(), Error> {
        self.table.del(key)
    }

    /// See [`Table::set_quota`]. It reads the clock again every few hundred keys, and at a key in debt.
    pub fn set_quota(&self, quota: Quota) -> Result<(), Error> {
        set_now(&self.clock, |now, progress| self.table.set_quota_slice(quota, now, progress))
    }

    /// See [`Table::recover`]. It reads the clock as [`set_quota`](Self::set_quota) does.
    pub fn recover(&self) -> Result<(), Error> {
        set_now(&self.clock, |now, progress| self.table.recover_slice(now, progress))
    }

    /// See [`Table::usage`].
    pub fn usage(&self) -> Result<Occupancy, Error> {
        self.table.usage(self.clock.now_ns())
    }
}

#[cfg(all(test, not(loom)))]
mod tests {
    use crate::{Quota, Table, TableConfig, Word};
    use core::cell::Cell;

    const CONFIG: TableConfig = TableConfig::new(Quota::token_bucket(1, 10), 1).with_rules(1).with_seed([1, 2]);
    const SLOW: Quota = Quota::token_bucket(1, 1000);

    #[test]
    fn add_takes_no_later_grant_for_debt() {
        for has_rule in [false, true] {
            let (memory, now) = ([const { Word::new() }; CONFIG.words()], Cell::new(0));
            let table = Table::init(&memory, CONFIG, 0).unwrap();
            if has_rule {
                table.add("ada", CONFIG.quota, 0).unwrap();
            }
            // A rival is granted at 50, just after the first reading.
            let clock = || {
                assert!(now.get() != 0 || table.key("ada").allow(1, 50));
                now.replace(50)
            };
            let clocked = table.with_clock(clock);
            clocked.add("ada", SLOW).unwrap();
            assert_eq!(clocked.key("ada").peek(0).unwrap().reset_after_ns, 1000);
            assert_eq!(clocked.usage().unwrap().rules_in_use, 1);
        }
    }

    #[test]
    fn set_quota_takes_no_later_grant_for_debt() {
        for stalls in 0..3 {
            let (memory, readings) = ([const { Word::new() }; CONFIG.words()], Cell::new(0));
            let table = Table::init(&memory, CONFIG, 0).unwrap();
            // A rival is granted 50 later, just after each stalled reading.
            let clock = || {
                let reading = readings.replace(readings.get() + 1).min(stalls);
                assert!(reading == stalls || table.key("ada").allow(1, 50 * (reading + 1)));
                50 * reading
            };
            let clocked = table.with_clock(clock);
            clocked.set_quota(SLOW).unwrap();
            assert_eq!(clocked.key("ada").peek(0).unwrap().reset_after_ns, 1000 * stalls.min(1));
        }
    }

    #[test]
    fn setters_apply_from_the_clock() {
        let table = Table::<[Word; CONFIG.words()]>::new(CONFIG).with_clock(|| 50);
        let wait = || table.key("ada").peek(0).unwrap().reset_after_ns;
        table.key("ada").charge(3).unwrap();
        table.set_quota(SLOW).unwrap();
        assert_eq!(wait(), 3000);
        table.add("ada", CONFIG.quota).unwrap();
        assert_eq!((wait(), table.key("ada").balance().unwrap().ticks), (30, -20), "real debt is kept");
        table.set("ada", CONFIG.quota).unwrap();
        assert_eq!(wait(), 0);
        table.del("ada").unwrap();
        assert_eq!(table.table().key("ada").quota(), Ok(SLOW));
    }
}
