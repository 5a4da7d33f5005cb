//! A table with calls that read a clock themselves.

use super::date::{ensure_date, read_date};
use super::limiter::Clocked;
use super::reread::set_now;
use super::source::Clock;
use crate::algorithm::Keep;
use crate::limiter::Storage;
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
        self.change_rule(key.as_ref(), Some(quota), Keep::Usage)
    }

    /// See [`Table::set`].
    pub fn set(&self, key: impl AsRef<[u8]>, quota: Quota) -> Result<(), Error> {
        self.change_rule(key.as_ref(), Some(quota), Keep::Nothing)
    }

    /// See [`Table::remove_rule`].
    pub fn remove_rule(&self, key: impl AsRef<[u8]>) -> Result<(), Error> {
        self.change_rule(key.as_ref(), None, Keep::Usage)
    }

    /// See [`Table::del`].
    pub fn del(&self, key: impl AsRef<[u8]>) -> Result<(), Error> {
        self.table.del(key)
    }

    /// See [`Table::set_quota`]. It reads the clock again every few hundred keys, and at a key in debt.
    pub fn set_quota(&self, quota: Quota) -> Result<(), Error> {
        self.change(Some(quota), Keep::Balance)
    }

    /// See [`Table::set_quota_keeping_usage`].
    pub fn set_quota_keeping_usage(&self, quota: Quota) -> Result<(), Error> {
        self.change(Some(quota), Keep::Usage)
    }

    /// See [`Table::reset`]. It reads the date again too.
    pub fn reset(&self) -> Result<(), Error> {
        read_date(&self.table.any_key(), &self.clock);
        self.change(None, Keep::Nothing)
    }

    /// See [`Table::recover`]. It reads the clock as [`set_quota`](Self::set_quota) does.
    pub fn recover(&self) -> Result<(), Error> {
        self.run_setter(true, |now, progress| self.table.recover_slice(now, progress))
    }

    /// See [`Table::usage`].
    pub fn usage(&self) -> Result<Occupancy, Error> {
        self.table.usage(self.clock.now_ns())
    }

    fn change_rule(&self, key: &[u8], quota: Option<Quota>, keep: Keep) -> Result<(), Error> {
        self.run_setter(false, |now, progress| self.table.rule_slice(key, quota, keep, now, progress))
    }

    fn change(&self, quota: Option<Quota>, keep: Keep) -> Result<(), Error> {
        self.run_setter(true, |now, progress| self.table.change_slice(quota, keep, now, progress))
    }

    fn run_setter(&self, sweep: bool, slice: impl Fn(u64, usize) -> Result<usize, Error>) -> Result<(), Error> {
        let store = self.table.any_key();
        ensure_date(&store, &self.clock);
        set_now(store.lock_word(), &self.clock, sweep, slice)
    }
}
