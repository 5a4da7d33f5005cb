//! A limiter's setters, and saving what one of them restores.

use super::memory::{Header, LOCK};
use super::saved::{SAVED_SIZE, Saved};
use super::store::Limiter;
use crate::algorithm::Fields;
use crate::algorithm::fixed_window::FixedWindow;
use crate::algorithm::token_bucket::TokenBucket;
use crate::state::{READINGS, Setter, with_new_readings};
use crate::sync::Word;
use crate::types::{Algorithm, Error, Quota};

impl<M: AsRef<[Word]>> Limiter<M> {
    /// Changes the quota from `now` on, while other threads go on deciding. The algorithm stays.
    ///
    /// Tokens are kept up to the new burst, and debt and counts are kept. What was granted after `now` counts against
    /// the new quota, and the new rate refills from `now`, so pass a fresh time. Two setters exclude each other with
    /// [`Error::Busy`].
    pub fn set_quota(&self, quota: Quota, now: u64) -> Result<(), Error> {
        self.set_quota_slice(quota, now, READINGS - 1).map(drop)
    }

    /// [`set_quota`](Self::set_quota), for code that reads a clock. Pass 0, and then what it returned with a new
    /// reading, until that is 0 again.
    #[doc(hidden)]
    pub fn set_quota_slice(&self, quota: Quota, now: u64, progress: usize) -> Result<usize, Error> {
        let header = Header::of(self.0.as_ref())?;
        let cell = header.cell()?;
        let quota = quota.checked_for(cell.algorithm, cell.ring.length())?;
        with_new_readings(progress, |debt_is_real| {
            let setter = header.lock()?;
            let change = cell.stage_next(&setter, &quota, now);
            Ok(cell.commit(&change, |old| change.convert(old, debt_is_real)).is_some())
        })
    }

    /// The usage of a bucket or a fixed window as a few bytes, to carry it across a reboot.
    pub fn save(&self, now: u64) -> Result<[u8; SAVED_SIZE], Error> {
        let cell = Header::of(self.0.as_ref())?.cell()?;
        cell.read(|view| Saved::of(cell.algorithm, view.quota, view.count, now)).map(Saved::encode)
    }

    /// Replaces the usage with what was saved `slept_ns` ago. The clock may have started again since.
    ///
    /// Damaged bytes are [`Error::Damaged`], and those saved under another quota [`Error::Mismatch`]. It is a setter,
    /// like [`set_quota`](Self::set_quota).
    pub fn restore(&self, bytes: &[u8; SAVED_SIZE], slept_ns: u64, now: u64) -> Result<(), Error> {
        let header = Header::of(self.0.as_ref())?;
        let (cell, setter) = (header.cell()?, header.lock()?);
        let old = cell.in_force(&setter);
        let Saved { used, phase, .. } = Saved::of(cell.algorithm, old, 0, now)?.decode_like(bytes)?;
        let (quota, now) = (old.checked_quota(cell.algorithm)?, cell.not_before_last_change(&setter, now));
        let (change, count) = if cell.algorithm == Algorithm::FixedWindow {
            let (used, phase) = FixedWindow(old).age((used, phase), slept_ns);
            (cell.stage(&setter, &quota, now, now.wrapping_sub(phase)), used)
        } else {
            let change = cell.stage(&setter, &quota, now, now);
            (change, TokenBucket(change.new).count_for(used, slept_ns, now))
        };
        cell.commit(&change, |_| Some(count));
        Ok(())
    }

    /// Clears the [`Error::Busy`] left by a thread or process that died in `set_quota` or `reset`.
    ///
    /// Its change took effect wholly or not at all. Call this only when no setter is still alive.
    pub fn recover(&self) -> Result<(), Error> {
        let header = Header::of(self.0.as_ref())?;
        header.cell()?;
        drop(Setter::inherit(&header.words[LOCK]));
        Ok(())
    }
}
