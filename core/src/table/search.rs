//! One call's search for the state of its key, which may have to be given a slot first.
//!
//! An absent key equals a new limiter, or its overflow cell if that is busy. So a call is first decided as that. Only if
//! it then has something to write does it take a slot, and decide again. If there is none, it writes to the cell.

use super::insert::Insertion;
use super::overflow::Overflow;
use super::slot::{Slot, Status};
use super::slots::Slots;
use crate::algorithm::Time;
use crate::state::{Encoding, Miss, Operation, until_done};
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
    let (overflow, mut time) = (slots.overflow(), Time::at(now));
    let cell = if overflow.is_some_and(|it| it.calls().is_some()) { slots.busy_cell(hash, now)? } else { None };
    let mut view = cell.unwrap_or_else(|| slots.default_view());
    (view.snapshot.state.salt, view.snapshot.encoding) = (0, Encoding::NoSlot { has_room: overflow.is_some() });
    let mut charged_to: Option<(Overflow<'a>, u64)> = None;
    match view.update(time, operation) {
        Err(Miss::NoSlotToWrite) => match (insertion.elect(slots, hash, pending, now, |_| None), overflow) {
            (Ok(slot), _) => {
                // Only after the election are the quota, this time and the cell known to be recent enough.
                view = slots.cell(slot).view_as_new(slot.state, slots.default_cell().load().quota);
                time.date = now.max(slots.evicted_until(hash));
                if overflow.is_some_and(|it| it.calls().is_some()) {
                    if let Some(cell) = slots.busy_cell(hash, time.date)? {
                        return slots.hand_over(&cell, &view, time.date).and(Err(Miss::Torn));
                    }
                    // A sweep may have just emptied the cell.
                    time.date = time.date.max(slots.evicted_until(hash));
                }
            }
            (Err(Miss::Error(Error::Full)), Some(overflow)) => {
                charged_to = Some((overflow, overflow.displacements()));
                view = slots.open_cell(overflow, overflow.cell(hash).ok_or(Error::Damaged)?)?;
                time.date = now.max(slots.evicted_until(hash));
            }
            (Err(miss), _) => return Err(miss),
        },
        Err(Miss::NoSlotToProbe) if pending.is_none() && slots.vacancy(hash, now).is_none() => {
            return Err(slots.full(hash));
        }
        Err(Miss::NoSlotToProbe) => view.snapshot.encoding = Encoding::NoSlot { has_room: true },
        answered => return answered,
    }
    let answer = view.update(time, operation)?;
    if let Some((overflow, displacements)) = charged_to {
        // The cell keeps a charge that does not stand, which is on the safe side.
        slots.charge_stands(overflow, hash, displacements, time.date).then_some(()).ok_or(Miss::Torn)?;
        overflow.count_call();
    }
    Ok(answer)
}
