//! The choice between the algorithms. Where the algorithm is a constant, inlining removes the choice.

use super::fields::{Field, Fields, Image, LABEL, QUOTA_WORDS, record};
use super::fixed_window::{FixedWindow, Window, prepare_window};
use super::permits::Held;
use super::sliding_window::{History, Log};
use super::token_bucket::{Bucket, TokenBucket, prepare_bucket};
use super::write::{Time, Write};
use crate::types::{Algorithm, Decision, Error, FOREVER, Quota, Refusal, Retry, Verdict};
use core::cell::Cell;

/// Prepares a checked quota that applies from `since`, over the zeros at the start of `words`.
///
/// Fixed windows start at `window_origin` + k × period. That origin is not after `since`; after a reboot it can be
/// before time 0, and has then wrapped around.
#[inline(never)]
pub(crate) const fn prepare(words: &mut [u64], quota: &Quota, since: u64, window_origin: u64) {
    let Some(image) = words.first_chunk_mut() else { return };
    match quota.algorithm {
        Algorithm::TokenBucket => prepare_bucket(image, quota, since),
        Algorithm::FixedWindow => prepare_window(image, quota, since, window_origin),
        Algorithm::SlidingWindow | Algorithm::Permits => record(image, quota, since),
    }
}

/// The `since` and `window_origin` that `quota` was prepared with.
pub(crate) fn origins(algorithm: Algorithm, quota: impl Fields) -> (u64, u64) {
    match algorithm {
        Algorithm::FixedWindow => FixedWindow(quota).origins(),
        Algorithm::TokenBucket | Algorithm::SlidingWindow | Algorithm::Permits => (quota.origin(), 0),
    }
}

/// Whether `image` is what [`prepare`] makes of a valid quota that fits a log of `log_length`.
pub(crate) fn is_sound(algorithm: Algorithm, image: &Image, log_length: u64) -> bool {
    let Ok(quota) = image.quota(algorithm).checked_for(algorithm, log_length) else { return false };
    let ((since, window_origin), mut expected) = (origins(algorithm, image), [0; QUOTA_WORDS]);
    prepare(&mut expected, &quota, since, window_origin);
    image.iter().zip(expected).skip(LABEL + 1).all(|(&found, expected)| found == expected)
}

/// A count, and all that gives it a meaning.
pub(crate) struct Counted<'a, F> {
    pub(crate) algorithm: Algorithm,
    pub(crate) quota: &'a [F; QUOTA_WORDS],
    pub(crate) count: u64,
    pub(crate) log: Log<'a, F>,
}

impl<'a, F: Field> Counted<'a, F> {
    /// Where the limiter stands, or an error past its quota's life.
    #[inline(always)]
    pub(crate) fn at(&self, time: Time) -> Result<Standing<'a, F>, Error> {
        Ok(match self.algorithm {
            Algorithm::TokenBucket => Standing::Bucket(TokenBucket(self.quota).at(self.count, time)?),
            Algorithm::FixedWindow => Standing::Window(FixedWindow(self.quota).at(self.count, time)?),
            Algorithm::SlidingWindow => Standing::Log(History::new(self.quota, &self.log, self.count, time)),
            Algorithm::Permits => Standing::Permits(Held { limit: self.quota.limit(), held: self.count }),
        })
    }

    /// The time from which the limiter has been as new, if that is `now` or earlier.
    #[cfg_attr(target_pointer_width = "64", inline(always))]
    pub(crate) fn idle_since(&self, now: u64) -> Option<u64> {
        let since = match self.algorithm {
            _ if self.count == 0 => 0,
            Algorithm::TokenBucket => TokenBucket(self.quota).wait_for(self.count, 0),
            Algorithm::FixedWindow => FixedWindow(self.quota).idle_since(self.count),
            Algorithm::SlidingWindow => self.log.idle_since(self.quota, self.count),
            Algorithm::Permits => FOREVER,
        };
        (since <= now && since != FOREVER).then_some(since)
    }

    /// The count under `new` that keeps the usage at `now`; `None` if there is debt, unless `debt_is_real`.
    pub(crate) fn convert(&self, new: &'a [F; QUOTA_WORDS], now: u64, debt_is_real: bool) -> Option<u64> {
        match self.algorithm {
            Algorithm::TokenBucket => TokenBucket(self.quota).convert(self.count, TokenBucket(new), now, debt_is_real),
            Algorithm::FixedWindow => Some(FixedWindow(self.quota).convert(self.count, FixedWindow(new), now)),
            Algorithm::SlidingWindow | Algorithm::Permits => Some(self.count),
        }
    }
}

