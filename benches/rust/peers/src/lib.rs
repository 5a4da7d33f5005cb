//! What pawl is timed beside, behind one trait. The C benchmarks reach the same code through `c.rs`.

mod algorithms;
mod baseline;
mod c;
mod crates;
mod plan;

pub use plan::Plan;

use algorithms::{Algorithm, Bucket, Fixed, Held, Sliding};
use baseline::{Baseline, Locked, Sharded};
use crates::{Governor, Informative, Plain, Supplied, Tokio};
use governor::clock::QuantaClock;
use std::hash::Hash;

/// Where a limiter stands, laid out as `pawl_decision`.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Decision {
    pub remaining: u64,
    pub retry_after_ns: u64,
    pub reset_after_ns: u64,
}

/// A limiter for each `K`, or one alone if `K` is `()`. The methods mean what pawl's do, and `true` is success.
/// A subject leaves out those that it lacks.
#[allow(unused_variables)]
pub trait Subject<K>: Sync + 'static {
    type Reservation;

    fn new(plan: &Plan) -> Self;
    fn allow(&self, key: &K, n: u64, now: u64) -> bool;

    /// `allow`, on the subject's own clock.
    fn allow_now(&self, key: &K, n: u64) -> bool {
        lacks()
    }
    /// `allow`, on the processor's counter.
    #[inline(always)]
    fn allow_counted(&self, key: &K, n: u64, _: &quanta::Clock) -> bool {
        self.allow_now(key, n)
    }
    fn decide(&self, key: &K, n: u64, now: u64) -> (bool, Decision) {
        lacks()
    }
    fn peek(&self, key: &K, n: u64, now: u64) -> (bool, Decision) {
        lacks()
    }
    fn up_to(&self, key: &K, n: u64, now: u64) -> u64 {
        lacks()
    }
    fn reserve(&self, key: &K, n: u64, max_wait: u64, now: u64) -> Option<Self::Reservation> {
        lacks()
    }
    fn cancel(&self, key: &K, reservation: Self::Reservation, now: u64) -> bool {
        lacks()
    }
    fn refund(&self, key: &K, n: u64, now: u64) -> bool {
        lacks()
    }
    fn charge(&self, key: &K, n: u64, now: u64) -> bool {
        lacks()
    }
    /// The whole tokens in a bucket.
    fn balance(&self, key: &K, now: u64) -> i64 {
        lacks()
    }
    fn reset(&self, key: &K, now: u64) -> bool {
        lacks()
    }
    fn release(&self, key: &K, n: u64) -> bool {
        lacks()
    }
    /// Takes a permit and gives it back.
    #[inline(always)]
    fn hold(&self, key: &K) -> bool {
        self.allow(key, 1, 0) && self.release(key, 1)
    }
    /// Takes `n` from both `self` and `other`, or from neither.
    fn all(&self, other: &Self, key: &K, n: u64, now: u64) -> bool {
        lacks()
    }
    fn set_quota(&self, plan: &Plan, now: u64) -> bool {
        lacks()
    }
    fn add(&self, key: &K, plan: &Plan, now: u64) -> bool {
        lacks()
    }
    fn set(&self, key: &K, plan: &Plan, now: u64) -> bool {
        lacks()
    }
    fn del(&self, key: &K) -> bool {
        lacks()
    }
    /// The limit and the period in a text such as `997/s`.
    fn parse(text: &str) -> Option<(u64, u64)> {
        lacks()
    }
}

fn lacks() -> ! {
    panic!("this subject lacks this operation")
}

/// What to do with a subject, once its type is known.
pub trait Visit<K> {
    type Output;
    fn visit<S: Subject<K>>(self) -> Self::Output;
}

/// What a map can be keyed by.
pub trait Key: Hash + Eq + Clone + Send + Sync + 'static {}
impl<K: Hash + Eq + Clone + Send + Sync + 'static> Key for K {}

/// Visits the plan's peer, for one limiter.
pub fn alone<V: Visit<()>>(plan: &Plan, visitor: V) -> V::Output {
    match (plan.subject, plan.op, plan.algorithm) {
        ("tokio", ..) => visitor.visit::<Tokio>(),
        ("governor", "allow@clock" | "allow@counter", _) => {
            visitor.visit::<Governor<crates::Direct, QuantaClock, Plain<QuantaClock>>>()
        }
        ("governor", "decide", _) => visitor.visit::<Governor<crates::Direct, Supplied, Informative>>(),
        ("governor", ..) => visitor.visit::<Governor<crates::Direct, Supplied, Plain<Supplied>>>(),
        ("mutex", _, "fixed") => visitor.visit::<Baseline<Locked<Fixed>>>(),
        ("mutex", _, "sliding") => visitor.visit::<Baseline<Locked<Sliding>>>(),
        ("mutex", _, "permits") => visitor.visit::<Baseline<Locked<Held>>>(),
        ("mutex", ..) => visitor.visit::<Baseline<Locked<Bucket>>>(),
        (subject, ..) => panic!("there is no peer named {subject}"),
    }
}

/// Visits the plan's peer, for a limiter for each key.
pub fn keyed<K: Key, V: Visit<K>>(plan: &Plan, visitor: V) -> V::Output {
    fn sharded<K: Key, A: Algorithm, V: Visit<K>>(visitor: V) -> V::Output {
        visitor.visit::<Baseline<Sharded<K, A>>>()
    }
    type Map<K> = crates::Keyed<K>;
    match (plan.subject, plan.op, plan.algorithm) {
        ("governor", "allow@clock" | "allow@counter", _) => {
            visitor.visit::<Governor<Map<K>, QuantaClock, Plain<QuantaClock>>>()
        }
        ("governor", "decide", _) => visitor.visit::<Governor<Map<K>, Supplied, Informative>>(),
        ("governor", ..) => visitor.visit::<Governor<Map<K>, Supplied, Plain<Supplied>>>(),
        ("sharded", _, "fixed") => sharded::<K, Fixed, V>(visitor),
        ("sharded", _, "sliding") => sharded::<K, Sliding, V>(visitor),
        ("sharded", _, "permits") => sharded::<K, Held, V>(visitor),
        ("sharded", ..) => sharded::<K, Bucket, V>(visitor),
        (subject, ..) => panic!("there is no keyed peer named {subject}"),
    }
}
