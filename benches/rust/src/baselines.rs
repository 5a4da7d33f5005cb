//! What a user would write where no peer does the work: a plain algorithm, under a mutex or in a sharded map.

use crate::suite::{Pair, Subject};
use crate::work::{Call, Work};
use dashmap::DashMap;
use std::collections::VecDeque;
use std::sync::Mutex;
use std::time::Instant;

/// An algorithm for one thread, in whole nanoseconds and with no checks for overflow.
pub trait Plain: Send + Sync + 'static {
    fn new(work: &Work) -> Self;
    fn allow(&mut self, now: u64) -> bool;
}

/// A token bucket, kept as the time at which it is full.
#[derive(Clone, Copy)]
pub struct Bucket {
    full_at: u64,
    interval: u64,
    depth: u64,
}

impl Plain for Bucket {
    fn new(work: &Work) -> Self {
        let interval = work.period() / work.limit;
        Self { full_at: 0, interval, depth: interval * work.burst() }
    }
    #[inline]
    fn allow(&mut self, now: u64) -> bool {
        let full_at = self.full_at.max(now) + self.interval;
        (full_at - now <= self.depth).then(|| self.full_at = full_at).is_some()
    }
}

pub struct Fixed {
    used: u64,
    end: u64,
    limit: u64,
    period: u64,
}

impl Plain for Fixed {
    fn new(work: &Work) -> Self {
        Self { used: 0, end: 0, limit: work.limit, period: work.period() }
    }
    #[inline]
    fn allow(&mut self, now: u64) -> bool {
        if now >= self.end {
            (self.end, self.used) = (now - now % self.period + self.period, 0);
        }
        (self.used < self.limit).then(|| self.used += 1).is_some()
    }
}

pub struct Sliding {
    /// When each grant leaves the window, oldest first.
    ends: VecDeque<u64>,
    limit: usize,
    period: u64,
}

impl Plain for Sliding {
    fn new(work: &Work) -> Self {
        Self { ends: VecDeque::new(), limit: work.limit as usize, period: work.period() }
    }
    #[inline]
    fn allow(&mut self, now: u64) -> bool {
        while self.ends.front().is_some_and(|&end| end <= now) {
            self.ends.pop_front();
        }
        (self.ends.len() < self.limit).then(|| self.ends.push_back(now + self.period)).is_some()
    }
}

impl<A: Plain> Subject for Mutex<A> {
    const NAME: &str = "mutex";
    fn new(work: &Work) -> Self {
        Mutex::new(A::new(work))
    }
    #[inline(always)]
    fn allow(&self, call: Call) -> bool {
        self.lock().unwrap().allow(call.now)
    }
}

/// It reads the clock under its lock, so that no reading is stale.
pub struct MutexOnClock<A>(Mutex<A>, Instant);

impl<A: Plain> Subject for MutexOnClock<A> {
    const NAME: &str = "mutex";
    fn new(work: &Work) -> Self {
        Self(Mutex::new(A::new(work)), Instant::now())
    }
    #[inline(always)]
    fn allow(&self, _: Call) -> bool {
        self.0.lock().unwrap().allow(self.1.elapsed().as_nanos() as u64)
    }
}

/// It never forgets a key.
pub struct Sharded<A>(DashMap<String, A>, Work);

impl<A: Plain> Subject for Sharded<A> {
    const NAME: &str = "sharded-map";
    fn new(work: &Work) -> Self {
        Self(DashMap::with_capacity(work.keys.count() as usize), *work)
    }
    #[inline(always)]
    fn allow(&self, call: Call) -> bool {
        let insert = || self.0.entry(call.text().clone()).or_insert_with(|| A::new(&self.1));
        self.0.get_mut(call.text()).unwrap_or_else(insert).allow(call.now)
    }
}

/// Takes from both buckets or from neither. It stops at the first refusal.
#[inline(always)]
pub fn allow_both(pair: &Pair<Mutex<Bucket>>, call: Call) -> bool {
    let mut first = pair.0.lock().unwrap();
    let mut after = *first;
    (after.allow(call.now) && pair.1.allow(call)).then(|| *first = after).is_some()
}
