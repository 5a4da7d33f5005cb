//! Keys with a quota of their own. A rule's slot names a *record*, which is a whole limiter: a word and two plans.
//!
//! One lock covers all of a table's setters. A record changes hands only through a flip, so its salts keep advancing.

use super::config::*;
use super::insert::Insertion;
use super::slots::{FREE, Slot, Slots, Use, rule, tenant};
use crate::atomic::{Ordering, Word};
use crate::live::{Live, Setter, split_plans};
use crate::plan::Plan;
use crate::{Error, Quota};

/// What becomes of a key's usage when it gets a rule.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Carry {
    Keep,
    /// As `Keep`, but a bucket that is in debt gets no new quota.
    KeepUnlessInDebt,
    Forget,
}

/// In a free record, the next free one's number plus 1.
const LINK: usize = 1;
const IN_USE: u64 = u64::MAX;

// Relaxed, both: these words are written only under the setters' lock.
fn get(word: &Word) -> u64 {
    word.load(Ordering::Relaxed)
}

fn put(word: &Word, value: u64) {
    word.store(value, Ordering::Relaxed);
}

impl<'a> Slots<'a> {
    pub(super) fn lock(&self) -> Result<Setter<'a>, Error> {
        Setter::try_lock(&self.header[LOCK])
    }

    pub(super) fn checked(&self, quota: Quota) -> Result<Quota, Error> {
        quota.checked_for(self.algorithm, self.setting(LOG_LENGTH))
    }

    pub(super) fn rules_in_use(&self) -> u64 {
        get(&self.header[RULES_IN_USE])
    }

    #[cfg_attr(target_has_atomic = "64", inline(always))]
    fn record(&self, number: usize) -> Result<&'a [Word; RECORD_WORDS], Error> {
        let record = self.rest.get(number.wrapping_mul(RECORD_WORDS)..).and_then(<[Word]>::first_chunk);
        record.filter(|_| (number as u64) < self.setting(RULES)).ok_or(Error::Damaged)
    }

    /// The limiter of a rule's slot.
    #[cfg_attr(target_has_atomic = "64", inline(always))]
    fn rule(&self, slot: Slot<'a>) -> Result<Live<'a>, Error> {
        let ([word, _link], plans, _) = split_plans(self.record(slot.record())?).ok_or(Error::Damaged)?;
        Ok(Live { word, plans, tenant: tenant(slot.state), meter: self.meter(slot.index) })
    }

    /// The limiter of a rule's slot and its word, unless the record may have gone to another key by then.
    #[cfg_attr(target_has_atomic = "64", inline(always))]
    pub(super) fn read_rule(&self, slot: Slot<'a>) -> Result<Option<(Live<'a>, u64)>, Error> {
        let live = self.rule(slot)?;
        let seen = live.load();
        // Relaxed: the Acquire load above keeps it after. Whoever sees a reused record sees that its slot has moved.
        Ok((slot.word.load(Ordering::Relaxed) == slot.state).then_some((live, seen)))
    }

    /// Gives the key a rule, or changes the one that it has. It says whether `carry` allowed that.
    pub(super) fn put_rule(&self, hash: u64, quota: Quota, carry: Carry, now: u64) -> Result<bool, Error> {
        let quota = self.checked(quota)?;
        let setter = self.lock()?;
        if let Some(slot) = self.locate(hash).filter(|slot| slot.usage() == Use::Rule) {
            let live = self.rule(slot)?;
            let grid = (carry != Carry::Forget).then(|| live.current(&setter).grid());
            return Ok(change(&setter, live, &quota, carry, grid, now));
        }
        let record = self.take_record()?;
        match self.install(&setter, hash, record, &quota, carry, now) {
            Ok(true) => Ok(true),
            unused => self.free_record(record).and(unused),
        }
    }

    fn install(
        &self,
        setter: &Setter<'_>,
        hash: u64,
        record: usize,
        quota: &Quota,
        carry: Carry,
        now: u64,
    ) -> Result<bool, Error> {
        let serial = get(&self.header[SERIAL]).wrapping_add(1);
        put(&self.header[SERIAL], serial);
        let state = rule(record, serial);
        let mut insertion = Insertion::default();
        loop {
            let mut slot = match self.locate(hash) {
                Some(slot) if slot.usage() == Use::Live => slot,
                Some(slot) if slot.usage() == Use::Rule => return Err(Error::Damaged),
                pending => match insertion.elect(self, hash, pending, now)? {
                    Some(slot) => slot,
                    None => continue,
                },
            };
            let (from, to, tag) = (self.live(slot), self.rule(Slot { state, ..slot })?, slot.tag);
            let old = self.default().current(setter);
            let now = now.max(old.since(self.algorithm));
            let now = if slot.usage() == Use::Pending { now.max(self.horizon()) } else { now };
            let new = to.stage(setter, quota, now, now);
            // Staged once, so that a busy key's decisions have only a short window in which to win.
            while slot.tag == tag {
                let carry = if slot.usage() == Use::Live { carry } else { Carry::Forget };
                let Some(count) = carried(carry, from, old, from.count(slot.state), new, now) else { return Ok(false) };
                to.flip(new, |_| Some(count));
                if slot.replace(state) {
                    return Ok(true);
                }
                slot = slot.again();
                if slot.usage() != Use::Live {
                    break;
                }
            }
        }
    }

    /// Forgets the usage of a rule's slot. It says whether the slot was still that rule.
    pub(super) fn reset_rule(&self, slot: Slot<'a>, now: u64) -> Result<bool, Error> {
        let setter = self.lock()?;
        let Some((live, seen)) = self.read_rule(slot)? else { return Ok(false) };
        let old = live.plan(seen);
        let quota = old.checked_quota(self.algorithm)?;
        Ok(change(&setter, live, &quota, Carry::Forget, Some(old.grid()), now))
    }

    /// Forgets the key's rule and its usage.
    pub(super) fn delete(&self, hash: u64) -> Result<(), Error> {
        let _setter = self.lock()?;
        loop {
            match self.locate(hash).map(|slot| (slot, slot.usage())) {
                Some((slot, Use::Live | Use::Rule)) if !slot.replace(FREE) => {}
                Some((slot, Use::Rule)) => return self.free_record(slot.record()),
                _ => return self.admits_any_key(),
            }
        }
    }

    fn take_record(&self) -> Result<usize, Error> {
        let touched = get(&self.header[RECORDS_TOUCHED]);
        let number = match get(&self.header[FREE_RECORD]).checked_sub(1) {
            Some(free) => {
                put(&self.header[FREE_RECORD], get(&self.record(free as usize)?[LINK]));
                free
            }
            None if touched < self.setting(RULES) => {
                put(&self.header[RECORDS_TOUCHED], touched + 1);
                touched
            }
            None => return Err(Error::Full),
        };
        put(&self.header[RULES_IN_USE], self.rules_in_use().wrapping_add(1));
        Ok(number as usize)
    }

    fn free_record(&self, number: usize) -> Result<(), Error> {
        put(&self.record(number)?[LINK], get(&self.header[FREE_RECORD]));
        put(&self.header[FREE_RECORD], number as u64 + 1);
        put(&self.header[RULES_IN_USE], self.rules_in_use().wrapping_sub(1));
        Ok(())
    }

    fn rule_slots(&self) -> impl Iterator<Item = Slot<'a>> {
        (0..self.lines.len()).flat_map(|number| self.line(number)).filter(|slot| slot.usage() == Use::Rule)
    }

    pub(super) fn verify_rules(&self, _: &Setter<'_>) -> Result<(), Error> {
        self.rule_slots().try_for_each(|slot| self.rule(slot)?.verify(self.setting(LOG_LENGTH)))
    }

    /// Works out from the slots which records are free, after a setter died with one in hand.
    pub(super) fn recount_records(&self, _: &Setter<'_>) -> Result<(), Error> {
        let touched = get(&self.header[RECORDS_TOUCHED]);
        for number in 0..touched as usize {
            put(&self.record(number)?[LINK], 0);
        }
        for slot in self.rule_slots() {
            put(&self.record(slot.record())?[LINK], IN_USE);
        }
        put(&self.header[FREE_RECORD], 0);
        put(&self.header[RULES_IN_USE], touched);
        for number in 0..touched as usize {
            if get(&self.record(number)?[LINK]) != IN_USE {
                self.free_record(number)?;
            }
        }
        Ok(())
    }
}

/// Changes a record's quota. With no `grid`, its fixed windows start afresh.
fn change(setter: &Setter<'_>, live: Live<'_>, quota: &Quota, carry: Carry, grid: Option<u64>, now: u64) -> bool {
    let old = live.current(setter);
    let now = now.max(old.since(quota.algorithm));
    let new = live.stage(setter, quota, now, grid.unwrap_or(now));
    live.flip(new, |count| carried(carry, live, old, count, new, now)).is_some()
}

/// The count under `new`, which applies from `now`. An idle key equals an absent one, so it starts full.
fn carried(
    carry: Carry,
    live: Live<'_>,
    old: Plan<'_, Word>,
    count: u64,
    new: Plan<'_, Word>,
    now: u64,
) -> Option<u64> {
    match carry {
        Carry::Forget => Some(0),
        Carry::KeepUnlessInDebt if live.meter.in_debt(old, count, now) => None,
        _ if live.meter.fresh_since(old, count, now).is_some() => Some(0),
        _ => Some(live.meter.convert(old, count, new, now)),
    }
}
