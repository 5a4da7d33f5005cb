//! Changing the table's quota: name a new plan for new keys, and then move every live key over to it.

use super::config::LOCK;
use super::slots::{FREE, Slot, Slots, Use};
use crate::atomic::{Ordering, fence};
use crate::live::Setter;
use crate::{Error, Quota};
use core::ops::Range;

/// A slice takes some tens of microseconds. In the models, the smallest table takes two.
const LINES_PER_SLICE: usize = if cfg!(all(test, loom)) { 8 } else { 256 };

impl<'a> Slots<'a> {
    /// One slice of a change, from line `progress`. It returns where to go on, or 0 when the change is complete.
    pub(super) fn change_slice(&self, quota: Quota, now: u64, progress: usize) -> Result<usize, Error> {
        let setter =
            if progress == 0 { self.begin_change(quota, now)? } else { Setter::resume(&self.header[LOCK], progress)? };
        let end = progress.saturating_add(LINES_PER_SLICE).min(self.lines.len());
        self.sweep(&setter, progress..end, now);
        if end == self.lines.len() {
            return Ok(0);
        }
        setter.suspend(end);
        Ok(end)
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

    /// Leaves no slot in `lines` under the old plan, or able to go live under it. Doing it twice does no harm.
    pub(super) fn sweep(&self, setter: &Setter<'_>, lines: Range<usize>, now: u64) {
        // SeqCst: pairs with `elect`. Either an insertion sees the new plan, or this sees its pending slot.
        fence(Ordering::SeqCst);
        for mut slot in lines.flat_map(|number| self.line(number)) {
            while !self.move_over(setter, slot, now) {
                slot = slot.again();
            }
        }
    }

    fn move_over(&self, setter: &Setter<'_>, slot: Slot<'a>, now: u64) -> bool {
        match slot.usage() {
            Use::Pending => slot.replace(FREE),
            Use::Live => {
                let live = self.live(slot);
                let (old, new) = (live.plan(slot.state), self.default().current(setter));
                if core::ptr::eq(old.0, new.0) {
                    return true;
                }
                let now = now.max(new.since(self.algorithm));
                match self.idle(slot, now) {
                    // Converted, it would count as busy under a larger burst or a longer period.
                    Some(idle) => self.evict(idle, FREE),
                    None => live.swap_under(slot.state, live.meter.convert(old, live.count(slot.state), new, now), new),
                }
            }
            _ => true,
        }
    }
}
