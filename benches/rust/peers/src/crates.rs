//! governor and tokio.

use crate::{Decision, Key, Plan, Subject, lacks};
use governor::clock::{Clock, QuantaClock};
use governor::middleware::{NoOpMiddleware, RateLimitingMiddleware, StateInformationMiddleware};
use governor::nanos::Nanos;
use governor::state::{InMemoryState, NotKeyed, StateStore};
use governor::{Quota, RateLimiter};
use std::cell::Cell;
use std::num::NonZeroU32;
use std::time::Duration;
use tokio::sync::Semaphore;

thread_local!(static NOW: Cell<u64> = const { Cell::new(0) });

/// Hands governor the time that pawl gets as an argument.
#[derive(Default)]
pub struct Supplied;

impl Clock for Supplied {
    type Instant = Nanos;

    #[inline(always)]
    fn now(&self) -> Nanos {
        NOW.get().into()
    }
}

pub type Direct = InMemoryState;
pub type Keyed<K> = governor::state::keyed::DefaultKeyedStateStore<K>;
pub type Plain<C> = NoOpMiddleware<<C as Clock>::Instant>;
pub type Informative = StateInformationMiddleware;

pub struct Governor<S: StateStore, C: Clock, M: RateLimitingMiddleware<C::Instant>>(RateLimiter<S::Key, S, C, M>);

/// governor's calls for one limiter and for a key, under one name. `None` is a cost that can never fit.
pub trait Check<K>: StateStore + Default + Sync + Sized + 'static {
    fn check<C: Clock, M: RateLimitingMiddleware<C::Instant>>(
        limiter: &RateLimiter<Self::Key, Self, C, M>,
        key: &K,
        n: u64,
    ) -> Option<Result<M::PositiveOutcome, M::NegativeOutcome>>;
}

impl Check<()> for Direct {
    #[inline(always)]
    fn check<C: Clock, M: RateLimitingMiddleware<C::Instant>>(
        limiter: &RateLimiter<NotKeyed, Self, C, M>,
        (): &(),
        n: u64,
    ) -> Option<Result<M::PositiveOutcome, M::NegativeOutcome>> {
        if n == 1 { Some(limiter.check()) } else { limiter.check_n(NonZeroU32::new(n as u32)?).ok() }
    }
}

impl<K: Key> Check<K> for Keyed<K> {
    #[inline(always)]
    fn check<C: Clock, M: RateLimitingMiddleware<C::Instant>>(
        limiter: &RateLimiter<K, Self, C, M>,
        key: &K,
        n: u64,
    ) -> Option<Result<M::PositiveOutcome, M::NegativeOutcome>> {
        if n == 1 { Some(limiter.check_key(key)) } else { limiter.check_key_n(key, NonZeroU32::new(n as u32)?).ok() }
    }
}

impl<S: StateStore + Default, C: Clock + Default, M: RateLimitingMiddleware<C::Instant>> Governor<S, C, M> {
    #[inline]
    fn planned(plan: &Plan) -> Self {
        let quota = Quota::with_period(Duration::from_nanos(plan.period / plan.limit)).expect("the rate is too high");
        let burst = NonZeroU32::new(plan.burst as u32).expect("the burst is zero");
        NOW.set(0);
        Self(RateLimiter::new(quota.allow_burst(burst), S::default(), C::default()))
    }
}

impl<K, S: Check<K>> Subject<K> for Governor<S, Supplied, Plain<Supplied>> {
    type Reservation = ();

    #[inline]
    fn new(plan: &Plan) -> Self {
        Self::planned(plan)
    }
    #[inline(always)]
    fn allow(&self, key: &K, n: u64, now: u64) -> bool {
        NOW.set(now);
        matches!(S::check(&self.0, key, n), Some(Ok(())))
    }
}

/// On its default clock, which reads the processor's counter.
impl<K, S: Check<K>> Subject<K> for Governor<S, QuantaClock, Plain<QuantaClock>> {
    type Reservation = ();

    fn new(plan: &Plan) -> Self {
        Self::planned(plan)
    }
    fn allow(&self, _: &K, _: u64, _: u64) -> bool {
        lacks()
    }
    #[inline(always)]
    fn allow_now(&self, key: &K, n: u64) -> bool {
        matches!(S::check(&self.0, key, n), Some(Ok(())))
    }
}

/// governor works out its numbers on request: this asks for those it has, which are fewer than a `Decision` holds.
impl<K, S: Check<K>> Subject<K> for Governor<S, Supplied, Informative> {
    type Reservation = ();

    fn new(plan: &Plan) -> Self {
        Self::planned(plan)
    }
    fn allow(&self, key: &K, n: u64, now: u64) -> bool {
        self.decide(key, n, now).0
    }
    #[inline(always)]
    fn decide(&self, key: &K, n: u64, now: u64) -> (bool, Decision) {
        NOW.set(now);
        let none = Decision::default();
        match S::check(&self.0, key, n) {
            Some(Ok(state)) => (true, Decision { remaining: state.remaining_burst_capacity().into(), ..none }),
            Some(Err(until)) => {
                (false, Decision { retry_after_ns: until.wait_time_from(now.into()).as_nanos() as u64, ..none })
            }
            None => (false, none),
        }
    }
}

pub struct Tokio(Semaphore);

impl Subject<()> for Tokio {
    type Reservation = ();

    #[inline]
    fn new(plan: &Plan) -> Self {
        Self(Semaphore::new(plan.limit as usize))
    }
    #[inline(always)]
    fn allow(&self, (): &(), n: u64, _: u64) -> bool {
        self.0.try_acquire_many(n as u32).map(|permit| permit.forget()).is_ok()
    }
    #[inline(always)]
    fn hold(&self, (): &()) -> bool {
        self.0.try_acquire().is_ok()
    }
    #[inline(always)]
    fn release(&self, (): &(), n: u64) -> bool {
        self.0.add_permits(n as usize);
        true
    }
}
