//! What setters and evictions do to a ring. Only they ever lower one of its words.

use super::ring::Ring;
use crate::algorithm::{FIRST_MARK, FLOOR, Field, MAX_COUNT, OPENED, OPENING, REGRIDDED};
use crate::math::remainder;
use crate::sync::{Ordering, Word};
use crate::types::Algorithm;

fn lower_all<'a>(words: impl IntoIterator<Item = &'a Word>, most: u64) {
    // Release: pairs with `validate`. Whoever reads a lowered word of a slot's ring sees that the slot has changed.
    words.into_iter().for_each(|word| word.lower(most, Ordering::Release));
}

impl<'a> Ring<'a> {
    /// A counter's words that hold times.
    fn times(self) -> &'a [Word] {
        self.stamps.get(..FLOOR).unwrap_or_default()
    }

    /// The places of a log that have been stamped. Calls that lost their swap have stamped past its `head`. Beyond
    /// those, the memory may never have been touched.
    fn used_places(self, head: u64) -> impl Iterator<Item = &'a Word> {
        let is_used = move |&(place, stamp): &(usize, &Word)| (place as u64) < head || stamp.value() != 0;
        self.stamps.iter().enumerate().take_while(is_used).map(|(_, stamp)| stamp)
    }

    /// Stops all that was granted up to the count `head` from counting. A key's log starts again at 0 instead.
    pub(crate) fn refund_all(self, algorithm: Algorithm, head: u64) {
        if algorithm == Algorithm::SlidingCounter {
            self.raise(FLOOR, head);
        } else if let Some([below, _]) = self.refunds {
            // Release: pairs with the load in `log`.
            below.raise(head, Ordering::Release);
        }
    }

    /// Gives up a counter's marks: all that has not `expired` then counts as granted at `date`.
    pub(super) fn regrid(self, expired: u64, date: u64) {
        for (index, value) in [(OPENING, date), (FLOOR, expired), (REGRIDDED, date), (OPENED, date)] {
            self.raise(index, value);
        }
    }

    /// Brings every later time back to `now`, in a ring whose count is `head`.
    pub(crate) fn rewind(self, algorithm: Algorithm, head: u64, now: u64) {
        if algorithm == Algorithm::SlidingCounter {
            lower_all(self.times(), now);
        } else {
            lower_all(self.used_places(head).chain(self.refunds.map(|[_, date]| date)), now);
        }
    }

    pub(crate) fn erase(self) {
        lower_all(self.stamps, 0);
    }

    /// Leaves nothing of a key whose count was `head` for the next one to inherit. No call can commit here meanwhile.
    pub(crate) fn clear(self, algorithm: Algorithm, head: u64) {
        if algorithm != Algorithm::SlidingCounter {
            lower_all(self.used_places(head), 0);
        } else if head > MAX_COUNT / 2 {
            self.erase();
        } else {
            // The total goes on, so that a stalled call's marks are under the next key's floor.
            self.raise(FLOOR, head);
            lower_all(self.times(), 0);
        }
    }

    /// Fills this unused ring with as much as it can hold of `old`, whose count is `head`. It returns the new count.
    pub(crate) fn copy_from(self, algorithm: Algorithm, old: Ring<'_>, head: u64) -> u64 {
        // Relaxed: nobody else has either ring.
        let copy = |(to, from): (&Word, &Word)| to.store(from.value(), Ordering::Relaxed);
        if algorithm != Algorithm::SlidingWindow {
            self.stamps.iter().zip(old.stamps).for_each(copy);
            return head;
        }
        let refunded = old.log().refunds.unwrap_or_default().0;
        let kept = head.saturating_sub(refunded).min(old.length()).min(self.length());
        let (end, start) = old.stamps.split_at_checked(remainder(head - kept, old.stamps.len())).unwrap_or_default();
        self.stamps.iter().zip(start.iter().chain(end)).take(kept as usize).for_each(copy);
        self.refunds.zip(old.refunds).map(|([_, to], [_, from])| (to, from)).map(copy);
        kept
    }
}

const _: () = assert!(OPENING < FLOOR && REGRIDDED < FLOOR && OPENED < FLOOR && FLOOR < FIRST_MARK);
