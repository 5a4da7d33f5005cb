//! The operations that every algorithm is asked for. Where the algorithm is a constant, inlining removes the choice.

use super::fields::{Field, Fields, QUOTA_WORDS};
use super::fixed_window::Window;
use super::permits::Held;
use super::sliding_counter::Tally;
use super::sliding_window::History;
use super::token_bucket::Bucket;
use super::two_windows::TwoWindows;
use super::write::{Refund, Write};
use crate::types::{Decision, Error, FOREVER, Refusal, Retry, Verdict};
use core::cell::Cell;

/// Where one limiter stands at one time.
#[repr(u8)]
pub enum Standing<'a, F> {
    Bucket(Bucket<&'a [F; QUOTA_WORDS]>),
    Window(Window<&'a [F; QUOTA_WORDS]>),
    Log(History<'a, F>),
    Counter(Tally<'a, F>),
    TwoWindows(TwoWindows),
    Permits(Held),
}

/// Calls a method that every algorithm has.
macro_rules! ask {
    ($standing:ident.$($call:tt)*) => {
        match $standing {
            Standing::Bucket(bucket) => bucket.$($call)*,
            Standing::Window(window) => window.$($call)*,
            Standing::Log(log) => log.$($call)*,
            Standing::Counter(counter) => counter.$($call)*,
            Standing::TwoWindows(cell) => cell.$($call)*,
            Standing::Permits(permits) => permits.$($call)*,
        }
    };
}

impl<'a, F: Field> Standing<'a, F> {
    /// Whether it admits everything, and counts nothing.
    #[inline(always)]
    pub(crate) fn is_unlimited(&self) -> bool {
        match self {
            Self::Bucket(bucket) => bucket.quota.0.is_unlimited(),
            Self::Window(window) => window.quota.0.is_unlimited(),
            Self::Log(History { unlimited, .. }) | Self::Counter(Tally { unlimited, .. }) => *unlimited,
            Self::TwoWindows(cell) => cell.unlimited,
            Self::Permits(_) => false,
        }
    }

    /// Takes a cost of `n`, if there is room. A cost of 0 always fits, and writes nothing.
    #[inline(always)]
    pub(crate) fn take(&self, n: u64) -> Option<Write> {
        if n != 0
            && let Some(write) = ask!(self.take(n))
        {
            return Some(write);
        }
        (n == 0 || self.is_unlimited()).then_some(Write::Nothing)
    }

    /// When there is room for `n`, which [`take`](Self::take) has refused. A wait that is not `wanted` may read 0.
    #[inline(always)]
    fn retry_after(&self, n: u64, wanted: bool) -> Retry {
        ask!(self.retry_after(n, wanted))
    }

    /// The numbers for the caller, once `write` has been made. Their `retry_after_ns` is 0.
    #[inline(always)]
    pub(crate) fn describe(&self, write: Write) -> Decision {
        if matches!(write, Write::Nothing) && self.is_unlimited() {
            Decision::UNLIMITED
        } else {
            ask!(self.describe(write))
        }
    }

    /// [`take`](Self::take), with the numbers of a refusal.
    #[inline(always)]
    pub(crate) fn acquire(&self, n: u64) -> Result<Write, Refusal> {
        if let Some(write) = self.take(n) {
            return Ok(write);
        }
        Err(ask!(self.describe(Write::Nothing)).refuse(self.retry_after(n, true)))
    }

    /// [`take`](Self::take), for a caller that may not want the `numbers`, or wants them in a place of its own.
    #[inline(always)]
    pub(crate) fn judge(&self, n: u64, numbers: Option<&Cell<Decision>>) -> Result<(Write, Verdict), Error> {
        let (write, verdict, retry_after_ns) = match self.take(n) {
            Some(write) => (write, Verdict::Admitted, 0),
            None => match self.retry_after(n, numbers.is_some()) {
                Retry::After(wait) => (Write::Nothing, Verdict::Limited, wait),
                Retry::Never => (Write::Nothing, Verdict::Never, FOREVER),
                Retry::PastLife => return Err(Error::Range),
            },
        };
        if let Some(numbers) = numbers {
            numbers.set(Decision { retry_after_ns, ..self.describe(write) });
        }
        Ok((write, verdict))
    }

    /// Gives back as much of a `grant` as is safe, as [`refund`](Self::refund) does. `left` is the count that it left,
    /// unless the quota has changed since.
    pub(crate) fn undo(&self, grant: Refund, left: Option<u64>) -> (Write, Option<Refund>) {
        let write = match self {
            Self::Bucket(bucket) => bucket.undo(grant.n, left),
            Self::Window(window) => window.undo(grant.n, left),
            Self::Log(log) => log.undo(grant.n, left),
            Self::Counter(counter) if left.is_some() => return counter.refund(grant),
            Self::Counter(_) | Self::TwoWindows(_) => Write::Nothing,
            Self::Permits(permits) => permits.undo(grant.n),
        };
        (write, None)
    }

    #[inline(always)]
    pub(crate) fn charge(&self, n: u64) -> Result<Write, Error> {
        match self {
            Self::Permits(_) => Err(Error::Unsupported),
            _ if n == 0 || self.is_unlimited() => Ok(Write::Nothing),
            Self::Bucket(bucket) => Ok(bucket.charge(n)),
            Self::Window(window) => Ok(window.charge(n)),
            Self::Log(log) => log.charge(n),
            Self::Counter(counter) => counter.charge(n),
            Self::TwoWindows(cell) => Ok(cell.charge(n)),
        }
    }

    /// One step of a refund, and the refund that is the next step, if there is one.
    #[inline(always)]
    pub(crate) fn refund(&self, refund: Refund) -> Result<(Write, Option<Refund>), Error> {
        let write = match self {
            Self::Bucket(bucket) => bucket.refund(refund.n),
            Self::Window(window) => window.refund(refund),
            Self::Log(log) => log.refund(refund)?,
            Self::Counter(counter) => return Ok(counter.refund(refund)),
            Self::TwoWindows(_) => Write::Nothing,
            Self::Permits(_) => return Err(Error::Unsupported),
        };
        Ok((write, None))
    }

    pub(crate) fn release(&self, n: u64) -> Result<Write, Error> {
        if let Self::Permits(permits) = self { permits.release(n) } else { Err(Error::Unsupported) }
    }

    /// For the operations that only a bucket has.
    pub(crate) fn bucket(&self) -> Result<&Bucket<&'a [F; QUOTA_WORDS]>, Error> {
        if let Self::Bucket(bucket) = self { Ok(bucket) } else { Err(Error::Unsupported) }
    }
}
