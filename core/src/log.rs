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
use crate::raw::{Call, Effect, Op, Outcome, Retry, Verdict};
use crate::{Error, FOREVER};

/// The words of a ring that serves limits up to `length`.
pub(crate) const fn ring_words(length: u64) -> u64 {
    length.saturating_mul(2)
}

#[derive(Clone, Copy)]
pub(crate) struct Log<'a> {
    pub(crate) ring: &'a [Word],
    /// A table's slots have no room for this.
    pub(crate) pardon: Option<Pardon<'a>>,
}

/// What refunds and resets have forgiven.
#[derive(Clone, Copy)]
pub(crate) struct Pardon<'a> {
    /// Tickets below this no longer count.
    pub(crate) tickets: &'a Word,
    /// The time of the last refund. It passed over the tickets that had expired by then, so no call is dated earlier.
    pub(crate) date: &'a Word,
}

impl<'a> Log<'a> {
    /// The largest limit that the ring can serve.
    #[inline]
    pub(crate) fn length(self) -> u64 {
        self.ring.len() as u64 / 2
    }

    /// The tickets that were forgiven.
    #[inline(always)]
    pub(crate) fn forgiven(self) -> u64 {
        // Acquire: pairs with `forgive`. Whoever sees tickets forgiven sees the date of that.
        self.pardon.map_or(0, |pardon| pardon.tickets.load(Ordering::Acquire))
    }

    /// Stops every ticket below `head` from counting.
    pub(crate) fn forgive_all(self, head: u64) {
        if let Some(pardon) = self.pardon {
            // Release: pairs with the load in `forgiven`.
            pardon.tickets.raise(head, Ordering::Release);
        }
    }

    /// The time from which no grant counts.
    #[inline]
    pub(crate) fn fresh_since(self, plan: Plan<'_, Word>, head: u64) -> u64 {
        if head == 0 { 0 } else { Ring::new(self.ring, head).behind(1).saturating_add(plan.period()) }
    }

    /// What `call` does to a log at `head`. It writes to the log only once `witness` vouches for the head.
    #[cfg_attr(not(any(debug_assertions, loom)), inline(always))]
    pub(crate) fn decide(
        self,
        plan: Plan<'_, Word>,
        head: u64,
        call: Call,
        witness: Witness<'_>,
    ) -> Result<Outcome, Retry> {
        let Call { op, n, now, detail } = call;
        let (limit, history) = (plan.limit(), self.history(plan, head, now));
        let admitted = Outcome::unchanged(Verdict::Admitted, head);
        let (mut outcome, taken) = match op {
            Op::Cancel { .. } if n == 0 => return Ok(admitted),
            Op::Cancel { count, .. } => return self.forgive(history, n, count, witness),
            Op::Refund { granted_at } if self.pardon.is_some() => {
                let owed = n != 0 && history.counts(granted_at);
                return if owed { self.forgive(history, n, head, witness) } else { Ok(admitted) };
            }
            Op::TryAcquire | Op::Peek | Op::Charge if n == 0 => (admitted, 0),
            Op::TryAcquire | Op::Peek if n > limit => (Outcome::refused(head, FOREVER), 0),
            // The ticket that has to stop counting before there is room for `n`.
            Op::TryAcquire | Op::Peek => match history.live_stamp(limit - n + 1) {
                Some(stamp) => (Outcome::refused(head, history.until_expiry(stamp, now)), 0),
                None if matches!(op, Op::Peek) => (admitted, 0),
                None => (Outcome::storing(head.wrapping_add(n)), n),
            },
            Op::Charge => (Outcome::storing(head.wrapping_add(n.min(self.length()))), n.min(self.length())),
            _ => return Ok(Outcome::failed(Error::Unsupported)),
        };
        if outcome.count > TOP {
            return Ok(Outcome::failed(Error::Range));
        }
        if detail.wants_decision(outcome.verdict) {
            let room = limit.saturating_sub(taken);
            outcome.decision.remaining = room.saturating_sub(history.live(room));
            let newest = if taken == 0 { history.live_stamp(1) } else { Some(history.date) };
            outcome.decision.reset_after_ns = newest.map_or(0, |stamp| history.until_expiry(stamp, now));
        }
        if taken != 0 {
            // A torn plan gives a wild head, whose stamps would land on history.
            witness.holds().then_some(()).ok_or(Retry::Moved)?;
            history.ring.stamp(taken, history.date);
        }
        Ok(outcome)
    }

