//! What a limiter answers.

use super::error::{Error, write_status};
use core::fmt;

/// The wait that never ends.
pub const FOREVER: u64 = u64::MAX;

/// An answer without its numbers, from the best to the worst. The values are the C ABI's statuses.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Verdict {
    Admitted = 0,
    Limited = 1,
    Never = 2,
}

/// When a cost that was refused will fit.
// In a `Result`, the wait would share its bytes with an `Error`, and be stored in halves that stall its reader.
#[derive(Clone, Copy)]
pub(crate) enum Retry {
    After(u64),
    Never,
    /// Only when the count has run out of range.
    PastLife,
}

/// Where a limiter stands after a call.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Decision {
    /// The largest cost that would be admitted next.
    pub remaining: u64,
    /// The least wait after which the same call succeeds: 0 if it did, [`FOREVER`] if waiting alone cannot
    /// help. Permits always say that, since only a release frees one.
    pub retry_after_ns: u64,
    /// The wait until the limiter is as new, or [`FOREVER`].
    pub reset_after_ns: u64,
}

impl Decision {
    pub(crate) const UNLIMITED: Self = Self::admit(u64::MAX, 0);

    pub(crate) const fn admit(remaining: u64, reset_after_ns: u64) -> Self {
        Self { remaining, retry_after_ns: 0, reset_after_ns }
    }

    /// A refusal with these numbers.
    #[inline]
    pub(crate) const fn refuse(self, retry: Retry) -> Refusal {
        match retry {
            Retry::After(retry_after_ns) => Refusal::Limited(Self { retry_after_ns, ..self }),
            Retry::Never => Refusal::Never(Self { retry_after_ns: FOREVER, ..self }),
            Retry::PastLife => Refusal::Error(Error::Range),
        }
    }
}

/// Why a call was not admitted. Nothing was taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refusal {
    /// Not now. The same call succeeds after [`Decision::retry_after_ns`], or for permits after a release.
    Limited(Decision),
    /// No wait can satisfy this cost under this quota.
    Never(Decision),
    /// No decision could be made.
    Error(Error),
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        Self::Error(error)
    }
}

impl Refusal {
    /// This refusal's status in the C ABI.
    #[doc(hidden)]
    pub const fn status(&self) -> i32 {
        match *self {
            Self::Limited(_) => Verdict::Limited as i32,
            Self::Never(_) => Verdict::Never as i32,
            Self::Error(error) => error as i32,
        }
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write_status(self.status(), formatter)
    }
}

impl core::error::Error for Refusal {}

/// A bucket's tokens, exactly: `ticks / ticks_per_token`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Balance {
    /// Negative while the bucket is in debt to reservations or charges.
    pub ticks: i64,
    /// At least 1.
    pub ticks_per_token: u64,
}
