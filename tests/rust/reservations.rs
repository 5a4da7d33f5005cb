//! Whose a reservation is, and forecasts of one.

use crate::opening::{values, words};
use pawl_core::{BareBucket, BareQuota, Error, FOREVER, HOUR, Limiter, Quota, Refusal, Reservation, SECOND, Store};
use pawl_core::{Table, TableConfig};

const ONE: Quota = Quota::token_bucket(1, HOUR);

fn book(limiter: &Limiter<impl Store>) -> Reservation {
    limiter.reserve(1, 0, 0).unwrap()
}

/// `limiter` is empty, and a `reservation` from elsewhere does not change that.
#[track_caller]
fn assert_foreign(limiter: &Limiter<impl Store>, reservation: Reservation) {
    assert_eq!(limiter.cancel(reservation, 0), Err(Error::OtherLimiter));
    assert!(!limiter.allow(1, 0));
}

#[test]
fn no_other_limiter_takes_a_reservation_back() {
    let elsewhere = || book(&Limiter::new(ONE));
    for quota in [ONE, Quota::fixed_window(1, HOUR), Quota::sliding_window(1, HOUR), Quota::permits(1)] {
        let table = Table::allocate(TableConfig::new(quota, 8), 0).unwrap();
        assert!(table.key("ada").allow(1, 0));
        assert_foreign(&table.key("ada"), elsewhere());
        if let Ok(limiter) = Limiter::allocate(quota, 0) {
            assert!(limiter.allow(1, 0));
            assert_foreign(&limiter, elsewhere());
        }
    }
    let limiter = Limiter::new(ONE);
    let _own = book(&limiter);
    assert_foreign(&limiter, elsewhere());
    assert_foreign(&limiter, book(&BareBucket::new().under(&BareQuota::new(ONE))));
}

#[test]
fn nor_does_another_key_or_the_same_key_of_another_table() {
    let config = TableConfig::new(ONE, 8).with_rules(2).with_seed([1, 2]);
    for rules in [false, true] {
        let [ours, other] = [0; 2].map(|_| Table::allocate(config, 0).unwrap());
        assert!(!rules || [&ours, &other].iter().all(|table| table.add("ada", ONE, 0).is_ok()));
        let own = book(&ours.key("ada"));
        assert_foreign(&ours.key("ada"), book(&ours.key("grace")));
        assert_foreign(&ours.key("ada"), book(&other.key("ada")));
        assert_eq!(ours.key("ada").cancel(own, 0), Ok(true));
    }
}

#[test]
fn nor_does_a_later_limiter_at_the_same_address() {
    let mut limiter = Limiter::new(ONE);
    let earlier = book(&limiter);
    limiter = Limiter::new(ONE);
    let _own = book(&limiter);
    assert_foreign(&limiter, earlier);
}

#[test]
fn a_limiter_knows_its_reservations_after_a_move_and_through_another_mapping() {
    let limiter = Limiter::new(ONE);
    let reservation = book(&limiter);
    let moved = std::sync::Arc::new(limiter);
    assert_eq!(moved.cancel(reservation, 0), Ok(true));

    let path = std::env::temp_dir().join(format!("pawl-reservations-{}", std::process::id()));
    let [first, second] = [0; 2].map(|_| Limiter::shared(&path, ONE, 0).unwrap());
    let reservation = book(&first);
    let third = Limiter::shared(&path, ONE, 0);
    std::fs::remove_file(&path).unwrap();
    assert_eq!((second.cancel(reservation, 0), third.unwrap().allow(1, 0)), (Ok(true), true));
}

#[test]
fn a_table_with_reservations_still_opens_and_recovers() {
    let config = TableConfig::new(ONE, 8).with_rules(1).with_seed([1, 2]);
    let memory = words(vec![0; config.words()]);
    let reservation = book(&Table::init(&memory, config, 0).unwrap().key("ada"));
    let table = Table::open(&memory, config, 0).unwrap();
    assert_eq!((table.add("grace", ONE, 0), table.recover(0)), (Ok(()), Ok(())));
    assert_eq!(table.key("ada").cancel(reservation, 0), Ok(true));
}

#[test]
fn a_forecast_is_what_the_last_of_as_many_reservations_would_get() {
    for (queue, max_wait) in [(0, 0), (0, SECOND), (0, FOREVER), (9, FOREVER), (9, SECOND / 2)] {
        let quota = Quota::token_bucket(8, SECOND).with_burst(3).with_queue(queue);
        for n in 1..40 {
            let memory = words(vec![0; quota.words()]);
            let (asked, booked) = (Limiter::init(&memory, quota, 0).unwrap(), Limiter::new(quota));
            assert!(asked.allow(2, 5) && booked.allow(2, 5) && booked.charge(n - 1, 99).is_ok());
            let (before, ask) = (values(&memory), |now| asked.forecast(n, max_wait, now));
            match (ask(99), booked.reserve(1, max_wait, 99)) {
                (Ok(delay), Ok(last)) => assert_eq!(delay, last.delay_ns()),
                (Err(Refusal::Limited(ours)), Err(Refusal::Limited(last))) => {
                    assert_eq!(ours.retry_after_ns, last.retry_after_ns);
                    assert!(ask(98 + ours.retry_after_ns).is_err() && ask(99 + ours.retry_after_ns).is_ok());
                }
                (Err(Refusal::Never(_)), Err(_)) => assert!(ask(HOUR).is_err()),
                answers => panic!("{n} of {quota:?} within {max_wait}: {answers:?}"),
            }
            assert_eq!(values(&memory), before);
        }
    }
}

#[test]
fn a_forecast_at_the_edges() {
    let (paused, slow) = (Limiter::new(Quota::token_bucket(0, HOUR).with_burst(2)), Limiter::new(ONE));
    assert_eq!([paused.forecast(2, 0, 0), paused.forecast(3, FOREVER, 0)], [Ok(0), Ok(FOREVER)]);
    assert!(matches!(paused.forecast(3, HOUR, 0), Err(Refusal::Never(_))));
    assert!(matches!(slow.forecast(u64::MAX, HOUR, 0), Err(Refusal::Never(_))));
    assert_eq!(
        (slow.forecast(0, 0, 0), slow.charge(9, 0), slow.forecast(0, FOREVER, 0)),
        (Ok(0), Ok(()), Ok(8 * HOUR))
    );
    assert_eq!(Limiter::new(Quota::fixed_window(1, HOUR)).forecast(1, 0, 0), Err(Error::Unsupported.into()));
}

/// Its wait is shorter than a reading of the clock, so taking that for a time to try again would never end.
#[test]
fn a_keys_forecast_that_no_wait_helps_reads_the_clock_once() {
    let (config, readings) = (TableConfig::new(Quota::token_bucket(1, 1), 8), std::cell::Cell::new(0));
    let table = Table::allocate(config, 0).unwrap().with_clock(|| {
        assert!(readings.replace(readings.get() + 1) < 2);
        readings.get() * 100
    });
    assert!(matches!(table.key("new").forecast(3, 0), Err(Refusal::Never(_))));
    assert_eq!((table.key("new").forecast(3, 2), table.table().usage(0).unwrap().busy_keys), (Ok(2), 0));
}
