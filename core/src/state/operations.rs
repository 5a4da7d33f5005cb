//! The operations, each written once for every algorithm. Each works out only what its caller will read.

use super::update::{Operation, salted};
use crate::algorithm::{Refused, Standing, Write};
use crate::types::{Balance, Decision, Error, Refusal};
use core::marker::PhantomData;

/// How much a caller wants to know of a refusal.
pub trait Reason: From<Error> {
    fn of(standing: &impl Standing, n: u64) -> Self;
}

/// A refusal of which nothing is known.
pub struct Denied;

impl From<Error> for Denied {
    #[inline]
    fn from(_: Error) -> Self {
        Self
    }
}

impl Reason for Denied {
    fn of(_: &impl Standing, _: u64) -> Self {
        Self
    }
}

impl Reason for Refused {
    #[inline(always)]
    fn of(standing: &impl Standing, n: u64) -> Self {
        standing.why_refused(n)
    }
}

impl Reason for Refusal {
    #[inline(always)]
    fn of(standing: &impl Standing, n: u64) -> Self {
        standing.explain(standing.why_refused(n))
    }
}

/// Takes `n`. A cost of 0 is admitted, and writes nothing.
#[inline(always)]
pub(crate) fn take<R: Reason>(standing: &impl Standing, n: u64) -> Result<Write, R> {
    match if n == 0 { Some(Write::Nothing) } else { standing.take(n) } {
        Some(write) => Ok(write),
        None => Err(R::of(standing, n)),
    }
}

/// Takes a cost, and says nothing more if it could.
pub(crate) struct Admit<R>(u64, PhantomData<R>);

impl<R> Admit<R> {
    pub(crate) const fn new(n: u64) -> Self {
        Self(n, PhantomData)
    }
}

impl<R> Clone for Admit<R> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<R> Copy for Admit<R> {}

impl<R: Reason> Operation for Admit<R> {
    type Done = ();
    type Failed = R;

    #[inline(always)]
    fn apply(self, standing: &impl Standing, _: u64) -> Result<(Write, ()), R> {
        take(standing, self.0).map(|write| (write, ()))
    }
}

#[derive(Clone, Copy)]
pub(crate) struct TryAcquire(pub(crate) u64);

impl Operation for TryAcquire {
    type Done = Decision;
    type Failed = Refusal;

    #[inline(always)]
    fn apply(self, standing: &impl Standing, _: u64) -> Result<(Write, Decision), Refusal> {
        let write = take::<Refusal>(standing, self.0)?;
        Ok((write, standing.describe(write)))
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Peek(pub(crate) u64);

impl Operation for Peek {
    type Done = Decision;
    type Failed = Refusal;
    const READ_ONLY: bool = true;

    #[inline]
    fn apply(self, standing: &impl Standing, _: u64) -> Result<(Write, Decision), Refusal> {
        Ok((take::<Refusal>(standing, self.0)?, standing.describe(Write::Nothing)))
    }
}

#[derive(Clone, Copy)]
pub(crate) struct AcquireUpTo(pub(crate) u64);

impl Operation for AcquireUpTo {
    /// What was granted.
    type Done = (u64, Decision);
    type Failed = Refusal;

    #[inline]
    fn apply(self, standing: &impl Standing, salt: u64) -> Result<(Write, Self::Done), Refusal> {
        // With nothing there it asks for 1, so that the refusal says when that comes.
        let n = standing.available()?.max(1).min(self.0);
        TryAcquire(n).apply(standing, salt).map(|(write, decision)| (write, (n, decision)))
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Reserve {
    pub(crate) n: u64,
    pub(crate) max_wait: u64,
}

/// What a [`Reserve`] booked.
pub(crate) struct Booking {
    pub(crate) delay: u64,
    pub(crate) decision: Decision,
    /// The state word that it left.
    pub(crate) state: u64,
}

impl Operation for Reserve {
    type Done = Booking;
    type Failed = Refusal;

    #[inline]
    fn apply(self, standing: &impl Standing, salt: u64) -> Result<(Write, Booking), Refusal> {
        let (write, delay) = standing.reserve(self.n, self.max_wait).map_err(|refused| standing.explain(refused))?;
        let state = salted(write.count(standing.count()), salt);
        Ok((write, Booking { delay, decision: standing.describe(write), state }))
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Forecast {
    pub(crate) n: u64,
    pub(crate) max_wait: u64,
}

impl Operation for Forecast {
    type Done = Decision;
    type Failed = Refusal;

    fn apply(self, standing: &impl Standing, _: u64) -> Result<(Write, Decision), Refusal> {
        standing.forecast(self.n, self.max_wait).map_err(|refused| standing.explain(refused))?;
        Ok((Write::Nothing, standing.describe(Write::Nothing)))
    }
}

/// Gives back a [`Booking`] of `n`, if the state word is still as that left it.
#[derive(Clone, Copy)]
pub(crate) struct Cancel {
    pub(crate) n: u64,
    pub(crate) state: u64,
}

impl Operation for Cancel {
    type Done = bool;
    type Failed = Error;

    fn apply(self, standing: &impl Standing, salt: u64) -> Result<(Write, bool), Error> {
        let is_latest = self.n != 0 && salted(standing.count(), salt) == self.state;
        Ok((if is_latest { standing.undo(self.n, Some(standing.count())) } else { Write::Nothing }, is_latest))
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Refund {
    pub(crate) n: u64,
    pub(crate) granted_at: u64,
}

impl Operation for Refund {
    type Done = ();
    type Failed = Error;

    fn apply(self, standing: &impl Standing, _: u64) -> Result<(Write, ()), Error> {
        Ok((standing.refund(self.n, self.granted_at)?, ()))
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Charge(pub(crate) u64);

impl Operation for Charge {
    type Done = ();
    type Failed = Error;

    fn apply(self, standing: &impl Standing, _: u64) -> Result<(Write, ()), Error> {
        Ok((standing.charge(self.0)?, ()))
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Release(pub(crate) u64);

impl Operation for Release {
    type Done = ();
    type Failed = Error;

    fn apply(self, standing: &impl Standing, _: u64) -> Result<(Write, ()), Error> {
        Ok((standing.release(self.0)?, ()))
    }
}

#[derive(Clone, Copy)]
pub(crate) struct ReadBalance;

impl Operation for ReadBalance {
    type Done = Balance;
    type Failed = Error;

    fn apply(self, standing: &impl Standing, _: u64) -> Result<(Write, Balance), Error> {
        Ok((Write::Nothing, standing.balance()?))
    }
}
