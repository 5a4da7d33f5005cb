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
/// One day, in nanoseconds.
pub const DAY: u64 = 24 * HOUR;
/// One week, in nanoseconds.
pub const WEEK: u64 = 7 * DAY;
/// A month. For a fixed window, it and its multiples are months of the calendar; elsewhere it is their mean length.
// The odd nanosecond keeps it apart from any period that is meant as a length.
pub const MONTH: u64 = 2_629_746 * SECOND + 1;

/// The largest limit or burst.
pub(crate) const MAX_LIMIT: u64 = 1 << 60;
const MAX_PER_NANOSECOND: u64 = 100;
const MAX_UTC_OFFSET_S: u32 = 18 * 3600;
/// What a sliding counter keeps, in the units of a log's length.
pub(crate) const COUNTER_LOG_LENGTH: u64 = 11;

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
    /// At most `limit` in every span of one `period`, in fixed memory.
    SlidingCounter = 4,
}

impl Algorithm {
    /// Whether it keeps a log beside its count.
    pub(crate) const fn has_log(self) -> bool {
        match self {
            Self::SlidingWindow | Self::SlidingCounter => true,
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
    /// Whether fixed windows follow the calendar. Other algorithms ignore it.
    pub aligned: bool,
    /// How far that calendar is east of UTC, in seconds: whole minutes, up to 18 hours either way.
    pub utc_offset_s: i32,
    /// Whether everything is admitted, whatever the other fields say.
    pub unlimited: bool,
}

impl Quota {
    /// `limit` per `period_ns` on average, saving up to `limit` unless [`with_burst`](Self::with_burst) says otherwise.
    ///
    /// A bucket starts full, so one period can admit its burst *and* its refill:
    /// 5 per 15 minutes lets 9 through in the first 15 minutes. For "never more than 5", use
    /// [`sliding_window`](Self::sliding_window).
    pub const fn token_bucket(limit: u64, period_ns: u64) -> Self {
        let algorithm = Algorithm::TokenBucket;
        Self { algorithm, limit, period_ns, burst: 0, queue: 0, aligned: false, utc_offset_s: 0, unlimited: false }
    }

    /// `limit` evenly spaced calls per `period_ns`. After a pause, `slack` more may pass at once.
    pub const fn pacer(limit: u64, period_ns: u64, slack: u64) -> Self {
        Self::token_bucket(limit, period_ns).with_burst(slack.saturating_add(1))
    }

    /// `limit` in each window of `period_ns`. Twice that can pass around the edge between two windows.
    ///
    /// Windows count from the limiter's creation, unless they are [aligned](Self::with_alignment), as those of a
    /// [`MONTH`] always are.
    pub const fn fixed_window(limit: u64, period_ns: u64) -> Self {
        Self { algorithm: Algorithm::FixedWindow, ..Self::token_bucket(limit, period_ns) }
    }

    /// `limit` in every span of `period_ns`, exactly. It keeps a log, of 16 bytes for each unit of `limit`.
    pub const fn sliding_window(limit: u64, period_ns: u64) -> Self {
        Self { algorithm: Algorithm::SlidingWindow, ..Self::token_bucket(limit, period_ns) }
    }

    /// At most `limit` in every span of `period_ns`, in 176 bytes whatever the limit.
    ///
    /// A grant counts for up to a sixteenth of the period longer than in a [`sliding_window`](Self::sliding_window).
    pub const fn sliding_counter(limit: u64, period_ns: u64) -> Self {
        Self { algorithm: Algorithm::SlidingCounter, ..Self::token_bucket(limit, period_ns) }
    }

    /// No limit. A limiter, a table or a rule of any algorithm can change to it. Only permits are still counted.
    pub const fn unlimited() -> Self {
        Self { unlimited: true, ..Self::token_bucket(0, 0) }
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

    /// Starts fixed windows on the minute, the hour, the day, Monday or the 1st, at `utc_offset_s` seconds east of UTC.
    ///
    /// The limiter has to know the date. It does if its times are Unix times, if it reads the clock `Monotonic`, or once
    /// [`set_date`](crate::Limiter::set_date) has told it. Rules and later quotas that have no alignment take this one.
    #[must_use]
    pub const fn with_alignment(self, utc_offset_s: i32) -> Self {
        Self { aligned: true, utc_offset_s, ..self }
    }

    /// This quota, or what is wrong with it.
    pub(crate) const fn checked(self) -> Result<Self, Error> {
        let offset = self.utc_offset_s.unsigned_abs();
        // Aligned windows are numbered from 1970, and at a higher rate the numbers would run out.
        let is_too_fast = self.limit > self.period_ns && !self.unlimited && self.is_aligned();
        match self.checked_numbers() {
            Ok(_)
                if self.states_alignment() && (offset > MAX_UTC_OFFSET_S || !offset.is_multiple_of(60))
                    || is_too_fast =>
            {
                Err(Error::Alignment)
            }
            checked => checked,
        }
    }

    /// The same, but for its alignment.
    pub(crate) const fn checked_numbers(self) -> Result<Self, Error> {
        let timed = !matches!(self.algorithm, Algorithm::Permits);
        if self.unlimited {
            Ok(self)
        } else if timed && self.period_ns == 0 {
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

    /// Whether it is a fixed window that has been given an alignment.
    pub(crate) const fn states_alignment(&self) -> bool {
        matches!(self.algorithm, Algorithm::FixedWindow) && (self.aligned || self.utc_offset_s != 0)
    }

    /// The months of the calendar in each window, or 0.
    pub(crate) const fn months(&self) -> u64 {
        // A month is 1 more than a multiple of 512, so few counts can fit. That spares a chip a 64-bit division.
        let mut months = self.period_ns % 512;
        while months <= u64::MAX / MONTH && matches!(self.algorithm, Algorithm::FixedWindow) && !self.unlimited {
            if months * MONTH == self.period_ns {
                return months;
            }
            months += 512;
        }
        0
    }

    pub(crate) const fn is_aligned(&self) -> bool {
        self.states_alignment() || self.months() != 0
    }

    /// This quota, with the alignment of `other` if it has none of its own.
    pub(crate) fn following(self, other: &Self) -> Self {
        if !self.states_alignment() && other.is_aligned() { self.with_alignment(other.utc_offset_s) } else { self }
    }

    /// The numbers that an algorithm works with. An unlimited quota's refuse everything and remember nothing, and the
    /// refusal is then overruled: that keeps the test for it off the path of other quotas' grants.
    pub(crate) const fn as_counted(&self) -> Self {
        let limit = if matches!(self.algorithm, Algorithm::Permits) { MAX_LIMIT } else { 0 };
        if self.unlimited { Self { limit, period_ns: 1, burst: 0, queue: 0, ..*self } } else { *self }
    }

    /// The length of the log that this quota needs.
    pub(crate) const fn log_length(&self) -> u64 {
        match self.algorithm {
            Algorithm::SlidingWindow if !self.unlimited => self.limit,
            Algorithm::SlidingCounter => COUNTER_LOG_LENGTH,
            _ => 0,
        }
    }

    /// Whether both admit the same.
    pub(crate) fn agrees_with(&self, other: &Self) -> bool {
        let normalized = |quota: &Self| {
            let plain = Self { algorithm: quota.algorithm, ..Self::token_bucket(quota.limit, quota.period_ns) };
            match quota.algorithm {
                algorithm if quota.unlimited => Self { algorithm, ..Self::unlimited() },
                Algorithm::TokenBucket if quota.burst == 0 => plain.with_burst(quota.limit).with_queue(quota.queue),
                Algorithm::TokenBucket => plain.with_burst(quota.burst).with_queue(quota.queue),
                Algorithm::Permits => Self::permits(quota.limit),
                Algorithm::FixedWindow | Algorithm::SlidingWindow | Algorithm::SlidingCounter => plain.following(quota),
            }
        };
        normalized(self) == normalized(other)
    }

    /// [`checked`](Self::checked), for a limiter that already has its algorithm, and a log of `log_length`.
    pub(crate) fn checked_for(self, algorithm: Algorithm, log_length: u64) -> Result<Self, Error> {
        let quota = Self { algorithm, ..self };
        if self.algorithm != algorithm && !self.unlimited {
            Err(Error::Algorithm)
        } else if quota.checked()?.log_length() > log_length {
            Err(Error::TooSmall)
        } else {
            Ok(quota)
        }
    }
}
