//! The sliding window, as an exact log with one *entry* for each unit of cost.
//!
//! The count is the log's *head*: how many entries were ever made. A ring holds the times of the newest, as *stamps*.
//! An entry stops counting one period after its stamp, or when it is refunded.

use super::fields::Fields;
use super::interface::{Log, MAX_COUNT, Prepared, Refunds, Refused, Standing, Time, Write};
use crate::math::divide;
use crate::types::{Algorithm, Decision, Error, FOREVER};

/// A sliding window's prepared quota.
#[derive(Clone, Copy)]
pub(crate) struct SlidingWindow<F>(pub(crate) F);

impl<F: Fields> Prepared<F> for SlidingWindow<F> {
    const ALGORITHM: Algorithm = Algorithm::SlidingWindow;

    fn new(fields: F) -> Self {
        Self(fields)
    }

    #[inline(always)]
    fn standing(self, log: impl Log, head: u64, time: Time) -> Result<impl Standing, Error> {
        let (entries, refunds) = (Entries::new(log, head), log.refunds());
        let refunded = refunds.unwrap_or_default();
        Ok(History {
            entries,
            refunds,
            kept: head.saturating_sub(refunded.below).min(entries.length()),
            limit: self.0.limit(),
            period: self.0.period(),
            // A call with a stale time is charged to the newest time that the log knows.
            date: time.date.max(entries.newest().unwrap_or(0)).max(self.since()).max(refunded.date),
            now: time.now,
        })
    }

    fn since(self) -> u64 {
        self.0.origin()
    }

    fn idle_since(self, log: impl Log, head: u64) -> u64 {
        Entries::new(log, head).newest().map_or(0, |stamp| stamp.saturating_add(self.0.period()))
    }

    fn convert(self, head: u64, _new: Self, _now: u64) -> u64 {
        head
    }
}

/// A log's entries, counted back from its head.
#[derive(Clone, Copy)]
struct Entries<L> {
    log: L,
    head: u64,
    /// Where in the ring the next entry goes.
    position: usize,
}

impl<L: Log> Entries<L> {
    #[inline]
    fn new(log: L, head: u64) -> Self {
        let position = match usize::try_from(head) {
            Ok(head) => head.checked_rem(log.places()).unwrap_or(0),
            Err(_) => divide(head.into(), log.places() as u128).1 as usize,
        };
        Self { log, head, position }
    }

    /// The most entries that can count: half the ring.
    fn length(&self) -> u64 {
        self.log.places() as u64 / 2
    }

    /// The stamp of the `back`-th newest entry.
    #[inline]
    fn stamp(&self, back: u64) -> u64 {
        let wrapped = (self.position + self.log.places()).wrapping_sub(back as usize);
        self.log.stamp(self.position.checked_sub(back as usize).unwrap_or(wrapped))
    }

    fn newest(&self) -> Option<u64> {
        (self.head != 0).then(|| self.stamp(1))
    }
}

/// A log at one time.
struct History<L> {
    entries: Entries<L>,
    refunds: Option<Refunds>,
    /// How many of the newest entries are still in the ring, and not refunded.
    kept: u64,
    limit: u64,
    period: u64,
    date: u64,
    now: u64,
}

impl<L: Log> History<L> {
    fn is_unexpired(&self, stamp: u64) -> bool {
        self.date.saturating_sub(stamp) < self.period
    }

    fn until_expiry(&self, stamp: u64) -> u64 {
        stamp.checked_add(self.period).map_or(FOREVER, |end| end.saturating_sub(self.now))
    }

    /// The stamp of the `back`-th newest entry, if that still counts.
    #[inline]
    fn counting(&self, back: u64) -> Option<u64> {
        (back <= self.kept).then(|| self.entries.stamp(back)).filter(|&stamp| self.is_unexpired(stamp))
    }

    /// The stamp of the entry that has to expire before there is room for `n`, which is within the limit.
    fn in_the_way(&self, n: u64) -> Option<u64> {
        self.counting(self.limit.wrapping_sub(n).wrapping_add(1))
    }

    /// How many of the newest `most` entries still count, by a galloping search.
    #[inline]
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
        let count = self.entries.head.checked_add(n).filter(|&head| head <= MAX_COUNT)?;
        Some(Write::Stamped { count, position: self.entries.position, date: self.date })
    }

    /// Refunds the `n` oldest entries that count, but none from entry `up_to` on. Moving the head back instead would
    /// forget a newer grant.
    fn refund_oldest(&self, n: u64, up_to: u64) -> Write {
        let head = self.entries.head;
        let to = head.wrapping_sub(self.used(self.kept)).saturating_add(n).min(up_to).min(head);
        match self.refunds {
            Some(Refunds { below: from, .. }) if to > from => Write::Refund { from, to, date: self.date },
            _ => Write::Nothing,
        }
    }
}

impl<L: Log> Standing for History<L> {
    fn count(&self) -> u64 {
        self.entries.head
    }

    #[inline]
    fn take(&self, n: u64) -> Option<Write> {
        if n > self.limit || self.in_the_way(n).is_some() { None } else { self.append(n) }
    }

    #[inline]
    fn why_refused(&self, n: u64) -> Refused {
        if n > self.limit {
            return Refused::Never;
        }
        self.in_the_way(n).map_or(Error::Range.into(), |stamp| Refused::for_wait(self.until_expiry(stamp)))
    }

    #[inline]
    fn describe(&self, write: Write) -> Decision {
        let taken = write.count(self.count()).wrapping_sub(self.count());
        let room = self.limit.saturating_sub(taken);
        let newest = if taken == 0 { self.counting(1) } else { Some(self.date) };
        let reset_after_ns = newest.map_or(0, |stamp| self.until_expiry(stamp));
        Decision { remaining: room.saturating_sub(self.used(room)), retry_after_ns: 0, reset_after_ns }
    }

    fn undo(&self, n: u64, left: Option<u64>) -> Write {
        left.map_or(Write::Nothing, |head| self.refund_oldest(n, head))
    }

    fn charge(&self, n: u64) -> Result<Write, Error> {
        if n == 0 { Ok(Write::Nothing) } else { self.append(n.min(self.entries.length())).ok_or(Error::Range) }
    }

    fn refund(&self, n: u64, granted_at: u64) -> Result<Write, Error> {
        self.refunds.ok_or(Error::Unsupported)?;
        Ok(if n != 0 && self.is_unexpired(granted_at) { self.refund_oldest(n, self.count()) } else { Write::Nothing })
    }
}
