//! pawl's types as subjects.

use pawl_core::{Algorithm, BareBucket, BareQuota, Limiter, Mapping, Monotonic, Permits, Quota, Refusal, Reservation};
use pawl_core::{Table, TableConfig, Word, try_acquire_all};
use peers::{Decision, Plan, Subject};

pub struct Pawl<T>(T);

/// Many bare buckets share one quota, so it lies apart.
pub struct Bare(BareBucket, Box<BareQuota>);

pub trait Bytes {
    fn bytes(&self) -> impl AsRef<[u8]>;
}

impl Bytes for u64 {
    #[inline(always)]
    fn bytes(&self) -> impl AsRef<[u8]> {
        self.to_le_bytes()
    }
}

impl Bytes for String {
    #[inline(always)]
    fn bytes(&self) -> impl AsRef<[u8]> {
        self
    }
}

#[inline(always)]
fn quota(plan: &Plan) -> Quota {
    match plan.algorithm {
        "fixed" => Quota::fixed_window(plan.limit, plan.period),
        "sliding" => Quota::sliding_window(plan.limit, plan.period),
        "permits" => Quota::permits(plan.limit),
        _ => Quota::token_bucket(plan.limit, plan.period).with_burst(plan.burst).with_queue(plan.queue),
    }
}

#[inline(always)]
fn answer(result: Result<pawl_core::Decision, Refusal>) -> (bool, Decision) {
    let (Ok(decision) | Err(Refusal::Limited(decision))) = result else { return (false, Decision::default()) };
    let pawl_core::Decision { remaining, retry_after_ns, reset_after_ns, .. } = decision;
    (result.is_ok(), Decision { remaining, retry_after_ns, reset_after_ns })
}

/// The operations that every `Limiter` has, given the way to one from a subject and a key.
macro_rules! limiter_operations {
    (|$self:ident, $key:ident: $type:ty| $limiter:expr) => {
        type Reservation = Reservation;

        #[inline(always)]
        fn allow(&$self, $key: &$type, n: u64, now: u64) -> bool {
            $limiter.allow(n, now)
        }
        #[inline(always)]
        fn decide(&$self, $key: &$type, n: u64, now: u64) -> (bool, Decision) {
            answer($limiter.try_acquire(n, now))
        }
        #[inline(always)]
        fn peek(&$self, $key: &$type, n: u64, now: u64) -> (bool, Decision) {
            answer($limiter.peek(n, now))
        }
        #[inline(always)]
        fn up_to(&$self, $key: &$type, n: u64, now: u64) -> u64 {
            $limiter.acquire_up_to(n, now).unwrap_or(0)
        }
        #[inline(always)]
        fn reserve(&$self, $key: &$type, n: u64, max_wait: u64, now: u64) -> Option<Reservation> {
            $limiter.reserve(n, max_wait, now).ok()
        }
        #[inline(always)]
        fn cancel(&$self, $key: &$type, reservation: Reservation, now: u64) -> bool {
            $limiter.cancel(reservation, now) == Ok(true)
        }
        #[inline(always)]
        fn refund(&$self, $key: &$type, n: u64, now: u64) -> bool {
            $limiter.refund(n, now, now).is_ok()
        }
        #[inline(always)]
        fn charge(&$self, $key: &$type, n: u64, now: u64) -> bool {
            $limiter.charge(n, now).is_ok()
        }
        #[inline(always)]
        fn balance(&$self, $key: &$type, now: u64) -> i64 {
            $limiter.balance(now).map_or(-1, |balance| balance.ticks / balance.ticks_per_token as i64)
        }
        #[inline(always)]
        fn reset(&$self, $key: &$type, now: u64) -> bool {
            $limiter.reset(now).is_ok()
        }
    };
}

