//! Changing the table's quota: put the new one in force for new keys, and then *sweep* every other key over to it.
//!
//! The work is cut into short *slices*, so that the caller can read the clock again, or yield, between them. A slice
//! takes a `progress` and returns the next one; 0 is both the start and the end. The setters' lock is held throughout.

use super::evict::Vacancy;
use super::layout::LOCK;
use super::slot::{FREE, Slot, Status};
use super::slots::Slots;
use crate::state::{READINGS, Setter, StoredQuota};
use crate::sync::{Ordering, fence};
use crate::types::{Error, Quota};

/// The slots or records in a slice, which takes some tens of microseconds. In the models, the smallest table takes two.
pub(super) const SLICE: usize = if cfg!(all(test, loom)) { 32 } else { 1024 };

/// Does `work` as one slice. That returns the progress that it has reached, and the progress at which all is done.
pub(super) fn slice(
    setter: Setter<'_>,
    work: impl FnOnce(&Setter<'_>) -> Result<(usize, usize), Error>,
) -> Result<usize, Error> {
    // SeqCst: pairs with `elect`, so either an insertion sees the new quota or a sweep sees its pending slot. It also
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
    /// The progress of a finished sweep. Until then it is the next slot times [`READINGS`], plus the readings that have
    /// shown debt there.
    pub(super) fn sweep_end(&self) -> usize {
        self.len() * READINGS
    }

    /// One slice of a change of the table's quota.
    pub(super) fn change_slice(&self, quota: Quota, now: u64, progress: usize) -> Result<usize, Error> {
        let setter = if progress == 0 {
            let (quota, cell) = (self.checked(quota)?, self.default_cell());
            let setter = self.lock()?;
            cell.change(&setter, &quota, now, |_, _, _| Some(0));
            setter
        } else if progress < self.sweep_end() {
            Setter::resume(&self.header[LOCK], progress)?
        } else {
            return Err(Error::Mismatch);
        };
        slice(setter, |setter| Ok((self.sweep(setter, now, progress), self.sweep_end())))
    }

    /// Leaves none of a slice's slots under the old quota, or able to come under it. Doing it twice does no harm.
    ///
    /// It stops early at a key with debt that may not be real, so that the next slice brings a new time.
    pub(super) fn sweep(&self, setter: &Setter<'_>, now: u64, progress: usize) -> usize {
        let (new, now) = (self.default_cell().load().quota, self.default_cell().since_last_change(setter, now));
        let start = progress / READINGS;
        let end = start.saturating_add(SLICE).min(self.len());
        for slot in (start..end).filter_map(|index| self.load(index)) {
            let debt_is_real = slot.index == start && progress % READINGS == READINGS - 1;
            if self.move_over(slot, new, now, debt_is_real).is_none() {
                return (slot.index * READINGS).max(progress) + 1;
            }
        }
        end * READINGS
    }

    /// Moves one slot over to the new quota; `None` if its debt needs another reading.
    fn move_over(&self, mut slot: Slot<'a>, new: StoredQuota<'a>, now: u64, debt_is_real: bool) -> Option<()> {
        loop {
            let moved = match slot.status() {
                Status::Keyless | Status::Rule => true,
                Status::Pending => slot.replace(FREE),
                Status::Occupied => {
                    let old = self.cell(slot).view(slot.state).counted();
                    if core::ptr::eq(old.quota, new) {
                        true
                    } else if let Some(idle_since) = old.idle_since(now) {
                        // Converted, it would count as busy under a larger burst or a longer period.
                        self.evict(Vacancy { slot, idle_since }, FREE)
                    } else {
                        let count = old.convert(new, now, debt_is_real)?;
                        self.cell(slot).view_as_new(slot.state, new).snapshot.swap(count).is_ok()
                    }
                }
            };
            if moved {
                return Some(());
            }
            slot = slot.reload();
        }
    }
}
