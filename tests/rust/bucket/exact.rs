//! Every answer against the model, for calls in time order.
//!
//! The model is fed the limiter's own grants: left to run apart, two right buckets can disagree.

use super::model::{Exact, Model, exact};
use crate::random::{Pick, bucket_quota, check, origin, steps, weighted};
use pawl_core::{BareBucket, BareQuota, Decision, Error, FOREVER, Limiter, Quota, Refusal, Reservation, Store};
use proptest::prelude::*;

weighted!(Time: Same 40, WithinAToken 20, WhenDue 9, JustBeforeDue 9, Any 2);
weighted!(Op: Nothing 1, TryAcquire 5, Reserve 3, AcquireUpTo 1, Refund 1, Charge 1);
weighted!(Then: Nothing 11, Cancel 4, SetQuota 1);
weighted!(Booking: Newest 3, Any 1);
type Step = (Time, Op, [Pick; 3]);

struct Run<'a, S> {
    limiter: &'a Limiter<S>,
    model: Model,
    /// What is booked, oldest first, with its cost. `None` cannot be cancelled.
    booked: Vec<Option<(Reservation, u64)>>,
}

impl<S: Store> Run<'_, S> {
    /// The limiter's balance, and its resolution.
    fn balance(&self) -> (Exact, Exact) {
        let balance = self.limiter.balance(self.model.now).unwrap();
        (exact(balance.ticks) / exact(balance.ticks_per_token), exact(1) / exact(balance.ticks_per_token))
    }

    fn step(&mut self, (time, op, [gap, cost, max_wait]): Step) {
        self.pass_time(time, gap);
        let (now, burst) = (self.model.now, self.model.quota.burst);
        let n = cost.up_to(burst + 1);
        match op {
            Op::TryAcquire => self.try_acquire(n),
            Op::Reserve => self.reserve(n, max_wait.up_to(FOREVER)),
            Op::AcquireUpTo => {
                let there = self.limiter.peek(0, now).unwrap().remaining;
                let granted = self.limiter.acquire_up_to(n, now).unwrap_or(0);
                assert_eq!(granted, n.min(there));
                self.take(granted, now, None);
            }
            Op::Refund => {
                self.limiter.refund(n, now, now).unwrap();
                self.model.add(exact(n));
                self.booked.clear();
            }
            // A deeper debt may saturate.
            Op::Charge if (&self.model.tokens - exact(n)) / self.balance().1 > exact(-1i64 << 57) => {
                self.limiter.charge(n, now).unwrap();
                self.model.add(-exact(n));
                self.booked.clear();
            }
            _ => {}
        }
        let (error, slack) = (self.balance().0 - &self.model.tokens, self.model.slack());
        assert!(-&slack <= error && error <= slack, "the balance is off by {error} under {:?}", self.model.quota);
    }

    fn pass_time(&mut self, time: Time, gap: Pick) {
        let Model { quota, now, .. } = self.model;
        let due = || self.model.time_of(exact(gap.up_to(quota.burst))).unwrap_or(now);
        let later = match time {
            Time::Same => now,
            Time::WithinAToken => now.saturating_add(gap.up_to(quota.period_ns / quota.limit.max(1)).saturating_add(1)),
            Time::WhenDue => due(),
            Time::JustBeforeDue => due().saturating_sub(1),
            Time::Any => now.saturating_add(gap.up_to(self.model.end_of_life() - now)),
        };
        if (now..=self.model.end_of_life()).contains(&later) {
            self.model.advance(later);
        }
    }

    /// Records a grant that acts at `time`, which must be neither early nor late.
    fn take(&mut self, n: u64, time: u64, reservation: Option<Reservation>) {
        if n > 0 {
            let by_then = &self.model.tokens + self.model.rate() * exact(time - self.model.now);
            assert!(n <= self.model.quota.burst && by_then + self.model.slack() >= exact(n), "too much");
            assert!(self.model.time_of(exact(n)).is_none_or(|due| time <= due), "too late");
            self.model.add(-exact(n));
            self.booked.push(reservation.map(|reservation| (reservation, n)));
        }
    }

    fn try_acquire(&mut self, n: u64) {
        let now = self.model.now;
        let (peeked, answer) = (self.limiter.peek(n, now), self.limiter.try_acquire(n, now));
        match answer {
            Ok(decision) => {
                assert!(peeked.is_ok() && decision.retry_after_ns == 0);
                self.take(n, now, None);
                self.check_numbers(decision);
            }
            Err(refusal) => {
                assert_eq!(peeked, answer);
                if let Some(retry_at) = self.check_refusal(n, refusal) {
                    assert!(self.limiter.peek(n, retry_at).is_ok(), "the wait is too short");
                    assert!(self.limiter.peek(n, retry_at - 1).is_err(), "the wait is too long");
                }
            }
        }
    }

    fn reserve(&mut self, n: u64, max_wait: u64) {
        let Model { quota, now, .. } = self.model;
        match self.limiter.reserve(n, max_wait, now) {
            Ok(booked) => {
                let decision = booked.decision();
                assert!(booked.delay_ns() <= max_wait && booked.ready_at_ns() == now + booked.delay_ns());
                self.take(n, booked.ready_at_ns(), Some(booked));
                assert!(n == 0 || quota.queue == 0 || self.balance().0 >= -exact(quota.queue), "the queue overflowed");
                self.check_numbers(decision);
            }
            Err(refusal) => {
                let Some(retry_at) = self.check_refusal(n, refusal) else { return };
                if let Some(due) = self.model.time_of(exact(n)) {
                    let room = if quota.queue == 0 { now } else { self.room_for(n) };
                    assert!(retry_at <= due.saturating_sub(max_wait).max(room), "a slot was free");
                }
                assert!(self.limiter.reserve(n, max_wait, retry_at - 1).is_err(), "the wait is too long");
                if retry_at <= self.model.end_of_life() {
                    self.model.advance(retry_at);
                    let booked = self.limiter.reserve(n, max_wait, retry_at).expect("the wait is too short");
                    self.take(n, booked.ready_at_ns(), Some(booked));
                }
            }
        }
    }

    /// When booking `n` would leave no more than the queue owed.
    fn room_for(&self, n: u64) -> u64 {
        self.model.time_of(exact(n) - exact(self.model.quota.queue)).unwrap()
    }

    /// Returns the time to retry at, if there is one.
    fn check_refusal(&self, n: u64, refusal: Refusal) -> Option<u64> {
        let due = self.model.time_of(exact(n));
        assert!(n > 0 && due != Some(self.model.now), "too little");
        match refusal {
            Refusal::Limited(decision) => {
                self.check_numbers(decision);
                let retry_at = self.model.now + decision.retry_after_ns;
                assert!(retry_at > self.model.now && due.is_none_or(|due| retry_at <= due));
                return Some(retry_at);
            }
            Refusal::Never(decision) => {
                self.check_numbers(decision);
                assert_eq!((due, decision.retry_after_ns), (None, FOREVER));
            }
            Refusal::Error(error) => {
                assert!(error == Error::Range && due.is_none_or(|due| due > self.model.end_of_life()));
            }
        }
        None
    }

    fn check_numbers(&self, decision: Decision) {
        let (Model { quota, now, .. }, limiter) = (&self.model, self.limiter);
        assert!(limiter.peek(decision.remaining, *now).is_ok() && limiter.peek(decision.remaining + 1, *now).is_err());
        let full_at = now.saturating_add(decision.reset_after_ns);
        assert!(self.model.time_of(exact(quota.burst)).is_none_or(|due| full_at <= due));
        if decision.reset_after_ns != FOREVER && full_at <= self.model.end_of_life() {
            assert!(limiter.peek(quota.burst, full_at).is_ok());
            assert!(full_at == *now || limiter.peek(quota.burst, full_at - 1).is_err());
        }
    }
}

