//! What a limiter admits, as users state it.

use super::error::Error;

/// One millisecond, in nanoseconds.
pub const MILLISECOND: u64 = 1_000_000;
/// One second, in nanoseconds.
pub const SECOND: u64 = 1_000 * MILLISECOND;
/// One minute, in nanoseconds.
pub const MINUTE: u64 = 60 * SECOND;
/// One hour, in nanoseconds.
pub const HOUR: u64 = 60 * MINUTE;

/// The largest limit or burst.
pub(crate) const MAX_LIMIT: u64 = 1 << 60;
const MAX_PER_NANOSECOND: u64 = 100;

macro_rules! algorithms {
    ($($(#[$doc:meta])* $name:ident = $number:literal,)*) => {
        /// How a limiter counts.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum Algorithm {
            $($(#[$doc])* $name = $number,)*
        }

        impl Algorithm {
            /// The algorithm that has this number in stored state and in the C ABI.
            #[doc(hidden)]
            pub const fn from_number(number: u32) -> Result<Self, Error> {
                match number {
                    $($number => Ok(Self::$name),)*
                    _ => Err(Error::Algorithm),
                }
            }
        }
    };
}

algorithms! {
    /// `limit` per `period` on average, saving up to `burst`.
    TokenBucket = 0,
    /// `limit` in each window of one `period`.
    FixedWindow = 1,
    /// `limit` in every span of one `period`.
    SlidingWindow = 2,
    /// `limit` held at once, for each key of a [`Table`](crate::Table).
    Permits = 3,
}

impl Algorithm {
    /// Whether it keeps a log beside its count.
    pub(crate) const fn has_log(self) -> bool {
        match self {
            Self::SlidingWindow => true,
            Self::TokenBucket | Self::FixedWindow | Self::Permits => false,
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
    /// The period, at least 1 ns. Permits have none.
    pub period_ns: u64,
    /// How much a bucket saves up: up to 2^60. 0 means `limit`. Other algorithms ignore it.
    pub burst: u64,
    /// How much a bucket may owe to reservations. 0 means no bound. Other algorithms ignore it.
    pub queue: u64,
}

impl Quota {
    /// `limit` per `period_ns` on average, saving up to `limit` unless [`with_burst`](Self::with_burst) says otherwise.
    ///
    /// A bucket starts full, so one period can admit its burst *and* its refill:
    /// 5 per 15 minutes lets 9 through in the first 15 minutes. For "never more than 5", use
    /// [`sliding_window`](Self::sliding_window).
    pub const fn token_bucket(limit: u64, period_ns: u64) -> Self {
        Self { algorithm: Algorithm::TokenBucket, limit, period_ns, burst: 0, queue: 0 }
    }

    /// `limit` evenly spaced calls per `period_ns`. After a pause, `slack` more may pass at once.
    pub const fn pacer(limit: u64, period_ns: u64, slack: u64) -> Self {
        Self::token_bucket(limit, period_ns).with_burst(slack.saturating_add(1))
    }

    /// `limit` in each window of `period_ns`. Twice that can pass around the edge between two windows.
    ///
    /// Windows count from the limiter's creation. To align them with the clock, create it at a multiple of the period.
    pub const fn fixed_window(limit: u64, period_ns: u64) -> Self {
        Self { algorithm: Algorithm::FixedWindow, ..Self::token_bucket(limit, period_ns) }
    }

    /// `limit` in every span of `period_ns`, exactly. It keeps a log, of 16 bytes for each unit of `limit`.
    pub const fn sliding_window(limit: u64, period_ns: u64) -> Self {
        Self { algorithm: Algorithm::SlidingWindow, ..Self::token_bucket(limit, period_ns) }
    }

    /// `limit` held at once for each key of a [`Table`](crate::Table). With no keys, use [`Permits`](crate::Permits).
    pub const fn permits(limit: u64) -> Self {
        Self { algorithm: Algorithm::Permits, ..Self::token_bucket(limit, 0) }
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
        let timed = !matches!(self.algorithm, Algorithm::Permits);
        if timed && self.period_ns == 0 {
            Err(Error::Period)
        } else if self.limit > MAX_LIMIT {
            Err(Error::Limit)
        } else if self.burst > MAX_LIMIT {
            Err(Error::Burst)
        } else if timed && self.limit > self.period_ns.saturating_mul(MAX_PER_NANOSECOND) {
            Err(Error::Rate)
        } else {
            Ok(self)
        }
    }

    /// The grants that this quota has to keep in a log.
    pub(crate) const fn log_length(&self) -> u64 {
        if self.algorithm.has_log() { self.limit } else { 0 }
    }

    /// Whether both admit the same.
    pub(crate) fn agrees_with(&self, other: &Self) -> bool {
        let normalized = |quota: &Self| match quota.algorithm {
            Algorithm::TokenBucket if quota.burst == 0 => quota.with_burst(quota.limit),
            Algorithm::TokenBucket => *quota,
            Algorithm::Permits => Self::permits(quota.limit),
            Algorithm::FixedWindow | Algorithm::SlidingWindow => quota.with_burst(0).with_queue(0),
        };
        normalized(self) == normalized(other)
    }

    /// [`checked`](Self::checked), for a limiter that already has its algorithm, and a log of `log_length`.
    pub(crate) fn checked_for(self, algorithm: Algorithm, log_length: u64) -> Result<Self, Error> {
        if self.algorithm != algorithm {
            Err(Error::Algorithm)
        } else if self.checked()?.log_length() > log_length {
            Err(Error::TooSmall)
        } else {
            Ok(self)
        }
    }
}
