//! What a limiter admits, as users state it.

use crate::Error;

/// One millisecond, in nanoseconds.
pub const MILLISECOND: u64 = 1_000_000;
/// One second, in nanoseconds.
pub const SECOND: u64 = 1_000 * MILLISECOND;
/// One minute, in nanoseconds.
pub const MINUTE: u64 = 60 * SECOND;
/// One hour, in nanoseconds.
pub const HOUR: u64 = 60 * MINUTE;

/// The largest limit or burst.
pub(crate) const MAX_COUNT: u64 = 1 << 60;
const MAX_PER_NANOSECOND: u64 = 100;

/// How a limiter counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Algorithm {
    /// `limit` per `period` on average, saving up to `burst`.
    TokenBucket = 0,
}

impl Algorithm {
    /// The algorithm with this number in the C ABI.
    #[doc(hidden)]
    pub const fn from_number(number: u32) -> Result<Self, Error> {
        match number {
            0 => Ok(Self::TokenBucket),
            _ => Err(Error::Algorithm),
        }
    }
}

/// What a limiter admits. It is checked when a limiter takes it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Quota {
    /// How `limit` is counted.
    pub algorithm: Algorithm,
    /// How much is admitted each period: up to 2^60, and 10^11 a second. 0 never refills.
    pub limit: u64,
    /// The period, at least 1 ns.
    pub period_ns: u64,
    /// How much a bucket saves up: up to 2^60. 0 means `limit`.
    pub burst: u64,
    /// How much a bucket may owe to reservations. 0 means no bound.
    pub queue: u64,
}

impl Quota {
    /// `limit` per `period_ns` on average, saving up to `limit` unless [`with_burst`](Self::with_burst) says otherwise.
    ///
    /// A bucket starts full, so one period can admit its burst *and* its refill:
    /// 5 per 15 minutes lets 9 through in the first 15 minutes.
    pub const fn token_bucket(limit: u64, period_ns: u64) -> Self {
        Self { algorithm: Algorithm::TokenBucket, limit, period_ns, burst: 0, queue: 0 }
    }

    /// `limit` evenly spaced calls per `period_ns`. After a pause, `slack` more may pass at once.
    pub const fn pacer(limit: u64, period_ns: u64, slack: u64) -> Self {
        Self::token_bucket(limit, period_ns).with_burst(slack.saturating_add(1))
    }

    /// Sets how much a bucket saves up.
    #[must_use]
    pub const fn with_burst(self, burst: u64) -> Self {
        Self { burst, ..self }
    }

    /// Sets how much a bucket may owe to reservations.
    #[must_use]
    pub const fn with_queue(self, queue: u64) -> Self {
        Self { queue, ..self }
    }

    /// This quota, or what is wrong with it.
    pub(crate) const fn checked(self) -> Result<Self, Error> {
        if self.period_ns == 0 {
            Err(Error::Period)
        } else if self.limit > MAX_COUNT {
            Err(Error::Limit)
        } else if self.burst > MAX_COUNT {
            Err(Error::Burst)
        } else if self.limit > self.period_ns.saturating_mul(MAX_PER_NANOSECOND) {
            Err(Error::Rate)
        } else {
            Ok(self)
        }
    }

    /// [`checked`](Self::checked), for a limiter that already has its algorithm.
    pub(crate) fn checked_for(self, algorithm: Algorithm) -> Result<Self, Error> {
        if self.algorithm == algorithm { self.checked() } else { Err(Error::Algorithm) }
    }
}
