//! How full a table is.

use super::layout::{KEYS, LANES, RULES};
use super::slot::{Slot, Status};
use super::slots::Slots;
use crate::math::divide;

/// The slots, and the cells, that [`Table::usage`](crate::Table::usage) looks at.
const SAMPLE: usize = 512 * LANES;

/// How full a table is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Occupancy {
    /// The keys that are not idle, leaving aside rules. Over 1,000 keys and rules, it is an estimate.
    pub busy_keys: u64,
    /// The busy keys that the table was made for.
    pub keys: u64,
    /// The keys that have a rule.
    pub rules_in_use: u64,
    /// The rules that the table was made for.
    pub rules: u64,
    /// The overflow cells that are not idle. Over 2,048 cells, it is an estimate.
    pub busy_cells: u64,
    /// The overflow cells that the table was made with.
    pub cells: u64,
    /// The calls that found no slot and went to a cell, since the table was made. A refusal counts only after a race.
    pub overflowed: u64,
}

/// How many of `count` items are busy, by the first few.
fn estimate(count: usize, is_busy: impl Fn(usize) -> bool) -> u64 {
    let sample = count.min(SAMPLE);
    let busy = (0..sample).filter(|&index| is_busy(index)).count();
    divide(u128::from(busy as u64 * count as u64), sample as u128).0 as u64
}

impl Slots<'_> {
    pub(super) fn occupancy(&self, now: u64) -> Occupancy {
        let is_busy_key = |slot: Slot<'_>| slot.status() == Status::Occupied && self.idle_since(slot, now).is_none();
        let calls = self.overflow().and_then(|overflow| overflow.calls());
        let cells = self.overflow().filter(|_| calls.is_some()).map_or(&[][..], |overflow| overflow.cells);
        let cell = |index: usize| self.cell_view(cells.get(index)?);
        Occupancy {
            busy_keys: estimate(self.len(), |index| self.load(index).is_some_and(is_busy_key)),
            keys: self.setting(KEYS),
            rules_in_use: self.rules_in_use(),
            rules: self.setting(RULES),
            busy_cells: estimate(cells.len(), |index| {
                cell(index).is_some_and(|it| it.counted().idle_since(now).is_none())
            }),
            cells: self.overflow_cells(),
            overflowed: calls.unwrap_or(0),
        }
    }
}
