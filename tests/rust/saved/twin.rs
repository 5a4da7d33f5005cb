//! A limiter that reboots again and again, against a twin that never slept.

use crate::random::{Pick, check, steps, up_to, weighted};
use pawl_core::{BareBucket, BareQuota, HOUR, Limiter, Quota, SECOND};
use proptest::prelude::*;

weighted!(Op: Pass 2, TryAcquire 4, Reboot 4, Charge 1, Refund 2, SetQuota 2, Reset 1);

struct Pair {
    twin: Limiter,
    created: u64,
    twin_now: u64,
    sleeper: Limiter,
    now: u64,
}

/// The first reading of a clock that has started again.
fn boot_time() -> impl Strategy<Value = u64> {
    (0..3usize, any::<Pick>()).prop_map(|(kind, time)| time.up_to([0, HOUR, u64::MAX - (1 << 56)][kind]))
}

impl Pair {
    fn new(quota: Quota, (twin_now, now): (u64, u64)) -> Self {
        let new = |now| Limiter::try_new(quota, now).unwrap();
        Self { twin: new(twin_now), created: twin_now, twin_now, sleeper: new(now), now }
    }

    fn pass(&mut self, span: u64) {
        self.twin_now += span;
        self.now += span;
    }

    fn reboot(&mut self, slept: u64, (boot, delay): (u64, u64)) {
        let bytes = self.sleeper.save(self.now).unwrap();
        self.sleeper = Limiter::try_new(self.sleeper.quota().unwrap(), boot).unwrap();
        self.now = boot + delay;
        self.twin_now += slept;
        self.sleeper.restore(&bytes, slept, self.now).unwrap();
    }

    fn agree<T: PartialEq + std::fmt::Debug>(&self, call: impl Fn(&Limiter, u64) -> T) {
        assert_eq!(call(&self.sleeper, self.now), call(&self.twin, self.twin_now), "{:?}", self.twin.quota());
    }
}

/// Every answer is the same. From a time up to `longest` and three numbers, `make` gives a quota, and about how long
/// every quota made from that time takes to refill.
fn check_exact(longest: u64, make: fn(u64, [u64; 3]) -> (Quota, u64)) {
    let numbers = || [0..20u64, 1..4, 1..20];
    let step = (any::<Op>(), up_to(12), any::<Pick>(), 0..4u32, numbers(), (boot_time(), up_to(SECOND)));
    let start = (up_to(longest), numbers(), (boot_time(), boot_time()));
    check(1_000, (start, steps(300, step)), |((time, numbers, boots), steps)| {
        let mut pair = Pair::new(make(time.max(1), numbers).0, boots);
        for (op, n, wait, halvings, numbers, boot) in steps {
            let (quota, span) = make(time.max(1), numbers);
            let wait = wait.up_to(span * 2) >> halvings;
            match op {
                Op::Reboot => pair.reboot(wait, boot),
                Op::Pass => pair.pass(wait),
                Op::TryAcquire => pair.agree(|limiter, now| limiter.try_acquire(n, now)),
                Op::Charge => pair.agree(|limiter, now| limiter.charge(n, now).unwrap()),
                Op::Refund => {
                    let ago = wait.min(pair.now).min(pair.twin_now);
                    // A time before creation counts as creation, which only the twin remembers.
                    let ago = if pair.twin_now - ago < pair.created { 0 } else { ago };
                    pair.agree(|limiter, now| limiter.refund(n, now - ago, now).unwrap());
                }
                Op::SetQuota => pair.agree(|limiter, now| limiter.set_quota(quota, now).unwrap()),
                Op::Reset => pair.agree(|limiter, now| limiter.reset(now).unwrap()),
            }
            pair.agree(|limiter, now| (limiter.peek(n, now), limiter.balance(now)));
        }
    });
}

#[test]
fn a_fixed_window_loses_nothing() {
    check_exact(24 * HOUR, |period, [limit, ..]| (Quota::fixed_window(limit, period), period));
}

#[test]
fn a_bucket_with_whole_nanoseconds_per_token_loses_nothing() {
    check_exact(HOUR, |interval, [limit, slowness, burst]| {
        (Quota::token_bucket(limit.max(1), limit.max(1) * interval * slowness).with_burst(burst), interval * 5)
    });
}

/// A rate at which ticks and nanoseconds do not line up, and a debt that outlasts the test.
fn odd_rate() -> impl Strategy<Value = (Quota, u64)> {
    [1..1_000, 1_000..SECOND, 1..100]
        .prop_map(|[limit, period, burst]| (Quota::token_bucket(limit, period).with_burst(burst), limit * 1_000))
}

/// The part of a tick that had passed at the save is lost, and so is the last part of the sleep.
#[test]
fn any_bucket_gains_nothing_and_loses_at_most_two_ticks_to_a_reboot() {
    let step = ((boot_time(), up_to(SECOND)), any::<[Pick; 2]>(), 0..3u64);
    check(1_000, (odd_rate(), (boot_time(), boot_time()), steps(50, step)), |((quota, debt), boots, steps)| {
        let mut pair = Pair::new(quota, boots);
        pair.agree(|limiter, now| limiter.charge(debt, now).unwrap());
        for (reboots, (boot, [slept, awake], n)) in (1..).zip(steps) {
            pair.reboot(slept.up_to(quota.period_ns), boot);
            pair.pass(awake.up_to(quota.period_ns));
            pair.agree(|limiter, now| (limiter.charge(n, now).unwrap(), limiter.refund(1, now, now).unwrap()));
            let lost = pair.twin.balance(pair.twin_now).unwrap().ticks - pair.sleeper.balance(pair.now).unwrap().ticks;
            assert!((0..=2 * reboots).contains(&lost), "{lost} ticks in {reboots} reboots under {quota:?}");
        }
    });
}

/// Its quota's ticks do not start again at the restore, which costs one more.
#[test]
fn a_bare_bucket_gains_nothing_and_loses_at_most_three_ticks_to_a_reboot() {
    check(1_000, (odd_rate(), steps(50, (up_to(HOUR), any::<[Pick; 2]>()))), |((quota, debt), steps)| {
        let (quota, period, buckets) = (BareQuota::new(quota), quota.period_ns, [BareBucket::new(), BareBucket::new()]);
        let [twin, sleeper] = buckets.each_ref().map(|bucket| bucket.under(&quota));
        let (mut twin_now, mut now) = (0, 0);
        assert_eq!((twin.charge(debt, 0), sleeper.charge(debt, 0)), (Ok(()), Ok(())));
        for (reboots, (boot, spans)) in (1..).zip(steps) {
            let (bytes, [slept, awake]) = (sleeper.save(now).unwrap(), spans.map(|span| span.up_to(period)));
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