/// The subject for one limiter in `$memory`.
macro_rules! limiter_subject {
    ($memory:ty, $new:path) => {
        impl Subject<()> for Pawl<pawl_core::Clocked<Monotonic, $memory>> {
            limiter_operations!(|self, _key: ()| self.0.limiter());

            #[inline(always)]
            fn new(plan: &Plan) -> Self {
                Self($new(quota(plan), 0).expect("cannot make a limiter").with_clock(Monotonic))
            }
            #[inline(always)]
            fn allow_now(&self, (): &(), n: u64) -> bool {
                self.0.allow(n)
            }
            #[inline(always)]
            fn allow_counted(&self, (): &(), n: u64, counter: &quanta::Clock) -> bool {
                Limiter::view(self.0.limiter().store()).with_clock(|| counter.delta_as_nanos(0, counter.raw())).allow(n)
            }
            #[inline(always)]
            fn all(&self, other: &Self, (): &(), n: u64, now: u64) -> bool {
                try_acquire_all(&[self.0.limiter().claim(n), other.0.limiter().claim(n)], now).is_ok()
            }
            #[inline(always)]
            fn set_quota(&self, plan: &Plan, now: u64) -> bool {
                self.0.limiter().set_quota(quota(plan), now).is_ok()
            }
            #[inline(always)]
            fn parse(text: &str) -> Option<(u64, u64)> {
                Quota::parse(Algorithm::TokenBucket, text).ok().map(|quota| (quota.limit, quota.period_ns))
            }
        }
    };
}

pub type Inline = Pawl<pawl_core::Clocked<Monotonic>>;
pub type Boxed = Pawl<pawl_core::Clocked<Monotonic, Box<[Word]>>>;
limiter_subject!([Word; pawl_core::LIMITER_WORDS], Limiter::try_new);
limiter_subject!(Box<[Word]>, Limiter::allocate);

impl Subject<()> for Bare {
    limiter_operations!(|self, _key: ()| self.0.under(&self.1));

    fn new(plan: &Plan) -> Self {
        Self(BareBucket::new(), Box::new(BareQuota::new(quota(plan))))
    }
}

impl<K: Bytes> Subject<K> for Pawl<Table<Mapping>> {
    limiter_operations!(|self, key: K| self.0.key(key.bytes()));

    fn new(plan: &Plan) -> Self {
        let (keys, rules) = if plan.rules { (0, plan.capacity) } else { (plan.capacity, 0) };
        Self(Table::allocate(TableConfig::new(quota(plan), keys).with_rules(rules), 0).expect("cannot make a table"))
    }
    #[inline(always)]
    fn allow_now(&self, key: &K, n: u64) -> bool {
        self.0.key(key.bytes()).with_clock(Monotonic).allow(n)
    }
    #[inline(always)]
    fn allow_counted(&self, key: &K, n: u64, counter: &quanta::Clock) -> bool {
        self.0.key(key.bytes()).with_clock(|| counter.delta_as_nanos(0, counter.raw())).allow(n)
    }
    #[inline(always)]
    fn release(&self, key: &K, n: u64) -> bool {
        self.0.key(key.bytes()).release(n).is_ok()
    }
    #[inline(always)]
    fn all(&self, other: &Self, key: &K, n: u64, now: u64) -> bool {
        try_acquire_all(&[self.0.key(key.bytes()).claim(n), other.0.key(key.bytes()).claim(n)], now).is_ok()
    }
    fn set_quota(&self, plan: &Plan, now: u64) -> bool {
        self.0.set_quota(quota(plan), now).is_ok()
    }
    #[inline(always)]
    fn add(&self, key: &K, plan: &Plan, now: u64) -> bool {
        self.0.add(key.bytes(), quota(plan), now).is_ok()
    }
    #[inline(always)]
    fn set(&self, key: &K, plan: &Plan, now: u64) -> bool {
        self.0.set(key.bytes(), quota(plan), now).is_ok()
    }
    #[inline(always)]
    fn del(&self, key: &K) -> bool {
        self.0.del(key.bytes()).is_ok()
    }
}

impl Subject<()> for Pawl<Permits> {
    type Reservation = ();

    #[inline(always)]
    fn new(plan: &Plan) -> Self {
        Self(Permits::new(plan.limit as u32))
    }
    #[inline(always)]
    fn allow(&self, (): &(), n: u64, _: u64) -> bool {
        self.0.try_acquire(n as u32).map(|permit| permit.forget()).is_ok()
    }
    #[inline(always)]
    fn hold(&self, (): &()) -> bool {
        self.0.try_acquire(1).is_ok()
    }
    #[inline(always)]
    fn set_quota(&self, plan: &Plan, _: u64) -> bool {
        self.0.set_limit(plan.limit as u32);
        u64::from(self.0.usage().limit) == plan.limit
    }
}
