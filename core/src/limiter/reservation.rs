//! Tokens booked for a later time, and giving them back.

use super::store::{Limiter, Store};
use crate::algorithm::Write;
use crate::types::{Decision, Error, Refusal};

/// Tokens booked for a later time. Act after [`delay_ns`](Self::delay_ns), or cancel.
#[derive(Debug, PartialEq, Eq)]
#[must_use = "the tokens are taken: wait out the delay before acting"]
pub struct Reservation {
    pub(crate) receipt: Receipt,
    delay_ns: u64,
    decision: Decision,
}

impl Reservation {
    #[inline]
    pub(super) fn book(store: &impl Store, n: u64, max_wait: u64, now: u64) -> Result<Self, Refusal> {
        let (delay, decision, state) = store.update(now, move |it, state| {
            let (write, delay) = it.bucket()?.reserve(n, max_wait)?;
            Ok::<_, Refusal>((write, (delay, it.describe(write), state.after(write).salted())))
        })?;
        let receipt = Receipt { ready_at: now.saturating_add(delay), n, state, owner: store.id(Some(now))? };
        Ok(Self { receipt, delay_ns: delay, decision })
    }

    /// How long to wait, from the `now` given to `reserve`.
    pub const fn delay_ns(&self) -> u64 {
        self.delay_ns
    }

    /// The time at which the caller may act.
    pub const fn ready_at_ns(&self) -> u64 {
        self.receipt.ready_at
    }

    /// Where the limiter stood after the booking.
    pub const fn decision(&self) -> Decision {
        self.decision
    }
}

/// What it takes to cancel a reservation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Receipt {
    /// After this time there is nothing to give back.
    pub ready_at: u64,
    /// The cost.
    pub n: u64,
    /// The state word that the booking left.
    pub state: u64,
    /// The id of the limiter or key. It is 0 in C's record of a refused reservation.
    pub owner: u64,
}

impl Receipt {
    /// See [`Limiter::cancel`].
    pub fn cancel(self, limiter: &Limiter<impl Store>, now: u64) -> Result<bool, Error> {
        let booked = self.owner != 0;
        if limiter.0.id(None)? != self.owner && booked {
            return Err(Error::OtherLimiter);
        }
        limiter.0.update(now, move |it, state| {
            let can = booked && self.n != 0 && now <= self.ready_at && state.salted() == self.state;
            Ok((if can { it.bucket()?.undo(self.n, Some(state.count)) } else { Write::Nothing }, can))
        })
    }
}
