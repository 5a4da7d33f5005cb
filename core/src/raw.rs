//! One call and its outcome as plain data: what every algorithm and every store speaks.
//!
//! This is public for the C ABI's sake only, and can change in any release.
#![allow(missing_docs)]

pub use crate::all::{Answer, run_all};
pub use crate::store::{Retry, run_again, run_hot};
use crate::{Decision, Error, FOREVER, Refusal};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Op {
    TryAcquire,
    AcquireUpTo,
    Peek,
    Reserve {
        max_wait: u64,
    },
    /// Undoes the grant that left this count, if nothing has moved since.
    Cancel {
        count: u64,
        salt: u64,
    },
    Refund {
        granted_at: u64,
    },
    Charge,
    Release,
    Balance,
}

#[derive(Clone, Copy, Debug)]
pub struct Call {
    pub op: Op,
    pub n: u64,
    pub now: u64,
    pub detail: Detail,
}

/// How much of the outcome the caller will look at.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Detail {
    /// Only whether it was admitted: any refusal may read as `Limited`.
    Admission,
    Verdict,
    /// The verdict, and the decision only of a refusal.
    Refusal,
    Decision,
}

impl Detail {
    /// Whether the caller will look at the decision that comes with `verdict`.
    #[inline(always)]
    pub(crate) const fn wants_decision(self, verdict: Verdict) -> bool {
        matches!((self, verdict), (Self::Decision, _) | (Self::Refusal, Verdict::Limited | Verdict::Never))
    }
}

impl Call {
    #[inline(always)]
    pub const fn quiet(op: Op, n: u64, now: u64) -> Self {
        Self { op, n, now, detail: Detail::Verdict }
    }

    #[inline(always)]
    pub const fn detailed(op: Op, n: u64, now: u64) -> Self {
        Self { op, n, now, detail: Detail::Decision }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Admitted,
    Limited,
    Never,
    Failed(Error),
}

impl Verdict {
    #[inline(always)]
    pub(crate) const fn result(self, decision: Decision) -> Result<Decision, Refusal> {
        match self {
            Self::Admitted => Ok(decision),
            Self::Limited => Err(Refusal::Limited(decision)),
            Self::Never => Err(Refusal::Never(decision)),
            Self::Failed(error) => Err(Refusal::Error(error)),
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Outcome {
    pub verdict: Verdict,
    pub decision: Decision,
    /// `AcquireUpTo`: the tokens granted. `Reserve`: the delay. `Balance`: the ticks in a token.
    pub value: u64,
    /// The count that the call leaves. `Balance`: the signed ticks.
    pub count: u64,
    /// Names the quota that the call met. It is 0 for a key that has no slot.
    pub salt: u64,
    pub(crate) effect: Effect,
}

/// What the store still has to do for an outcome to stand.
// As wide as a verdict, so that an outcome has no padding to copy.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub(crate) enum Effect {
    /// Check that what was read belongs together.
    None,
    /// Swap in the count.
    Store,
    /// Nothing: the algorithm has committed to a word of its own.
    Done,
}

impl Outcome {
    #[inline(always)]
    pub(crate) const fn unchanged(verdict: Verdict, count: u64) -> Self {
        let decision = Decision { remaining: 0, retry_after_ns: 0, reset_after_ns: 0 };
        Self { verdict, decision, value: 0, count, salt: 0, effect: Effect::None }
    }

    #[inline(always)]
    pub(crate) const fn storing(count: u64) -> Self {
        Self { effect: Effect::Store, ..Self::unchanged(Verdict::Admitted, count) }
    }

    /// A refusal until `retry_after` has passed, which is `Never` if that is endless.
    #[inline(always)]
    pub(crate) const fn refused(count: u64, retry_after: u64) -> Self {
        let mut outcome =
            Self::unchanged(if retry_after == FOREVER { Verdict::Never } else { Verdict::Limited }, count);
        outcome.decision.retry_after_ns = retry_after;
        outcome
    }

    #[inline(always)]
    pub const fn failed(error: Error) -> Self {
        Self::unchanged(Verdict::Failed(error), 0)
    }

    /// A copy made number by number, of an outcome that came back through memory. Copied whole, it would drag there
    /// the outcomes of the paths that it joins, which then stall on being read back.
    #[inline(always)]
    pub(crate) const fn unpacked(&self) -> Self {
        let Decision { remaining, retry_after_ns, reset_after_ns } = self.decision;
        Self { decision: Decision { remaining, retry_after_ns, reset_after_ns }, ..*self }
    }

    #[inline(always)]
    pub(crate) const fn result(&self) -> Result<Decision, Refusal> {
        self.verdict.result(self.decision)
    }

    /// What an `AcquireUpTo` granted.
    #[inline(always)]
    pub(crate) fn granted(&self) -> Result<u64, Refusal> {
        self.result().map(|_| self.value)
    }

    /// Whether the call took effect, for operations that have no refusal of their own.
    #[inline(always)]
    pub(crate) const fn done(&self) -> Result<bool, Error> {
        match self.verdict {
            Verdict::Failed(error) => Err(error),
            verdict => Ok(matches!(verdict, Verdict::Admitted)),
        }
    }
}

/// What it takes to undo a grant. All zeros is a spent one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Receipt {
    pub ready_at: u64,
    pub n: u64,
    pub count: u64,
    pub salt: u64,
}

impl Receipt {
    /// The receipt for an admitted `Reserve`.
    #[inline(always)]
    pub const fn new(call: &Call, outcome: &Outcome) -> Self {
        Self { ready_at: call.now.saturating_add(outcome.value), n: call.n, count: outcome.count, salt: outcome.salt }
    }

    /// The call that cancels it. Once its time has passed there is nothing to give back.
    #[inline(always)]
    pub const fn cancellation(&self, now: u64) -> Call {
        let n = if now <= self.ready_at { self.n } else { 0 };
        Call::quiet(Op::Cancel { count: self.count, salt: self.salt }, n, now)
    }
}
