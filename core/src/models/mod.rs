//! Loom models of the shipped code. `scripts/loom` runs them, and `scripts/loom-bugs` shows that each can fail.

mod bucket;
mod cancel;
mod counter;
mod fixed;
mod harness;
mod init;
mod joint;
mod keys;
mod overflow;
mod permits;
mod quota;
mod retire;
mod reuse;
mod rings;
mod rules;
mod sliding;
mod sliding_counter;
mod stalls;
mod table;

pub(crate) use harness::before_step;

use crate::{Limiter, Quota, Store};
use std::sync::Arc;

/// `burst` tokens, refilled at one per `period_ns`.
fn one_per(period_ns: u64, burst: u64) -> Quota {
    Quota::token_bucket(1, period_ns).with_burst(burst)
}

/// A full limiter. The `Arc` is not loom's, whose counting would add steps and orderings of its own.
fn full(quota: Quota) -> Arc<Limiter> {
    Arc::new(Limiter::new(quota))
}

/// The whole tokens at time 0, negative in debt. A fraction means that two quotas were mixed.
fn tokens(limiter: &Limiter) -> i64 {
    let balance = limiter.balance(0).unwrap();
    assert_eq!(balance.ticks % balance.ticks_per_token as i64, 0, "a fraction of a token: {balance:?}");
    balance.ticks / balance.ticks_per_token as i64
}

/// The largest cost that would be admitted at `now`.
fn remaining(limiter: &Limiter<impl Store>, now: u64) -> u64 {
    limiter.peek(0, now).unwrap().remaining
}
