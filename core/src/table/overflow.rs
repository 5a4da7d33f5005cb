//! The *overflow*: one-word *cells*, on which keys that find no slot are decided. A key's hash chooses its cell.
//!
//! A cell holds at least the usage of each key that shares it, so no key gets too much. For that nothing lowers one, but
//! time and a reset of the whole table. A cell's word is a state word under the table's quota, or else empty:
//!
//! ```text
//! ...1x   a count
//! ..100   offered: a caller is about to read the table's quota, and put a count here
//! ..000   never used, or swept
//! ```
//!
//! Each sweep leaves other high bits, and an offer keeps them. So an offer that was withdrawn never comes back, for a
//! stalled caller to take for its own.
//!
//! A key that wins a slot starts from its cell's usage. That *hand-over* races with charges to the cell, so the one side
//! reads the cell after the election's fence, and the other looks for a slot after its charge and a fence.

use super::layout::*;
use super::lookup::scale;
use super::slots::Slots;
use crate::algorithm::{Counted, Fields, Keep, LABEL, Time, TwoWindows};
use crate::state::{FIRST_SALT, Miss, QuotaCell, Ring, StoredQuota, View};
use crate::sync::{Ordering, Word, fence};
use crate::types::{Algorithm, Error};

pub(super) const OFFERED: u64 = 0b100;

/// The word of a cell that the sweep to `quota` has emptied.
pub(super) fn swept(quota: StoredQuota<'_>) -> u64 {
    quota.word(LABEL) << 3
}

/// A table's overflow, cut into its parts. Keys are placed by the bits of their hash that a tag keeps.
#[derive(Clone, Copy)]
pub(super) struct Overflow<'a> {
    header: &'a [Word; OVERFLOW_HEADER_WORDS],
    /// [`EVICTED_UNTIL`], for one group of keys each. So an eviction at a wrong time dates few new keys.
    pub(super) evicted_until: &'a [Word],
    pub(super) cells: &'a [Word],
}

impl<'a> Overflow<'a> {
    #[inline]
    pub(super) fn evicted_until(&self, hash: u64) -> Option<&'a Word> {
        self.evicted_until.get(scale(hash << 32, self.evicted_until.len()))
    }

    pub(super) fn cell(&self, hash: u64) -> Option<&'a Word> {
        self.cells.get(scale(hash << 16, self.cells.len()))
    }

    /// The calls that have been decided on a cell; `None` if no cell has been used, which spares reading one.
    #[inline]
    pub(super) fn calls(&self) -> Option<u64> {
        // Relaxed: it is raised before the fence of any offer of a cell, and read after an election's or a sweep's.
        self.header[CALLS].load(Ordering::Relaxed).checked_sub(1)
    }

    pub(super) fn count_call(&self) {
        self.header[CALLS].increment(Ordering::Relaxed); // Relaxed: it is only reported.
    }

    /// Changes whenever a busy key is about to lose its slot to a rule.
    pub(super) fn displacements(&self) -> u64 {
        // Acquire: pairs with `count_displacement`, so a charge that follows lands on top of the key's usage in its cell.
        // Loom cannot see a swap overtake the load before it, which is load buffering.
        self.header[DISPLACEMENTS].load(Ordering::Acquire)
    }

    pub(super) fn count_displacement(&self) {
        // Release: pairs with `displacements`. Loom cannot see this for the reason given there.
        self.header[DISPLACEMENTS].increment(Ordering::Release);
    }
}

