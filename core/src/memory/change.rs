//! A limiter's setters, and saving what one of them restores.

use super::{LOCK, Parts};
use crate::live::Setter;
use crate::meter::Meter;
use crate::saved::Saved;
use crate::{Algorithm, Error, Limiter, Quota, SAVED_SIZE, Word, bucket, window};

impl<M: AsRef<[Word]>> Limiter<M> {
    /// Changes the quota from `now` on, while other threads go on deciding. The algorithm stays.
    ///
    /// Tokens are kept up to the new burst, and debt and counts are kept. What was granted after `now` counts against
    /// the new quota, and the new rate refills from `now`, so pass a fresh time. Two setters exclude each other with
    /// [`Error::Busy`].
    pub fn set_quota(&self, quota: Quota, now: u64) -> Result<(), Error> {
        change(self.0.as_ref(), Change::Quota(quota), now).map(drop)
    }

    /// [`set_quota`](Self::set_quota), unless a bucket is in debt at `now`. It says whether it made the change.
    ///
    /// Seen from a stale `now`, a later grant looks like debt, which a slower quota would take long to pay off.
    /// Code that reads the clock for its callers tries this first, with a new reading each time.
    #[doc(hidden)]
    pub fn set_quota_unless_in_debt(&self, quota: Quota, now: u64) -> Result<bool, Error> {
        change(self.0.as_ref(), Change::QuotaUnlessInDebt(quota), now)
    }

    /// The usage of a bucket or a fixed window as a few bytes, to carry it across a reboot.
    pub fn save(&self, now: u64) -> Result<[u8; SAVED_SIZE], Error> {
        let live = Parts::new(self.0.as_ref())?.live()?;
        loop {
            let seen = live.load();
            let bytes = Saved::capture(live.meter.algorithm, live.plan(seen), live.count(seen), now);
            if live.witness(seen).holds() {
                return bytes;
            }
        }
    }

    /// Replaces the usage with what was saved `slept_ns` ago. The clock may have started again since.
    ///
    /// Damaged bytes are [`Error::Damaged`], and those saved under another quota [`Error::Mismatch`]. It is a setter,
    /// like [`set_quota`](Self::set_quota).
    pub fn restore(&self, bytes: &[u8; SAVED_SIZE], slept_ns: u64, now: u64) -> Result<(), Error> {
        let parts = Parts::new(self.0.as_ref())?;
        let live = parts.live()?;
        let algorithm = live.meter.algorithm;
        let setter = Setter::try_lock(&parts.header[LOCK])?;
        let old = live.current(&setter);
        let saved = Saved::read(algorithm, old, bytes)?;
        let (quota, now) = (old.checked_quota(algorithm)?, now.max(old.since(algorithm)));
        let window = (algorithm == Algorithm::FixedWindow).then(|| window::age(old, saved, slept_ns));
        let new = live.stage(&setter, &quota, now, now.wrapping_sub(window.map_or(0, |window| window.phase)));
        let count = window.map_or_else(|| bucket::restore(new, saved.used, slept_ns, now), |window| window.used);
        live.flip(new, |_| Some(count));
        Ok(())
    }

    /// Clears the [`Error::Busy`] left by a thread or process that died in `set_quota` or `reset`.
    ///
    /// Its change took effect wholly or not at all. Call this only when no setter is still alive.
    pub fn recover(&self) -> Result<(), Error> {
        let parts = Parts::new(self.0.as_ref())?;
        parts.live()?;
        drop(Setter::inherit(&parts.header[LOCK]));
        Ok(())
    }
}

pub(super) fn reset(memory: &[Word], now: u64) -> Result<(), Error> {
    change(memory, Change::Reset, now).map(drop)
}

#[derive(Clone, Copy)]
enum Change {
    Quota(Quota),
    QuotaUnlessInDebt(Quota),
    Reset,
}

fn change(memory: &[Word], change: Change, now: u64) -> Result<bool, Error> {
    let parts = Parts::new(memory)?;
    let live = parts.live()?;
    let Meter { algorithm, log } = live.meter;
    let new_quota = match change {
        Change::Quota(quota) | Change::QuotaUnlessInDebt(quota) => Some(quota.checked_for(algorithm, log.length())?),
        Change::Reset => None,
    };
    let setter = Setter::try_lock(&parts.header[LOCK])?;
    let old = live.current(&setter);
    let now = now.max(old.since(algorithm));
    let quota = new_quota.map_or_else(|| old.checked_quota(algorithm), Ok)?;
    let new = live.stage(&setter, &quota, now, old.grid());
    let left = live.flip(new, |count| match (change, algorithm) {
        (Change::Reset, Algorithm::SlidingWindow) => Some(count),
        (Change::Reset, _) => Some(0),
        (Change::QuotaUnlessInDebt(_), _) if live.meter.in_debt(old, count, now) => None,
        _ => Some(live.meter.convert(old, count, new, now)),
    });
    if let (Change::Reset, Some(head)) = (change, left) {
        log.forgive_all(head);
    }
    Ok(left.is_some())
}
