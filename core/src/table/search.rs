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
        let mut insertion = Insertion::default();
        until_done(|| match self.locate(hash) {
            Some(slot) if slot.is_settled() => match self.settled_view(slot) {
                Ok(view) => view.ok_or(Retry::Torn)?.update(Time::at(now), operation),
                Err(error) => Ok(Err(error.into())),
            },
            pending => {
                let attempt = self.update_absent(hash, pending, &mut insertion, now, operation);
                attempt.unwrap_or_else(|error| Ok(Err(error.into())))
            }
        })
    }

    /// One try on a key that has no slot, or only a `pending` one.
    #[inline(never)]
    fn update_absent<T, E: From<Error>>(
        &self,
        hash: u64,
        pending: Option<Slot<'a>>,
        insertion: &mut Insertion<'a>,
        now: u64,
        operation: impl Operation<Word, T, E>,
    ) -> Result<Result<Result<T, E>, Retry>, Error> {
        self.admits_any_key()?;
        let mut view = self.default_cell().load();
        (view.snapshot.state, view.snapshot.encoding) = (State::default(), Encoding::NoSlot { has_room: false });
        let mut time = Time::at(now);
        match view.update(time, operation) {
            Err(Retry::NoSlot { probe: true }) if pending.is_none() && self.vacancy(hash, now).is_none() => {
                return self.full(hash).map(|()| Err(Retry::Torn));
            }
            Err(Retry::NoSlot { probe: true }) => view.snapshot.encoding = Encoding::NoSlot { has_room: true },
            Err(Retry::NoSlot { probe: false }) => {
                let Some(slot) = insertion.elect(self, hash, pending, now)? else { return Ok(Err(Retry::Torn)) };
                // Only after the election are the quota and this time known to be recent enough.
                view = self.cell(slot).view_as_new(slot.state, self.default_cell().load().quota);
                time.date = now.max(self.evicted_until());
            }
            attempt => return Ok(attempt),
        }
        Ok(view.update(time, operation))
    }
}
