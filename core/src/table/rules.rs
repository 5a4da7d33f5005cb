//! Giving a key a *rule*, which is a quota of its own, and taking it away.

use super::evict::Vacancy;
use super::insert::Insertion;
use super::layout::RULE_SERIAL;
use super::records::{get, put};
use super::slot::{FREE, Slot, Status, hash_in, record_in, rule};
use super::slots::Slots;
use crate::algorithm::{Change, Field, Fields, Keep, LABEL, NOTE};
use crate::state::{Miss, Setter, until_done};
use crate::types::{Algorithm, Error, Quota};
use core::cmp::Reverse;

impl<'a> Slots<'a> {
    /// Gives the key a rule, or changes the one that it has. It says whether `change` allowed that.
    pub(super) fn put_rule(&self, hash: u64, quota: Quota, change: Change, now: u64) -> Result<bool, Error> {
        let quota = self.checked(quota)?;
        let setter = self.lock()?;
        let Some(slot) = self.locate(hash).filter(|slot| slot.status() == Status::Rule) else {
            return self.install(&setter, hash, &self.default_cell().align(&setter, quota, now)?, change, now);
        };
        let cell = self.rule_cell(slot)?;
        let quota = self.default_cell().align(&setter, cell.align(&setter, quota, now)?, now)?;
        if change.keep == Keep::Nothing {
            cell.start_afresh(cell.stage(&setter, &quota, now, now), now);
            return Ok(true);
        }
        Ok(cell.change(&setter, &quota, change, now))
    }

    /// The state word of the slot of a new rule, whose record this takes.
    pub(super) fn new_rule(&self) -> Result<u64, Error> {
        let record = self.take_record()?;
        let serial = get(&self.header[RULE_SERIAL]).wrapping_add(1);
        put(&self.header[RULE_SERIAL], serial);
        Ok(rule(record, serial))
    }

    /// Moves a key that has no rule into a record.
    fn install(&self, setter: &Setter<'_>, hash: u64, quota: &Quota, change: Change, now: u64) -> Result<bool, Error> {
        let (state, mut insertion) = (self.new_rule()?, Insertion::default());
        let installed = until_done(|| {
            let mut slot = match self.locate(hash) {
                Some(slot) if slot.status() == Status::Occupied => slot,
                Some(slot) if slot.status() == Status::Rule => return Err(Error::Damaged.into()),
                pending => insertion.elect(self, hash, pending, now, |hash| self.displace(hash, now))?,
            };
            let (cell, tag) = (self.rule_cell(Slot { state, ..slot })?, slot.tag);
            let now = if slot.is_settled() { now } else { now.max(self.evicted_until(hash)) };
            let now = self.default_cell().since_last_change(setter, now);
            if !slot.is_settled()
                && change.keep != Keep::Nothing
                && let Some(shared) = self.busy_cell(hash, now)?
            {
                let new = self.cell(slot).view_as_new(slot.state, self.default_cell().load().quota);
                return self.hand_over(&shared, &new, now).and(Err(Miss::Torn));
            }
            // Staged outside the loop, so that a busy key's decisions have little time in which to win the race.
            let new = cell.stage(setter, quota, now, now);
            loop {
                let old = self.cell(slot).view(slot.state);
                let count = if slot.is_settled() { old.carry(new, change, now) } else { Some(0) };
                let Some(count) = cell.commit(new, |_| count) else { return Ok(Ok(false)) };
                if slot.replace(state) {
                    // Only now is the ring sure to stay this key's.
                    if change.keep == Keep::Nothing && slot.is_settled() {
                        cell.ring.rewind(self.algorithm, old.snapshot.state.count, now);
                        cell.ring.refund_all(self.algorithm, count);
                    }
                    return Ok(Ok(true));
                }
                slot = slot.reload();
                if slot.tag != tag || slot.status() != Status::Occupied {
                    return Err(Miss::Torn);
                }
            }
        });
        if installed == Ok(true) { installed } else { self.free_record(record_in(state)).and(installed) }
    }

    /// Makes room for a rule among busy keys, by copying the usage of one of them to its overflow cell. That key's slot
    /// can then be taken, unless it has changed.
    pub(super) fn displace(&self, hash: u64, now: u64) -> Option<Vacancy<'a>> {
        let overflow = self.overflow()?;
        let occupied = self.candidate_slots(hash).filter(|slot| slot.status() == Status::Occupied);
        // The key that has used least is the likeliest to be made up, and loses least by the move.
        let slot = occupied.min_by_key(|&slot| Reverse(self.cell(slot).view(slot.state).counted().remaining(now)))?;
        let view = self.cell(slot).view(slot.state);
        self.pour(overflow, overflow.cell(hash_in(slot.tag))?, &view.counted(), now);
        overflow.count_displacement();
        Some(Vacancy { slot, idle_since: 0 })
    }

    /// Changes the rule in `slot` to the quota that it has already, to keep less than all.
    pub(super) fn renew_rule(&self, setter: &Setter<'_>, slot: Slot<'a>, keep: Keep, now: u64) -> Result<(), Miss> {
        let quota = self.view(slot)?.checked_quota()?;
        self.rule_cell(slot)?.change(setter, &quota, keep.at_once(), now);
        Ok(())
    }

    /// Takes away the key's rule, and keeps what `change` says. It says whether that allowed it.
    pub(super) fn remove_rule(&self, hash: u64, change: Change, now: u64) -> Result<bool, Error> {
        let setter = self.lock()?;
        let keeps_usage = change.keep != Keep::Nothing && self.admits_any_key().is_ok();
        let keeps = keeps_usage || self.algorithm == Algorithm::Permits;
        until_done(|| match self.locate(hash).filter(|slot| slot.is_settled()) {
            Some(slot) if slot.status() == Status::Rule && keeps => Ok(self.retire(&setter, slot, change, now)),
            Some(slot) if !keeps && !self.vacate(slot, FREE) => Err(Miss::Torn),
            Some(slot) if slot.status() == Status::Rule => Ok(self.free_record(slot.record()).map(|()| true)),
            _ => Ok(self.admits_any_key().map(|()| true)),
        })
    }

    /// Moves a rule's usage back into its slot. No one swap can take it from the record and put it there. So the record
    /// first changes to a copy of the table's quota that is noted as *retired*, and on which no call decides: whoever
    /// finds that finishes the move.
    fn retire(&self, setter: &Setter<'_>, slot: Slot<'a>, change: Change, now: u64) -> Result<bool, Error> {
        let (cell, table) = (self.rule_cell(slot)?, self.default_cell());
        let now = table.since_last_change(setter, cell.since_last_change(setter, now));
        let new = cell.stage_image(setter, &mut table.load().quota.each_ref().map(Field::value));
        put(&new[NOTE], new.word(LABEL));
        if cell.commit(new, |old| old.carry(new, change, now)).is_none() {
            put(&new[NOTE], 0);
            return Ok(false);
        }
        self.finish_retiring(slot.index);
        self.free_record(slot.record()).map(|()| true)
    }
}
