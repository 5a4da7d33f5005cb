//! The calendar that aligned windows follow, and the *date*, which says where in it a limiter's times lie.

use crate::math::{SPREAD, divide};
use crate::types::{DAY, Error, FOREVER, Quota, SECOND};

/// The year 2000. No machine has been up that long, so a later time can be taken for Unix time.
pub(crate) const FIRST_UNIX_TIME: u64 = 10_957 * DAY;

/// From Monday 1 January of the year 1, from which windows count, to 1970.
const DAYS_BEFORE_1970: u128 = 719_162;

/// The Unix time at a limiter's time 0, as it is stored. It is 0 until it has been set.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Date(pub(crate) u64);

impl Date {
    pub(crate) const UNSET: Self = Self(0);

    pub(crate) fn new(unix_ns: u64, now: u64) -> Result<Self, Error> {
        // The constant keeps a difference of 0 apart from none at all.
        unix_ns.checked_signed_diff(now).map(|to_unix| Self(to_unix as u64 ^ SPREAD)).ok_or(Error::Range)
    }

    /// What to add to a time to get Unix time.
    pub(super) fn to_unix(self) -> i64 {
        if self == Self::UNSET { 0 } else { (self.0 ^ SPREAD) as i64 }
    }

    /// An error if `now` cannot be placed in the calendar.
    pub(crate) fn check(self, now: u64) -> Result<(), Error> {
        if self == Self::UNSET && now < FIRST_UNIX_TIME { Err(Error::NoDate) } else { Ok(()) }
    }
}

/// How long before Unix time 0 the first window of an aligned quota began. Months count from January 1969.
pub(super) const fn lead(quota: &Quota) -> u64 {
    let offset = quota.utc_offset_s as i64 * SECOND as i64;
    if quota.months() != 0 {
        return (365 * DAY).wrapping_add_signed(offset);
    }
    divide((DAYS_BEFORE_1970 * DAY as u128).wrapping_add_signed(offset as i128), quota.period_ns as u128).1 as u64
}

/// From the start of January 1969 to that of the month `months` later; [`FOREVER`] if time ends first.
#[inline(never)]
pub(super) fn month_start(months: u64) -> u64 {
    let Ok(months) = u16::try_from(months).map(u32::from) else { return FOREVER };
    let (years, month) = (months / 12, months % 12);
    let after_february = u32::from(month >= 2);
    let leap_days_until = |year: u32| year / 4 - year / 100 + year / 400;
    let leap_days = leap_days_until(1968 + years + after_february) - leap_days_until(1968);
    // The fraction gives February 30 days.
    let days = 365 * years + leap_days + (367 * month + 5) / 12 - 2 * after_february;
    DAY.saturating_mul(days.into())
}
