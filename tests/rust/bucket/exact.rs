//! Every answer against the model, for calls in time order.
//!
//! The model is fed the limiter's own grants: left to run apart, two right buckets can disagree.

use super::model::{Exact, Model, exact};
use crate::random::{self, for_each_seed, up_to};
use fastrand::Rng;
use pawl_core::Store;
use pawl_core::{BareBucket, BareQuota, Decision, Error, FOREVER, Limiter, Refusal, Reservation};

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

    fn step(&mut self, rng: &mut Rng) {
        self.pass_time(rng);
        let (now, burst) = (self.model.now, self.model.quota.burst);
        let n = up_to(rng, burst + 1);
        match rng.u8(..12) {
            0..5 => self.try_acquire(n),
            5..8 => self.reserve(n, up_to(rng, FOREVER)),
            8 => {
                let there = self.limiter.peek(0, now).unwrap().remaining;
                let granted = self.limiter.acquire_up_to(n, now).unwrap_or(0);
                assert_eq!(granted, n.min(there));
                self.take(granted, now, None);
            }
            9 => {
                self.limiter.refund(n, now, now).unwrap();
                self.model.add(exact(n));
                self.booked.clear();
            }
            // A deeper debt may saturate.
            10 if (&self.model.tokens - exact(n)) / self.balance().1 > exact(-1i64 << 57) => {
                self.limiter.charge(n, now).unwrap();
                self.model.add(-exact(n));
                self.booked.clear();
            }
            _ => {}
        }
        let (error, slack) = (self.balance().0 - &self.model.tokens, self.model.slack());
        assert!(-&slack <= error && error <= slack, "the balance is off by {error} under {:?}", self.model.quota);
    }

    fn pass_time(&mut self, rng: &mut Rng) {
        let Model { quota, now, .. } = self.model;
        let later = match rng.u8(..40) {
            0 => now.saturating_add(up_to(rng, self.model.end_of_life() - now)),
            1..10 => self.model.time_of(exact(up_to(rng, quota.burst))).unwrap_or(now).saturating_sub(rng.u64(..2)),
            10..20 => now.saturating_add(up_to(rng, quota.period_ns / quota.limit.max(1)).saturating_add(1)),
            _ => now,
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
    fn cancel(&mut self, rng: &mut Rng) {
        let Some(last) = self.booked.len().checked_sub(1) else { return };
        let index = if rng.u8(..4) == 0 { rng.usize(..=last) } else { last };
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

    fn set_quota(&mut self, rng: &mut Rng) {
        let (quota, now) = (random::bucket_quota(rng), self.model.now);
        let kept = self.balance().0.min(exact(quota.burst));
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
    for_each_seed(600, |rng| {
        let (quota, origin) = (random::bucket_quota(rng), random::origin(rng));
        let limiter = &Limiter::try_new(quota, origin).unwrap();
        let mut run = Run { limiter, model: Model::full(quota, origin), booked: vec![] };
        for _ in 0..50 {
            run.step(rng);
            match rng.u8(..16) {
                0 => run.set_quota(rng),
                1..5 => (0..3).for_each(|_| run.cancel(rng)),
                _ => {}
            }
        }
    });
}

#[test]
fn a_bare_bucket_agrees_with_exact_fractions() {
    for_each_seed(400, |rng| {
        let (quota, origin) = (random::bucket_quota(rng), random::origin(rng));
        let (bucket, prepared) = (BareBucket::new(), BareQuota::try_new(quota, origin).unwrap());
        let mut run = Run { limiter: &bucket.under(&prepared), model: Model::full(quota, origin), booked: vec![] };
        (0..40).for_each(|_| run.step(rng));
        run.model.advance(run.model.end_of_life());
        (0..10).for_each(|_| run.step(rng));
    });
}
