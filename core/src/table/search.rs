//! One call's search for the state of its key, which may have to be given a slot first.
//!
//! An absent key equals a new limiter, so a call is first decided as that. Only if it then has something to write does
//! it take a slot, and decide again.

use super::insert::Insertion;
use super::slot::{Slot, Status};
use super::slots::Slots;
use crate::algorithm::Time;
use crate::state::{Encoding, Operation, Retry, State, View, until_done};
use crate::sync::Word;
use crate::types::Error;

impl<'a> Slots<'a> {
    /// The view of a settled slot. `None` means start over.
    #[cfg_attr(target_pointer_width = "64", inline(always))]
    pub(super) fn settled_view(&self, slot: Slot<'a>) -> Result<Option<View<'a>>, Error> {
        if slot.status() == Status::Rule { self.rule_view(slot) } else { Ok(Some(self.cell(slot).view(slot.state))) }
    }

    /// Carries out `operation` on the key with this `hash`.
    #[inline]
    pub(super) fn update<T, E: From<Error>>(
        &self,
        hash: u64,
        now: u64,
        operation: impl Operation<Word, T, E>,
    ) -> Result<T, E> {
        let mut search = Search { slots: self, hash, found: None, last: None, insertion: Insertion::default() };
        until_done(|| match search.next(now) {
            Ok(Some((view, date))) => {
                view.update(Time { now, date }, operation).inspect_err(|&retry| search.last = Some(retry))
            }
            Ok(None) => Err(Retry::Torn),
            Err(error) => Ok(Err(error.into())),
        })
    }
}

struct Search<'s, 'a> {
    slots: &'s Slots<'a>,
    hash: u64,
    found: Option<Slot<'a>>,
    /// Why the last try has to start over.
    last: Option<Retry>,
    insertion: Insertion<'a>,
}

impl<'a> Search<'_, 'a> {
    /// What the next try should decide on, and at what date. `None` means start over.
    #[cfg_attr(target_pointer_width = "64", inline(always))]
    fn next(&mut self, now: u64) -> Result<Option<(View<'a>, u64)>, Error> {
        let Self { slots, hash, found, .. } = *self;
        let view = match self.last.take() {
            Some(Retry::NoSlot { probe: false }) => return self.insert(now),
            Some(Retry::NoSlot { .. }) if found.is_none() && slots.vacancy(hash, now).is_none() => slots.full(hash)?,
            Some(Retry::NoSlot { .. }) => Some(self.absent_view(Encoding::NoSlot { has_room: true })?),
            _ => {
                self.found = slots.locate(hash);
                match self.found.filter(|slot| slot.is_settled()) {
                    Some(slot) => slots.settled_view(slot)?,
                    None => Some(self.absent_view(Encoding::NoSlot { has_room: false })?),
                }
            }
        };
        Ok(view.map(|view| (view, now)))
    }

    fn absent_view(&self, encoding: Encoding) -> Result<View<'a>, Error> {
        let mut view = self.slots.admits_any_key().map(|()| self.slots.default_cell().load())?;
        (view.snapshot.state, view.snapshot.encoding) = (State::default(), encoding);
        Ok(view)
    }

    fn insert(&mut self, now: u64) -> Result<Option<(View<'a>, u64)>, Error> {
        let slots = self.slots;
        Ok(self.insertion.elect(slots, self.hash, self.found, now)?.map(|slot| {
            // Only after the election are these two known to be recent enough.
            let (quota, date) = (slots.default_cell().load().quota, now.max(slots.evicted_until()));
            (slots.cell(slot).view_as_new(slot.state, quota), date)
        }))
    }
}
