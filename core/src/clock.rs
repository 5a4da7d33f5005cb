//! Calls that read a clock themselves, and blocking waits.

use crate::raw::{Call, Detail, Op, Outcome, Verdict};
use crate::store::{Store, run_hot};
use crate::{Balance, Decision, Error, FOREVER, Key, LIMITER_WORDS, Limiter, Quota, Refusal, Reservation, Word};

/// A source of nanoseconds that does not go back. Any `Fn() -> u64` is one.
pub trait Clock {
    /// The time, from any origin.
    fn now_ns(&self) -> u64;
}

impl<F: Fn() -> u64> Clock for F {
    #[inline(always)]
    fn now_ns(&self) -> u64 {
        self()
    }
}

/// The system's monotonic clock. On Unix it is `CLOCK_MONOTONIC`, which all processes share.
#[cfg(feature = "std")]
#[derive(Clone, Copy, Debug, Default)]
pub struct Monotonic;

#[cfg(feature = "std")]
impl Clock for Monotonic {
    #[cfg(unix)]
    #[inline]
    fn now_ns(&self) -> u64 {
        let time = rustix::time::clock_gettime(rustix::time::ClockId::Monotonic);
        time.tv_sec as u64 * crate::SECOND + time.tv_nsec as u64
    }

    #[cfg(not(unix))]
    fn now_ns(&self) -> u64 {
        static ORIGIN: std::sync::LazyLock<std::time::Instant> = std::sync::LazyLock::new(std::time::Instant::now);
        ORIGIN.elapsed().as_nanos() as u64
    }
}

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
    clock: C,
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
    pub fn now_ns(&self) -> u64 {
        self.clock.now_ns()
    }

    /// See [`Limiter::allow`].
    #[inline]
    #[must_use]
    pub fn allow(&self, n: u64) -> bool {
        let (store, call) =
            (self.limiter.store(), move |now| Call { op: Op::TryAcquire, n, now, detail: Detail::Refusal });
        match store.mark() {
            // A refusal needs its wait worked out only if it may be stale.
            Some(_) if self.limiter.allow(n, self.now_ns()) => true,
            mark @ Some(_) if unmoved(store, mark) => false,
            _ => self.run(call).1.verdict == Verdict::Admitted,
        }
    }

    /// See [`Limiter::try_acquire`].
    pub fn try_acquire(&self, n: u64) -> Result<Decision, Refusal> {
        self.run(move |now| Call::detailed(Op::TryAcquire, n, now)).1.result()
    }

    /// See [`Limiter::acquire_up_to`].
    pub fn acquire_up_to(&self, n: u64) -> Result<u64, Refusal> {
        self.run(move |now| Call::detailed(Op::AcquireUpTo, n, now)).1.granted()
    }

    /// See [`Limiter::peek`].
    pub fn peek(&self, n: u64) -> Result<Decision, Refusal> {
        self.run(move |now| Call::detailed(Op::Peek, n, now)).1.result()
    }

    /// See [`Limiter::reserve`].
    pub fn reserve(&self, n: u64, max_wait_ns: u64) -> Result<Reservation, Refusal> {
        let (call, outcome) = self.run(move |now| Call::detailed(Op::Reserve { max_wait: max_wait_ns }, n, now));
        Reservation::new(&call, &outcome)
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

    /// See [`Limiter::reset`].
    pub fn reset(&self) -> Result<(), Error> {
        self.limiter.reset(self.now_ns())
    }

    /// Blocks until `n` is granted. A bucket serves callers in the order of their calls; a window lets them race.
    ///
    /// It refuses, taking nothing, as soon as it knows that the wait would be over `max_wait_ns`, or if the queue is
    /// full. The clock must keep the pace of real time.
    #[cfg(feature = "std")]
    pub fn wait(&self, n: u64, max_wait_ns: u64) -> Result<(), Refusal> {
        let reservation = match self.reserve(n, max_wait_ns) {
            Err(Refusal::Error(Error::Unsupported)) => {
                return self.retry_until(n, self.now_ns().saturating_add(max_wait_ns));
            }
            booked => booked?,
        };
        let mut left = reservation.delay_ns();
        while left > 0 {
            std::thread::sleep(core::time::Duration::from_nanos(left));
            left = reservation.ready_at_ns().saturating_sub(self.now_ns());
        }
        Ok(())
    }

    #[cfg(feature = "std")]
    fn retry_until(&self, n: u64, deadline: u64) -> Result<(), Refusal> {
        loop {
            let (call, outcome) = self.run(move |now| Call::detailed(Op::TryAcquire, n, now));
            match outcome.result() {
                Err(Refusal::Limited(Decision { retry_after_ns: wait, .. }))
                    if wait != FOREVER && wait <= deadline.saturating_sub(call.now) =>
                {
                    std::thread::sleep(core::time::Duration::from_nanos(wait));
                }
                result => return result.map(drop),
            }
        }
    }

    /// Another thread can commit with a later reading between our reading and our decision, and ours then looks
    /// too early. So a refusal stands only if nothing moved, or if its wait is still not over at a second reading.
    #[inline(always)]
    fn run(&self, call_at: impl Fn(u64) -> Call + Copy) -> (Call, Outcome) {
        let store = self.limiter.store();
        let mut mark = store.mark();
        let mut now = self.now_ns();
        loop {
            let call = move || call_at(now);
            let (call, mut outcome) = (call(), run_hot(store, call, Outcome::clone));
            if outcome.verdict != Verdict::Limited || unmoved(store, mark) {
                return (call, outcome);
            }
            mark = store.mark();
            now = self.now_ns();
            let elapsed = now.saturating_sub(call.now);
            let decision = &mut outcome.decision;
            if elapsed < decision.retry_after_ns {
                for wait in [&mut decision.retry_after_ns, &mut decision.reset_after_ns] {
                    *wait = if *wait == FOREVER { FOREVER } else { wait.saturating_sub(elapsed) };
                }
                return (Call { now, ..call }, outcome);
            }
        }
    }
}

impl<C: Clock, M: AsRef<[Word]>> Clocked<C, M> {
    /// See [`Limiter::set_quota`].
    pub fn set_quota(&self, quota: Quota) -> Result<(), Error> {
        let limiter = &self.limiter;
        set_freshly(
            &self.clock,
            |now| limiter.set_quota_unless_in_debt(quota, now),
            |now| limiter.set_quota(quota, now),
        )
    }
}

impl<C> Clocked<C, Key<'_>> {
    /// See [`Limiter::release`].
    pub fn release(&self, n: u64) -> Result<(), Error> {
        self.limiter.release(n)
    }
}

/// Changes a quota, so that no grant which came after the reading of `clock` is taken for debt.
pub(crate) fn set_freshly(
    clock: &impl Clock,
    unless_in_debt: impl Fn(u64) -> Result<bool, Error>,
    regardless: impl FnOnce(u64) -> Result<(), Error>,
) -> Result<(), Error> {
    // Debt that is still there at a third reading is real, and not an effect of a stale one.
    if unless_in_debt(clock.now_ns())? || unless_in_debt(clock.now_ns())? { Ok(()) } else { regardless(clock.now_ns()) }
}

#[inline(always)]
fn unmoved(store: &impl Store, mark: Option<u64>) -> bool {
    mark.is_some() && store.mark() == mark
}
