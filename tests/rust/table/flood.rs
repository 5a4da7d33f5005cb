//! A table with default options serves newcomers through a flood of keys. Run with `--nocapture` for the figures.

use super::{boxed, config, fill, timed};
use pawl_core::{Algorithm, DEFAULT_OVERFLOW, HOUR, MINUTE, Mapping, Quota, SECOND, Table};

/// Sends `keys` keys that call once, spread over `span` from `start`. It returns the percentage of new keys that are
/// admitted at the end of that.
fn admitted_after(table: &Table<Mapping>, keys: u64, start: u64, span: u64) -> f64 {
    const NEWCOMERS: u32 = 10_000;
    for key in 0..keys {
        let _ = table.key(key.to_le_bytes()).allow(1, start + span / keys * key);
    }
    let admitted = (0..NEWCOMERS).filter(|key| table.key(key.to_le_bytes()).allow(1, start + span)).count();
    let percentage = 100.0 * admitted as f64 / f64::from(NEWCOMERS);
    println!("{percentage:.2}% after {keys} keys in {span} ns, under {}", table.quota().unwrap());
    percentage
}

/// All at once is the worst case, since nothing refills.
#[test]
#[ignore = "it takes 20 s unless it is optimised"]
fn two_million_keys_in_one_period() {
    for quota in timed(20, HOUR) {
        assert!(admitted_after(&boxed(config(quota, 10_000)), 2_000_000, 0, 0) >= 99.5, "{quota:?}");
    }
}

/// The odds depend only on the keys for each cell.
#[test]
fn a_sixteenth_of_two_million_keys_on_a_sixteenth_of_the_cells() {
    for quota in timed(20, HOUR) {
        let table = boxed(config(quota, 1).with_overflow(DEFAULT_OVERFLOW / 16));
        assert!(admitted_after(&table, 2_000_000 / 16, 0, 0) >= 99.5, "{quota:?}");
    }
}

#[test]
fn made_up_names_at_a_login() {
    const PERIOD: u64 = 15 * MINUTE;
    for (names, start, span) in [(25_000, 0, 0), (100_000, 0, 0), (100_000, PERIOD / 2, PERIOD - 1)] {
        let logins = boxed(config(Quota::sliding_window(5, PERIOD), 10_000));
        assert!(logins.key("ada").allow(5, start));
        assert!(admitted_after(&logins, names, start, span) >= 99.5);
        assert!(!logins.key("ada").allow(1, start + span), "the flood bought another guess");
    }
}

#[test]
fn more_ordinary_visitors_than_slots_are_all_served() {
    let table = boxed(config(Quota::sliding_window(1000, HOUR), 1000));
    for visitor in 0..3 * 4000_u64 {
        let now = visitor * HOUR / 4000;
        assert!((0..3).all(|_| table.key(visitor.to_le_bytes()).allow(1, now)), "visitor {visitor}");
    }
    assert!(table.usage(3 * HOUR).unwrap().overflowed > 4000);
}

#[test]
fn one_request_from_each_of_4096_addresses_locks_nobody_out() {
    assert_eq!(admitted_after(&boxed(config(Quota::sliding_window(1000, HOUR), 1000)), 4096, 0, SECOND), 100.0);
}

#[test]
fn a_client_that_spends_its_cell_and_then_wins_a_slot_has_one_budget() {
    for quota in timed(1000, HOUR) {
        for spent in [180, 1000] {
            let table = boxed(config(quota, 8));
            fill(&table, 0);
            let client = table.key("client");
            assert!(client.overflows(0).unwrap() && (0..spent).all(|_| client.allow(1, 0)));
            (0..1000).for_each(|number| table.del(format!("filler 0 {number}")).unwrap());
            let more = (0..2000).filter(|_| client.allow(1, SECOND)).count();
            assert_eq!((spent + more, table.usage(SECOND).unwrap().overflowed), (1000, spent as u64), "{quota:?}");
        }
    }
}

#[test]
fn every_rule_has_room_and_the_keys_that_make_way_keep_their_usage() {
    for quota in timed(5, HOUR) {
        for (keys, rules) in [(100, 10), (1, 200)] {
            let table = boxed(config(quota, keys).with_rules(rules));
            let flood = || (0..2000_u64).map(|key| table.key(key.to_le_bytes()));
            flood().for_each(|key| _ = key.allow(5, 0));
            for rule in 0..rules {
                assert_eq!(table.add([rule as u8], Quota { limit: 3, ..quota }, 0), Ok(()), "{quota:?}");
                assert_eq!(table.key([rule as u8]).quota().unwrap().limit, 3);
            }
            assert_eq!(table.usage(0).unwrap().rules_in_use, rules);
            assert!(flood().all(|key| !key.allow(1, 0)), "{quota:?}");
        }
    }
}

#[test]
fn the_key_that_has_used_least_makes_way_for_a_rule() {
    for quota in timed(100, HOUR) {
        let table = boxed(config(quota, 1).with_rules(3));
        assert!(table.key("regular").allow(50, 0));
        fill(&table, 0);
        (0..3).for_each(|rule| table.add([rule], quota, 0).unwrap());
        assert!(!table.key("regular").overflows(0).unwrap(), "{quota:?}");
    }
}

#[test]
fn a_rule_added_with_a_stale_time_does_not_free_the_key_that_makes_way() {
    for quota in timed(5, HOUR) {
        let table = boxed(config(quota, 1).with_rules(7));
        let flood = || (0..200_u64).map(|key| table.key(key.to_le_bytes()));
        assert!(flood().all(|key| key.allow(5, HOUR + SECOND)));
        (0..7).for_each(|rule| table.add([rule], quota, HOUR - 1).unwrap());
        let end = if quota.algorithm == Algorithm::FixedWindow { 2 * HOUR } else { 2 * HOUR + SECOND };
        assert!(flood().all(|key| !key.allow(5, end - 1)), "{quota:?}");
    }
}
