//! One call's search for the state of its key, which may have to be given a slot first.
//!
//! An absent key equals a new limiter, so a call is first decided as that. Only if it then has something to write does
//! it take a slot, and decide again.

use super::insert::Insertion;
use super::slot::{Slot, Status};
use super::slots::Slots;
use crate::algorithm::{Time, dispatch};
use crate::state::{Answer, Encoding, NO_SALT, Operation, Retry, View, until_done};
use crate::types::Error;

impl<'a> Slots<'a> {
    /// The view of a settled slot. `None` means start over.
    #[inline(always)]
    pub(super) fn settled_view(&self, slot: Slot<'a>) -> Result<Option<View<'a>>, Error> {
        if slot.status() == Status::Rule { self.rule_view(slot) } else { Ok(Some(self.cell(slot).view(slot.state))) }
    }

    /// Carries out `operation` on the key with this `hash`.
    #[inline]
    pub(super) fn update<O: Operation>(&self, hash: u64, operation: O, now: u64) -> Answer<O> {
        let mut search = Search { slots: self, hash, found: None, needs_slot: false, insertion: Insertion::default() };
        until_done(|| {
            let (view, date) = match search.next(now, O::READ_ONLY) {
                Ok(next) => next.ok_or(Retry::Torn)?,
                Err(error) => return Ok(Err(error.into())),
            };
            let result = dispatch!(self.algorithm, A => view.update::<A<_>, O>(operation, Time { now, date }));
            search.needs_slot = matches!(result, Err(Retry::NoSlot));
            result
        })
    }
}

struct Search<'s, 'a> {
    slots: &'s Slots<'a>,
    hash: u64,
    found: Option<Slot<'a>>,
    /// Whether the last try was on an absent key, and had something to write.
    needs_slot: bool,
    insertion: Insertion<'a>,
}

impl<'a> Search<'_, 'a> {
    /// What the next try should decide on, and at what date. `None` means start over.
    #[cfg_attr(target_pointer_width = "64", inline(always))]
    fn next(&mut self, now: u64, read_only: bool) -> Result<Option<(View<'a>, u64)>, Error> {
        if core::mem::take(&mut self.needs_slot) {
            return if read_only { self.view_if_room(now) } else { self.insert(now) };
        }
        self.found = self.slots.locate(self.hash);
        let view = match self.found.filter(|slot| slot.is_settled()) {
            Some(slot) => self.slots.settled_view(slot)?,
            None => Some(self.absent_view(Encoding::NoSlot)?),
        };
        Ok(view.map(|view| (view, now)))
    }

    fn absent_view(&self, encoding: Encoding) -> Result<View<'a>, Error> {
        self.slots.admits_any_key()?;
        let mut view = View { count: 0, ..self.slots.default_cell().load() };
        view.snapshot.encoding = encoding;
        Ok(view)
    }

    /// For a call that only asks: an absent key would be refused too if the table had no room for it.
    fn view_if_room(&self, now: u64) -> Result<Option<(View<'a>, u64)>, Error> {
        if self.found.is_none() && self.slots.vacancy(self.hash, now).is_none() {
            return self.slots.full(self.hash);
        }
        Ok(Some((self.absent_view(Encoding::Salted { salt: NO_SALT })?, now)))
    }

    fn insert(&mut self, now: u64) -> Result<Option<(View<'a>, u64)>, Error> {
        let slots = self.slots;
        Ok(self.insertion.elect(slots, self.hash, self.found, now)?.map(|slot| {
            // Only after the election are these two known to be recent enough.
            let default = slots.default_cell();
            let (quota, date) = (default.quota_named_by(default.load_word()), now.max(slots.evicted_until()));
            (slots.cell(slot).view_as_new(slot.state, quota), date)
        }))
    }
}
