//! The sliding counter. Time is cut into *segments*, sixteen to a period, and a grant counts for as long as any part of
//! its segment is within one period.
//!
//! The count is the *total* of all that was ever granted. A segment's *mark* is the total at its start, so what is used
//! is the total less the mark of the oldest segment that counts. The *floor* is a total that has expired for good.
//! Marks and the floor only rise, and never past a total that their writer read: so a late write does no harm.

use super::fields::{Field, Fields, Image, put_ratio, record};
use super::write::{MAX_CHARGE, MAX_COUNT, Refund, Time, Write};
use crate::math::{Ratio, remainder};
use crate::types::{COUNTER_LOG_LENGTH, Decision, Error, FOREVER, Quota, Retry};

const SEGMENTS: u64 = 16;
const SEGMENTS_PER_NANOSECOND: usize = 6;

// The words of a counter's ring. The first three are times.
/// Raised before a grant in a new segment writes any mark. No later call is dated earlier.
pub(crate) const OPENING: usize = 0;
/// When the period last changed. The marks until then belong to other segments, and read as the floor.
pub(crate) const REGRIDDED: usize = 1;
/// Raised once the marks up to this time are written.
pub(crate) const OPENED: usize = 2;
pub(crate) const FLOOR: usize = 3;
pub(crate) const FIRST_MARK: usize = 4;
pub(crate) const MARKS: usize = SEGMENTS as usize + 1;
const _: () = assert!(FIRST_MARK + MARKS <= 2 * COUNTER_LOG_LENGTH as usize);

/// Segments count from time 0 and depend only on the period, so a change of limit converts nothing.
pub(super) const fn prepare_counter(image: &mut Image, quota: &Quota, since: u64) {
    let period = quota.as_counted().period_ns;
    record(image, quota, since);
    let ratio = if period > SEGMENTS { Ratio::new(SEGMENTS as u128, period as u128) } else { Ratio::ONE };
    put_ratio::<SEGMENTS_PER_NANOSECOND>(image, ratio);
}

fn place_of(segment: u64) -> usize {
    remainder(segment, MARKS)
}

/// A counter at one time.
pub struct Tally<'a, F> {
    ring: &'a [F],
    limit: u64,
    period: u64,
    pub(super) unlimited: bool,
    pub(crate) total: u64,
    floor: u64,
    /// The mark of the oldest segment that counts.
    pub(crate) expired: u64,
    /// The segments of `date`, of [`OPENED`] and of [`REGRIDDED`].
    present: u64,
    opened: u64,
    regridded: u64,
    grid: Ratio,
    pub(crate) date: u64,
    now: u64,
}

impl<'a, F: Field> Tally<'a, F> {
    #[cfg_attr(target_pointer_width = "64", inline(always))]
    #[cfg_attr(not(target_pointer_width = "64"), inline(never))]
    pub(crate) fn new(quota: impl Fields, ring: &'a [F], count: u64, time: Time) -> Self {
        let (grid, word) = (quota.ratio(SEGMENTS_PER_NANOSECOND), |index| ring.get(index).map_or(0, F::acquire));
        loop {
            // In the reverse of the order in which they are written.
            let (opened, regridded, opening, floor) = (word(OPENED), word(REGRIDDED), word(OPENING), word(FLOOR));
            let date = time.date.max(quota.origin()).max(opening).max(opened).max(regridded);
            let mut tally = Self {
                ring,
                limit: quota.limit(),
                period: quota.period(),
                unlimited: quota.is_unlimited(),
                // A table's new key starts at 0, and goes on from the total of the slot's last key.
                total: count.max(floor),
                floor,
                expired: 0,
                present: grid.short_floor(date),
                opened: grid.short_floor(opened.max(regridded)),
                regridded: if regridded == 0 { 0 } else { grid.short_floor(regridded) },
                grid,
                date,
                now: time.now,
            };
            tally.expired = tally.mark(tally.oldest());
            // Otherwise the mark or the floor may belong to a later date, and say that too much has expired.
            if word(OPENING) == opening {
                return tally;
            }
        }
    }

    /// How many segments before the present one count. A short period has segments of 1 ns, and is exact.
    fn span(&self) -> u64 {
        if self.period > SEGMENTS { SEGMENTS } else { self.period.saturating_sub(1) }
    }

    fn oldest(&self) -> u64 {
        self.present.saturating_sub(self.span())
    }

    /// When `segment` starts; [`FOREVER`] if time ends first.
    #[cfg_attr(target_pointer_width = "64", inline)]
    #[cfg_attr(not(target_pointer_width = "64"), inline(never))]
    fn start(&self, segment: u64) -> u64 {
        let (period, part) = (self.period.max(SEGMENTS), segment % SEGMENTS);
        let within_period = period / SEGMENTS * part + (period % SEGMENTS * part).div_ceil(SEGMENTS);
        (segment / SEGMENTS).saturating_mul(period).saturating_add(within_period)
    }

    /// When the grants of `segment` stop counting.
    #[inline]
    fn expiry(&self, segment: u64) -> u64 {
        self.start(segment.saturating_add(self.span() + 1))
    }

