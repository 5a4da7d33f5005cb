//! The limiter, permits or table in a file, and the one that an opener wants there.

use crate::algorithm::{Field, Keep};
use crate::limiter::{LIMITER_WORDS, Limiter, PERMITS_WORDS, Permits, Storage, parts};
use crate::state::{Kind, Setter, addressable, algorithm_in, load_magic, own_time, ring_words, shift_word};
use crate::sync::{Ordering, Word};
use crate::table::{Table, TableConfig};
use crate::types::{Algorithm, Error, Quota};

/// A kind of state, and its configuration.
#[derive(Clone, Copy, Debug)]
pub enum Wanted {
    /// A limiter, and the largest limit of its sliding window if that is over the quota's.
    Limiter(Quota, u64),
    /// Permits, and their limit.
    Permits(u32),
    /// A table.
    Table(TableConfig),
}

impl Wanted {
    pub(super) fn quota(&self) -> Quota {
        match *self {
            Self::Limiter(quota, _) | Self::Table(TableConfig { quota, .. }) => quota,
            Self::Permits(limit) => Quota::permits(limit.into()),
        }
    }

    pub(super) fn log_length(&self) -> u64 {
        match *self {
            Self::Limiter(quota, max_log) => {
                TableConfig::new(quota, 0).with_max_log(max_log).log_length().max(quota.log_length())
            }
            Self::Permits(_) => 0,
            Self::Table(config) => config.log_length(),
        }
    }

    /// Its words in a file, or what is wrong with it.
    pub fn words(&self) -> Result<usize, Error> {
        match self {
            Self::Limiter(quota, _) => {
                quota.try_words().and(addressable(ring_words(self.log_length()).saturating_add(LIMITER_WORDS as u64)))
            }
            Self::Permits(_) => Ok(PERMITS_WORDS),
            Self::Table(config) => config.with_default_overflow().extent(true),
        }
    }

    /// Whether usage under the one can go on under the other.
    pub(super) fn is_like(&self, other: &Self) -> bool {
        let same_kind = match (self, other) {
            (Self::Table(a), Self::Table(b)) => (a.keys == 0) == (b.keys == 0),
            _ => core::mem::discriminant(self) == core::mem::discriminant(other),
        };
        same_kind && (self.quota().algorithm == other.quota().algorithm || self.quota().unlimited)
    }

    /// This, for state that is like it. An unlimited quota of another algorithm says nothing of how many of
    /// that one's keys fit.
    pub(super) fn adapted_to(self, found: &Self) -> Self {
        let quota = Quota { algorithm: found.quota().algorithm, ..self.quota() };
        match (self, if quota == self.quota() { self } else { *found }) {
            (Self::Table(TableConfig { rules, .. }), Self::Table(sizes)) => {
                Self::Table(TableConfig { quota, rules, ..sizes }.with_default_overflow())
            }
            (_, Self::Limiter(_, max_log)) => Self::Limiter(quota, max_log),
            _ => self,
        }
    }

    /// Whether state of this configuration has the rules and the log that `wanted` needs.
    pub(super) fn can_serve(&self, wanted: &Self) -> bool {
        let has_rules =
            !matches!((self, wanted), (Self::Table(found), Self::Table(wanted)) if found.rules < wanted.rules);
        has_rules && self.log_length() >= wanted.log_length()
    }

    /// Whether it has the very sizes that `wanted` asks for, but perhaps a longer log.
    pub(super) fn is_sized_for(&self, wanted: &Self) -> bool {
        let sizes = |config: &TableConfig| (config.keys, config.rules, config.cells());
        self.can_serve(wanted) && !matches!((self, wanted), (Self::Table(a), Self::Table(b)) if sizes(a) != sizes(b))
    }

    /// Creates it in `memory`, whatever that held.
    pub(super) fn create<'a>(&self, memory: &'a [Word], now: u64) -> Result<Contents<'a>, Error> {
        let memory = memory.get(..self.words()?).ok_or(Error::TooSmall)?;
        match *self {
            Self::Limiter(quota, _) => Limiter::init(memory, quota, now).map(Contents::Limiter),
            Self::Permits(limit) => Permits::init(memory, limit).map(Contents::Permits),
            Self::Table(config) => {
                Table::init_as(memory, config.with_default_overflow(), true, now).map(Contents::Table)
            }
        }
    }

    /// Checks that `memory` holds just this, as a file of format 1 has to.
    pub(super) fn check(&self, memory: &[Word]) -> Result<(), Error> {
        match *self {
            Self::Limiter(quota, _) => Limiter::open(memory, quota, 0).map(drop),
            Self::Permits(limit) => Permits::open(memory, limit).map(drop),
            Self::Table(config) => Table::open(memory, TableConfig { overflow: None, ..config }, 0).map(drop),
        }
    }
}

