//! Changing the table's quota: name a new plan for new keys, and then move every live key over to it.

use super::config::{LANES, LOCK};
use super::slots::{FREE, Slot, Slots, Use};
use crate::atomic::{Ordering, fence};
use crate::live::Setter;
use crate::plan::Plan;
use crate::{Error, Quota, Word};
use core::ops::Range;

/// A slice takes some tens of microseconds. In the models, the smallest table takes two.
const SLOTS_PER_SLICE: usize = if cfg!(all(test, loom)) { 32 } else { 1024 };

/// Seen from a stale time, a later grant looks like debt. So a slice ends at a key in debt, and the next one brings
/// a new time. Debt that is still there at this many readings is real.
const READINGS: usize = 3;

impl<'a> Slots<'a> {
    /// One slice of a change. It returns where to go on, or 0 when the change is complete.
    pub(super) fn change_slice(&self, quota: Quota, now: u64, progress: usize) -> Result<usize, Error> {
        let setter =
            if progress == 0 { self.begin_change(quota, now)? } else { Setter::resume(&self.header[LOCK], progress)? };
        Ok(self.slice(setter, now, progress).err().unwrap_or(0))
    }

    /// One slice of finishing what a dead setter began. It returns as [`change_slice`](Self::change_slice) does.
    pub(super) fn recover_slice(&self, now: u64, progress: usize) -> Result<usize, Error> {
        let lock = &self.header[LOCK];
        let heir = if progress == 0 { Setter::inherit(lock) } else { Setter::resume(lock, progress)? };
        match self.slice(heir, now, progress) {
            Ok(setter) => self.recount_records(&setter).and_then(|()| self.verify_rules(&setter)).map(|()| 0),
            Err(next) => Ok(next),
        }
    }

    /// Gives `setter` back after the last slice. After any other, it suspends it and says where to go on.
    ///
    /// `progress` is the next slot times [`READINGS`], plus the readings that have shown debt there.
    fn slice(&self, setter: Setter<'a>, now: u64, progress: usize) -> Result<Setter<'a>, usize> {
        let (start, slots) = (progress / READINGS, self.lines.len() * LANES);
        let end = start.saturating_add(SLOTS_PER_SLICE).min(slots);
        let debt_is_real = |index| index == start && progress % READINGS == READINGS - 1;
        let next = match self.sweep(&setter, start..end, now, debt_is_real) {
            None if end == slots => return Ok(setter),
            None => end * READINGS,
            Some(index) => (index * READINGS).max(progress) + 1,
        };
        setter.suspend(next);
        Err(next)
    }

    fn begin_change(&self, quota: Quota, now: u64) -> Result<Setter<'a>, Error> {
        let quota = self.checked(quota)?;
        let setter = self.lock()?;
        let default = self.default();
        let old = default.current(&setter);
        let new = default.stage(&setter, &quota, now.max(old.since(self.algorithm)), old.grid());
        default.flip(new, |_| Some(0));
        Ok(setter)
    }

    /// Leaves none of `slots` under the old plan, or able to go live under it. Doing it twice does no harm.
    ///
    /// It stops at a slot with debt that may not be real, and returns its index.
    fn sweep(
        &self,
        setter: &Setter<'_>,
        slots: Range<usize>,
        now: u64,
        debt_is_real: impl Fn(usize) -> bool,
    ) -> Option<usize> {
        // SeqCst: pairs with `elect`. Either an insertion sees the new plan, or this sees its pending slot.
        fence(Ordering::SeqCst);
        let new = self.default().current(setter);
        let now = now.max(new.since(self.algorithm));
        for index in slots {
            let mut slot = Slot::read(self.lines.get(index / LANES)?, index / LANES, index);
            loop {
                match self.move_over(new, slot, now, debt_is_real(index)) {
                    Some(true) => break,
                    Some(false) => slot = slot.again(),
                    None => return Some(index),
                }
            }
        }
        None
    }

    /// Whether `slot` has moved over, or `None` if its debt needs another reading.
    #[inline(always)]
    fn move_over(&self, new: Plan<'_, Word>, slot: Slot<'a>, now: u64, debt_is_real: bool) -> Option<bool> {
        Some(match slot.usage() {
            Use::Pending => slot.replace(FREE),
            Use::Live => {
                let live = self.live(slot);
                let old = live.plan(slot.state);
                if core::ptr::eq(old.0, new.0) {
                    return Some(true);
                }
                let count = live.count(slot.state);
                match self.idle(slot, now) {
                    // Converted, it would count as busy under a larger burst or a longer period.
                    Some(idle) => self.evict(idle, FREE),
                    None if !debt_is_real && live.meter.in_debt(old, count, now) => return None,
                    None => live.swap_under(slot.state, live.meter.convert(old, count, new, now), new),
                }
            }
            _ => true,
        })
    }
}