impl<'a> Slots<'a> {
    /// The overflow, if the table has one.
    #[inline]
    pub(super) fn overflow(&self) -> Option<Overflow<'a>> {
        let cells = Some(self.overflow_cells()).filter(|&cells| cells != 0)?;
        let words = self.rest.get(self.hashes_start().wrapping_add(self.hashes_len())..)?;
        let (header, words) = words.split_first_chunk()?;
        let (evicted_until, words) = words.split_at_checked(eviction_groups(cells) as usize)?;
        Some(Overflow { header, evicted_until, cells: words.get(..cells as usize)? })
    }

    /// The word of an overflow cell, as a cell under the table's quota.
    pub(super) fn overflow_cell(&self, word: &'a Word) -> QuotaCell<'a> {
        QuotaCell { word, ring: Ring { in_overflow: true, ..Ring::NONE }, ..self.default_cell() }
    }

    /// The view of a cell, unless it is empty.
    pub(super) fn cell_view(&self, word: &'a Word) -> Option<View<'a>> {
        Some(self.overflow_cell(word).load()).filter(|view| view.snapshot.seen & FIRST_SALT != 0)
    }

    /// The view of a key's cell, unless it is as new at `date`.
    #[inline(never)]
    pub(super) fn busy_cell(&self, hash: u64, date: u64) -> Result<Option<View<'a>>, Miss> {
        let cell = self.overflow().filter(|overflow| overflow.calls().is_some()).and_then(|it| it.cell(hash));
        match cell.and_then(|word| self.cell_view(word)) {
            Some(view) if view.counted().idle_since(date).is_some() => view.snapshot.validate().map(|()| None),
            view => Ok(view),
        }
    }

    /// The view of a cell that is to be written. An empty one is offered first, as a slot is, so that a sweep cannot
    /// pass it by and leave it to come under the old quota.
    #[inline(never)]
    pub(super) fn open_cell(&self, overflow: Overflow<'a>, word: &'a Word) -> Result<View<'a>, Miss> {
        // Relaxed: ordered by the fence below, or by that of the caller who put a count in the cell.
        overflow.header[CALLS].raise(1, Ordering::Relaxed);
        let cell = self.overflow_cell(word);
        let view = cell.load();
        let seen = view.snapshot.seen;
        if seen & FIRST_SALT != 0 {
            return Ok(view);
        } else if seen & OFFERED == 0 {
            // Relaxed: whoever finishes this offer raises `CALLS` and runs the fence too.
            word.replace(seen, seen | OFFERED, Ordering::Relaxed).then_some(()).ok_or(Miss::Torn)?;
        }
        // SeqCst: pairs with the fence that starts a sweep's slice.
        fence(Ordering::SeqCst);
        Ok(cell.view_as_new(seen | OFFERED, self.default_cell().load().quota))
    }

    /// Whether a charge to a key's cell stands. If the key has had a slot meanwhile, that may have started without it.
    #[inline(never)]
    pub(super) fn charge_stands(&self, overflow: Overflow<'a>, hash: u64, displacements: u64, date: u64) -> bool {
        // SeqCst: pairs with the fence in `elect`.
        fence(Ordering::SeqCst);
        self.locate(hash).is_none() && overflow.displacements() == displacements && self.evicted_until(hash) <= date
    }

    /// Settles a key in the elected slot `new`, with the usage in its `cell`.
    #[inline(never)]
    pub(super) fn hand_over(&self, cell: &View<'a>, new: &View<'a>, date: u64) -> Result<(), Miss> {
        // A sweep may not have reached the cell yet.
        let count = match core::ptr::eq(cell.quota, new.quota) {
            true => cell.snapshot.state.count,
            false => cell.carry(new.quota, self.sweep_keeps().at_once(), date).unwrap_or(0),
        };
        let usage = self.algorithm.has_log().then(|| TwoWindows::new(new.quota, count, Time::at(date)).usage());
        cell.snapshot.validate()?;
        match usage {
            None => new.snapshot.swap(count),
            Some((0, _)) => new.snapshot.swap(0),
            Some((used, granted_until)) => {
                Ok(new
                    .update(Time::at(date.max(granted_until)), move |it, _| Ok::<_, Error>((it.charge(used)?, ())))??)
            }
        }
    }

    /// Raises a cell to cover `usage` too, which is a key's or another cell's under the table's quota. No sweep may be
    /// running. Doing it twice does no harm.
    pub(super) fn pour(&self, overflow: Overflow<'a>, word: &'a Word, usage: &Counted<'_, Word>, now: u64) {
        let used = match self.algorithm {
            _ if usage.log.in_overflow => TwoWindows::new(usage.quota, usage.count, Time::at(now)).usage().0,
            Algorithm::TokenBucket | Algorithm::FixedWindow | Algorithm::Permits => 0,
            Algorithm::SlidingWindow | Algorithm::SlidingCounter => {
                usage.quota.limit().saturating_sub(usage.remaining(now))
            }
        };
        let covering = |quota: StoredQuota<'a>, count: u64| {
            if !self.algorithm.has_log() {
                return count.max(usage.count);
            }
            let [cell, later] = [now, now.max(usage.last_seen())].map(|at| TwoWindows::new(quota, count, Time::at(at)));
            // The usage can be newer than `now`. A cell that moves on to its window takes along all that it holds.
            later.covering(if later.start(0) == cell.start(0) { used } else { used.max(cell.usage().0) })
        };
        let raise = |view: View<'a>| view.snapshot.swap(covering(view.quota, view.snapshot.state.count));
        while self.open_cell(overflow, word).and_then(raise).is_err() {}
    }

    /// What the sweep that is running keeps.
    pub(super) fn sweep_keeps(&self) -> Keep {
        Keep::from_number(self.default_cell().load().snapshot.state.count)
    }
}
