//! The quota that admits everything.

use crate::calendar::date;
use crate::homes::{Budget, HOMES, Home, on, retry_after, table};
use crate::table::timed;
use pawl_core::{
    Algorithm, BareBucket, BareQuota, DAY, Decision, Error, FOREVER, HOUR, Limiter, Quota, try_acquire_all,
};

const FREE: Decision = Decision { remaining: u64::MAX, retry_after_ns: 0, reset_after_ns: 0 };

fn unlimited(algorithm: Algorithm) -> Quota {
    Quota { algorithm, ..Quota::unlimited() }
}

#[track_caller]
fn assert_admits_everything(budget: &Budget, algorithm: Algorithm, since: u64) {
    assert_eq!(on!(budget.quota()), Ok(unlimited(algorithm)));
    let has_refund = algorithm != Algorithm::SlidingWindow || matches!(budget, Budget::Alone(_));
    for (n, now) in
        [(0, since), (1, since), (u64::MAX, since), (u64::MAX, 0), (1 << 60, since + 30_000 * DAY), (1, since)]
    {
        assert_eq!([on!(budget.peek(n, now)), on!(budget.try_acquire(n, now))], [Ok(FREE); 2], "{algorithm:?}");
        assert!(on!(budget.allow(n, now)) && on!(budget.charge(n, now)).is_ok());
        assert_eq!(try_acquire_all(&[on!(budget.claim(n)); 2], now), Ok((0, FREE)));
        assert_eq!(on!(budget.refund(n, now, now)).is_ok(), has_refund);
        if algorithm == Algorithm::TokenBucket {
            assert_eq!((on!(budget.acquire_up_to(n, now)), on!(budget.forecast(n, 0, now))), (Ok(n), Ok(0)));
            assert_eq!(on!(budget.balance(now)).unwrap().ticks, i64::MAX);
            let booked = on!(budget.reserve(n, 0, now)).unwrap();
            assert_eq!((booked.delay_ns(), booked.decision()), (0, FREE));
            on!(budget.cancel(booked, now)).unwrap();
        } else {
            assert_eq!(on!(budget.reserve(n, 0, now)).err(), Some(Error::Unsupported.into()));
        }
    }
}

#[test]
fn it_admits_everything_from_creation_and_after_a_reset() {
    for (home, Quota { algorithm, .. }) in HOMES.into_iter().flat_map(|home| timed(5, HOUR).map(|quota| (home, quota)))
    {
        let budget = Budget::new(home, unlimited(algorithm), HOUR);
        assert_admits_everything(&budget, algorithm, HOUR);
        on!(budget.reset(HOUR)).unwrap();
        assert_admits_everything(&budget, algorithm, HOUR);
    }
}

#[test]
fn any_algorithm_changes_to_it_and_back() {
    for (home, quota) in HOMES.into_iter().flat_map(|home| timed(5, HOUR).map(|quota| (home, quota))) {
        let budget = Budget::new(home, quota, 0);
        on!(budget.charge(7, 0)).unwrap();
        budget.set_quota(Quota::unlimited(), 1).unwrap();
        assert_admits_everything(&budget, quota.algorithm, 1);
        // What it admitted meanwhile was not counted. A log still has the grants from before, until they expire.
        let now = if quota.algorithm == Algorithm::SlidingWindow { HOUR } else { 2 };
        budget.set_quota(quota, now).unwrap();
        assert!(on!(budget.allow(5, now)) && !on!(budget.allow(1, now)), "{home:?} {quota:?}");
    }
}

#[test]
fn the_other_fields_are_ignored() {
    for quota in timed(5, HOUR) {
        let quota = Quota { limit: u64::MAX, period_ns: 0, burst: u64::MAX, queue: 1, unlimited: true, ..quota };
        assert_admits_everything(&Budget::new(Home::Alone, quota, 0), quota.algorithm, 0);
    }
    let (bucket, quota) = (BareBucket::new(), BareQuota::new(Quota::unlimited()));
    assert_eq!(bucket.under(&quota).try_acquire(u64::MAX, 0), Ok(FREE));
    assert_eq!(Limiter::new(Quota::unlimited()).with_clock(|| 0).wait(u64::MAX, 0), Ok(()));
}

#[test]
fn its_keys_take_no_room_and_its_rules_still_limit() {
    for quota in timed(5, HOUR) {
        let table = table(quota, 1, 0);
        table.set_quota(Quota::unlimited(), 0).unwrap();
        table.add("ada", quota, 0).unwrap();
        assert!((0..1000_u16).all(|key| table.key(key.to_le_bytes()).allow(9, 0)));
        assert_eq!(table.usage(0).unwrap().busy_keys, 0);
        assert!(table.key("ada").allow(5, 0) && !table.key("ada").allow(1, 0));
        table.remove_rule("ada", 0).unwrap();
        assert_eq!(table.key("ada").try_acquire(9, 0), Ok(FREE));
    }
}

#[test]
fn one_key_can_be_exempt() {
    for quota in timed(5, HOUR) {
        let table = table(quota, 1, 0);
        table.add("ada", Quota::unlimited(), 0).unwrap();
        assert_eq!(["ada", "bob"].map(|key| table.key(key).allow(6, 0)), [true, false]);
        // The limited claim is the one that is named.
        let claims = ["ada", "bob"].map(|key| table.key(key).claim(2));
        assert_eq!(try_acquire_all(&claims, 0).map(|(index, it)| (index, it.remaining)), Ok((1, 3)));
        table.remove_rule("ada", 1).unwrap();
        assert!(table.key("ada").allow(5, 1) && !table.key("ada").allow(1, 1), "{quota:?}");
    }
}

#[test]
fn permits_are_still_counted() {
    for home in [Home::Key, Home::Rule] {
        let budget = Budget::new(home, Quota::permits(2), 0);
        let (Budget::Key(table) | Budget::Rule(table)) = &budget else { unreachable!() };
        assert!(on!(budget.allow(2, 0)) && budget.set_quota(Quota::unlimited(), 0).is_ok());
        assert!(on!(budget.allow(1 << 40, 0)) && table.key("ada").release((1 << 40) - 1).is_ok());
        budget.set_quota(Quota::permits(3), 0).unwrap();
        assert_eq!(retry_after(on!(budget.peek(1, 0))), FOREVER);
        assert_eq!([3, 1].map(|n| table.key("ada").release(n)), [Ok(()), Err(Error::NotHeld)]);
    }
}

#[test]
fn an_alignment_outlasts_it() {
    let now = date(2027, 1, 15) + HOUR;
    for home in HOMES {
        let budget = Budget::new(home, Quota::fixed_window(5, DAY).with_alignment(3600), now);
        budget.set_quota(Quota::unlimited(), now).unwrap();
        assert_eq!(on!(budget.try_acquire(9, now)), Ok(FREE));
        budget.set_quota(Quota::fixed_window(5, DAY), now).unwrap();
        assert_eq!(on!(budget.try_acquire(5, now)).unwrap().reset_after_ns, 22 * HOUR);
    }
}
