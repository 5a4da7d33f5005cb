//! The one spelling in which a quota is written.

use super::parse::MAX_TEXT_LEN;
use super::writer::Writer;
use crate::math::divide;
use crate::types::{Algorithm, DAY, Error, HOUR, MILLISECOND, MINUTE, Quota, SECOND, WEEK};
use core::fmt;

/// Writes text that [`str::parse`] reads back. It names every algorithm but the token bucket.
///
/// `{:#}` leaves the name out, for [`Quota::parse`].
///
/// ```
/// use pawl_core::{MINUTE, Quota};
///
/// let quota = Quota::sliding_window(5, 15 * MINUTE);
/// assert_eq!(format!("{quota}"), "5/15m sliding window");
/// assert_eq!(format!("{quota:#}"), "5/15m");
/// ```
impl fmt::Display for Quota {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut bytes = [0; MAX_TEXT_LEN];
        let length = self.format_into(!formatter.alternate(), &mut bytes).ok();
        formatter.pad(length.and_then(|length| str::from_utf8(bytes.get(..length)?).ok()).ok_or(fmt::Error)?)
    }
}

impl Quota {
    /// Writes what `{}` would if `named`, and else what `{:#}` would, without `core::fmt`. Returns the length.
    ///
    /// The text is ASCII. [`MAX_TEXT_LEN`] bytes always suffice; too few give [`Error::TooSmall`].
    pub fn format_into(&self, named: bool, text: &mut [u8]) -> Result<usize, Error> {
        let mut writer = Writer::new(text);
        writer.quota(self, named).map(|()| writer.length())
    }
}

impl Writer<'_> {
    /// Writes any quota, valid or not, without the fields that it ignores.
    pub(crate) fn quota(&mut self, quota: &Quota, named: bool) -> Result<(), Error> {
        if quota.unlimited {
            self.put(b"unlimited")?;
        } else {
            self.numbers(quota)?;
        }
        // Even an unlimited window keeps its alignment, since rules and later quotas take it.
        if quota.states_alignment() {
            self.utc_offset(quota.utc_offset_s)?;
        }
        match quota.algorithm {
            _ if !named => Ok(()),
            Algorithm::TokenBucket => Ok(()),
            Algorithm::FixedWindow => self.put(b" fixed window"),
            Algorithm::SlidingWindow => self.put(b" sliding window"),
            Algorithm::Permits => self.put(b" permits"),
            Algorithm::SlidingCounter => self.put(b" sliding counter"),
        }
    }

    fn numbers(&mut self, quota: &Quota) -> Result<(), Error> {
        self.digits(quota.limit)?;
        if quota.algorithm != Algorithm::Permits {
            self.put(b"/")?;
            self.period(quota)?;
        }
        if quota.algorithm == Algorithm::TokenBucket {
            self.option(b" burst ", quota.burst)?;
            self.option(b" queue ", quota.queue)?;
        }
        Ok(())
    }

    fn option(&mut self, name: &[u8], value: u64) -> Result<(), Error> {
        if value == 0 { Ok(()) } else { self.put(name).and_then(|()| self.digits(value)) }
    }

    /// In the largest unit that divides it. Decimals could be ambiguous, as `1.500s` is.
    fn period(&mut self, quota: &Quota) -> Result<(), Error> {
        const NAMES: &[u8] = b"week day h m s ms us";
        const LENGTHS: &[u64] = &[WEEK, DAY, HOUR, MINUTE, SECOND, MILLISECOND, 1000];
        if let months @ 1.. = quota.months() {
            return self.count(months, b"month");
        }
        for (name, &length) in NAMES.split(|&byte| byte == b' ').zip(LENGTHS) {
            // Days and weeks would suggest the calendar.
            if (length < DAY || quota.states_alignment())
                && let (count, 0) = divide(quota.period_ns.into(), length.into())
            {
                return self.count(count as u64, name);
            }
        }
        self.digits(quota.period_ns)?;
        self.put(b"ns")
    }

    /// `m`, `15m`, `day`, `2 days`.
    fn count(&mut self, count: u64, unit: &[u8]) -> Result<(), Error> {
        if count == 1 {
            return self.put(unit);
        }
        self.digits(count)?;
        if unit.len() <= 2 {
            return self.put(unit);
        }
        self.put(b" ")?;
        self.put(unit)?;
        self.put(b"s")
    }

    fn utc_offset(&mut self, offset_s: i32) -> Result<(), Error> {
        self.put(b" UTC")?;
        if offset_s == 0 {
            return Ok(());
        }
        let (minutes, seconds) = divide(offset_s.unsigned_abs().into(), 60);
        let (hours, minutes) = divide(minutes, 60);
        self.clock_part(if offset_s < 0 { b'-' } else { b'+' }, hours as u64)?;
        self.clock_part(b':', minutes as u64)?;
        // No valid offset has seconds, but to drop them would hide what is wrong.
        if seconds == 0 { Ok(()) } else { self.clock_part(b':', seconds as u64) }
    }

    /// `sign`, and then at least two digits.
    fn clock_part(&mut self, sign: u8, value: u64) -> Result<(), Error> {
        self.put(&[sign])?;
        if value < 10 {
            self.put(b"0")?;
        }
        self.digits(value)
    }
}