    #[cfg_attr(target_pointer_width = "64", inline)]
    #[cfg_attr(not(target_pointer_width = "64"), inline(never))]
    fn until_expiry(&self, segment: u64) -> u64 {
        match self.expiry(segment) {
            FOREVER => FOREVER,
            expiry => expiry.saturating_sub(self.now),
        }
    }

    /// The word that holds the mark of `segment`, which has been opened, and what it holds.
    #[inline]
    fn stored_mark(&self, segment: u64) -> (usize, u64) {
        if segment <= self.regridded {
            return (FLOOR, self.floor);
        }
        let index = FIRST_MARK + place_of(segment);
        (index, self.ring.get(index).map_or(0, F::acquire))
    }

    /// A stored mark is under the floor if it was passed over, and over the total only if the total has started again.
    fn valid(&self, mark: u64) -> u64 {
        if mark <= self.total { mark.max(self.floor) } else { self.floor }
    }

    #[cfg_attr(target_pointer_width = "64", inline)]
    #[cfg_attr(not(target_pointer_width = "64"), inline(never))]
    fn mark(&self, segment: u64) -> u64 {
        if segment > self.opened { self.total } else { self.valid(self.stored_mark(segment).1) }
    }

    pub(super) fn idle_since(&self) -> u64 {
        self.expiry(self.opened)
    }

    #[cfg_attr(target_pointer_width = "64", inline)]
    fn add(&self, n: u64) -> Option<Write> {
        let count = self.total.checked_add(n).filter(|&count| count <= MAX_COUNT)?;
        let gap = self.present.wrapping_sub(self.opened);
        if gap == 0 {
            return Some(Write::Count(count));
        }
        // Once everything has expired, the floor stands for every mark.
        let marks = if gap > self.span() { 0 } else { gap as u8 };
        let place = place_of(self.opened.wrapping_add(1)) as u8;
        Some(Write::Opening { count, date: self.date, expired: self.expired, place, marks })
    }

    fn fits(&self, n: u64, expired: u64) -> bool {
        n <= self.limit.saturating_sub(self.total.saturating_sub(expired))
    }

    #[cfg_attr(target_pointer_width = "64", inline(always))]
    #[cfg_attr(not(target_pointer_width = "64"), inline(never))]
    pub(super) fn take(&self, n: u64) -> Option<Write> {
        if self.fits(n, self.expired) { self.add(n) } else { None }
    }

    pub(super) fn retry_after(&self, n: u64, wanted: bool) -> Retry {
        if n > self.limit {
            return Retry::Never;
        } else if self.fits(n, self.expired) {
            // It was refused because the total has run out of range.
            return Retry::PastLife;
        }
        let mut segment = self.oldest();
        // The wait can be endless only near the end of time.
        let wanted = wanted || self.expiry(self.present) == FOREVER;
        while wanted && segment < self.present && !self.fits(n, self.mark(segment + 1)) {
            segment += 1;
        }
        match self.until_expiry(segment) {
            FOREVER => Retry::Never,
            wait => Retry::After(wait),
        }
    }

    #[cfg_attr(target_pointer_width = "64", inline(always))]
    #[cfg_attr(not(target_pointer_width = "64"), inline(never))]
    pub(super) fn describe(&self, write: Write) -> Decision {
        let total = write.count(self.total);
        let mut newest = self.present;
        while newest > self.oldest() && total == self.total && self.mark(newest) >= total {
            newest -= 1;
        }
        let used = total.saturating_sub(self.expired);
        Decision::admit(self.limit.saturating_sub(used), if used == 0 { 0 } else { self.until_expiry(newest) })
    }

    pub(super) fn charge(&self, n: u64) -> Result<Write, Error> {
        self.add(n.min(self.limit.max(MAX_CHARGE))).ok_or(Error::Range)
    }

    /// Moves the refund into the segment before its own, from which it is refunded in turn until it has expired.
    pub(super) fn refund(&self, Refund { n, granted_at, begun_under }: Refund) -> (Write, Option<Refund>) {
        let segment = self.grid.short_floor(granted_at).min(self.opened);
        // A longer period would bring back a step that has expired, and so give the cost back twice.
        if segment < self.oldest() || begun_under != 0 && begun_under != self.period {
            return (Write::Nothing, None);
        }
        // A grant from before a change of period may have expired by then, and its refund would come off another.
        if begun_under == 0 && granted_at < self.ring.get(REGRIDDED).map_or(0, F::acquire) {
            return (Write::Nothing, None);
        }
        let segment = segment.max(self.regridded);
        // A grant can be dated later than its caller's reading. It is no earlier than the first segment that could hold it.
        let holds = |&segment: &u64| self.mark(segment.saturating_add(1)).saturating_sub(self.mark(segment)) >= n;
        let later = if begun_under == 0 { (segment..=self.opened).take(MARKS).find(holds) } else { None };
        let segment = later.unwrap_or(segment);
        let (index, from) = self.stored_mark(segment);
        let n = n.min(self.mark(segment.saturating_add(1)).saturating_sub(self.valid(from)));
        if n == 0 {
            return (Write::Nothing, None);
        }
        let granted_at = self.start(segment).saturating_sub(1);
        let rest = (index != FLOOR).then_some(Refund { n, granted_at, begun_under: self.period });
        (Write::Mark { index: index as u8, from, to: self.valid(from).wrapping_add(n) }, rest)
    }
}
