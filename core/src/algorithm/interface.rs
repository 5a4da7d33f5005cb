//! What each algorithm provides.
//!
//! A limiter's usage is one number, its *count*. A [`Prepared`] quota, a count and a time make a [`Standing`], which
//! answers each operation with a [`Write`].

use crate::types::{Algorithm, Balance, Decision, Error, FOREVER, Refusal};

/// The largest count. It leaves two bits of a word spare.
pub(crate) const MAX_COUNT: u64 = (1 << 62) - 1;

/// When a call happens.
#[derive(Clone, Copy)]
pub struct Time {
    /// The caller's time, from which waits count.
    pub now: u64,
    /// The time at which the call is decided. It is later than `now` only for a new key: see the table's `evict`.
    pub date: u64,
}

impl Time {
    #[inline]
    pub(crate) const fn at(now: u64) -> Self {
        Self { now, date: now }
    }
}

/// What an operation asks to have written.
#[derive(Clone, Copy)]
pub enum Write {
    Nothing,
    /// A new count.
    Count(u64),
    /// A new count, after `date` has been stamped on a log's new entries, from `position` in its ring on.
    Stamped {
        count: u64,
        position: usize,
        date: u64,
    },
    /// A log's [`Refunds::below`], raised from the value that was read. The count stays.
    Refund {
        from: u64,
        to: u64,
        date: u64,
    },
}

impl Write {
    /// The count that this leaves, where it was `before`.
    #[inline]
    pub(crate) const fn count(self, before: u64) -> u64 {
        match self {
            Self::Count(count) | Self::Stamped { count, .. } => count,
            Self::Nothing | Self::Refund { .. } => before,
        }
    }
}

/// A [`Refusal`] without the numbers that describe the limiter.
#[derive(Clone, Copy)]
pub enum Refused {
    /// The same call succeeds after this wait.
    Limited(u64),
    Never,
    Error(Error),
}

impl Refused {
    /// A refusal for `wait`, which may be endless.
    #[inline]
    pub(super) const fn for_wait(wait: u64) -> Self {
        if wait == FOREVER { Self::Never } else { Self::Limited(wait) }
    }
}

impl From<Error> for Refused {
    #[inline]
    fn from(error: Error) -> Self {
        Self::Error(error)
    }
}

/// The entries of a sliding window's log. Other algorithms have none.
pub trait Log: Copy {
    /// The places in the ring: twice the largest limit.
    fn places(self) -> usize;

    /// The time that is stamped at `position`.
    fn stamp(self, position: usize) -> u64;

    /// `None` for a key's log, which has no room to record refunds.
    fn refunds(self) -> Option<Refunds>;
}

/// What refunds and resets have taken off a log.
#[derive(Clone, Copy, Default)]
pub struct Refunds {
    /// Entries numbered below this no longer count.
    pub below: u64,
    /// The time of the last refund. It passed over the entries that had expired by then, so no call is dated earlier.
    pub date: u64,
}

/// One algorithm's view of the [`Fields`](super::Fields) `F` of a prepared quota.
pub(crate) trait Prepared<F>: Copy {
    const ALGORITHM: Algorithm;

    fn new(fields: F) -> Self;

    /// Where a limiter with `count` stands, or an error past the quota's life.
    fn standing(self, log: impl Log, count: u64, time: Time) -> Result<impl Standing, Error>;

    /// The time from which the quota applies.
    fn since(self) -> u64;

    /// A time at which a fixed window starts.
    fn window_origin(self) -> u64 {
        0
    }

    /// The time from which a limiter with `count` is as new, or [`FOREVER`].
    fn idle_since(self, log: impl Log, count: u64) -> u64;

    /// Whether more than the burst is used at `now`.
    fn in_debt(self, _count: u64, _now: u64) -> bool {
        false
    }

    /// The count under `new` that keeps the usage at `now`.
    fn convert(self, count: u64, new: Self, now: u64) -> u64;
}

/// Where one limiter stands at one time. An algorithm leaves out the operations that it lacks.
pub trait Standing {
    fn count(&self) -> u64;

    /// Takes a cost of `n`, which is not 0, if there is room.
    fn take(&self, n: u64) -> Option<Write>;

    /// Why [`take`](Self::take) found no room for `n`.
    fn why_refused(&self, n: u64) -> Refused;

    /// The numbers for the caller, once `write` has been made. Their `retry_after_ns` is 0.
    fn describe(&self, write: Write) -> Decision;

    /// Gives back as much of a grant of `n` as is safe. `left` is the count that the grant left, unless the quota has
    /// changed since.
    fn undo(&self, n: u64, left: Option<u64>) -> Write;

    fn charge(&self, _n: u64) -> Result<Write, Error> {
        Err(Error::Unsupported)
    }

    fn refund(&self, _n: u64, _granted_at: u64) -> Result<Write, Error> {
        Err(Error::Unsupported)
    }

    fn release(&self, _n: u64) -> Result<Write, Error> {
        Err(Error::Unsupported)
    }

    /// The largest part of a cost that could be granted.
    fn available(&self) -> Result<u64, Error> {
        Err(Error::Unsupported)
    }

    /// Books `n` for the earliest time, and gives the delay until then.
    fn reserve(&self, _n: u64, _max_wait: u64) -> Result<(Write, u64), Refused> {
        Err(Error::Unsupported.into())
    }

    /// Whether `n` could be booked in parts, so that it may be over the burst.
    fn forecast(&self, _n: u64, _max_wait: u64) -> Result<(), Refused> {
        Err(Error::Unsupported.into())
    }

    fn balance(&self) -> Result<Balance, Error> {
        Err(Error::Unsupported)
    }

    /// `refused`, with the numbers for the caller.
    #[inline(always)]
    fn explain(&self, refused: Refused) -> Refusal {
        let untouched = self.describe(Write::Nothing);
        match refused {
            Refused::Limited(retry_after_ns) => Refusal::Limited(Decision { retry_after_ns, ..untouched }),
            Refused::Never => Refusal::Never(Decision { retry_after_ns: FOREVER, ..untouched }),
            Refused::Error(error) => Refusal::Error(error),
        }
    }
}
