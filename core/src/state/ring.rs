//! The storage of a sliding window's log, or of a sliding counter's marks.
//!
//! A grant stamps its entries first and moves the head afterwards, so every entry below the head has a stamp, and no
//! reader waits for a writer. Stamps only rise, so a call that stamps and then loses its swap can date the winner's
//! grant later, but never earlier. The ring is twice the largest limit, so such stamps miss the entries that count.
//!
//! A counter likewise writes its marks before its total.

use crate::algorithm::{FIRST_MARK, FLOOR, Log, MARKS, OPENED, OPENING};
use crate::sync::{Ordering, Word};

/// The words of a ring that serves limits up to `length`.
pub(crate) const fn ring_words(length: u64) -> u64 {
    length.saturating_mul(2)
}

#[derive(Clone, Copy)]
pub(crate) struct Ring<'a> {
    pub(crate) stamps: &'a [Word],
    /// The two numbers of [`Log::refunds`].
    pub(crate) refunds: Option<&'a [Word; 2]>,
    /// A word and its value, if the ring can pass to another key without the limiter's own state word changing.
    pub(crate) owner: Option<(&'a Word, u64)>,
    /// See [`Log::in_overflow`].
    pub(crate) in_overflow: bool,
}

impl<'a> Ring<'a> {
    /// For an algorithm with no log.
    pub(crate) const NONE: Self = Self { stamps: &[], refunds: None, owner: None, in_overflow: false };

    /// The largest limit that it can serve.
    pub(crate) fn length(self) -> u64 {
        self.stamps.len() as u64 / 2
    }

    /// Stamps `entries` places with `date`, from `position` on.
    #[inline]
    pub(super) fn stamp_entries(self, mut position: usize, entries: u64, date: u64) {
        for _ in 0..entries.min(self.stamps.len() as u64) {
            position = if position < self.stamps.len() { position } else { 0 };
            if let Some(stamp) = self.stamps.get(position) {
                // Release: pairs with `validate`. Whoever reads a stamp from a later lap sees the head of that lap.
                stamp.raise(date, Ordering::Release);
            }
            position += 1;
        }
    }

    /// Refunds the entries below `to`, unless another refund has come in since `from` was read.
    pub(super) fn refund(self, from: u64, to: u64, date: u64) -> bool {
        self.refunds.is_none_or(|[below, last_date]| {
            // Relaxed: published by the swap below.
            last_date.raise(date, Ordering::Relaxed);
            // Release: pairs with the load in `log`.
            below.replace(from, to, Ordering::Release)
        })
    }

    /// Raises a word of a counter.
    pub(super) fn raise(self, index: usize, value: u64) {
        if let Some(word) = self.stamps.get(index) {
            // Release: pairs with `Field::acquire`. Whoever reads this word sees those that were raised before it.
            word.raise(value, Ordering::Release);
        }
    }

    /// Makes a [`Write::Opening`](crate::algorithm::Write::Opening), but for its count.
    #[inline(never)]
    pub(super) fn open(self, date: u64, expired: u64, (place, marks): (u8, u8), total: u64) {
        self.raise(OPENING, date);
        self.raise(FLOOR, expired);
        for place in (usize::from(place)..).take(marks.into()) {
            self.raise(FIRST_MARK + if place < MARKS { place } else { place - MARKS }, total);
        }
        self.raise(OPENED, date);
    }

    /// Raises a counter's mark, unless it has changed since `from` was read.
    pub(super) fn move_mark(self, index: u8, from: u64, to: u64) -> bool {
        // Release: pairs with `validate`, so whoever sees the mark sees a total that is no lower.
        self.stamps.get(usize::from(index)).is_none_or(|mark| mark.replace(from, to, Ordering::Release))
    }

    /// The log, for an algorithm to read. Its stamps are loaded as they are needed.
    #[inline]
    pub(super) fn log(self) -> Log<'a, Word> {
        // Acquire: pairs with `refund`, so whoever sees a refund sees its date. Relaxed: ordered by the first.
        let refunds = self.refunds.map(|[below, date]| (below.load(Ordering::Acquire), date.load(Ordering::Relaxed)));
        Log { stamps: self.stamps, refunds, in_overflow: self.in_overflow }
    }
}
