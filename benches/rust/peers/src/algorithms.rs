//! The algorithms as a user would write them for one thread: whole nanoseconds, and no checks for overflow.

use crate::{Plan, lacks};
use std::collections::VecDeque;

pub trait Algorithm: Send + Sync + 'static {
    fn new(plan: &Plan) -> Self;
    /// How long until `n` fits: 0 if it does now.
    fn wait(&mut self, n: u64, now: u64) -> u64;
    /// Takes `n` regardless. Like all that follow, it comes after a `wait` at the same time.
    fn take(&mut self, n: u64, now: u64);
    fn give(&mut self, n: u64);
    fn remaining(&self, now: u64) -> u64;
    fn reset_after(&self, now: u64) -> u64;
    fn set_quota(&mut self, plan: &Plan, now: u64);
    fn reset(&mut self);
    /// Takes `n` for later, and returns a mark that no other booking has.
    fn book(&mut self, _n: u64, _now: u64) -> u64 {
        lacks()
    }
    fn is_last(&self, _mark: u64) -> bool {
        lacks()
    }
}

/// A token bucket, kept as the time at which it is full.
pub struct Bucket {
    full_at: u64,
    interval: u64,
    depth: u64,
}

impl Algorithm for Bucket {
    #[inline]
    fn new(plan: &Plan) -> Self {
        let interval = plan.period / plan.limit;
        Self { full_at: 0, interval, depth: interval * plan.burst }
    }
    #[inline]
    fn wait(&mut self, n: u64, now: u64) -> u64 {
        (self.reset_after(now) + n * self.interval).saturating_sub(self.depth)
    }
    #[inline]
    fn take(&mut self, n: u64, now: u64) {
        self.full_at = self.full_at.max(now) + n * self.interval;
    }
    #[inline]
    fn give(&mut self, n: u64) {
        self.full_at = self.full_at.saturating_sub(n * self.interval);
    }
    #[inline]
    fn remaining(&self, now: u64) -> u64 {
        self.depth.saturating_sub(self.reset_after(now)) / self.interval
    }
    #[inline]
    fn reset_after(&self, now: u64) -> u64 {
        self.full_at.saturating_sub(now)
    }
    #[inline]
    fn set_quota(&mut self, plan: &Plan, now: u64) {
        let tokens = (self.depth as f64 - self.reset_after(now) as f64) / self.interval as f64;
        *self = Self::new(plan);
        self.full_at = now + (self.depth as f64 - tokens * self.interval as f64) as u64;
    }
    #[inline]
    fn reset(&mut self) {
        self.full_at = 0;
    }
    #[inline]
    fn book(&mut self, n: u64, now: u64) -> u64 {
        self.take(n, now);
        self.full_at
    }
    #[inline]
    fn is_last(&self, mark: u64) -> bool {
        self.full_at == mark
    }
}

/// Permits, which are also the count of a fixed window.
pub struct Held {
    used: u64,
    limit: u64,
}

impl Algorithm for Held {
    #[inline]
    fn new(plan: &Plan) -> Self {
        Self { used: 0, limit: plan.limit }
    }
    #[inline]
    fn wait(&mut self, n: u64, _: u64) -> u64 {
        if self.used + n <= self.limit { 0 } else { u64::MAX }
    }
    #[inline]
    fn take(&mut self, n: u64, _: u64) {
        self.used += n;
    }
    #[inline]
    fn give(&mut self, n: u64) {
        self.used = self.used.saturating_sub(n);
    }
    #[inline]
    fn remaining(&self, _: u64) -> u64 {
        self.limit.saturating_sub(self.used)
    }
    #[inline]
    fn reset_after(&self, _: u64) -> u64 {
        u64::MAX
    }
    #[inline]
    fn set_quota(&mut self, plan: &Plan, _: u64) {
        self.limit = plan.limit;
    }
    #[inline]
    fn reset(&mut self) {
        self.used = 0;
    }
}

pub struct Fixed {
    count: Held,
    end: u64,
    period: u64,
}

impl Algorithm for Fixed {
    #[inline]
    fn new(plan: &Plan) -> Self {
        Self { count: Held::new(plan), end: 0, period: plan.period }
    }
    #[inline]
    fn wait(&mut self, n: u64, now: u64) -> u64 {
        if now >= self.end {
            (self.end, self.count.used) = (now - now % self.period + self.period, 0);
        }
        self.count.wait(n, now).min(self.end - now)
    }
    #[inline]
    fn take(&mut self, n: u64, now: u64) {
        self.count.take(n, now);
    }
    #[inline]
    fn give(&mut self, n: u64) {
        self.count.give(n);
    }
    #[inline]
    fn remaining(&self, now: u64) -> u64 {
        self.count.remaining(now)
    }
    #[inline]
    fn reset_after(&self, now: u64) -> u64 {
        self.end - now
    }
    #[inline]
    fn set_quota(&mut self, plan: &Plan, _: u64) {
        (self.count.limit, self.period) = (plan.limit, plan.period);
    }
    #[inline]
    fn reset(&mut self) {
        self.count.reset();
    }
}

/// A queue of the live grants, each with its end and its cost.
pub struct Sliding {
    count: Held,
    grants: VecDeque<(u64, u64)>,
    period: u64,
}

impl Algorithm for Sliding {
    #[inline]
    fn new(plan: &Plan) -> Self {
        Self { count: Held::new(plan), grants: VecDeque::new(), period: plan.period }
    }
    #[inline]
    fn wait(&mut self, n: u64, now: u64) -> u64 {
        // A caller whose time is stale counts as the newest one.
        let newest = self.grants.back().map_or(now, |&(end, _)| now.max(end.saturating_sub(self.period)));
        while let Some(&(end, cost)) = self.grants.front()
            && end <= newest
        {
            self.grants.pop_front();
            self.count.used -= cost;
        }
        let mut excess = (self.count.used + n).saturating_sub(self.count.limit);
        if excess == 0 {
            return 0;
        }
        let frees_enough = |&&(_, cost): &&(u64, u64)| {
            excess = excess.saturating_sub(cost);
            excess == 0
        };
        self.grants.iter().find(frees_enough).map_or(u64::MAX, |&(end, _)| end - now)
    }
    #[inline]
    fn take(&mut self, n: u64, now: u64) {
        self.grants.push_back((self.grants.back().map_or(0, |&(end, _)| end).max(now + self.period), n));
        self.count.used += n;
    }
    #[inline]
    fn give(&mut self, mut n: u64) {
        while n > 0
            && let Some((end, cost)) = self.grants.pop_back()
        {
            if cost > n {
                self.grants.push_back((end, cost - n));
            }
            self.count.used -= cost.min(n);
            n -= cost.min(n);
        }
    }
    #[inline]
    fn remaining(&self, now: u64) -> u64 {
        self.count.remaining(now)
    }
    #[inline]
    fn reset_after(&self, now: u64) -> u64 {
        self.grants.back().map_or(0, |&(end, _)| end - now)
    }
    #[inline]
    fn set_quota(&mut self, plan: &Plan, _: u64) {
        (self.count.limit, self.period) = (plan.limit, plan.period);
    }
    #[inline]
    fn reset(&mut self) {
        self.count.reset();
        self.grants.clear();
    }
}
