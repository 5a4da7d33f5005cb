//! The sliding window: an exact log of grants.
//!
//! The count is the *head*: how many *tickets*, one for each unit of cost, were ever granted. A ring holds each
//! ticket's time. A grant stamps its tickets first and moves the head afterwards, so a committed ticket always has a
//! stamp, and nobody waits. The ring is twice the largest limit: stamps ahead of the head never reach the history
//! behind it. Stamps only rise, so a call that then loses can date the winner's grant later, but never earlier.

use crate::atomic::{Ordering, Word};
use crate::live::Witness;
use crate::plan::{Plan, TOP};
use crate::ratio::divide;
use crate::raw::{Call, Detail, Effect, Op, Outcome, Retry, Verdict};
use crate::{Error, FOREVER};

/// The words of a ring that serves limits up to `length`.
pub(crate) const fn ring_words(length: u64) -> u64 {
    length.saturating_mul(2)
}

#[derive(Clone, Copy)]
pub(crate) struct Log<'a> {
    pub(crate) ring: &'a [Word],
    /// Tickets below this no longer count. A table's slots have no room for it.
    pub(crate) forgiven: Option<&'a Word>,
}

impl Log<'_> {
    /// The largest limit that the ring can serve.
    pub(crate) fn length(self) -> u64 {
        self.ring.len() as u64 / 2
    }

    /// Stops every ticket below `head` from counting.
    pub(crate) fn forgive_all(self, head: u64) {
        if let Some(forgiven) = self.forgiven {
            // Release: pairs with the load in `decide`.
            forgiven.raise(head, Ordering::Release);
        }
    }

    /// The time from which no grant counts.
    pub(crate) fn fresh_since(self, plan: Plan<'_, Word>, head: u64) -> u64 {
        if head == 0 { 0 } else { Ring::new(self.ring, head).behind(1).saturating_add(plan.period()) }
    }

    /// What `call` does to a log at `head`. It writes to the log only once `witness` vouches for the head.
    pub(crate) fn decide(
        self,
        plan: Plan<'_, Word>,
        head: u64,
        call: Call,
        witness: Witness<'_>,
    ) -> Result<Outcome, Retry> {
        let Call { op, n, now, detail } = call;
        let (limit, period, ring) = (plan.limit(), plan.period(), Ring::new(self.ring, head));
        // Acquire: whoever sees tickets forgiven sees a head that has passed them.
        let forgiven = self.forgiven.map_or(0, |word| word.load(Ordering::Acquire));
        let newest = if head == 0 { 0 } else { ring.behind(1) };
        let history = History {
            ring,
            tickets: head.saturating_sub(forgiven).min(self.length()),
            period,
            date: now.max(newest).max(plan.origin()),
        };
        let until_expiry = |stamp: u64| stamp.checked_add(period).map_or(FOREVER, |end| end.saturating_sub(now));
        let admitted = Outcome::unchanged(Verdict::Admitted, head);
        // Forgiving the oldest live tickets is safe where taking the head back is not: that forgets a newer grant.
        let forgive = |up_to: u64| {
            let target = head.wrapping_sub(history.live(history.tickets)).saturating_add(n).min(up_to).min(head);
            match self.forgiven {
                Some(word) if target > forgiven => {
                    witness.holds().then_some(()).ok_or(Retry::Moved)?;
                    // Release: pairs with the load above.
                    word.replace(forgiven, target, Ordering::Release).then_some(()).ok_or(Retry::Lost)?;
                    Ok(Outcome { effect: Effect::Done, ..admitted })
                }
                _ => Ok(admitted),
            }
        };

        let (mut outcome, taken) = match op {
            Op::Cancel { .. } if n == 0 => return Ok(admitted),
            Op::Cancel { count, .. } => return forgive(count),
            Op::Refund { granted_at } if self.forgiven.is_some() => {
                return if n != 0 && history.counts(granted_at) { forgive(head) } else { Ok(admitted) };
            }
            Op::TryAcquire | Op::Peek | Op::Charge if n == 0 => (admitted, 0),
            Op::TryAcquire | Op::Peek if n > limit => (Outcome::refused(head, FOREVER), 0),
            // The ticket that has to stop counting before there is room for `n`.
            Op::TryAcquire | Op::Peek => match history.live_stamp(limit - n + 1) {
                Some(stamp) => (Outcome::refused(head, until_expiry(stamp)), 0),
                None if op == Op::Peek => (admitted, 0),
                None => (Outcome::storing(head.wrapping_add(n)), n),
            },
            Op::Charge => (Outcome::storing(head.wrapping_add(n.min(self.length()))), n.min(self.length())),
            _ => return Ok(Outcome::failed(Error::Unsupported)),
        };
        if outcome.count > TOP {
            return Ok(Outcome::failed(Error::Range));
        }
        if detail == Detail::Decision {
            let used = history.live(limit).saturating_add(taken);
            outcome.decision.remaining = limit.saturating_sub(used);
            outcome.decision.reset_after_ns = match taken {
                0 => history.live_stamp(1).map_or(0, until_expiry),
                _ => until_expiry(history.date),
            };
        }
        if taken != 0 {
            // A torn plan gives a wild head, whose stamps would land on history.
            witness.holds().then_some(()).ok_or(Retry::Moved)?;
            ring.stamp(taken, history.date);
        }
        Ok(outcome)
    }
}

/// The tickets that may still count, as of `date`.
struct History<'a> {
    ring: Ring<'a>,
    tickets: u64,
    period: u64,
    date: u64,
}

impl History<'_> {
    fn counts(&self, stamp: u64) -> bool {
        self.date.saturating_sub(stamp) < self.period
    }

    /// The stamp of the `back`-th newest ticket, if that still counts.
    fn live_stamp(&self, back: u64) -> Option<u64> {
        (back <= self.tickets).then(|| self.ring.behind(back)).filter(|&stamp| self.counts(stamp))
    }

    /// How many of the newest `most` tickets still count.
    fn live(&self, most: u64) -> u64 {
        let (mut low, mut high) = (0, most.min(self.tickets));
        // A saturated log is the common case, so try the far end first.
        let mut probe = high;
        while low < high {
            if self.live_stamp(probe).is_some() {
                low = probe;
            } else {
                high = probe - 1;
            }
            probe = high - (high - low) / 2;
        }
        low
    }
}

/// The ring, seen from the head.
#[derive(Clone, Copy)]
struct Ring<'a> {
    words: &'a [Word],
    head: usize,
}

impl<'a> Ring<'a> {
    fn new(words: &'a [Word], head: u64) -> Self {
        let head = match usize::try_from(head) {
            Ok(head) => head.checked_rem(words.len()).unwrap_or(0),
            Err(_) => divide(head.into(), words.len() as u128).1 as usize,
        };
        Self { words, head }
    }

    /// The stamp of the `back`-th newest ticket.
    fn behind(self, back: u64) -> u64 {
        let index =
            self.head.checked_sub(back as usize).unwrap_or((self.head + self.words.len()).wrapping_sub(back as usize));
        // Acquire: pairs with `stamp`. Whoever reads a stamp from a later lap sees the head of that lap.
        self.words.get(index).map_or(0, |word| word.load(Ordering::Acquire))
    }

    /// Dates the next `tickets`.
    fn stamp(self, tickets: u64, date: u64) {
        let (behind, ahead) = self.words.split_at_checked(self.head).unwrap_or_default();
        for word in ahead.iter().chain(behind).take(tickets as usize) {
            // Release: pairs with `behind`.
            word.raise(date, Ordering::Release);
        }
    }
}
