//! Token buckets with the time supplied, as `bucket/SUBJECT/RATE/admit|refuse/THREADS`.

use crate::rig::Rig;
use governor::clock::Clock;
use governor::middleware::{NoOpMiddleware, StateInformationMiddleware};
use governor::nanos::Nanos;
use governor::state::{InMemoryState, NotKeyed};
use pawl_core::{BareBucket, BareQuota, Limiter, MILLISECOND, Quota, SECOND};
use std::cell::Cell;
use std::hint::black_box;

thread_local!(pub static NOW: Cell<u64> = const { Cell::new(0) });

/// Hands governor the time that pawl gets as an argument.
pub struct Supplied;

impl Clock for Supplied {
    type Instant = Nanos;

    #[inline(always)]
    fn now(&self) -> Nanos {
        NOW.get().into()
    }
}

type Governor = governor::RateLimiter<NotKeyed, InMemoryState, Supplied, NoOpMiddleware<Nanos>>;

pub fn governor_quota(rate: u32, burst: u32) -> governor::Quota {
    let nonzero = |n: u32| n.try_into().expect("rates and bursts are not zero");
    black_box(governor::Quota::per_second(nonzero(rate)).allow_burst(nonzero(burst)))
}

#[derive(Clone, Copy)]
pub struct Case {
    rate: u32,
    admits: bool,
    threads: u64,
    pub burst: u32,
    pub step_ns: u64,
}

impl Case {
    pub fn new(rate: u32, admits: bool, threads: u64) -> Self {
        let (burst, step_ns) = match (admits, threads) {
            (true, 1) => (rate, 2 * MILLISECOND),
            // Threads that each advanced the time would drift apart, so they draw on a burst that outlasts the run.
            (true, _) => (u32::MAX, 0),
            (false, _) => (1, 0),
        };
        Self { rate, admits, threads, burst, step_ns }
    }

    fn quota(self) -> Quota {
        black_box(Quota::token_bucket(self.rate.into(), SECOND).with_burst(self.burst.into()))
    }

    fn governor(self) -> Governor {
        NOW.set(0);
        Governor::direct_with_clock(governor_quota(self.rate, self.burst), Supplied)
    }

    /// `allow` takes one token at the given time. To refuse, the bucket first loses its only token.
    fn add<S: Sync>(self, rig: &mut Rig, subject: &str, make: impl Fn() -> S, allow: impl Fn(&S, u64) -> bool + Sync) {
        let name = format!("bucket/{subject}/{}/{}", self.rate, if self.admits { "admit" } else { "refuse" });
        let prepare = || {
            let state = make();
            assert!(allow(&state, 0), "a new bucket refused");
            state
        };
        // The state and the time are opaque on every call, so that no quota is folded or kept in registers.
        rig.add(&name, self.threads, prepare, |state: &S, index| {
            allow(black_box(state), black_box(index * self.step_ns)) == self.admits
        });
    }
}

pub fn register(rig: &mut Rig) {
    for rate in [1000, 997] {
        for (admits, threads) in [(true, 1), (false, 1), (true, 2), (false, 2)] {
            register_case(rig, Case::new(rate, admits, threads));
        }
    }
}

fn register_case(rig: &mut Rig, case: Case) {
    // Many buckets share one quota, so it lies apart from the bucket.
    let quota = Box::new(BareQuota::new(case.quota()));
    let quota = black_box(&*quota);
    case.add(rig, "fixed", BareBucket::new, move |bucket, now| bucket.under(quota).allow(1, now));

    let limiter = || Limiter::new(case.quota());
    case.add(rig, "changeable", limiter, |limiter, now| limiter.allow(1, now));
    case.add(rig, "decision", limiter, |limiter, now| black_box(limiter.try_acquire(1, now)).is_ok());

    let plain = || case.governor();
    case.add(rig, "governor", plain, |limiter, now| {
        NOW.set(now);
        limiter.check().is_ok()
    });
    // governor works out its numbers on request: ask for those it has, which are fewer than a Decision holds.
    let informative = || case.governor().with_middleware::<StateInformationMiddleware>();
    case.add(rig, "governor-decision", informative, |limiter, now| {
        NOW.set(now);
        let answer = limiter.check().map(|state| state.remaining_burst_capacity());
        black_box(answer.map_err(|refusal| refusal.wait_time_from(now.into()))).is_ok()
    });
}
