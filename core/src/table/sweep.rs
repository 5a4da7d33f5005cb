//! Changing the table's quota: name a new plan for new keys, and then move every live key over to it.

use super::config::{LANES, LOCK};
use super::slots::{FREE, Slot, Slots, Use};
use crate::atomic::{Ordering, fence};
use crate::live::Setter;
use crate::plan::Plan;
use crate::{Error, Quota, Word};
use core::ops::Range;

/// A slice takes some tens of microseconds. In the models, the smallest table takes two.
const LINES_PER_SLICE: usize = if cfg!(all(test, loom)) { 8 } else { 256 };

/// Seen from a stale time, a later grant looks like debt. So a slice ends at a line with debt, and the next one brings
/// a new time. Debt that is still there at this many readings is real.
const READINGS: usize = 3;

impl<'a> Slots<'a> {
    /// One slice of a change. It returns where to go on, or 0 when the change is complete.
    ///
    /// `progress` is the next line times [`READINGS`], plus the readings that have shown debt there.
    pub(super) fn change_slice(&self, quota: Quota, now: u64, progress: usize) -> Result<usize, Error> {
        let setter =
            if progress == 0 { self.begin_change(quota, now)? } else { Setter::resume(&self.header[LOCK], progress)? };
        let start = progress / READINGS;
        let end = start.saturating_add(LINES_PER_SLICE).min(self.lines.len());
        let debt_is_real = |number| number == start && progress % READINGS == READINGS - 1;
        let next = match self.sweep(&setter, start..end, now, debt_is_real) {
            None if end == self.lines.len() => return Ok(0),
            None => end * READINGS,
            Some(number) => (number * READINGS).max(progress) + 1,
        };
        setter.suspend(next);
        Ok(next)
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
    ///
    /// It stops at a line with debt that may not be real, and returns its number.
    pub(super) fn sweep(
        &self,
        setter: &Setter<'_>,
        lines: Range<usize>,
        now: u64,
        debt_is_real: impl Fn(usize) -> bool,
    ) -> Option<usize> {
        // SeqCst: pairs with `elect`. Either an insertion sees the new plan, or this sees its pending slot.
        fence(Ordering::SeqCst);
        let new = self.default().current(setter);
        let now = now.max(new.since(self.algorithm));
        for number in lines {
            let line = self.lines.get(number)?;
            for lane in 0..LANES {
                let mut slot = Slot::read(line, number, lane);
                loop {
                    match self.move_over(new, slot, now, debt_is_real(number)) {
                        Some(true) => break,
                        Some(false) => slot = slot.again(),
                        None => return Some(number),
                    }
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
