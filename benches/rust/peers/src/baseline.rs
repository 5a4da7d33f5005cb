//! The baselines: an algorithm under a mutex, or a sharded map of them that never forgets a key.

use crate::algorithms::Algorithm;
use crate::{Decision, Key, Plan, Subject, lacks};
use dashmap::DashMap;
use std::sync::{Mutex, RwLock};
use std::time::Instant;

/// Where the limiters are, and how one is locked.
pub trait Store<K>: Sync + 'static {
    type Limiter: Algorithm;
    fn new(plan: &Plan) -> Self;
    fn with<R>(&self, key: &K, call: impl FnOnce(&mut Self::Limiter) -> R) -> R;
    fn set_quota(&self, plan: &Plan, now: u64);
    fn remove(&self, _: &K) -> bool {
        lacks()
    }
}

pub struct Locked<A>(Mutex<A>);

impl<A: Algorithm> Store<()> for Locked<A> {
    type Limiter = A;

    #[inline]
    fn new(plan: &Plan) -> Self {
        Self(Mutex::new(A::new(plan)))
    }
    #[inline(always)]
    fn with<R>(&self, (): &(), call: impl FnOnce(&mut A) -> R) -> R {
        call(&mut self.0.lock().expect("no thread panicked"))
    }
    #[inline]
    fn set_quota(&self, plan: &Plan, now: u64) {
        self.with(&(), |limiter| limiter.set_quota(plan, now));
    }
}

pub struct Sharded<K, A> {
    limiters: DashMap<K, A>,
    /// The quota of a new key.
    plan: RwLock<Plan>,
}

impl<K: Key, A: Algorithm> Store<K> for Sharded<K, A> {
    type Limiter = A;

    fn new(plan: &Plan) -> Self {
        Self { limiters: DashMap::with_capacity(plan.capacity as usize), plan: RwLock::new(*plan) }
    }
    #[inline(always)]
    fn with<R>(&self, key: &K, call: impl FnOnce(&mut A) -> R) -> R {
        let fresh = || A::new(&self.plan.read().expect("no thread panicked"));
        let known = self.limiters.get_mut(key);
        call(&mut known.unwrap_or_else(|| self.limiters.entry(key.clone()).or_insert_with(fresh)))
    }
    fn set_quota(&self, plan: &Plan, now: u64) {
        *self.plan.write().expect("no thread panicked") = *plan;
        self.limiters.iter_mut().for_each(|mut limiter| limiter.set_quota(plan, now));
    }
    #[inline]
    fn remove(&self, key: &K) -> bool {
        self.limiters.remove(key).is_some()
    }
}

pub struct Baseline<S> {
    store: S,
    /// Only a subject that reads the clock has one.
    origin: Option<Instant>,
}

#[inline(always)]
fn try_take(limiter: &mut impl Algorithm, n: u64, now: u64) -> u64 {
    let wait = limiter.wait(n, now);
    if wait == 0 {
        limiter.take(n, now);
    }
    wait
}

#[inline(always)]
fn answer(limiter: &impl Algorithm, wait: u64, now: u64) -> (bool, Decision) {
    let (remaining, reset_after_ns) = (limiter.remaining(now), limiter.reset_after(now));
    (wait == 0, Decision { remaining, retry_after_ns: wait, reset_after_ns })
}

impl<S> Baseline<S> {
    /// Runs `change` on a limiter that has caught up with `now`.
    #[inline(always)]
    fn change<K>(&self, key: &K, now: u64, change: impl FnOnce(&mut S::Limiter)) -> bool
    where
        S: Store<K>,
    {
        self.store.with(key, |limiter| {
            limiter.wait(0, now);
            change(limiter);
        });
        true
    }
}

impl<K, S: Store<K>> Subject<K> for Baseline<S> {
    /// The delay, the cost and the mark.
    type Reservation = [u64; 3];

    #[inline]
    fn new(plan: &Plan) -> Self {
        Self { store: S::new(plan), origin: (plan.op == "allow@clock").then(Instant::now) }
    }
    #[inline(always)]
    fn allow(&self, key: &K, n: u64, now: u64) -> bool {
        self.store.with(key, |limiter| try_take(limiter, n, now) == 0)
    }
    #[inline]
    fn allow_now(&self, key: &K, n: u64) -> bool {
        self.origin.is_some_and(|origin| self.allow(key, n, origin.elapsed().as_nanos() as u64))
    }
    #[inline]
    fn decide(&self, key: &K, n: u64, now: u64) -> (bool, Decision) {
        self.store.with(key, |limiter| {
            let wait = try_take(limiter, n, now);
            answer(limiter, wait, now)
        })
    }
    #[inline]
    fn peek(&self, key: &K, n: u64, now: u64) -> (bool, Decision) {
        self.store.with(key, |limiter| {
            let wait = limiter.wait(n, now);
            answer(limiter, wait, now)
        })
    }
    #[inline]
    fn up_to(&self, key: &K, n: u64, now: u64) -> u64 {
        self.store.with(key, |limiter| {
            let granted = limiter.remaining(now).min(n);
            limiter.take(granted, now);
            granted
        })
    }
    #[inline]
    fn reserve(&self, key: &K, n: u64, max_wait: u64, now: u64) -> Option<[u64; 3]> {
        self.store.with(key, |limiter| {
            let delay = limiter.wait(n, now);
            (delay <= max_wait).then(|| [delay, n, limiter.book(n, now)])
        })
    }
    #[inline]
    fn cancel(&self, key: &K, [_, n, mark]: [u64; 3], _: u64) -> bool {
        self.store.with(key, |limiter| limiter.is_last(mark).then(|| limiter.give(n)).is_some())
    }
    #[inline]
    fn refund(&self, key: &K, n: u64, now: u64) -> bool {
        self.change(key, now, |limiter| limiter.give(n))
    }
    #[inline]
    fn charge(&self, key: &K, n: u64, now: u64) -> bool {
        self.change(key, now, |limiter| limiter.take(n, now))
    }
    #[inline]
    fn balance(&self, key: &K, now: u64) -> i64 {
        self.store.with(key, |limiter| limiter.remaining(now) as i64)
    }
    #[inline]
    fn reset(&self, key: &K, now: u64) -> bool {
        self.change(key, now, Algorithm::reset)
    }
    #[inline]
    fn release(&self, key: &K, n: u64) -> bool {
        self.refund(key, n, 0)
    }
    #[inline]
    fn all(&self, other: &Self, key: &K, n: u64, now: u64) -> bool {
        self.store.with(key, |first| {
            let both = first.wait(n, now) == 0 && other.allow(key, n, now);
            both.then(|| first.take(n, now)).is_some()
        })
    }
    #[inline]
    fn set_quota(&self, plan: &Plan, now: u64) -> bool {
        self.store.set_quota(plan, now);
        true
    }
    #[inline]
    fn add(&self, key: &K, plan: &Plan, now: u64) -> bool {
        self.change(key, now, |limiter| limiter.set_quota(plan, now))
    }
    #[inline]
    fn set(&self, key: &K, plan: &Plan, now: u64) -> bool {
        self.change(key, now, |limiter| *limiter = Algorithm::new(plan))
    }
    #[inline]
    fn del(&self, key: &K) -> bool {
        self.store.remove(key)
    }
    #[inline]
    fn parse(text: &str) -> Option<(u64, u64)> {
        let (limit, unit) = text.split_once('/')?;
        let seconds = match unit.trim() {
            "s" => 1,
            "m" => 60,
            "h" => 3600,
            _ => return None,
        };
        Some((limit.trim().parse().ok()?, seconds * 1_000_000_000))
    }
}
