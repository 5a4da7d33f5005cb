//! A limiter with calls that read a clock themselves.

use super::date::{ensure_date, read_date};
use super::reread::{decide_now, may_be_stale, set_now, state_of};
use super::source::Clock;
use crate::joint::Claim;
use crate::limiter::{LIMITER_WORDS, Limiter, Reservation, Storage, Store};
use crate::state::admit;
use crate::sync::Word;
use crate::table::Key;
use crate::types::{Balance, Decision, Error, Quota, Refusal};

/// A limiter and the clock that it reads. It never refuses because its reading went stale.
///
/// ```
/// use pawl_core::{Clocked, Limiter, Quota, SECOND};
///
/// fn uptime_ns() -> u64 {
///     # 0 /*
///     ...
///     # */
/// }
/// static LOGS: Clocked<fn() -> u64> = Limiter::new(Quota::token_bucket(5, SECOND)).with_clock(uptime_ns);
///
/// assert!(LOGS.allow(1));
/// LOGS.charge(4).unwrap();
/// assert!(!LOGS.allow(1));
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Clocked<C, S = [Word; LIMITER_WORDS]> {
    limiter: Limiter<S>,
    pub(super) clock: C,
}

impl<S> Limiter<S> {
    /// This limiter, with calls that read `clock`.
    pub const fn with_clock<C: Clock>(self, clock: C) -> Clocked<C, S> {
        Clocked { limiter: self, clock }
    }
}

impl<C: Clock, S: Store> Clocked<C, S> {
    /// The limiter, for the calls that take a time or need none.
    pub const fn limiter(&self) -> &Limiter<S> {
        &self.limiter
    }

    /// Reads the clock.
    #[inline]
    pub fn now_ns(&self) -> u64 {
        ensure_date(&self.limiter.0, &self.clock);
        self.clock.now_ns()
    }

    /// See [`Limiter::allow`].
    #[inline]
    #[must_use]
    pub fn allow(&self, n: u64) -> bool {
        let store = &self.limiter.0;
        // Where the state word can show that a refusal stands, its wait need not be worked out.
        if let state @ Some(_) = state_of(store) {
            let admitted = self.limiter.allow(n, self.now_ns());
            if admitted || !may_be_stale(store, state) {
                return admitted;
            }
        }
        self.decide(|now| store.update_inline(now, admit(n))).is_ok()
    }

    /// See [`Limiter::try_acquire`].
    pub fn try_acquire(&self, n: u64) -> Result<Decision, Refusal> {
        self.decide(|now| self.limiter.try_acquire(n, now))
    }

    /// See [`Limiter::acquire_up_to`].
    pub fn acquire_up_to(&self, n: u64) -> Result<u64, Refusal> {
        self.decide(|now| self.limiter.acquire_up_to(n, now))
    }

    /// See [`Limiter::peek`].
    pub fn peek(&self, n: u64) -> Result<Decision, Refusal> {
        self.decide(|now| self.limiter.peek(n, now))
    }

    /// See [`Limiter::reserve`].
    pub fn reserve(&self, n: u64, max_wait_ns: u64) -> Result<Reservation, Refusal> {
        self.decide(|now| self.limiter.reserve(n, max_wait_ns, now))
    }

    /// See [`Limiter::forecast`].
    pub fn forecast(&self, n: u64, max_wait_ns: u64) -> Result<u64, Refusal> {
        self.decide(|now| self.limiter.forecast(n, max_wait_ns, now))
    }

    /// See [`Limiter::cancel`].
    pub fn cancel(&self, reservation: Reservation) -> Result<bool, Error> {
        self.limiter.cancel(reservation, self.now_ns())
    }

    /// See [`Limiter::refund`].
    pub fn refund(&self, n: u64, granted_at: u64) -> Result<(), Error> {
        self.limiter.refund(n, granted_at, self.now_ns())
    }

    /// See [`Limiter::charge`].
    pub fn charge(&self, n: u64) -> Result<(), Error> {
        self.limiter.charge(n, self.now_ns())
    }

    /// See [`Limiter::balance`].
    pub fn balance(&self) -> Result<Balance, Error> {
        self.limiter.balance(self.now_ns())
    }

    /// See [`Limiter::reset`]. It reads the date again too.
    pub fn reset(&self) -> Result<(), Error> {
        read_date(&self.limiter.0, &self.clock);
        self.limiter.reset(self.now_ns())
    }

    fn decide<T>(&self, call: impl Fn(u64) -> Result<T, Refusal>) -> Result<T, Refusal> {
        ensure_date(&self.limiter.0, &self.clock);
        decide_now(&self.limiter.0, &self.clock, &mut 0, call)
    }
}

impl<C: Clock, M: AsRef<[Word]>> Clocked<C, M> {
    /// See [`Limiter::set_quota`].
    pub fn set_quota(&self, quota: Quota) -> Result<(), Error> {
        let slice = |now, progress| self.limiter.set_quota_slice(quota, now, progress);
        set_now(self.limiter.0.lock_word(), &|| self.now_ns(), false, slice)
    }

    /// See [`Limiter::claim`]. Take the claims at [`now_ns`](Self::now_ns).
    pub fn claim(&self, n: u64) -> Claim<'_> {
        ensure_date(&self.limiter.0, &self.clock);
        self.limiter.claim(n)
    }
}

impl<'a, C: Clock> Clocked<C, Key<'a>> {
    /// See [`Limiter::claim`]. Take the claims at [`now_ns`](Self::now_ns).
    pub fn claim(&self, n: u64) -> Claim<'a> {
        ensure_date(&self.limiter.0, &self.clock);
        self.limiter.claim(n)
    }

    /// See [`Limiter::overflows`].
    pub fn overflows(&self) -> Result<bool, Error> {
        self.limiter.overflows(self.now_ns())
    }
}

impl<C> Clocked<C, Key<'_>> {
    /// See [`Limiter::release`].
    pub fn release(&self, n: u64) -> Result<(), Error> {
        self.limiter.release(n)
    }
}
