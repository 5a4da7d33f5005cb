//! Changing the table's quota: put the new one in force for new keys, and then *sweep* every slot and overflow cell over
//! to it. A reset is a change that keeps nothing.
//!
//! The work is cut into short *slices*, so that the caller can read the clock again, or yield, between them. A slice
//! takes a `progress` and returns the next one; 0 is both the start and the end. The setters' lock is held throughout.

use super::evict::Vacancy;
use super::layout::{EVICTED_UNTIL, LOCK};
use super::overflow::{OFFERED, swept};
use super::slot::{FREE, Slot, Status};
use super::slots::Slots;
use crate::algorithm::{Change, Keep};
use crate::state::{FIRST_SALT, LAST_READING, READINGS, Setter, StoredQuota};
use crate::sync::{Ordering, Word, fence};
use crate::types::{Algorithm, Error, Quota};

/// The slots or records in a slice, which takes some tens of microseconds. In the models, the smallest table takes two.
pub(super) const SLICE: usize = if cfg!(all(test, loom)) { 32 } else { 1024 };

/// Does `work` as one slice. That returns the progress that it has reached, and the progress at which all is done.
pub(super) fn slice(
    setter: Setter<'_>,
    work: impl FnOnce(&Setter<'_>) -> Result<(usize, usize), Error>,
) -> Result<usize, Error> {
    // SeqCst: pairs with `elect` and `open_cell`, so either they see the new quota or a sweep sees their offer. It also
    // acquires what the last slice did.
    fence(Ordering::SeqCst);
    let (next, end) = work(&setter)?;
    if next >= end {
        return Ok(0);
    }
    setter.suspend(next);
    Ok(next)
}

impl<'a> Slots<'a> {
    /// The progress of a finished sweep. Until then it is the next item times [`READINGS`], plus the readings that have
    /// shown debt there. The items are the slots, and then the cells.
    pub(super) fn sweep_end(&self) -> usize {
        (self.len() + self.overflow().map_or(0, |overflow| overflow.cells.len())) * READINGS
    }

    /// One slice of a change of the table's quota, to the one that `choose` gives under the lock.
    pub(super) fn change_slice(
        &self,
        choose: impl FnOnce(&Setter<'_>) -> Result<Quota, Error>,
        keep: Keep,
        now: u64,
        progress: usize,
    ) -> Result<usize, Error> {
        let setter = if progress == 0 {
            let setter = self.lock()?;
            self.begin_change(&setter, &choose(&setter)?, keep, now);
            setter
        } else if progress < self.sweep_end() {
            Setter::resume(&self.header[LOCK], progress)?
        } else {
            return Err(Error::Mismatch);
        };
        slice(setter, |setter| Ok((self.sweep(setter, now, progress), self.sweep_end())))
    }

    fn begin_change(&self, setter: &Setter<'_>, quota: &Quota, keep: Keep, now: u64) {
        if keep == Keep::Nothing {
            let groups = self.overflow().map_or(&[][..], |overflow| overflow.evicted_until);
            // Relaxed: published by the change.
            groups.iter().chain([&self.header[EVICTED_UNTIL]]).for_each(|time| time.lower(now, Ordering::Relaxed));
        }
        let cell = self.default_cell();
        cell.commit(cell.stage_next(setter, quota, keep, now).0, |_| Some(keep as u64));
    }

    /// Leaves none of a slice's items under the old quota, or able to come under it. Doing it twice does no harm.
    ///
    /// It stops early at a key with debt that may not be real, so that the next slice brings a new time.
    pub(super) fn sweep(&self, setter: &Setter<'_>, now: u64, progress: usize) -> usize {
        let (table, keep) = (self.default_cell(), self.sweep_keeps());
        let (new, now) = (table.load().quota, table.since_last_change(setter, now));
        let cells = self.overflow().filter(|overflow| overflow.calls().is_some()).map_or(&[][..], |it| it.cells);
        let (start, last) = (progress / READINGS, self.len() + cells.len());
        let end = start.saturating_add(SLICE).min(last);
        for item in start..end {
            let change = Change { keep, debt_is_real: item == start && progress % READINGS == LAST_READING };
            let moved = match self.load(item) {
                Some(slot) => self.move_slot(setter, slot, new, change, now),
                None => cells.get(item - self.len()).is_none_or(|cell| self.move_cell(cell, new, change, now)),
            };
            if !moved {
                return (item * READINGS).max(progress) + 1;
            }
        }
        if end < last {
            return end * READINGS;
        }
        if keep != Keep::Balance {
            // Or `recover` would reset the rules again.
            table.commit(new, |_| Some(Keep::Balance as u64));
        }
        self.sweep_end()
    }

    /// Moves one slot over to the new quota, unless its debt needs another reading.
    fn move_slot(
        &self,
        setter: &Setter<'_>,
        mut slot: Slot<'a>,
        new: StoredQuota<'a>,
        change: Change,
        now: u64,
    ) -> bool {
        loop {
            let moved = match slot.status() {
                Status::Rule if matches!(change.keep, Keep::Nothing | Keep::UsageWithoutDebt) => {
                    // A damaged rule is left for `recover` to report.
                    let _ = self.renew_rule(setter, slot, change.keep, now);
                    true
                }
                Status::Keyless | Status::Rule => true,
                Status::Pending => slot.replace(FREE),
                Status::Occupied => {
                    let old = self.cell(slot).view(slot.state);
                    if core::ptr::eq(old.quota, new) {
                        true
                    } else if let Some(idle_since) = old.counted().idle_since(now) {
                        // Converted, it would count as busy under a larger burst or a longer period.
                        self.evict(Vacancy { slot, idle_since }, FREE)
                    } else if change.keep == Keep::Nothing && self.algorithm != Algorithm::Permits {
                        self.vacate(slot, FREE)
                    } else {
                        let Some(count) = old.carry(new, change, now) else { return false };
                        self.cell(slot).view_as_new(slot.state, new).snapshot.swap(count).is_ok()
                    }
                }
            };
            if moved {
                return true;
            }
            slot = slot.reload();
        }
    }

    /// The same for an overflow cell.
    fn move_cell(&self, word: &'a Word, new: StoredQuota<'a>, change: Change, now: u64) -> bool {
        let cell = self.overflow_cell(word);
        loop {
            let old = cell.load();
            let seen = old.snapshot.seen;
            let has_count = seen & FIRST_SALT != 0;
            let moved = if seen & (FIRST_SALT | OFFERED) == 0 || has_count && core::ptr::eq(old.quota, new) {
                true
            } else if let Some(idle_since) =
                if has_count && change.keep != Keep::Nothing { old.counted().idle_since(now) } else { Some(0) }
            {
                // Relaxed: published by the swap below. Emptying a cell evicts its keys.
                self.header[EVICTED_UNTIL].raise(idle_since, Ordering::Relaxed);
                // Release: whoever finds the cell empty sees that time.
                word.replace(seen, swept(new), Ordering::Release)
            } else {
                let Some(count) = old.carry(new, change, now) else { return false };
                cell.view_as_new(seen, new).snapshot.swap(count).is_ok()
            };
            if moved {
                return true;
            }
        }
    }
}
