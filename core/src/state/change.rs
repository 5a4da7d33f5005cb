//! Changing a cell's quota: stage the new one beside the old, and then swap in the converted count.

use super::cell::{QuotaCell, StoredQuota};
use super::lock::Setter;
use crate::algorithm::{Counted, Fields, LABEL, QUOTA_WORDS, origins, prepare};
use crate::sync::{Ordering, Word, fence};
use crate::types::{Error, Quota};

/// What each change adds to the salt. It is odd above the two low bits, so salts repeat only after 2^62 changes. It is
/// 2^62 divided by the golden ratio, which keeps any two nearby salts far apart.
const SALT_STEP: u64 = 0x278D_DE6E_5FD2_9F05 << 2;

/// Seen from a stale time, a later grant looks like debt, which a slower quota would take long to pay off. So a setter
/// that finds debt asks for a new reading of the clock. Debt that is still there at this many readings is real.
pub(crate) const READINGS: usize = 3;

/// One slice of a setter that changes one cell. `change` is told whether debt is real, and says whether it went ahead.
/// `progress`, and the result, count the readings that have shown debt; a result of 0 means done.
pub(crate) fn with_new_readings(
    progress: usize,
    change: impl FnOnce(bool) -> Result<bool, Error>,
) -> Result<usize, Error> {
    if progress >= READINGS {
        return Err(Error::Mismatch);
    }
    Ok(if change(progress == READINGS - 1)? { 0 } else { progress + 1 })
}

impl<'a> QuotaCell<'a> {
    /// `now`, or the time from which the quota in force applies if that is later.
    pub(crate) fn since_last_change(&self, _: &Setter<'_>, now: u64) -> u64 {
        now.max(origins(self.algorithm, self.load().quota).0)
    }

    /// Changes to `quota` from `now` on, with the count that `convert` makes of the old one, the new quota and that
    /// time; unless it declines. Fixed windows stay aligned as they are. It returns the new count.
    pub(crate) fn change(
        &self,
        setter: &Setter<'_>,
        quota: &Quota,
        now: u64,
        convert: impl Fn(&Counted<'a, Word>, StoredQuota<'a>, u64) -> Option<u64>,
    ) -> Option<u64> {
        let (since, window_origin) = origins(self.algorithm, self.load().quota);
        let new = self.stage(setter, quota, now.max(since), window_origin);
        self.commit(new, |old| convert(old, new, now.max(since)))
    }

    /// Prepares `quota` beside the one in force, where no word names it yet.
    ///
    /// Its ticks count from `now`. Counting from the old origin would round one fraction of a token twice, and mint it.
    pub(crate) fn stage(&self, _: &Setter<'_>, quota: &Quota, now: u64, window_origin: u64) -> StoredQuota<'a> {
        let mut image = [0; QUOTA_WORDS];
        prepare(&mut image, quota, now, window_origin);
        image[LABEL] = self.load().quota.word(LABEL).wrapping_add(SALT_STEP) ^ 1;
        let new = self.quota_named_by(image[LABEL]);
        // Release: pairs with the fence in `validate`.
        fence(Ordering::Release);
        // Relaxed: published by the swap that first names this quota.
        new.iter().zip(image).for_each(|(word, value)| word.store(value, Ordering::Relaxed));
        new
    }

    /// Puts a staged quota in force with the count that `convert` gives, unless that declines. It returns the count.
    pub(crate) fn commit(
        &self,
        new: StoredQuota<'a>,
        convert: impl Fn(&Counted<'a, Word>) -> Option<u64>,
    ) -> Option<u64> {
        loop {
            let old = self.load();
            let count = convert(&old.counted())?;
            if self.view_as_new(old.snapshot.seen, new).snapshot.swap(count).is_ok() {
                return Some(count);
            }
        }
    }
}
