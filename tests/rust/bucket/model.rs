//! The textbook token bucket, in exact fractions, for calls in time order.

use num_bigint::BigInt;
use num_rational::BigRational;
use pawl_core::{HOUR, Quota};

pub type Exact = BigRational;

pub fn exact(number: impl Into<BigInt>) -> Exact {
    Exact::from_integer(number.into())
}

pub struct Model {
    pub quota: Quota,
    pub origin: u64,
    pub now: u64,
    pub tokens: Exact,
}

impl Model {
    pub fn full(quota: Quota, now: u64) -> Self {
        Self { quota, origin: now, now, tokens: exact(quota.burst) }
    }

    /// Tokens per nanosecond.
    pub fn rate(&self) -> Exact {
        exact(self.quota.limit) / exact(self.quota.period_ns)
    }

    pub fn advance(&mut self, now: u64) {
        self.add(self.rate() * exact(now - self.now));
        self.now = now;
    }

    pub fn add(&mut self, tokens: Exact) {
        self.tokens = (&self.tokens + tokens).min(exact(self.quota.burst));
    }

    /// The first time at which the bucket holds `tokens`, unless the clock ends before.
    pub fn time_of(&self, tokens: Exact) -> Option<u64> {
        if self.tokens >= tokens {
            Some(self.now)
        } else if self.quota.limit == 0 || tokens > exact(self.quota.burst) {
            None
        } else {
            (exact(self.now) + (tokens - &self.tokens) / self.rate()).ceil().to_integer().try_into().ok()
        }
    }

    /// How far a limiter may run ahead: 1 ns of refill, or more if the bucket takes over 2^59 ns (18 years) to fill.
    pub fn slack(&self) -> Exact {
        if self.quota.limit == 0 { exact(0) } else { self.rate().max(exact(self.quota.burst) / exact(1u64 << 59)) }
    }

    /// The last time at which a limiter promises to be right.
    pub fn end_of_life(&self) -> u64 {
        let years = match self.rate() {
            rate if rate <= exact(1) => 50,
            rate if rate <= exact(10) => 10,
            _ => 1,
        };
        self.origin.saturating_add(years * 8766 * HOUR)
    }
}
