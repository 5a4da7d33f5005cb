//! One call's search for the state of its key, which may have to be given a slot first.
//!
//! An absent key equals a new limiter, so a call is first decided as that. Only if it then has something to write does
//! it take a slot, and decide again.

use super::insert::Insertion;
use super::slot::Slot;
use super::slots::Slots;
use crate::algorithm::Time;
use crate::state::{Encoding, Miss, Operation, State, until_done};
use crate::sync::Word;
use crate::types::Error;

/// Carries out `operation` on the key with this `hash`.
#[inline]
pub(super) fn update<T, E: From<Error>>(
    slots: Slots<'_>,
    hash: u64,
    now: u64,
    operation: impl Operation<Word, T, E>,
) -> Result<T, E> {
    let mut insertion = Insertion::default();
    until_done(|| match slots.locate(hash) {
        Some(slot) if slot.is_settled() => slots.view(slot)?.update(Time::at(now), operation),
        pending => update_absent(&slots, hash, pending, &mut insertion, now, operation),
    })
}

/// One try on a key that has no slot, or only a `pending` one.
#[inline(never)]
fn update_absent<'a, T, E: From<Error>>(
    slots: &Slots<'a>,
    hash: u64,
    pending: Option<Slot<'a>>,
    insertion: &mut Insertion<'a>,
    now: u64,
    operation: impl Operation<Word, T, E>,
) -> Result<Result<T, E>, Miss> {
    slots.admits_any_key()?;
    let (mut view, mut time) = (slots.default_cell().load(), Time::at(now));
    (view.snapshot.state, view.snapshot.encoding) = (State::default(), Encoding::NoSlot { has_room: false });
    match view.update(time, operation) {
        Err(Miss::NoSlotToWrite) => {
            let slot = insertion.elect(slots, hash, pending, now)?;
            // Only after the election are the quota and this time known to be recent enough.
            view = slots.cell(slot).view_as_new(slot.state, slots.default_cell().load().quota);
            time.date = now.max(slots.evicted_until());
        }
        Err(Miss::NoSlotToProbe) if pending.is_none() && slots.vacancy(hash, now).is_none() => {
            return Err(slots.full(hash));
        }
        Err(Miss::NoSlotToProbe) => view.snapshot.encoding = Encoding::NoSlot { has_room: true },
        answered => return answered,
    }
    view.update(time, operation)
}