/// State that has been checked.
#[derive(Clone, Copy)]
pub(super) enum Contents<'a> {
    Limiter(Limiter<&'a [Word]>),
    Permits(Permits<&'a [Word]>),
    Table(Table<&'a [Word]>),
}

impl<'a> Contents<'a> {
    pub(super) fn attach(memory: &'a [Word]) -> Result<Self, Error> {
        let is = |kind| memory.first().is_some_and(|first| algorithm_in(load_magic(first), kind).is_ok());
        if is(Kind::Table) {
            Table::attach(memory).map(Self::Table)
        } else if is(Kind::Permits) {
            Permits::attach(memory).map(Self::Permits)
        } else {
            Limiter::attach(memory).map(Self::Limiter)
        }
    }

    pub(super) fn configuration(&self) -> Result<Wanted, Error> {
        Ok(match self {
            Self::Limiter(limiter) => Wanted::Limiter(limiter.quota()?, parts(limiter.0)?.0.ring.length()),
            Self::Permits(permits) => Wanted::Permits(permits.usage().limit),
            Self::Table(table) => Wanted::Table(table.config()?),
        })
    }

    pub(super) fn own_time(&self, now: u64) -> u64 {
        match self {
            Self::Limiter(limiter) => limiter.0.own_time(now),
            Self::Permits(_) => now,
            Self::Table(table) => table.any_key().own_time(now),
        }
    }

    /// Makes `now` stand for `own_time`, or for itself if that is later.
    pub(super) fn set_own_time(&self, own_time: u64, now: u64) -> Result<(), Error> {
        let quotas = match self {
            Self::Limiter(limiter) => parts(limiter.0)?.0.quotas,
            Self::Permits(_) => return Ok(()),
            Self::Table(table) => table.quotas()?,
        };
        // Relaxed: the file's lock orders it before every other process.
        shift_word(quotas).store(own_time.saturating_sub(now), Ordering::Relaxed);
        Ok(())
    }

    /// An own time that the clock has certainly reached.
    pub(super) fn last_seen(&self) -> Result<u64, Error> {
        match self {
            Self::Limiter(limiter) => Ok(parts(limiter.0)?.0.load().last_seen()),
            Self::Permits(_) => Ok(0),
            Self::Table(table) => table.last_seen(),
        }
    }

    pub(super) fn set_date(&self, unix_ns: u64, now: u64) -> Result<(), Error> {
        match self {
            Self::Limiter(limiter) => limiter.set_date(unix_ns, now),
            Self::Permits(_) => Ok(()),
            Self::Table(table) => table.set_date(unix_ns, now),
        }
    }

    /// Finishes or clears all that dead processes left. No other process may have it open.
    pub(super) fn clear_leftovers(&self, now: u64) -> Result<(), Error> {
        match self {
            Self::Limiter(limiter) => limiter.recover(),
            Self::Permits(permits) => permits.release(permits.usage().held),
            Self::Table(table) => match table.recover(now) {
                // A damaged rule can be deleted only once the file is open.
                Ok(()) | Err(Error::Damaged) => table.clear_leftovers(),
                Err(error) => Err(error),
            },
        }
    }

    /// Puts just `quota` in force, with no alignment but its own.
    pub(super) fn change(&self, quota: Quota, keep: Keep, now: u64) -> Result<(), Error> {
        match self {
            Self::Limiter(limiter) => {
                let (cell, _) = parts(limiter.0)?;
                let setter = Setter::try_lock(limiter.0.lock_word().ok_or(Error::TooSmall)?)?;
                cell.change(&setter, &quota, keep.at_once(), own_time(cell.quotas, now));
                Ok(())
            }
            Self::Permits(permits) => {
                permits.set_limit(quota.limit as u32);
                Ok(())
            }
            Self::Table(table) => table.change_exactly(quota, keep, now),
        }
    }

    /// What `wanted` has to be for this state to move there: with the same seed, and with room for its rules' logs.
    pub(super) fn successor(&self, wanted: Wanted) -> Result<Wanted, Error> {
        let (Self::Table(table), Wanted::Table(config)) = (self, wanted) else { return Ok(wanted) };
        let max_log = config.log_length().max(table.longest_rule_log()?);
        Ok(Wanted::Table(config.with_seed(table.seed()?).with_max_log(max_log)))
    }

    /// Gives this new state the quota, the time and the usage of `old`.
    pub(super) fn copy_from(&self, old: &Self, now: u64) -> Result<(), Error> {
        match (self, old) {
            (Self::Table(new), Self::Table(old)) => new.copy_from(old, now),
            // Only a sliding window can outgrow its limiter.
            (Self::Limiter(new), Self::Limiter(old)) => {
                let ((cell, _), (old, _)) = (parts(new.0)?, parts(old.0)?);
                let (setter, view) = (Setter::try_lock(new.0.lock_word().ok_or(Error::TooSmall)?)?, old.load());
                let count = cell.ring.copy_from(Algorithm::SlidingWindow, old.ring, view.snapshot.state.count);
                cell.commit(cell.stage_image(&setter, &mut view.quota.each_ref().map(Field::value)), |_| Some(count));
                self.set_own_time(own_time(old.quotas, now), now)
            }
            _ => Err(Error::Mismatch),
        }
    }
}
