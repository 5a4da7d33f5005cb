//! A limiter's setters, and saving what one of them restores.

use super::memory::{LOCK, parts};
use super::saved::{SAVED_SIZE, Saved};
use super::store::{Limiter, Storage, set_date};
use crate::algorithm::{Change, FixedWindow, Keep, TokenBucket};
use crate::state::{LAST_READING, Setter, in_turn, own_time, with_new_readings};
use crate::sync::Word;
use crate::types::{Algorithm, Error, Quota};

impl<M: AsRef<[Word]>> Limiter<M> {
    /// Changes the quota from `now` on, while other threads go on deciding. The algorithm stays.
    ///
    /// Tokens are kept up to the new burst, and debt and counts are kept. What was granted after `now` counts against
    /// the new quota, and the new rate refills from `now`, so pass the present time. Setters take turns: with the feature
    /// `std` one waits for another, and without it gets [`Error::Busy`].
    pub fn set_quota(&self, quota: Quota, now: u64) -> Result<(), Error> {
        in_turn(self.0.lock_word(), || self.set_quota_slice(quota, now, LAST_READING)).map(drop)
    }

    /// [`set_quota`](Self::set_quota), for code that reads a clock. Pass 0, and then what it returned with a new
    /// reading, until that is 0 again.
    #[doc(hidden)]
    pub fn set_quota_slice(&self, quota: Quota, now: u64, progress: usize) -> Result<usize, Error> {
        let (cell, header) = parts(self.0.as_ref())?;
        let quota = quota.checked_for(cell.algorithm, cell.ring.length())?;
        with_new_readings(progress, |debt_is_real| {
            let setter = Setter::try_lock(&header[LOCK])?;
            let now = own_time(cell.quotas, now);
            let quota = cell.align(&setter, quota, now)?;
            Ok(cell.change(&setter, &quota, Change { keep: Keep::Balance, debt_is_real }, now))
        })
    }

    /// Says that `now` is `unix_ns` in Unix time, which [aligned windows](Quota::with_alignment) need to know.
    ///
    /// Say it again after the wall clock has been set, or the machine has slept. A later date can start a new window at
    /// once; under an earlier one, the newest window goes on until its end.
    pub fn set_date(&self, unix_ns: u64, now: u64) -> Result<(), Error> {
        parts(self.0.as_ref()).and_then(|_| set_date(&self.0, unix_ns, now))
    }

    /// The usage of a bucket or a fixed window as a few bytes, to carry it across a reboot.
    pub fn save(&self, now: u64) -> Result<[u8; SAVED_SIZE], Error> {
        let (cell, _) = parts(self.0.as_ref())?;
        cell.read(|view| Saved::of(view.counted(), own_time(cell.quotas, now))).map(Saved::encode)
    }

    /// Replaces the usage with what was saved `slept_ns` ago. The clock may have started again since.
    ///
    /// Damaged bytes are [`Error::Damaged`], and those saved under another quota [`Error::Mismatch`]. It is a setter,
    /// like [`set_quota`](Self::set_quota).
    pub fn restore(&self, bytes: &[u8; SAVED_SIZE], slept_ns: u64, now: u64) -> Result<(), Error> {
        in_turn(self.0.lock_word(), || self.try_restore(bytes, slept_ns, now))
    }

    /// [`restore`](Self::restore), which never waits for another setter.
    #[doc(hidden)]
    pub fn try_restore(&self, bytes: &[u8; SAVED_SIZE], slept_ns: u64, now: u64) -> Result<(), Error> {
        let (cell, header) = parts(self.0.as_ref())?;
        let (setter, old) = (Setter::try_lock(&header[LOCK])?, cell.load());
        let now = cell.since_last_change(&setter, own_time(cell.quotas, now));
        let Saved { used, phase, .. } = Saved::of(old.counted(), now)?.decode_like(bytes)?;
        let (quota, window) = (old.checked_quota()?, FixedWindow(old.quota, cell.date));
        let window = (cell.algorithm == Algorithm::FixedWindow).then(|| match window.is_aligned() {
            true => (window.aligned_count(used, slept_ns, now), 0),
            false => window.age((used, phase), slept_ns),
        });
        let new = cell.stage(&setter, &quota, now, now.wrapping_sub(window.map_or(0, |(_, phase)| phase)));
        let count = window.map_or_else(|| TokenBucket(new).count_for(used, slept_ns, now), |(count, _)| count);
        cell.commit(new, |_| Some(count));
        Ok(())
    }

    /// Clears the [`Error::Busy`] left by a thread or process that died in `set_quota` or `reset`.
    ///
    /// Its change took effect wholly or not at all. Call this only when no setter is still alive.
    pub fn recover(&self) -> Result<(), Error> {
        parts(self.0.as_ref()).map(|(_, header)| drop(Setter::inherit(&header[LOCK])))
    }
}
