//! A *record* holds one rule: a state word and two prepared quotas of its own. Free records form a linked list.
//!
//! A record passes to another rule only through a change of quota, so its salts never repeat.

use super::layout::*;
use super::slot::{Slot, Status, slot_salt};
use super::slots::Slots;
use crate::algorithm::{Fields, LABEL, NOTE};
use crate::state::{Miss, QuotaCell, Ring, View, split_quotas};
use crate::sync::{Ordering, Word};
use crate::types::Error;

// Relaxed, both: these words are written only under the setters' lock.
pub(super) fn get(word: &Word) -> u64 {
    word.load(Ordering::Relaxed)
}

pub(super) fn put(word: &Word, value: u64) {
    word.store(value, Ordering::Relaxed);
}

/// Whether a record's quota is noted with its own salt. One that has been wiped is damaged, not retired.
#[inline]
fn is_retired(view: &View<'_>) -> bool {
    view.quota.word(NOTE) == view.quota.word(LABEL) && view.quota.word(LABEL) != 0
}

impl<'a> Slots<'a> {
    /// Record `number` as a cell, and its link: in a free record, the next free one's number plus 1.
    #[inline]
    pub(super) fn record(&self, number: usize) -> Result<(QuotaCell<'a>, &'a Word), Error> {
        let words =
            self.rest.get(number.wrapping_mul(RECORD_WORDS)..).filter(|_| (number as u64) < self.setting(RULES));
        let ([word, link], quotas, _) = words.and_then(split_quotas).ok_or(Error::Damaged)?;
        Ok((QuotaCell { word, quotas, ..self.default_cell() }, link))
    }

    /// The cell of a rule's slot.
    #[inline]
    pub(super) fn rule_cell(&self, slot: Slot<'a>) -> Result<QuotaCell<'a>, Error> {
        // The ring belongs to the slot. `del` leaves the record alone, and the slot's next key stamps the same ring.
        let owner = self.algorithm.has_log().then_some((slot.word, slot.state));
        let ring = Ring { owner, ..self.ring(slot.index) };
        Ok(QuotaCell { slot_salt: slot_salt(slot.state), ring, ..self.record(slot.record())?.0 })
    }

    /// The view of a settled slot. If its rule is retired, this finishes the move, and the caller starts over.
    #[cfg_attr(target_pointer_width = "64", inline)]
    pub(super) fn view(&self, slot: Slot<'a>) -> Result<View<'a>, Miss> {
        let view = self.view_unless_retired(slot);
        if let Err(Miss::Torn) = view {
            self.finish_retiring(slot.index);
        }
        view
    }

    /// The same with no help to a retired rule, which would cost an inlined decision its registers.
    #[cfg_attr(target_pointer_width = "64", inline(always))]
    pub(super) fn view_unless_retired(&self, slot: Slot<'a>) -> Result<View<'a>, Miss> {
        if slot.status() == Status::Occupied {
            return Ok(self.cell(slot).view(slot.state));
        }
        self.rule_view(slot).and_then(|view| if is_retired(&view) { Err(Miss::Torn) } else { Ok(view) })
    }

    #[cfg_attr(target_pointer_width = "64", inline(always))]
    fn rule_view(&self, slot: Slot<'a>) -> Result<View<'a>, Miss> {
        let view = self.rule_cell(slot)?.load();
        // Relaxed: the view's Acquire load keeps it after. Whoever sees a reused record sees that its slot has changed.
        if slot.word.load(Ordering::Relaxed) == slot.state { Ok(view) } else { Err(Miss::Torn) }
    }

    /// If slot `index` names a retired record, puts that one's count there. Until some caller has, the table's quota
    /// cannot change: the setter holds the lock, and if it dies `recover` comes here.
    #[cold]
    pub(super) fn finish_retiring(&self, index: usize) {
        if let Some(slot) = self.load(index).filter(|slot| slot.status() == Status::Rule)
            && let Ok(view) = self.rule_view(slot)
            && is_retired(&view)
            && view.snapshot.validate().is_ok()
        {
            let new = self.cell(slot).view_as_new(slot.state, self.default_cell().load().quota);
            let _ = new.snapshot.swap(view.snapshot.state.count);
        }
    }

    pub(super) fn rules_in_use(&self) -> u64 {
        get(&self.header[RULES_IN_USE])
    }

    pub(super) fn take_record(&self) -> Result<usize, Error> {
        let touched = get(&self.header[RECORDS_TOUCHED]);
        let number = match get(&self.header[FREE_RECORD]).checked_sub(1) {
            Some(free) => {
                put(&self.header[FREE_RECORD], get(self.record(free as usize)?.1));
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

    pub(super) fn free_record(&self, number: usize) -> Result<(), Error> {
        put(self.record(number)?.1, get(&self.header[FREE_RECORD]));
        put(&self.header[FREE_RECORD], number as u64 + 1);
        put(&self.header[RULES_IN_USE], self.rules_in_use().wrapping_sub(1));
        Ok(())
    }
}
