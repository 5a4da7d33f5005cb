//! governor and tokio as subjects.

use crate::suite::Subject;
use crate::work::{Call, Work};
use governor::clock::{Clock, DefaultClock};
use governor::middleware::{NoOpMiddleware, RateLimitingMiddleware, StateInformationMiddleware};
use governor::nanos::Nanos;
use governor::state::keyed::DefaultKeyedStateStore;
use governor::state::{InMemoryState, StateStore};
use governor::{Quota, RateLimiter};
use std::cell::Cell;
use std::hint::black_box;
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

type Plain<S, C> = RateLimiter<<S as StateStore>::Key, S, C, NoOpMiddleware<<C as Clock>::Instant>>;

pub type Governor = Plain<InMemoryState, Supplied>;
pub type GovernorTexts = Plain<DefaultKeyedStateStore<String>, Supplied>;
pub type GovernorIntegers = Plain<DefaultKeyedStateStore<u64>, Supplied>;
pub type GovernorOnClock = Plain<InMemoryState, DefaultClock>;
pub type GovernorTextsOnClock = Plain<DefaultKeyedStateStore<String>, DefaultClock>;
/// It also gives its numbers, which are fewer than pawl's `Decision` holds.
pub type GovernorDeciding = RateLimiter<governor::state::NotKeyed, InMemoryState, Supplied, StateInformationMiddleware>;

#[inline(always)]
fn governor<S, C, M>(work: &Work) -> RateLimiter<S::Key, S, C, M>
where
    S: StateStore + Default,
    C: Clock + Default,
    M: RateLimitingMiddleware<C::Instant>,
{
    let quota = Quota::with_period(Duration::from_nanos(work.period() / work.limit)).unwrap();
    NOW.set(0);
    RateLimiter::new(quota.allow_burst(NonZeroU32::new(work.burst() as u32).unwrap()), S::default(), C::default())
}

macro_rules! subject {
    ($type:ty, |$self:ident, $call:ident| $allow:expr) => {
        impl Subject for $type {
            const NAME: &str = "governor";
            #[inline(always)]
            fn new(work: &Work) -> Self {
                governor(work)
            }
            #[inline(always)]
            fn allow(&$self, $call: Call) -> bool {
                $allow
            }
        }
    };
}

#[inline(always)]
fn at<'a, T>(call: Call, limiter: &'a T) -> &'a T {
    NOW.set(call.now);
    limiter
}

subject!(Governor, |self, call| at(call, self).check().is_ok());
subject!(GovernorTexts, |self, call| at(call, self).check_key(call.text()).is_ok());
subject!(GovernorIntegers, |self, call| at(call, self).check_key(&call.key).is_ok());
subject!(GovernorOnClock, |self, _call| self.check().is_ok());
subject!(GovernorTextsOnClock, |self, call| self.check_key(call.text()).is_ok());
subject!(GovernorDeciding, |self, call| {
    let result = at(call, self).check();
    black_box(match &result {
        Ok(state) => state.remaining_burst_capacity().into(),
        Err(until) => until.wait_time_from(call.now.into()).as_nanos() as u64,
    });
    result.is_ok()
});

impl Subject for Semaphore {
    const NAME: &str = "tokio";
    fn new(work: &Work) -> Self {
        Semaphore::new(work.limit as usize)
    }
    fn allow(&self, _: Call) -> bool {
        self.try_acquire().map(|permit| permit.forget()).is_ok()
    }
}
