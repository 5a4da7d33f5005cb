//! The sliding window, as an exact log with one *entry* for each unit of cost.
//!
//! The count is the log's *head*: how many entries were ever made. A ring holds the times of the newest, as *stamps*.
//! An entry stops counting one period after its stamp, or when it is refunded.

use super::fields::{Field, Fields};
use super::write::{MAX_CHARGE, MAX_COUNT, Refund, Time, Write};
use crate::math::remainder;
use crate::types::{Decision, Error, FOREVER, Retry};

/// What a sliding window or counter keeps beside its count. Other algorithms have an empty one.
pub(crate) struct Log<'a, F> {
    /// A ring, with twice as many places as the largest limit. A counter keeps its marks here.
    pub(crate) stamps: &'a [F],
    /// The number below which entries are refunded, and the time of the last refund. A key has no room for these.
    pub(crate) refunds: Option<(u64, u64)>,
    /// Whether the count is an overflow cell's, which has no ring.
    pub(crate) in_overflow: bool,
}

impl<F: Field> Log<'_, F> {
    pub(crate) const EMPTY: Self = Self { stamps: &[], refunds: None, in_overflow: false };

    /// The stamp of the newest entry.
    pub(crate) fn newest(&self, head: u64) -> u64 {
        stamp_before(self.stamps, remainder(head, self.stamps.len()), 1)
    }
}

/// The stamp that lies `back` places before `position`.
fn stamp_before(stamps: &[impl Field], position: usize, back: u64) -> u64 {
    let wrapped = (position + stamps.len()).wrapping_sub(back as usize);
    stamps.get(position.checked_sub(back as usize).unwrap_or(wrapped)).map_or(0, Field::value)
}

/// A log at one time.
pub struct History<'a, F> {
    stamps: &'a [F],
    head: u64,
    /// Where in the ring the next entry goes.
    position: usize,
    refunded_below: Option<u64>,
    /// How many of the newest entries are still in the ring, and not refunded.
    kept: u64,
    limit: u64,
    period: u64,
    pub(super) unlimited: bool,
    date: u64,
    now: u64,
}

impl<'a, F: Field> History<'a, F> {
    #[cfg_attr(target_pointer_width = "64", inline(always))]
    #[cfg_attr(not(target_pointer_width = "64"), inline(never))]
    pub(super) fn new(quota: impl Fields, &Log { stamps, refunds, .. }: &Log<'a, F>, head: u64, time: Time) -> Self {
        let (position, (refunded, refunded_at)) = (remainder(head, stamps.len()), refunds.unwrap_or_default());
        let newest = if head == 0 { 0 } else { stamp_before(stamps, position, 1) };
        // A stale call is charged to the newest time that the log knows. That includes the time of a refund, which
        // passed over the entries that had expired by then.
        let date = time.date.max(newest).max(quota.origin()).max(refunded_at);
        let kept = head.saturating_sub(refunded).min(stamps.len() as u64 / 2);
        let (limit, period, refunded_below) = (quota.limit(), quota.period(), refunds.map(|_| refunded));
        let unlimited = quota.is_unlimited();
        Self { stamps, head, position, refunded_below, kept, limit, period, unlimited, date, now: time.now }
    }

    fn is_unexpired(&self, stamp: u64) -> bool {
        self.date.saturating_sub(stamp) < self.period
    }

    fn until_expiry(&self, stamp: u64) -> u64 {
        stamp.checked_add(self.period).map_or(FOREVER, |end| end.saturating_sub(self.now))
    }

    /// The stamp of the `back`-th newest entry, if that still counts.
    #[cfg_attr(target_pointer_width = "64", inline(always))]
    fn counting(&self, back: u64) -> Option<u64> {
        (back <= self.kept)
            .then(|| stamp_before(self.stamps, self.position, back))
            .filter(|&stamp| self.is_unexpired(stamp))
    }

