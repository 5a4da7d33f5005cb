//! A limiter's setters, and saving what one of them restores.

use super::memory::{LOCK, parts};
use super::saved::{SAVED_SIZE, Saved};
use super::store::Limiter;
use crate::algorithm::{FixedWindow, TokenBucket};
use crate::state::{READINGS, Setter, with_new_readings};
use crate::sync::Word;
use crate::types::{Algorithm, Error, Quota};

impl<M: AsRef<[Word]>> Limiter<M> {
    /// Changes the quota from `now` on, while other threads go on deciding. The algorithm stays.
    ///
    /// Tokens are kept up to the new burst, and debt and counts are kept. What was granted after `now` counts against
    /// the new quota, and the new rate refills from `now`, so pass the present time. Two setters exclude each other with
    /// [`Error::Busy`].
    pub fn set_quota(&self, quota: Quota, now: u64) -> Result<(), Error> {
        self.set_quota_slice(quota, now, READINGS - 1).map(drop)
    }

    /// [`set_quota`](Self::set_quota), for code that reads a clock. Pass 0, and then what it returned with a new
    /// reading, until that is 0 again.
    #[doc(hidden)]
    pub fn set_quota_slice(&self, quota: Quota, now: u64, progress: usize) -> Result<usize, Error> {
        let (cell, header) = parts(self.0.as_ref())?;
        let quota = quota.checked_for(cell.algorithm, cell.ring.length())?;
        with_new_readings(progress, |debt_is_real| {
            let setter = Setter::try_lock(&header[LOCK])?;
            Ok(cell.change(&setter, &quota, now, |old, new, now| old.convert(new, now, debt_is_real)).is_some())
        })
    }

    /// The usage of a bucket or a fixed window as a few bytes, to carry it across a reboot.
    pub fn save(&self, now: u64) -> Result<[u8; SAVED_SIZE], Error> {
        let (cell, _) = parts(self.0.as_ref())?;
        cell.read(|view| Saved::of(cell.algorithm, view.quota, view.snapshot.state.count, now)).map(Saved::encode)
    }

    /// Replaces the usage with what was saved `slept_ns` ago. The clock may have started again since.
    ///
    /// Damaged bytes are [`Error::Damaged`], and those saved under another quota [`Error::Mismatch`]. It is a setter,
    /// like [`set_quota`](Self::set_quota).
    pub fn restore(&self, bytes: &[u8; SAVED_SIZE], slept_ns: u64, now: u64) -> Result<(), Error> {
        let (cell, header) = parts(self.0.as_ref())?;
        let (setter, old) = (Setter::try_lock(&header[LOCK])?, cell.load());
        let Saved { used, phase, .. } = Saved::of(cell.algorithm, old.quota, 0, now)?.decode_like(bytes)?;
        let (quota, now) = (old.checked_quota()?, cell.since_last_change(&setter, now));
        let window =
            (cell.algorithm == Algorithm::FixedWindow).then(|| FixedWindow(old.quota).age((used, phase), slept_ns));
        let new = cell.stage(&setter, &quota, now, now.wrapping_sub(window.map_or(0, |(_, phase)| phase)));
        let count = window.map_or_else(|| TokenBucket(new).count_for(used, slept_ns, now), |(used, _)| used);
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
