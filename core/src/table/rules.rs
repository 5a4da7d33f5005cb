//! Giving a key a *rule*, which is a quota of its own, and taking it away.

use super::insert::Insertion;
use super::layout::RULE_SERIAL;
use super::records::{get, put};
use super::slot::{FREE, Slot, Status, rule};
use super::slots::Slots;
use crate::algorithm::Counted;
use crate::state::{Miss, Setter, StoredQuota, until_done};
use crate::sync::Word;
use crate::types::{Error, Quota};

/// What a key keeps when it gets a rule.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Keep {
    Usage { debt_is_real: bool },
    Nothing,
}

impl Keep {
    /// The key's count under its new rule; `None` if it has debt which may not be real.
    fn count<'a>(self, old: &Counted<'a, Word>, new: StoredQuota<'a>, now: u64) -> Option<u64> {
        match self {
            Self::Nothing => Some(0),
            // An idle key equals an absent one, so it starts full.
            Self::Usage { .. } if old.idle_since(now).is_some() => Some(0),
            Self::Usage { debt_is_real } => old.convert(new, now, debt_is_real),
        }
    }
}

impl<'a> Slots<'a> {
    /// Gives the key a rule, or changes the one that it has. It says whether `keep` allowed that.
    pub(super) fn put_rule(&self, hash: u64, quota: Quota, keep: Keep, now: u64) -> Result<bool, Error> {
        let quota = self.checked(quota)?;
        let setter = self.lock()?;
        if let Some(slot) = self.locate(hash).filter(|slot| slot.status() == Status::Rule) {
            let cell = self.rule_cell(slot)?;
            let now = cell.since_last_change(&setter, now);
            let count = match keep {
                Keep::Usage { .. } => cell.change(&setter, &quota, now, |old, new, now| keep.count(old, new, now)),
                Keep::Nothing => cell.commit(cell.stage(&setter, &quota, now, now), |_| Some(0)),
            };
            return Ok(count.is_some());
        }
        self.install(&setter, hash, &quota, keep, now)
    }

    /// Moves a key that has no rule into a record.
    fn install(&self, setter: &Setter<'_>, hash: u64, quota: &Quota, keep: Keep, now: u64) -> Result<bool, Error> {
        let record = self.take_record()?;
        let serial = get(&self.header[RULE_SERIAL]).wrapping_add(1);
        put(&self.header[RULE_SERIAL], serial);
        let (state, mut insertion) = (rule(record, serial), Insertion::default());
        let installed = until_done(|| {
            let mut slot = match self.locate(hash) {
                Some(slot) if slot.status() == Status::Occupied => slot,
                Some(slot) if slot.status() == Status::Rule => return Err(Error::Damaged.into()),
                pending => insertion.elect(self, hash, pending, now)?,
            };
            let (cell, tag) = (self.rule_cell(Slot { state, ..slot })?, slot.tag);
            let now = self.default_cell().since_last_change(setter, now);
            let now = if slot.is_settled() { now } else { now.max(self.evicted_until()) };
            // Staged outside the loop, so that a busy key's decisions have little time in which to win the race.
            let new = cell.stage(setter, quota, now, now);
            loop {
                let old = self.cell(slot).view(slot.state).counted();
                let count = if slot.is_settled() { keep.count(&old, new, now) } else { Some(0) };
                if cell.commit(new, |_| count).is_none() || slot.replace(state) {
                    return Ok(Ok(count.is_some()));
                }
                slot = slot.reload();
                if slot.tag != tag || slot.status() != Status::Occupied {
                    return Err(Miss::Torn);
                }
            }
        });
        if installed == Ok(true) { installed } else { self.free_record(record).and(installed) }
    }

    /// One try at forgetting the usage of a rule's slot.
    pub(super) fn reset_rule(&self, slot: Slot<'a>, now: u64) -> Result<(), Miss> {
        let setter = self.lock()?;
        let quota = self.view(slot)?.checked_quota()?;
        self.rule_cell(slot)?.change(&setter, &quota, now, |_, _, _| Some(0));
        Ok(())
    }

    /// Forgets the key's rule and its usage.
    pub(super) fn delete(&self, hash: u64) -> Result<(), Error> {
        let _setter = self.lock()?;
        until_done(|| match self.locate(hash).filter(|slot| slot.is_settled()) {
            Some(slot) if !slot.replace(FREE) => Err(Miss::Torn),
            Some(slot) if slot.status() == Status::Rule => Ok(self.free_record(slot.record())),
            _ => Ok(self.admits_any_key()),
        })
    }
}