    /// How many of the newest `most` entries still count, by a galloping search.
    #[cfg_attr(target_pointer_width = "64", inline(always))]
    fn used(&self, most: u64) -> u64 {
        let (mut low, mut high) = (0, most.min(self.kept));
        // A busy log is nearly full, so probes start at the oldest entry.
        let mut stride = 0u64;
        while low < high {
            let probe = high - stride.min((high - low) / 2);
            if self.counting(probe).is_some() {
                low = probe;
            } else {
                high = probe - 1;
            }
            stride = stride.saturating_mul(8) | 1;
        }
        low
    }

    fn append(&self, n: u64) -> Option<Write> {
        let count = self.head.checked_add(n).filter(|&head| head <= MAX_COUNT)?;
        Some(Write::Stamped { count, position: self.position, date: self.date })
    }

    /// The stamp of the entry that has to expire before there is room for `n`, which is within the limit.
    fn in_the_way(&self, n: u64) -> Option<u64> {
        self.counting(self.limit.wrapping_sub(n).wrapping_add(1))
    }

    #[cfg_attr(target_pointer_width = "64", inline(always))]
    #[cfg_attr(not(target_pointer_width = "64"), inline(never))]
    pub(super) fn take(&self, n: u64) -> Option<Write> {
        if n > self.limit || self.in_the_way(n).is_some() { None } else { self.append(n) }
    }

    #[inline(always)]
    pub(super) fn retry_after(&self, n: u64, _: bool) -> Retry {
        if n > self.limit {
            return Retry::Never;
        }
        match self.in_the_way(n).map(|entry| self.until_expiry(entry)) {
            Some(FOREVER) => Retry::Never,
            Some(wait) => Retry::After(wait),
            // It was refused because the log has run out of numbers for its entries.
            None => Retry::PastLife,
        }
    }

    #[cfg_attr(target_pointer_width = "64", inline(always))]
    #[cfg_attr(not(target_pointer_width = "64"), inline(never))]
    pub(super) fn describe(&self, write: Write) -> Decision {
        let taken = write.count(self.head).wrapping_sub(self.head);
        let room = self.limit.saturating_sub(taken);
        let newest = if taken == 0 { self.counting(1) } else { Some(self.date) };
        Decision::admit(room.saturating_sub(self.used(room)), newest.map_or(0, |stamp| self.until_expiry(stamp)))
    }

    /// The number of the oldest entry that counts, or a lower one.
    fn oldest_counting(&self) -> u64 {
        // Only charges make more entries count than are kept. The rest of the ring shows as many again.
        let (refunded, places) = (self.refunded_below.unwrap_or(0), self.stamps.len() as u64);
        let whole_ring = Self { kept: self.head.saturating_sub(refunded).min(places), ..*self };
        let log = if whole_ring.counting(self.kept + 1).is_some() { &whole_ring } else { self };
        match log.used(log.kept) {
            used if used == places => refunded,
            used => self.head.wrapping_sub(used),
        }
    }

    /// Refunds the `n` oldest entries that count, but none from entry `left` on. Moving the head back instead would
    /// forget a newer grant.
    pub(super) fn undo(&self, n: u64, left: Option<u64>) -> Write {
        let to = self.oldest_counting().saturating_add(n).min(left.unwrap_or(0)).min(self.head);
        let from = self.refunded_below.filter(|&from| from < to);
        from.map_or(Write::Nothing, |from| Write::Refund { from, to, date: self.date })
    }

    pub(super) fn charge(&self, n: u64) -> Result<Write, Error> {
        self.append(n.min(MAX_CHARGE)).ok_or(Error::Range)
    }

    pub(super) fn refund(&self, Refund { n, granted_at, .. }: Refund) -> Result<Write, Error> {
        self.refunded_below.ok_or(Error::Unsupported)?;
        Ok(if n != 0 && self.is_unexpired(granted_at) { self.undo(n, Some(self.head)) } else { Write::Nothing })
    }
}
