//! What goes into a decision besides its quota, and what comes out.

/// The largest count. It leaves two bits of a word spare.
pub(crate) const MAX_COUNT: u64 = (1 << 62) - 1;

/// A sliding quota counts at least this much of one charge, but not so much that a few could use up its total's range.
pub(super) const MAX_CHARGE: u64 = 1 << 40;

/// What a change of quota keeps. The numbers are stored, and are the C ABI's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Keep {
    /// A bucket's tokens, up to the new burst, and its debt. Other algorithms keep their usage.
    Balance = 0,
    /// What is used. Lowered below that, a bucket is empty, and no more in debt than it was.
    Usage = 1,
    /// Only held permits. It also undoes any time later than its own.
    Nothing = 2,
    /// What is used, but no debt: after a restart of the clock, any may be an illusion.
    UsageWithoutDebt = 3,
}

/// How one change of quota treats a count.
#[derive(Clone, Copy)]
pub(crate) struct Change {
    pub(crate) keep: Keep,
    /// Otherwise a bucket in debt asks for a new reading of the clock.
    pub(crate) debt_is_real: bool,
}

impl Keep {
    pub(crate) const fn from_number(number: u64) -> Self {
        [Self::Balance, Self::Usage, Self::Nothing, Self::UsageWithoutDebt][number as usize % 4]
    }

    /// A change that no count holds up.
    pub(crate) const fn at_once(self) -> Change {
        Change { keep: self, debt_is_real: true }
    }
}

/// A cost to give back.
#[derive(Clone, Copy)]
pub(crate) struct Refund {
    pub(crate) n: u64,
    pub(crate) granted_at: u64,
    /// In the later steps of a counter's refund, the period that the first was under. Otherwise 0.
    pub(crate) begun_under: u64,
}

impl Refund {
    pub(crate) const fn new(n: u64, granted_at: u64) -> Self {
        Self { n, granted_at, begun_under: 0 }
    }
}

/// When a call happens.
#[derive(Clone, Copy)]
pub(crate) struct Time {
    /// The caller's time, from which waits count.
    pub(crate) now: u64,
    /// The time at which the call is decided. It is later than `now` only for a new key: see the table's `evict`.
    pub(crate) date: u64,
}

impl Time {
    pub(crate) const fn at(now: u64) -> Self {
        Self { now, date: now }
    }
}

/// What an operation asks to have written.
#[derive(Clone, Copy)]
#[repr(u8)]
pub enum Write {
    Nothing,
    /// Nothing, but the answer holds only if there would have been somewhere to write.
    Probe,
    Count(u64),
    /// The count, after `date` has been stamped on a log's new entries, from `position` in its ring on.
    Stamped {
        count: u64,
        position: usize,
        date: u64,
    },
    /// The number below which a log's entries are refunded, raised `from` the one that was read.
    Refund {
        from: u64,
        to: u64,
        date: u64,
    },
    /// The count, after a counter has opened the segment of `date`: its floor rises to `expired`, and so many `marks`,
    /// from `place` on, to the total.
    Opening {
        place: u8,
        marks: u8,
        count: u64,
        date: u64,
        expired: u64,
    },
    /// The word at `index` of a counter's ring, raised `from` the value that was read.
    Mark {
        index: u8,
        from: u64,
        to: u64,
    },
}

impl Write {
    /// The count that this leaves, where it was `before`.
    pub(crate) const fn count(self, before: u64) -> u64 {
        if let Self::Count(count) | Self::Stamped { count, .. } | Self::Opening { count, .. } = self {
            count
        } else {
            before
        }
    }

    /// What stands for this in a call that only asks.
    pub(crate) const fn probe(self) -> Self {
        if matches!(self, Self::Nothing) { self } else { Self::Probe }
    }
}

/// A grant by a bucket or a fixed window, in the form that the Redis script repeats: raise the count to `floor`, add
/// `cost`, and admit if the sum is within `ceiling`.
#[derive(Clone, Copy, Default)]
pub(crate) struct Step {
    pub(crate) floor: u64,
    pub(crate) cost: u64,
    pub(crate) ceiling: u64,
}

impl Step {
    #[inline]
    pub(super) fn apply(self, count: u64) -> Option<Write> {
        count.max(self.floor).checked_add(self.cost).filter(|&next| next <= self.ceiling).map(Write::Count)
    }
}
