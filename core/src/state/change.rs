//! Changing a cell's quota: stage the new one beside the old, and then swap in the converted count.

use super::cell::{QuotaCell, StoredQuota, View};
use super::lock::Setter;
use crate::algorithm::{Change, Fields, Image, Keep, LABEL, MAX_COUNT, NOTE, QUOTA_WORDS, origins, prepare};
use crate::sync::{Ordering, fence};
use crate::types::{Algorithm, Error, Quota};

/// What each change adds to the salt. It is odd above the two low bits, so salts repeat only after 2^62 changes. It is
/// 2^62 divided by the golden ratio, which keeps any two nearby salts far apart.
const SALT_STEP: u64 = 0x278D_DE6E_5FD2_9F05 << 2;

/// Seen from a stale time, a later grant looks like debt, which a slower quota would take long to pay off. So a setter
/// that finds debt asks for a new reading of the clock. Debt that is still there at this many readings is real.
pub(crate) const READINGS: usize = 3;

/// The progress of a setter that has only one reading of the clock.
pub const LAST_READING: usize = READINGS - 1;

/// One slice of a setter that changes one cell. `change` is told whether debt is real, and says whether it went ahead.
/// `progress`, and the result, count the readings that have shown debt; a result of 0 means done.
pub(crate) fn with_new_readings(
    progress: usize,
    change: impl FnOnce(bool) -> Result<bool, Error>,
) -> Result<usize, Error> {
    if progress >= READINGS {
        return Err(Error::Mismatch);
    }
    Ok(if change(progress == LAST_READING)? { 0 } else { progress + 1 })
}

impl<'a> View<'a> {
    /// A time that the clock has certainly reached.
    pub(crate) fn last_seen(&self) -> u64 {
        let counted = self.counted();
        counted.last_seen().max(origins(counted.algorithm, self.quota).0)
    }

    /// The count under `new`, as [`Counted::convert`](crate::algorithm::Counted::convert) gives it. A counter whose
    /// period changes gives up its marks first, which is safe even if the change goes no further.
    pub(crate) fn carry(&self, new: StoredQuota<'a>, change: Change, now: u64) -> Option<u64> {
        let counted = self.counted();
        if counted.algorithm == Algorithm::SlidingCounter && !counted.log.in_overflow {
            let tally = counted.tally(now);
            // A view that fails this will fail its swap too.
            if self.quota.period() != new.period() && self.snapshot.validate().is_ok() {
                self.snapshot.ring.regrid(tally.expired, tally.date);
            }
        }
        counted.convert(new, change, now)
    }
}

impl<'a> QuotaCell<'a> {
    /// `now`, or the time from which the quota in force applies if that is later.
    pub(crate) fn since_last_change(&self, _: &Setter<'_>, now: u64) -> u64 {
        now.max(origins(self.algorithm, self.load().quota).0)
    }

    /// `quota`, with this cell's alignment if it has none; or an error if that needs a date which is not known.
    pub(crate) fn align(&self, _: &Setter<'_>, quota: Quota, now: u64) -> Result<Quota, Error> {
        if self.algorithm != Algorithm::FixedWindow {
            return Ok(quota);
        }
        let quota = quota.following(&self.load().stated()).checked()?;
        if quota.is_aligned() { self.date.check(now).map(|()| quota) } else { Ok(quota) }
    }

    /// Changes to `quota` from `now` on, unless the count has debt that may not be real. It says whether it did.
    pub(crate) fn change(&self, setter: &Setter<'_>, quota: &Quota, change: Change, now: u64) -> bool {
        let (new, now) = self.stage_next(setter, quota, change.keep, now);
        if change.keep == Keep::Nothing {
            self.start_afresh(new, now);
            return true;
        }
        self.commit(new, |old| old.carry(new, change, now)).is_some()
    }

    /// Puts a staged quota in force with no usage, and with no time in the ring that is later than `now`.
    pub(crate) fn start_afresh(&self, new: StoredQuota<'a>, now: u64) {
        self.ring.rewind(self.algorithm, self.load().snapshot.state.count, now);
        let count = self.commit(new, |old| match old.counted() {
            // The total is near the end of its range. This is the one time that it starts again.
            old if old.algorithm == Algorithm::SlidingCounter && old.tally(now).total > MAX_COUNT / 2 => {
                self.ring.erase();
                Some(0)
            }
            old => old.convert(new, Keep::Nothing.at_once(), now),
        });
        self.ring.refund_all(self.algorithm, count.unwrap_or(0));
    }

    /// Stages `quota` to follow the one in force, and gives the time from which it applies. Fixed windows start where
    /// they did. Only a change that keeps nothing can take effect earlier than the last one.
    pub(crate) fn stage_next(
        &self,
        setter: &Setter<'_>,
        quota: &Quota,
        keep: Keep,
        now: u64,
    ) -> (StoredQuota<'a>, u64) {
        let (since, window_origin) = origins(self.algorithm, self.load().quota);
        let now = if keep == Keep::Nothing { now } else { now.max(since) };
        let is_before_origin = since.saturating_sub(now) > since.wrapping_sub(window_origin);
        (self.stage(setter, quota, now, if is_before_origin { now } else { window_origin }), now)
    }

    /// Prepares `quota` beside the one in force, where no word names it yet.
    ///
    /// Its ticks count from `now`. Counting from the old origin would round one fraction of a token twice, and mint it.
    pub(crate) fn stage(&self, setter: &Setter<'_>, quota: &Quota, now: u64, window_origin: u64) -> StoredQuota<'a> {
        let mut image = [0; QUOTA_WORDS];
        prepare(&mut image, quota, now, window_origin);
        self.stage_image(setter, &mut image)
    }

    /// The same, for a quota that has been prepared.
    pub(crate) fn stage_image(&self, _: &Setter<'_>, image: &mut Image) -> StoredQuota<'a> {
        image[LABEL] = self.load().quota.word(LABEL).wrapping_add(SALT_STEP) ^ 1;
        let new = self.quota_named_by(image[LABEL]);
        image[NOTE] = new.word(NOTE);
        // Release: pairs with the fence in `validate`.
        fence(Ordering::Release);
        // Relaxed: published by the swap that first names this quota.
        new.iter().zip(image).for_each(|(word, value)| word.store(*value, Ordering::Relaxed));
        new
    }

    /// Puts a staged quota in force with the count that `convert` gives, unless that declines. It returns the count.
    pub(crate) fn commit(&self, new: StoredQuota<'a>, convert: impl Fn(&View<'a>) -> Option<u64>) -> Option<u64> {
        loop {
            let old = self.load();
            let count = convert(&old)?;
            if self.view_as_new(old.snapshot.seen, new).snapshot.swap(count).is_ok() {
                return Some(count);
            }
        }
    }
}