    #[inline(always)]
    fn history(self, plan: Plan<'_, Word>, head: u64, now: u64) -> History<'a> {
        let ring = Ring::new(self.ring, head);
        let forgiven = self.forgiven();
        let newest = if head == 0 { 0 } else { ring.behind(1) };
        // Relaxed: ordered by the load in `forgiven`.
        let refunded = self.pardon.map_or(0, |pardon| pardon.date.load(Ordering::Relaxed));
        let date = now.max(newest).max(plan.origin()).max(refunded);
        let tickets = head.saturating_sub(forgiven).min(self.length());
        History { ring, head, forgiven, tickets, period: plan.period(), date }
    }

    /// Stops the `n` oldest live tickets from counting, but none from ticket `up_to` on. That is safe where taking
    /// the head back is not: it would forget a newer grant.
    #[inline]
    fn forgive(self, history: History<'_>, n: u64, up_to: u64, witness: Witness<'_>) -> Result<Outcome, Retry> {
        let History { head, forgiven, tickets, .. } = history;
        let admitted = Outcome::unchanged(Verdict::Admitted, head);
        let target = head.wrapping_sub(history.live(tickets)).saturating_add(n).min(up_to).min(head);
        let Some(pardon) = self.pardon.filter(|_| target > forgiven) else { return Ok(admitted) };
        witness.holds().then_some(()).ok_or(Retry::Moved)?;
        // Relaxed: published by the swap below.
        pardon.date.raise(history.date, Ordering::Relaxed);
        // Release: pairs with the load in `forgiven`.
        pardon.tickets.replace(forgiven, target, Ordering::Release).then_some(()).ok_or(Retry::Lost)?;
        Ok(Outcome { effect: Effect::Done, ..admitted })
    }
}

/// The tickets that may still count, as of `date`.
#[derive(Clone, Copy)]
struct History<'a> {
    ring: Ring<'a>,
    head: u64,
    forgiven: u64,
    tickets: u64,
    period: u64,
    date: u64,
}

impl History<'_> {
    #[inline(always)]
    fn counts(&self, stamp: u64) -> bool {
        self.date.saturating_sub(stamp) < self.period
    }

    #[inline(always)]
    fn until_expiry(&self, stamp: u64, now: u64) -> u64 {
        stamp.checked_add(self.period).map_or(FOREVER, |end| end.saturating_sub(now))
    }

    /// The stamp of the `back`-th newest ticket, if that still counts.
    #[cfg_attr(target_has_atomic = "64", inline(always))]
    fn live_stamp(&self, back: u64) -> Option<u64> {
        (back <= self.tickets).then(|| self.ring.behind(back)).filter(|&stamp| self.counts(stamp))
    }

    /// How many of the newest `most` tickets still count.
    #[cfg_attr(target_has_atomic = "64", inline(always))]
    fn live(&self, most: u64) -> u64 {
        let (mut low, mut high) = (0, most.min(self.tickets));
        // A busy log is nearly full, so probes start at the far end, and stride out to the middle.
        let mut stride = 0u64;
        while low < high {
            let probe = high - stride.min((high - low) / 2);
            if self.live_stamp(probe).is_some() {
                low = probe;
            } else {
                high = probe - 1;
            }
            stride = stride.saturating_mul(8) | 1;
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
    #[cfg_attr(target_has_atomic = "64", inline(always))]
    fn new(words: &'a [Word], head: u64) -> Self {
        let head = match usize::try_from(head) {
            Ok(head) => head.checked_rem(words.len()).unwrap_or(0),
            Err(_) => divide(head.into(), words.len() as u128).1 as usize,
        };
        Self { words, head }
    }

    /// The stamp of the `back`-th newest ticket.
    #[cfg_attr(target_has_atomic = "64", inline(always))]
    fn behind(self, back: u64) -> u64 {
        let index =
            self.head.checked_sub(back as usize).unwrap_or((self.head + self.words.len()).wrapping_sub(back as usize));
        // Relaxed: the head was loaded with Acquire, and a witness or a swap of it then rules out a later lap.
        self.words.get(index).map_or(0, |word| word.load(Ordering::Relaxed))
    }

    /// Dates the next `tickets`.
    #[inline(always)]
    fn stamp(self, tickets: u64, date: u64) {
        let mut index = self.head;
        for _ in 0..tickets.min(self.words.len() as u64) {
            index = if index < self.words.len() { index } else { 0 };
            if let Some(word) = self.words.get(index) {
                // Release: pairs with `holds`. Whoever reads a stamp from a later lap sees the head of that lap.
                word.raise(date, Ordering::Release);
            }
            index += 1;
        }
    }
}