impl Run<'_, [pawl_core::Word; pawl_core::LIMITER_WORDS]> {
    fn cancel(&mut self, (booking, which): (Booking, Pick)) {
        let Some(last) = self.booked.len().checked_sub(1) else { return };
        let index = if booking == Booking::Any { which.evenly(last as u64) as usize } else { last };
        let Some((reservation, n)) = self.booked[index].take() else { return };
        let (now, ready_at) = (self.model.now, reservation.ready_at_ns());
        let cancelled = self.limiter.cancel(reservation, now).unwrap();
        // At its very time, a fast bucket may have refilled past the booking.
        if index != last || now != ready_at {
            assert_eq!(cancelled, index == last && now < ready_at);
        }
        if cancelled {
            self.booked.pop();
            self.model.add(exact(n));
        }
    }

    fn set_quota(&mut self, quota: Quota) {
        let (now, kept) = (self.model.now, self.balance().0.min(exact(quota.burst)));
        self.limiter.set_quota(quota, now).unwrap();
        assert_eq!(self.limiter.quota(), Ok(quota));
        for (reservation, _) in self.booked.drain(..).flatten() {
            assert_eq!(self.limiter.cancel(reservation, now), Ok(false));
        }
        self.model = Model::full(quota, now);
        let (balance, tick) = self.balance();
        if &kept / &tick < exact(-1i64 << 61) {
            assert!(balance / tick <= exact(-1i64 << 61), "a debt that may saturate was forgiven");
            self.limiter.reset(now).unwrap();
        } else {
            assert!(balance <= kept && &balance + tick > kept, "{kept} became {balance}");
            self.model.tokens = balance;
        }
    }
}

#[test]
fn a_changeable_bucket_agrees_with_exact_fractions() {
    let step = (any::<(Step, Then, [(Booking, Pick); 3])>(), bucket_quota());
    check(600, (bucket_quota(), origin(), steps(50, step)), |(quota, origin, steps)| {
        let limiter = &Limiter::try_new(quota, origin).unwrap();
        let mut run = Run { limiter, model: Model::full(quota, origin), booked: vec![] };
        for ((step, then, bookings), quota) in steps {
            run.step(step);
            match then {
                Then::SetQuota => run.set_quota(quota),
                Then::Cancel => bookings.into_iter().for_each(|booking| run.cancel(booking)),
                Then::Nothing => {}
            }
        }
    });
}

#[test]
fn a_bare_bucket_agrees_with_exact_fractions() {
    let (young, old) = (steps(40, any::<Step>()), steps(10, any::<Step>()));
    check(400, (bucket_quota(), origin(), young, old), |(quota, origin, young, old)| {
        let (bucket, prepared) = (BareBucket::new(), BareQuota::try_new(quota, origin).unwrap());
        let mut run = Run { limiter: &bucket.under(&prepared), model: Model::full(quota, origin), booked: vec![] };
        young.into_iter().for_each(|step| run.step(step));
        run.model.advance(run.model.end_of_life());
        old.into_iter().for_each(|step| run.step(step));
    });
}
