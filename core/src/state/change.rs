//! Changing a cell's quota: stage the new one beside the old, and then swap in the converted count.

use super::cell::{QuotaCell, StoredQuota, View};
use super::lock::Setter;
use crate::algorithm::{self, Fields, LABEL, Prepared, QUOTA_WORDS, dispatch};
use crate::sync::{Ordering, fence};
use crate::types::{Algorithm, Error, Quota};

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

/// A staged quota, and the time from which it applies.
#[derive(Clone, Copy)]
pub(crate) struct Change<'a> {
    pub(crate) algorithm: Algorithm,
    pub(crate) new: StoredQuota<'a>,
    pub(crate) now: u64,
}

impl<'a> Change<'a> {
    /// The count under the new quota that keeps the usage in `old`; `None` if that has debt which may not be real.
    pub(crate) fn convert(&self, old: &View<'a>, debt_is_real: bool) -> Option<u64> {
        dispatch!(self.algorithm, A => {
            let in_doubt = !debt_is_real && A(old.quota).in_debt(old.count, self.now);
            (!in_doubt).then(|| A(old.quota).convert(old.count, A(self.new), self.now))
        })
    }
}

impl<'a> QuotaCell<'a> {
    /// The quota in force, which stays so while the setters' lock is held.
    pub(crate) fn in_force(&self, _: &Setter<'_>) -> StoredQuota<'a> {
        self.quota_named_by(self.load_word())
    }

    /// `now`, or the time from which the quota in force applies if that is later.
    pub(crate) fn not_before_last_change(&self, setter: &Setter<'_>, now: u64) -> u64 {
        now.max(dispatch!(self.algorithm, A => A(self.in_force(setter)).since()))
    }

    /// Stages `quota` to follow the one in force. Fixed windows stay aligned as they are.
    pub(crate) fn stage_next(&self, setter: &Setter<'_>, quota: &Quota, now: u64) -> Change<'a> {
        let window_origin = dispatch!(self.algorithm, A => A(self.in_force(setter)).window_origin());
        self.stage(setter, quota, self.not_before_last_change(setter, now), window_origin)
    }

    /// Prepares `quota` beside the one in force, where no word names it yet.
    ///
    /// Its ticks count from `now`. Counting from the old origin would round one fraction of a token twice, and mint it.
    pub(crate) fn stage(&self, setter: &Setter<'_>, quota: &Quota, now: u64, window_origin: u64) -> Change<'a> {
        let mut image = [0; QUOTA_WORDS];
        algorithm::prepare(&mut image, quota, now, window_origin);
        image[LABEL] = self.in_force(setter).label().wrapping_add(SALT_STEP) ^ 1;
        let new = self.quota_named_by(image[LABEL]);
        // Release: pairs with the fence in `validate`.
        fence(Ordering::Release);
        for (word, value) in new.iter().zip(image) {
            // Relaxed: published by the swap that first names this quota.
            word.store(value, Ordering::Relaxed);
        }
        Change { algorithm: self.algorithm, new, now }
    }

    /// Puts a staged quota in force with the count that `convert` gives, unless that declines. It returns the count.
    pub(crate) fn commit(&self, change: &Change<'_>, convert: impl Fn(&View<'a>) -> Option<u64>) -> Option<u64> {
        loop {
            let old = self.load();
            let count = convert(&old)?;
            if self.swap(old.snapshot.seen, count, change.new) {
                return Some(count);
            }
        }
    }
}
