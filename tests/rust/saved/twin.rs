//! A limiter that reboots again and again, against a twin that never slept.

use crate::random::{for_each_seed, up_to};
use fastrand::Rng;
use pawl_core::{BareBucket, BareQuota, HOUR, Limiter, Quota, SECOND};

struct Pair {
    twin: Limiter,
    created: u64,
    twin_now: u64,
    sleeper: Limiter,
    now: u64,
}

/// The first reading of a clock that has started again.
fn boot_time(rng: &mut Rng) -> u64 {
    [0, up_to(rng, HOUR), up_to(rng, u64::MAX - (1 << 56))][rng.usize(..3)]
}

impl Pair {
    fn new(quota: Quota, rng: &mut Rng) -> Self {
        let (twin_now, now) = (boot_time(rng), boot_time(rng));
        let new = |now| Limiter::try_new(quota, now).unwrap();
        Self { twin: new(twin_now), created: twin_now, twin_now, sleeper: new(now), now }
    }

    fn pass(&mut self, span: u64) {
        self.twin_now += span;
        self.now += span;
    }

    fn reboot(&mut self, slept: u64, rng: &mut Rng) {
        let (bytes, boot) = (self.sleeper.save(self.now).unwrap(), boot_time(rng));
        self.sleeper = Limiter::try_new(self.sleeper.quota().unwrap(), boot).unwrap();
        self.now = boot + up_to(rng, SECOND);
        self.twin_now += slept;
        self.sleeper.restore(&bytes, slept, self.now).unwrap();
    }

    fn agree<T: PartialEq + std::fmt::Debug>(&self, call: impl Fn(&Limiter, u64) -> T) {
        assert_eq!(call(&self.sleeper, self.now), call(&self.twin, self.twin_now), "{:?}", self.twin.quota());
    }
}

/// Every answer is the same, under any of `quotas`, which all take about `span` to refill.
fn check_exact(rng: &mut Rng, span: u64, quotas: impl Fn(&mut Rng) -> Quota) {
    let mut pair = Pair::new(quotas(rng), rng);
    for _ in 0..300 {
        let (n, wait, quota) = (up_to(rng, 12), up_to(rng, span * 2) >> rng.u32(..4), quotas(rng));
        match rng.u8(..16) {
            0..4 => pair.reboot(wait, rng),
            4..6 => pair.pass(wait),
            6..10 => pair.agree(|limiter, now| limiter.try_acquire(n, now)),
            10 => pair.agree(|limiter, now| limiter.charge(n, now).unwrap()),
            11..13 => {
                let ago = wait.min(pair.now).min(pair.twin_now);
                // A time before creation counts as creation, which only the twin remembers.
                let ago = if pair.twin_now - ago < pair.created { 0 } else { ago };
                pair.agree(|limiter, now| limiter.refund(n, now - ago, now).unwrap());
            }
            13..15 => pair.agree(|limiter, now| limiter.set_quota(quota, now).unwrap()),
            _ => pair.agree(|limiter, now| limiter.reset(now).unwrap()),
        }
        pair.agree(|limiter, now| (limiter.peek(n, now), limiter.balance(now)));
    }
}

#[test]
fn a_fixed_window_loses_nothing() {
    for_each_seed(1_000, |rng| {
        let period = up_to(rng, 24 * HOUR).max(1);
        check_exact(rng, period, |rng| Quota::fixed_window(rng.u64(..20), period));
    });
}

#[test]
fn a_bucket_with_whole_nanoseconds_per_token_loses_nothing() {
    for_each_seed(1_000, |rng| {
        let interval = up_to(rng, HOUR).max(1);
        check_exact(rng, interval * 5, |rng| {
            let limit = rng.u64(1..20);
            Quota::token_bucket(limit, limit * interval * rng.u64(1..4)).with_burst(rng.u64(1..20))
        });
    });
}

/// A rate at which ticks and nanoseconds do not line up, and a debt that outlasts the test.
fn odd_rate(rng: &mut Rng) -> (Quota, u64) {
    let quota = Quota::token_bucket(rng.u64(1..1_000), rng.u64(1_000..SECOND)).with_burst(rng.u64(1..100));
    (quota, quota.limit * 1_000)
}

/// The part of a tick that had passed at the save is lost, and so is the last part of the sleep.
#[test]
fn any_bucket_gains_nothing_and_loses_at_most_two_ticks_to_a_reboot() {
    for_each_seed(1_000, |rng| {
        let (quota, debt) = odd_rate(rng);
        let mut pair = Pair::new(quota, rng);
        pair.agree(|limiter, now| limiter.charge(debt, now).unwrap());
        for reboots in 1..=50 {
            pair.reboot(up_to(rng, quota.period_ns), rng);
            pair.pass(up_to(rng, quota.period_ns));
            let n = rng.u64(..3);
            pair.agree(|limiter, now| (limiter.charge(n, now).unwrap(), limiter.refund(1, now, now).unwrap()));
            let lost = pair.twin.balance(pair.twin_now).unwrap().ticks - pair.sleeper.balance(pair.now).unwrap().ticks;
            assert!((0..=2 * reboots).contains(&lost), "{lost} ticks in {reboots} reboots under {quota:?}");
        }
    });
}

/// Its quota's ticks do not start again at the restore, which costs one more.
#[test]
fn a_bare_bucket_gains_nothing_and_loses_at_most_three_ticks_to_a_reboot() {
    for_each_seed(1_000, |rng| {
        let (quota, debt) = odd_rate(rng);
        let (quota, period, buckets) = (BareQuota::new(quota), quota.period_ns, [BareBucket::new(), BareBucket::new()]);
        let [twin, sleeper] = buckets.each_ref().map(|bucket| bucket.under(&quota));
        let (mut twin_now, mut now) = (0, 0);
        assert_eq!((twin.charge(debt, 0), sleeper.charge(debt, 0)), (Ok(()), Ok(())));
        for reboots in 1..=50 {
            let (bytes, boot) = (sleeper.save(now).unwrap(), up_to(rng, HOUR));
            let (slept, awake) = (up_to(rng, period), up_to(rng, period));
            sleeper.reset(boot).unwrap();
            sleeper.restore(&bytes, slept, boot).unwrap();
            (twin_now, now) = (twin_now + slept + awake, boot + awake);
            let lost = twin.balance(twin_now).unwrap().ticks - sleeper.balance(now).unwrap().ticks;
            assert!((0..=3 * reboots).contains(&lost), "{lost} ticks in {reboots} reboots");
        }
    });
}

#[test]
fn a_restored_window_ignores_a_refund_from_the_window_before() {
    let window = Limiter::new(Quota::fixed_window(1, 10));
    assert!(window.allow(1, 9) && window.allow(1, 10));
    window.restore(&window.save(10).unwrap(), 0, 10).unwrap();
    window.refund(1, 9, 10).unwrap();
    assert!(!window.allow(1, 10));
}
