//! A table's setters. Each is done in slices, which never wait, so that code with a clock can read it between them.

use super::calls::Table;
use crate::algorithm::{Change, Keep};
use crate::limiter::{Storage, set_date};
use crate::state::{LAST_READING, Setter, in_turn, with_new_readings};
use crate::sync::Word;
use crate::types::{Error, Quota};

impl<M: AsRef<[Word]>> Table<M> {
    /// Gives `key` a quota of its own, or changes it, keeping what the key has used: 4 of 30, raised to 5,000, leaves
    /// 4,996. Lowered below what is used, a bucket is empty and not in debt.
    ///
    /// It needs room from [`with_rules`](crate::TableConfig::with_rules), or is [`Error::Full`]. A rule's fixed windows
    /// follow the table's alignment; with none, they start when the rule is created.
    ///
    /// A table's setters take turns: with the feature `std` one waits for another, and without it gets [`Error::Busy`].
    pub fn add(&self, key: impl AsRef<[u8]>, quota: Quota, now: u64) -> Result<(), Error> {
        self.change_rule(key.as_ref(), Some(quota), Keep::Usage, now)
    }

    /// [`add`](Self::add), but it forgets the key's usage, and starts afresh its windows that are not aligned.
    /// Held permits stay held.
    pub fn set(&self, key: impl AsRef<[u8]>, quota: Quota, now: u64) -> Result<(), Error> {
        self.change_rule(key.as_ref(), Some(quota), Keep::Nothing, now)
    }

    /// Puts `key` back under the table's quota, keeping what it has used, as [`add`](Self::add) does.
    pub fn remove_rule(&self, key: impl AsRef<[u8]>, now: u64) -> Result<(), Error> {
        self.change_rule(key.as_ref(), None, Keep::Usage, now)
    }

    /// Forgets the rule of `key`, and its usage. Held permits stay held.
    pub fn del(&self, key: impl AsRef<[u8]>) -> Result<(), Error> {
        self.change_rule(key.as_ref(), None, Keep::Nothing, 0)
    }

    fn change_rule(&self, key: &[u8], quota: Option<Quota>, keep: Keep, now: u64) -> Result<(), Error> {
        in_turn(self.any_key().lock_word(), || self.rule_slice(key, quota, keep, now, LAST_READING)).map(drop)
    }

    /// One try at giving `key` a rule, or with no `quota` at taking it away. Call it as
    /// [`change_slice`](Self::change_slice).
    #[doc(hidden)]
    pub fn rule_slice(
        &self,
        key: &[u8],
        quota: Option<Quota>,
        keep: Keep,
        now: u64,
        progress: usize,
    ) -> Result<usize, Error> {
        let (slots, hash) = self.key(key).0.parts()?;
        with_new_readings(progress, |debt_is_real| match (quota, Change { keep, debt_is_real }) {
            (Some(quota), change) => slots.put_rule(hash, quota, change, slots.own_time(now)),
            (None, change) => slots.remove_rule(hash, change, slots.own_time(now)),
        })
    }

    /// Changes the quota of every key with no rule, as [`Limiter::set_quota`](crate::Limiter::set_quota) does: a bucket
    /// keeps its balance. Idle keys start full.
    ///
    /// It visits the whole table, and each key changes at once when its turn comes. Seen from one fixed time, what
    /// keys are granted meanwhile looks like debt, so for a large table in use prefer
    /// [`ClockedTable::set_quota`](crate::ClockedTable::set_quota).
    pub fn set_quota(&self, quota: Quota, now: u64) -> Result<(), Error> {
        self.change(Some(quota), Keep::Balance, now)
    }

    /// [`set_quota`](Self::set_quota), but each key keeps what it has used, as with [`add`](Self::add). Use it to edit
    /// a plan.
    pub fn set_quota_keeping_usage(&self, quota: Quota, now: u64) -> Result<(), Error> {
        self.change(Some(quota), Keep::Usage, now)
    }

    /// Forgets the usage of every key, and any time later than `now` that a wrong clock has left. Rules and held permits
    /// stay. It visits the whole table.
    pub fn reset(&self, now: u64) -> Result<(), Error> {
        self.change(None, Keep::Nothing, now)
    }

    fn change(&self, quota: Option<Quota>, keep: Keep, now: u64) -> Result<(), Error> {
        in_turn(self.any_key().lock_word(), || in_slices(|progress| self.change_slice(quota, keep, now, progress)))
    }

    /// A short part of a change to `quota`, or else to the quota in force. Pass 0, and then what it returned, until that
    /// is 0 again.
    #[doc(hidden)]
    pub fn change_slice(&self, quota: Option<Quota>, keep: Keep, now: u64, progress: usize) -> Result<usize, Error> {
        let slots = self.slots()?;
        let (table, now) = (slots.default_cell(), slots.own_time(now));
        let quota = quota.filter(|_| progress == 0).map(|quota| slots.checked(quota)).transpose()?;
        let choose = |setter: &Setter<'_>| match quota {
            Some(quota) => table.align(setter, quota, now),
            None => table.load().checked_quota(),
        };
        slots.change_slice(choose, keep, now, progress)
    }

    /// Changes to a checked `quota`, with no alignment but its own. It does not wait for another setter.
    pub(crate) fn change_exactly(&self, quota: Quota, keep: Keep, now: u64) -> Result<(), Error> {
        let slots = self.slots()?;
        in_slices(|progress| slots.change_slice(|_| Ok(quota), keep, slots.own_time(now), progress))
    }

    /// A short part of [`set_quota`](Self::set_quota).
    #[doc(hidden)]
    pub fn set_quota_slice(&self, quota: Quota, now: u64, progress: usize) -> Result<usize, Error> {
        self.change_slice(Some(quota), Keep::Balance, now, progress)
    }

    /// See [`Limiter::set_date`](crate::Limiter::set_date).
    pub fn set_date(&self, unix_ns: u64, now: u64) -> Result<(), Error> {
        self.slots().and_then(|_| set_date(&self.any_key(), unix_ns, now))
    }

    /// Finishes the work of a setter that died, and clears its [`Error::Busy`]. No setter may still be alive.
    ///
    /// It also checks each rule, which attaching does not: [`Error::Damaged`] stays until that rule is deleted.
    /// Like [`set_quota`](Self::set_quota) it visits the whole table, so for one in use prefer
    /// [`ClockedTable::recover`](crate::ClockedTable::recover).
    pub fn recover(&self, now: u64) -> Result<(), Error> {
        in_slices(|progress| self.recover_slice(now, progress))
    }

    /// A short part of [`recover`](Self::recover). Pass 0, and then what it returned, until that is 0 again.
    #[doc(hidden)]
    pub fn recover_slice(&self, now: u64, progress: usize) -> Result<usize, Error> {
        self.slots().and_then(|slots| slots.recover_slice(slots.own_time(now), progress))
    }
}

/// Gives `slice` 0, and then what it returned, until that is 0 again.
pub fn in_slices(slice: impl Fn(usize) -> Result<usize, Error>) -> Result<(), Error> {
    let mut progress = 0;
    loop {
        progress = slice(progress)?;
        if progress == 0 {
            return Ok(());
        }
    }
}
