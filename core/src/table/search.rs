//! One call's search for the state of its key, which may have to be given a slot first.
//!
//! An absent key equals a new limiter, or its overflow cell if that is busy. So a call is first decided as that. Only if
//! it then has something to write does it take a slot, and decide again. If there is none, it writes to the cell.

use super::insert::Insertion;
use super::overflow::Overflow;
use super::slot::{Slot, Status};
use super::slots::Slots;
use crate::algorithm::Time;
use crate::state::{Encoding, Miss, Operation, View, until_done};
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
        Some(slot) if slot.is_settled() => {
            // A table of rules alone keeps the permits of a deleted rule, but only for their release.
            if slot.status() == Status::Occupied {
                slots.admits_any_key()?;
            }
            slots.view(slot)?.update(Time::at(now), operation)
        }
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
    let overflow = slots.overflow();
    let cells_are_used = || overflow.is_some_and(|overflow| overflow.calls().is_some());
    let look = if cells_are_used()
        && let Some(cell) = slots.busy_cell(hash, now)?
    {
        update_cell(&without_slot(cell, true), Time::at(now), operation)
    } else {
        without_slot(slots.default_view(), overflow.is_some()).update(Time::at(now), operation)
    };
    let (view, date) = match look {
        Err(Miss::NoSlotToWrite) => {
            let slot = match (insertion.elect(slots, hash, pending, now, |_| None), overflow) {
                (Err(Miss::Error(Error::Full)), Some(overflow)) => {
                    return charge_cell(slots, overflow, hash, now, operation);
                }
                (elected, _) => elected?,
            };
            // Only after the election are the quota, the cell and the time of evictions known to be recent enough.
            let (quota, date) = (slots.default_cell().load().quota, || now.max(slots.evicted_until(hash)));
            if cells_are_used()
                && let Some(cell) = slots.busy_cell(hash, date())?
            {
                return slots
                    .hand_over(&cell, &slots.cell(slot).view_as_new(slot.state, quota), date())
                    .and(Err(Miss::Torn));
            }
            // Read after the cell, which a sweep may have just emptied.
            (slots.cell(slot).view_as_new(slot.state, quota), date())
        }
        Err(Miss::NoSlotToProbe) if pending.is_none() && slots.vacancy(hash, now).is_none() => {
            return Err(slots.full(hash));
        }
        Err(Miss::NoSlotToProbe) => (without_slot(slots.default_view(), true), now),
        answered => return answered,
    };
    view.update(Time { now, date }, operation)
}

/// `view`, as that of a key with no slot. Nothing can be written through it.
#[inline]
fn without_slot(mut view: View<'_>, has_room: bool) -> View<'_> {
    (view.snapshot.state.salt, view.snapshot.encoding) = (0, Encoding::NoSlot { has_room });
    view
}

/// One try on the overflow cell of a key that found no slot.
#[inline(never)]
fn charge_cell<'a, T, E: From<Error>>(
    slots: &Slots<'a>,
    overflow: Overflow<'a>,
    hash: u64,
    now: u64,
    operation: impl Operation<Word, T, E>,
) -> Result<Result<T, E>, Miss> {
    let displacements = overflow.displacements();
    let cell = slots.open_cell(overflow, overflow.cell(hash).ok_or(Error::Damaged)?)?;
    let date = now.max(slots.evicted_until(hash));
    let answer = update_cell(&cell, Time { now, date }, operation)?;
    // The cell keeps a charge that does not stand, which is on the safe side.
    slots.charge_stands(overflow, hash, displacements, date).then_some(()).ok_or(Miss::Torn)?;
    overflow.count_call();
    Ok(answer)
}

/// Out of line, so that the copies for slots are left without the code for cells.
#[inline(never)]
fn update_cell<T, E: From<Error>>(
    cell: &View<'_>,
    time: Time,
    operation: impl Operation<Word, T, E>,
) -> Result<Result<T, E>, Miss> {
    cell.update(time, operation)
}
