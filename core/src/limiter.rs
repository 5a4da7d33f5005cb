//! The operations of a limiter, wherever its state lives.

use crate::raw::{Call, Detail, Op, Outcome, Verdict};
use crate::store::{Store, run_hot};
use crate::{Balance, Decision, Error, LIMITER_WORDS, Quota, Refusal, Reservation, Word};

/// A rate limiter that any number of threads and interrupts can share.
///
/// Every call takes `now`, in nanoseconds from any origin. Times may arrive out of order: in a decision an older one
/// never creates capacity, and one before the limiter's creation counts as its creation. A cost `n` is granted whole
/// or not at all. An operation that the algorithm lacks is [`Error::Unsupported`].
/// [`with_clock`](Self::with_clock) gives calls that read the time themselves, and a blocking `wait`.
///
/// `S` is where the state lives:
///
/// | From | Type | Holds |
/// |---|---|---|
/// | [`new`](Self::new), [`try_new`](Self::try_new) | `Limiter` | A bucket or a fixed window |
/// | [`with_log`](Limiter::with_log) | `Limiter<[Word; N]>` | A sliding window, with no allocation |
/// | `allocate` (`std`) | `Limiter<Box<[Word]>>` | Any of them, on the heap |
/// | `shared` (`std`) | `Limiter<Mapping>` | Any of them, in a file that processes share |
/// | [`Table::key`](crate::Table::key) | `Limiter<Key>` | One key of a table |
#[derive(Clone, Copy, Debug)]
#[repr(transparent)]
pub struct Limiter<S = [Word; LIMITER_WORDS]>(pub(crate) S);

impl<S: Store> Limiter<S> {
    /// Takes `n` if it is there. This is [`try_acquire`](Self::try_acquire) without the details; an error refuses.
    #[inline(always)]
    #[must_use]
    pub fn allow(&self, n: u64, now: u64) -> bool {
        let call = move || Call { op: Op::TryAcquire, n, now, detail: Detail::Admission };
        run_hot(&self.0, call, |outcome| outcome.verdict == Verdict::Admitted)
    }

    /// Takes `n` if it is there, and says where the limiter stands.
    #[inline(always)]
    pub fn try_acquire(&self, n: u64, now: u64) -> Result<Decision, Refusal> {
        run_hot(&self.0, move || Call::detailed(Op::TryAcquire, n, now), Outcome::result)
    }

    /// Takes as much of `n` as a bucket has, and returns how much that was. An empty bucket refuses as for a cost of 1.
    #[inline]
    pub fn acquire_up_to(&self, n: u64, now: u64) -> Result<u64, Refusal> {
        run_hot(&self.0, move || Call::detailed(Op::AcquireUpTo, n, now), Outcome::granted)
    }

    /// What [`try_acquire`](Self::try_acquire) would answer, taking nothing. The numbers describe the untouched limiter.
    #[inline]
    pub fn peek(&self, n: u64, now: u64) -> Result<Decision, Refusal> {
        run_hot(&self.0, move || Call::detailed(Op::Peek, n, now), Outcome::result)
    }

    /// Books a bucket's earliest slot for `n`, if that is at most `max_wait_ns` away and the queue has room.
    #[inline]
    pub fn reserve(&self, n: u64, max_wait_ns: u64, now: u64) -> Result<Reservation, Refusal> {
        let call = move || Call::detailed(Op::Reserve { max_wait: max_wait_ns }, n, now);
        run_hot(&self.0, call, move |outcome| Reservation::new(&call(), outcome))
    }

    /// Gives back a reservation that this limiter made and that was not acted on, and says whether it could.
    ///
    /// It can if the reservation's time has not passed, nothing later is still booked, and the quota is unchanged.
    /// Giving back from the middle of the queue would let two callers act in one slot.
    #[inline]
    pub fn cancel(&self, reservation: Reservation, now: u64) -> Result<bool, Error> {
        run_hot(&self.0, move || reservation.receipt.cancellation(now), Outcome::done)
    }

    /// Gives back `n` of what was granted at `granted_at`, when the real cost was lower. It stops at full.
    ///
    /// A bucket ignores `granted_at`. A window gives nothing back once that grant has stopped counting; with a clock,
    /// read it before acquiring. A sliding window forgives its oldest live grants, and in a table has no refund.
    #[inline]
    pub fn refund(&self, n: u64, granted_at: u64, now: u64) -> Result<(), Error> {
        run_hot(&self.0, move || Call::quiet(Op::Refund { granted_at }, n, now), Outcome::done).map(drop)
    }

    /// Takes `n` regardless, when the real cost was higher. A bucket goes into debt; a window is blocked for one period
    /// at most. Debt stops growing at the end of the limiter's life, and calls then get [`Error::Range`].
    #[inline]
    pub fn charge(&self, n: u64, now: u64) -> Result<(), Error> {
        run_hot(&self.0, move || Call::quiet(Op::Charge, n, now), Outcome::done).map(drop)
    }

    /// A bucket's exact balance, debt included.
    #[inline]
    pub fn balance(&self, now: u64) -> Result<Balance, Error> {
        run_hot(
            &self.0,
            move || Call::quiet(Op::Balance, 0, now),
            |outcome| outcome.done().map(|_| Balance { ticks: outcome.count as i64, ticks_per_token: outcome.value }),
        )
    }

    /// The quota in force.
    pub fn quota(&self) -> Result<Quota, Error> {
        self.0.quota()
    }

    /// Forgets all usage.
    pub fn reset(&self, now: u64) -> Result<(), Error> {
        self.0.reset(now)
    }

    #[doc(hidden)]
    #[inline(always)]
    pub fn store(&self) -> &S {
        &self.0
    }
}
