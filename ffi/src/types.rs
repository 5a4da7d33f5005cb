//! The plain structs that calls take and fill.

use pawl_core::abi::{self, Receipt};
use pawl_core::{Algorithm, Decision, Error, Quota, Reservation};

/// The version of everything that pawl keeps in memory.
pub const PAWL_LAYOUT_VERSION: u32 = 1;
const _: () = assert!(PAWL_LAYOUT_VERSION == pawl_core::LAYOUT_VERSION as u32);

/// `limit` per period on average, saving up to `burst`. It starts full, so one period can admit the burst and the
/// refill: 5 per 15 minutes lets 9 through in the first 15 minutes.
pub const PAWL_TOKEN_BUCKET: u32 = 0;
/// `limit` in each window of one period, counted from creation unless it is aligned. Twice that can pass around the edge between two.
pub const PAWL_FIXED_WINDOW: u32 = 1;
/// `limit` in every span of one period, exactly. It keeps a log, of 16 bytes for each unit of `limit`.
pub const PAWL_SLIDING_WINDOW: u32 = 2;
/// `limit` held at once, for each key of a table. It has no period.
pub const PAWL_PERMITS: u32 = 3;
/// At most `limit` in every span of one period, in 176 bytes whatever the limit. A grant counts for up to a sixteenth of
/// the period longer than in a sliding window.
pub const PAWL_SLIDING_COUNTER: u32 = 4;
const _: () = assert!(Algorithm::from_number(PAWL_SLIDING_COUNTER + 1).is_err(), "an algorithm has no constant here");

/// Fixed windows start on the minute, the hour, the day, Monday or the 1st; those of a PAWL_MONTH always do. The limiter
/// has to know the date: see pawl_limiter_set_date. Rules and later quotas that have no alignment take this one.
pub const PAWL_FLAG_ALIGNED: u32 = 1;
/// Everything is admitted. A limiter, a table or a rule of any algorithm can change to it. Only permits are still counted.
pub const PAWL_FLAG_UNLIMITED: u32 = 2;

/// What a limiter admits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(C)]
pub struct pawl_quota {
    /// PAWL_TOKEN_BUCKET, PAWL_FIXED_WINDOW, PAWL_SLIDING_WINDOW, PAWL_SLIDING_COUNTER or PAWL_PERMITS.
    pub algorithm: u32,
    /// How much is admitted each period: up to 2^60, and 10^11 a second. 0 never refills.
    pub limit: u64,
    /// At least 1. Permits have none.
    pub period_ns: u64,
    /// How much a bucket saves up: up to 2^60. 0 means `limit`. Other algorithms ignore it.
    pub burst: u64,
    /// How much a bucket may owe to reservations. 0 means no bound. Other algorithms ignore it.
    pub queue: u64,
    /// How far an aligned window's calendar is east of UTC, in seconds: whole minutes, up to 18 hours either way.
    pub utc_offset_s: i32,
    /// PAWL_FLAG_ALIGNED, PAWL_FLAG_UNLIMITED, or 0.
    pub flags: u32,
}

impl TryFrom<&pawl_quota> for Quota {
    type Error = Error;

    fn try_from(quota: &pawl_quota) -> Result<Self, Error> {
        let &pawl_quota { algorithm, limit, period_ns, burst, queue, utc_offset_s, flags } = quota;
        // Flags that were left uninitialised must not lift the limit.
        if flags > PAWL_FLAG_ALIGNED | PAWL_FLAG_UNLIMITED {
            return Err(Error::Algorithm);
        }
        let (aligned, unlimited) = (flags & PAWL_FLAG_ALIGNED != 0, flags & PAWL_FLAG_UNLIMITED != 0);
        let algorithm = Algorithm::from_number(algorithm)?;
        Ok(Self { algorithm, limit, period_ns, burst, queue, aligned, utc_offset_s, unlimited })
    }
}

impl From<Quota> for pawl_quota {
    fn from(Quota { algorithm, limit, period_ns, burst, queue, aligned, utc_offset_s, unlimited }: Quota) -> Self {
        let flags = u32::from(aligned) * PAWL_FLAG_ALIGNED + u32::from(unlimited) * PAWL_FLAG_UNLIMITED;
        Self { algorithm: algorithm as u32, limit, period_ns, burst, queue, utc_offset_s, flags }
    }
}

/// Where a limiter stands after a call.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(C)]
pub struct pawl_decision {
    /// The largest cost that would be admitted next.
    pub remaining: u64,
    /// The least wait after which the same call succeeds: 0 if it did, PAWL_FOREVER if waiting alone cannot
    /// help. Permits always say that, since only a release frees one.
    pub retry_after_ns: u64,
    /// The wait until the limiter is as new, or PAWL_FOREVER.
    pub reset_after_ns: u64,
}

impl From<Decision> for pawl_decision {
    #[inline]
    fn from(Decision { remaining, retry_after_ns, reset_after_ns }: Decision) -> Self {
        Self { remaining, retry_after_ns, reset_after_ns }
    }
}

/// Tokens booked for a later time. Do not cancel two copies of one reservation.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(C)]
pub struct pawl_reservation {
    /// How long to wait before acting, from the time given to reserve.
    pub delay_ns: u64,
    /// The time at which the caller may act.
    pub ready_at_ns: u64,
    /// The cost; 0 once it has been cancelled.
    pub n: u64,
    /// Private.
    pub opaque: [u64; 2],
}

impl pawl_reservation {
    /// A caller that forgets to check the status waits for ever, rather than acting at once.
    pub(crate) const REFUSED: Self = Self { delay_ns: u64::MAX, ready_at_ns: u64::MAX, n: 0, opaque: [0; 2] };

    pub(crate) fn of(Receipt { ready_at, n, state, owner }: Receipt, delay_ns: u64) -> Self {
        Self { delay_ns, ready_at_ns: ready_at, n, opaque: [state, owner] }
    }

    pub(crate) fn receipt(&self) -> Receipt {
        let [state, owner] = self.opaque;
        Receipt { ready_at: self.ready_at_ns, n: self.n, state, owner }
    }
}

impl From<&Reservation> for pawl_reservation {
    fn from(reservation: &Reservation) -> Self {
        Self::of(abi::receipt(reservation), reservation.delay_ns())
    }
}

/// A bucket's tokens, exactly: `ticks / ticks_per_token`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(C)]
pub struct pawl_balance {
    /// Negative while the bucket is in debt to reservations or charges.
    pub ticks: i64,
    /// At least 1.
    pub ticks_per_token: u64,
}
