//! The operations of a limiter, wherever its state lives.

use super::reservation::Reservation;
use super::store::{Limiter, Store, in_steps};
use crate::algorithm::{Refund, Write};
use crate::state::in_turn;
use crate::types::{Balance, Decision, Error, Quota, Refusal};

/// A refusal or an error, for a caller that asks no more.
struct Refused;

impl From<Error> for Refused {
    fn from(_: Error) -> Self {
        Self
    }
}

impl<S: Store> Limiter<S> {
    /// Takes `n` if it is there. This is [`try_acquire`](Self::try_acquire) without the details; an error refuses.
    #[inline(always)]
    #[must_use]
    pub fn allow(&self, n: u64, now: u64) -> bool {
        let admitted: Result<(), Refused> = self.0.update_inline(
            now,
            #[inline(always)]
            move |it, _| it.take(n).map(|write| (write, ())).ok_or(Refused),
        );
        admitted.is_ok()
    }

    /// Takes `n` if it is there, and says where the limiter stands.
    #[inline(always)]
    pub fn try_acquire(&self, n: u64, now: u64) -> Result<Decision, Refusal> {
        self.0.update_inline(
            now,
            #[inline(always)]
            move |it, _| {
                let write = it.acquire(n)?;
                Ok((write, it.describe(write)))
            },
        )
    }

    /// Takes as much of `n` as a bucket has, and returns how much that was. An empty bucket refuses as for a cost of 1.
    pub fn acquire_up_to(&self, n: u64, now: u64) -> Result<u64, Refusal> {
        self.acquire_up_to_in_detail(n, now).map(|(granted, _)| granted)
    }

    #[doc(hidden)]
    pub fn acquire_up_to_in_detail(&self, n: u64, now: u64) -> Result<(u64, Decision), Refusal> {
        self.0.update(now, move |it, _| {
            // With nothing there it asks for 1, so that the refusal says when that comes.
            let n = it.bucket().map(|_| it.describe(Write::Nothing))?.remaining.max(1).min(n);
            it.acquire(n).map(|write| (write, (n, it.describe(write))))
        })
    }

    /// What [`try_acquire`](Self::try_acquire) would answer, taking nothing. The numbers describe the untouched limiter.
    pub fn peek(&self, n: u64, now: u64) -> Result<Decision, Refusal> {
        self.0.update(now, move |it, _| Ok((it.acquire(n)?.probe(), it.describe(Write::Nothing))))
    }

    /// Books a bucket's `n` tokens for the earliest time, if that is at most `max_wait_ns` away and the queue has room.
    pub fn reserve(&self, n: u64, max_wait_ns: u64, now: u64) -> Result<Reservation, Refusal> {
        Reservation::book(&self.0, n, max_wait_ns, now)
    }

    /// The delay until a bucket has given `n` to callers who take it as it comes. It books nothing, and `n` may be over
    /// the burst: code that keeps its own queue of waiters asks with their total cost. For 0 it is until any debt is paid.
    ///
    /// It refuses if that is over `max_wait_ns` or the queue has no room, and `Never` if even a full bucket would.
    /// Under a limit of 0 the delay can be [`FOREVER`](crate::FOREVER). It does not ask whether a new key finds room.
    pub fn forecast(&self, n: u64, max_wait_ns: u64, now: u64) -> Result<u64, Refusal> {
        self.forecast_in_detail(n, max_wait_ns, now).map(|(delay, _)| delay)
    }

    #[doc(hidden)]
    pub fn forecast_in_detail(&self, n: u64, max_wait_ns: u64, now: u64) -> Result<(u64, Decision), Refusal> {
        self.0.update(now, move |it, _| {
            Ok((Write::Nothing, (it.bucket()?.forecast(n, max_wait_ns)?, it.describe(Write::Nothing))))
        })
    }

    /// Gives back a reservation that was not acted on, and says whether it could.
    ///
    /// It can if the reservation's time has not passed, nothing later is still booked, and the quota is unchanged.
    /// Giving back from the middle of the queue would let two callers act at one time. A reservation of another limiter
    /// or key is [`Error::OtherLimiter`], and its tokens stay taken there.
    pub fn cancel(&self, reservation: Reservation, now: u64) -> Result<bool, Error> {
        reservation.receipt.cancel(self, now)
    }

    /// Gives back `n` of what was granted at `granted_at`, when the real cost was lower. It stops at full.
    ///
    /// A bucket ignores `granted_at`. A window or a counter gives nothing back once that grant has stopped counting; with a
    /// clock, read it just before acquiring, or after a wait just after it. A sliding window gives back its oldest unexpired
    /// grants, and in a table has no refund. A key in the overflow gets nothing back.
    pub fn refund(&self, n: u64, granted_at: u64, now: u64) -> Result<(), Error> {
        let refund = Refund::new(n, self.0.own_time(granted_at));
        in_steps(refund, |refund| self.0.update(now, move |it, _| it.refund(refund)))
    }

    /// Takes `n` regardless, when the real cost was higher. A bucket goes into debt; a window is blocked for one period
    /// at most. Debt stops growing at the end of the limiter's life, and calls then get [`Error::Range`].
    pub fn charge(&self, n: u64, now: u64) -> Result<(), Error> {
        self.0.update(now, move |it, _| Ok((it.charge(n)?, ())))
    }

    /// A bucket's exact balance, debt included.
    pub fn balance(&self, now: u64) -> Result<Balance, Error> {
        self.0.update(now, |it, _| Ok((Write::Nothing, it.bucket()?.balance())))
    }

    /// The quota in force.
    pub fn quota(&self) -> Result<Quota, Error> {
        self.0.quota_in_force()
    }

    /// Forgets all usage, and any time later than `now` that a wrong clock has left. Held permits stay held.
    pub fn reset(&self, now: u64) -> Result<(), Error> {
        in_turn(self.0.lock_word(), || self.0.forget_usage(now))
    }
}