/// Where one limiter stands at one time.
#[repr(u8)]
pub enum Standing<'a, F> {
    Bucket(Bucket<&'a [F; QUOTA_WORDS]>),
    Window(Window<&'a [F; QUOTA_WORDS]>),
    Log(History<'a, F>),
    Permits(Held),
}

/// Calls a method that every algorithm has.
macro_rules! ask {
    ($standing:ident.$($call:tt)*) => {
        match $standing {
            Standing::Bucket(bucket) => bucket.$($call)*,
            Standing::Window(window) => window.$($call)*,
            Standing::Log(log) => log.$($call)*,
            Standing::Permits(permits) => permits.$($call)*,
        }
    };
}

impl<'a, F: Field> Standing<'a, F> {
    /// Takes a cost of `n`, if there is room. A cost of 0 always fits, and writes nothing.
    #[inline(always)]
    pub(crate) fn take(&self, n: u64) -> Option<Write> {
        if n == 0 { Some(Write::Nothing) } else { ask!(self.take(n)) }
    }

    /// When there is room for `n`, which [`take`](Self::take) has refused. A wait that is not `wanted` may read 0.
    #[inline(always)]
    fn retry_after(&self, n: u64, wanted: bool) -> Retry {
        ask!(self.retry_after(n, wanted))
    }

    /// The numbers for the caller, once `write` has been made. Their `retry_after_ns` is 0.
    #[inline(always)]
    pub(crate) fn describe(&self, write: Write) -> Decision {
        ask!(self.describe(write))
    }

    /// [`take`](Self::take), with the numbers of a refusal.
    #[inline(always)]
    pub(crate) fn acquire(&self, n: u64) -> Result<Write, Refusal> {
        if let Some(write) = self.take(n) {
            return Ok(write);
        }
        Err(self.describe(Write::Nothing).refuse(self.retry_after(n, true)))
    }

    /// [`take`](Self::take), for a caller that may not want the `numbers`, or wants them in a place of its own.
    #[inline(always)]
    pub(crate) fn judge(&self, n: u64, numbers: Option<&Cell<Decision>>) -> Result<(Write, Verdict), Error> {
        let (write, verdict, retry_after_ns) = match self.take(n) {
            Some(write) => (write, Verdict::Admitted, 0),
            None => match self.retry_after(n, numbers.is_some()) {
                Retry::After(wait) => (Write::Nothing, Verdict::Limited, wait),
                Retry::Never => (Write::Nothing, Verdict::Never, FOREVER),
                Retry::PastLife => return Err(Error::Range),
            },
        };
        if let Some(numbers) = numbers {
            numbers.set(Decision { retry_after_ns, ..self.describe(write) });
        }
        Ok((write, verdict))
    }

    /// Gives back as much of a grant of `n` as is safe. `left` is the count that the grant left, unless the quota has
    /// changed since.
    pub(crate) fn undo(&self, n: u64, left: Option<u64>) -> Write {
        ask!(self.undo(n, left))
    }

    #[inline(always)]
    pub(crate) fn charge(&self, n: u64) -> Result<Write, Error> {
        match self {
            Self::Permits(_) => Err(Error::Unsupported),
            _ if n == 0 => Ok(Write::Nothing),
            Self::Bucket(bucket) => Ok(bucket.charge(n)),
            Self::Window(window) => Ok(window.charge(n)),
            Self::Log(log) => log.charge(n),
        }
    }

    #[inline(always)]
    pub(crate) fn refund(&self, n: u64, granted_at: u64) -> Result<Write, Error> {
        match self {
            Self::Bucket(bucket) => Ok(bucket.refund(n)),
            Self::Window(window) => Ok(window.refund(n, granted_at)),
            Self::Log(log) => log.refund(n, granted_at),
            Self::Permits(_) => Err(Error::Unsupported),
        }
    }

    pub(crate) fn release(&self, n: u64) -> Result<Write, Error> {
        if let Self::Permits(permits) = self { permits.release(n) } else { Err(Error::Unsupported) }
    }

    /// For the operations that only a bucket has.
    pub(crate) fn bucket(&self) -> Result<&Bucket<&'a [F; QUOTA_WORDS]>, Error> {
        if let Self::Bucket(bucket) = self { Ok(bucket) } else { Err(Error::Unsupported) }
    }
}
