//! What only the sole user of a table can do: clear up after the dead, and move its keys into a table of another size.

use super::calls::Table;
use super::insert::Insertion;
use super::layout::{DATE, EVICTED_UNTIL, SEED};
use super::records::{get, put};
use super::slot::{FREE, Slot, Status};
use super::slots::Slots;
use crate::algorithm::{Field, Keep};
use crate::state::{Miss, Quotas, Setter, View, shift_word};
use crate::sync::Word;
use crate::types::{Algorithm, Error};

impl<'a> Slots<'a> {
    fn all(&self) -> impl Iterator<Item = Slot<'a>> {
        (0..self.len()).filter_map(|index| self.load(index))
    }

    fn settled(&self) -> impl Iterator<Item = (Slot<'a>, View<'a>)> {
        self.all().filter(|slot| slot.is_settled()).filter_map(|slot| Some((slot, self.view(slot).ok()?)))
    }

    fn used_cells(&self) -> impl Iterator<Item = (usize, View<'a>)> {
        let cells = self.overflow().filter(|overflow| overflow.calls().is_some()).map_or(&[][..], |it| it.cells);
        cells.iter().enumerate().filter_map(|(index, word)| Some((index, self.cell_view(word)?)))
    }

    /// Gives a key of another table, which has this one's quota and seed, a place here.
    fn adopt(&self, setter: &Setter<'_>, hash: u64, is_rule: bool, old: &View<'_>, now: u64) -> Result<(), Error> {
        let mut insertion = Insertion::default();
        let make_room = |hash| if is_rule { self.displace(hash, now) } else { None };
        let slot = match (insertion.elect(self, hash, None, now, make_room), self.overflow()) {
            (Ok(slot), _) => slot,
            (Err(Miss::Error(Error::Full)), Some(overflow)) if !is_rule => {
                return overflow
                    .cell(hash)
                    .map(|cell| self.pour(overflow, cell, &old.counted(), now))
                    .ok_or(Error::Damaged);
            }
            _ => return Err(Error::Mismatch),
        };
        let count = self.ring(slot.index).copy_from(self.algorithm, old.snapshot.ring, old.snapshot.state.count);
        let placed = if is_rule {
            let state = self.new_rule().map_err(|_| Error::Mismatch)?;
            let cell = self.rule_cell(Slot { state, ..slot })?;
            cell.commit(cell.stage_image(setter, &mut old.quota.each_ref().map(Field::value)), |_| Some(count));
            slot.replace(state)
        } else {
            self.cell(slot).view_as_new(slot.state, self.default_cell().load().quota).snapshot.swap(count).is_ok()
        };
        placed.then_some(()).ok_or(Error::Damaged)
    }
}

impl Table<&[Word]> {
    /// Frees the slots that the dead were taking, and the permits that they held.
    pub(crate) fn clear_leftovers(&self) -> Result<(), Error> {
        let slots = self.slots()?;
        for slot in slots.all().filter(|slot| slot.state != FREE) {
            if !slot.is_settled() {
                slots.ring(slot.index).erase();
                slot.replace(FREE);
            } else if slots.algorithm == Algorithm::Permits {
                let _ = slots.view(slot).and_then(|view| view.snapshot.swap(0));
            }
        }
        Ok(())
    }

    /// A time that the table's clock has certainly reached.
    pub(crate) fn last_seen(&self) -> Result<u64, Error> {
        let slots = self.slots()?;
        let views = slots.settled().map(|(_, view)| view).chain(slots.used_cells().map(|(_, view)| view));
        // New keys are dated no earlier than these.
        let evictions = slots.overflow().map_or(&[][..], |overflow| overflow.evicted_until);
        let evictions = evictions.iter().chain([&slots.header[EVICTED_UNTIL]]).map(get);
        Ok(views.map(|view| view.last_seen()).chain(evictions).fold(slots.default_cell().load().last_seen(), u64::max))
    }

    /// The longest log that a rule needs.
    pub(crate) fn longest_rule_log(&self) -> Result<u64, Error> {
        let slots = self.slots()?;
        let rules = slots.settled().filter(|(slot, _)| slot.status() == Status::Rule);
        Ok(rules.map(|(_, view)| view.stated().log_length()).max().unwrap_or(0))
    }

    pub(crate) fn quotas(&self) -> Result<&Quotas, Error> {
        self.slots().map(|slots| slots.default_cell().quotas)
    }

    pub(crate) fn seed(&self) -> Result<[u64; 2], Error> {
        self.slots().map(|slots| [SEED, SEED + 1].map(|index| slots.setting(index)))
    }

    /// Fills this new table, which has the seed of `old`, with that one's quota, rules and usage. No sweep may be
    /// unfinished there. What finds no room is [`Error::Mismatch`].
    pub(crate) fn copy_from(&self, old: &Table<&[Word]>, now: u64) -> Result<(), Error> {
        let (slots, old) = (self.slots()?, old.slots()?);
        let (setter, table, old_table) = (slots.lock()?, slots.default_cell(), old.default_cell());
        let now = old.own_time(now);
        put(shift_word(table.quotas), get(shift_word(old_table.quotas)));
        if slots.algorithm == Algorithm::FixedWindow {
            put(&slots.header[DATE], get(&old.header[DATE]));
        }
        let mut image = old_table.load().quota.each_ref().map(Field::value);
        table.commit(table.stage_image(&setter, &mut image), |_| Some(Keep::Balance as u64));
        // Idle keys are left behind.
        put(&slots.header[EVICTED_UNTIL], now);

        let hashes = old.hashes().ok_or(Error::Damaged)?;
        for (slot, view) in old.settled() {
            let is_rule = slot.status() == Status::Rule;
            if is_rule || view.counted().idle_since(now).is_none() {
                slots.adopt(&setter, hashes.get(slot.index).map_or(0, get), is_rule, &view, now)?;
            }
        }
        for (index, view) in old.used_cells().filter(|(_, view)| view.counted().idle_since(now).is_none()) {
            let overflow = slots.overflow().ok_or(Error::Mismatch)?;
            // The cells that the old one's keys can have here.
            let scale = |edge: u64| (edge * overflow.cells.len() as u64).checked_div(old.overflow_cells()).unwrap_or(0);
            let is_same = overflow.cells.len() as u64 == old.overflow_cells();
            let (first, last) = (scale(index as u64), scale(index as u64 + u64::from(!is_same)));
            for cell in overflow.cells.iter().take(last as usize + 1).skip(first as usize) {
                slots.pour(overflow, cell, &view.counted(), now);
            }
        }
        Ok(())
    }
}
