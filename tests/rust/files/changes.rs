//! Opening a file under another configuration keeps its usage, or says why it cannot.

use super::remaining;
use crate::hosted::{Scratch, cause};
use crate::table::{fill, timed};
use pawl_core::{Algorithm, Error, HOUR, Limiter, Mapping, Permits, Quota, Table, TableConfig};
use std::{fs, io};

fn config(quota: Quota) -> TableConfig {
    TableConfig::new(quota, 8).with_rules(2).with_overflow(4096).with_seed([1, 2])
}

#[test]
fn a_limiter_takes_the_openers_quota_and_keeps_its_usage() {
    for quota in timed(10, HOUR) {
        for alone in [true, false] {
            let file = Scratch::new("limiter-quota");
            let open = |limit| Limiter::shared(&file.0, Quota { limit, ..quota }, 0);
            let first = open(10).unwrap();
            assert!(first.allow(4, 0));
            let first = (!alone).then_some(first);
            assert_eq!(remaining(&open(6).unwrap(), 0), 2, "{quota}");
            if let (Some(first), Algorithm::SlidingWindow) = (&first, quota.algorithm) {
                // Its log cannot grow under another user.
                assert_eq!((cause(open(20)), remaining(first, 0)), (Some(Error::Mismatch), 2));
                continue;
            }
            let raised = open(20).unwrap();
            assert_eq!((raised.quota().unwrap().limit, remaining(&raised, 0)), (20, 16), "{quota}");
            assert!(raised.allow(16, 0) && !raised.allow(1, 0) && raised.peek(20, 2 * HOUR).is_ok());
            assert!(first.is_none_or(|first| first.quota() == raised.quota() && !first.allow(1, 0)));
        }
    }
}

#[test]
fn an_unlimited_quota_leaves_another_algorithms_table_its_keys() {
    let file = Scratch::new("unlimited-sizes");
    drop(Table::shared(&file.0, config(Quota::sliding_counter(10, HOUR)), 0).unwrap());
    let table = Table::shared(&file.0, TableConfig::new(Quota::unlimited(), 1000).with_rules(20), 0).unwrap();
    let usage = table.usage(0).unwrap();
    assert_eq!((usage.keys, usage.rules, table.key("ada").allow(11, 0)), (8, 20, true));
}

#[test]
fn a_file_that_is_opened_at_time_0_has_the_date_of_the_monotonic_clock() {
    use pawl_core::{Clock, DAY, Monotonic, SECOND};

    let file = Scratch::new("date-at-0");
    let daily = Limiter::shared(&file.0, Quota::fixed_window(1, DAY).with_alignment(0), 0).unwrap();
    let left = daily.with_clock(Monotonic).try_acquire(1).unwrap().reset_after_ns;
    let end = Monotonic.unix_ns().unwrap() + left;
    assert!((end + SECOND) % DAY < 3 * SECOND, "the day ends {} ns after midnight", end % DAY);
}

#[test]
fn a_log_that_grows_keeps_the_time_of_each_grant() {
    let [limiter, table] = ["log-limiter", "log-table"].map(Scratch::new);
    let open = |limit, now| {
        let quota = Quota::sliding_window(limit, 100);
        (Limiter::shared(&limiter.0, quota, now).unwrap(), Table::shared(&table.0, config(quota), now).unwrap())
    };
    let (small, keys) = open(3, 0);
    // The log wraps round, and the last three still count.
    for now in (0..8).map(|grant| grant * 40) {
        assert!(small.allow(1, now) && keys.key("ada").allow(1, now));
    }
    drop((small, keys));
    let (large, keys) = open(9, 280);
    let times = [280, 299, 300, 339, 340, 379, 380];
    assert_eq!(times.map(|now| remaining(&large, now)), [6, 6, 7, 7, 8, 8, 9]);
    assert_eq!(times.map(|now| remaining(&keys.key("ada"), now)), [6, 6, 7, 7, 8, 8, 9]);
}

/// A full table, in which "ada" has used 4 in a slot, "vip" 5 of a rule of 7, and "eve" 6 on a cell.
fn used_table(file: &Scratch, quota: Quota) -> Table<Mapping> {
    let table = Table::shared(&file.0, config(quota), 0).unwrap();
    table.add("vip", Quota { limit: 7, ..quota }, 0).unwrap();
    assert!(table.key("ada").allow(4, 0) && table.key("vip").allow(5, 0));
    fill(&table, 0);
    assert!(table.key("eve").overflows(0).unwrap() && table.key("eve").allow(6, 0));
    table
}

#[track_caller]
fn assert_usage(table: &Table<Mapping>, limit: u64) {
    let left = ["ada", "vip", "eve", "new"].map(|key| remaining(&table.key(key), 0));
    assert_eq!(left, [limit.saturating_sub(4), 2, limit.saturating_sub(6), limit], "{:?}", table.quota());
    assert_eq!(table.key("vip").quota().unwrap().limit, 7);
    assert!((0..8).all(|number| remaining(&table.key(format!("filler 0 {number}")), 0) == limit - 1));
}

fn sizes(table: &Table<Mapping>) -> (u64, u64, Option<u64>) {
    table.usage(0).map(|usage| (usage.keys, usage.rules, Some(usage.cells))).unwrap()
}

fn changes(quota: Quota) -> [TableConfig; 10] {
    let (same, limit) = (config(quota), |limit| config(Quota { limit, ..quota }));
    [
        limit(5),
        limit(20),
        TableConfig { keys: 1, ..limit(5) },
        TableConfig { keys: 500, ..limit(20) },
        same.with_rules(1),
        same.with_rules(30),
        same.with_overflow(1000),
        same.with_overflow(10_001),
        same.with_max_log(40),
        TableConfig { keys: 9, ..same.with_seed([0; 2]) },
    ]
}

#[test]
fn a_lone_opener_applies_all_of_its_configuration() {
    for quota in timed(10, HOUR) {
        for config in changes(quota) {
            let file = Scratch::new("lone-change");
            drop(used_table(&file, quota));
            let table = Table::shared(&file.0, config, 0).unwrap();
            assert_eq!(
                (table.quota(), sizes(&table)),
                (Ok(config.quota), (config.keys, config.rules, config.overflow))
            );
            assert_usage(&table, config.quota.limit);
            let added = (0..50).filter(|&key| table.add([key], config.quota, 0).is_ok()).count();
            assert_eq!(added as u64, config.rules - 1, "{config:?}");
            assert!(table.key("eve").allow(config.quota.limit, 2 * HOUR) && table.key("vip").allow(7, 2 * HOUR));
        }
    }
}

#[test]
fn beside_another_user_the_quota_changes_and_the_sizes_wait() {
    for quota in timed(10, HOUR) {
        for config in changes(quota) {
            let file = Scratch::new("shared-change");
            let first = used_table(&file, quota);
            let before = (sizes(&first), fs::metadata(&file.0).unwrap().len());
            let log =
                if quota.algorithm == Algorithm::SlidingWindow { config.max_log.max(config.quota.limit) } else { 0 };
            let second = Table::shared(&file.0, config, 0);
            if config.rules > 2 || log > 10 {
                assert_eq!(cause(second), Some(Error::Mismatch), "{config:?}");
                assert_usage(&first, 10);
            } else {
                assert_usage(&first, config.quota.limit);
                assert!(second.unwrap().key("vip").allow(2, 0) && !first.key("vip").allow(1, 0));
            }
            assert_eq!((sizes(&first), fs::metadata(&file.0).unwrap().len()), before);
        }
    }
}

#[test]
fn keys_that_no_longer_fit_keep_their_usage_on_cells() {
    for quota in timed(10, HOUR) {
        let file = Scratch::new("shrunk");
        let open = |keys| Table::shared(&file.0, TableConfig { keys, ..config(quota) }, 0).unwrap();
        let table = open(250);
        assert!((0..250).all(|key| table.key([key]).allow(1 + u64::from(key % 10), 0)));
        drop(table);
        for keys in [1, 250] {
            let table = open(keys);
            let left = |key| remaining(&table.key([key]), 0).cmp(&(9 - u64::from(key % 10)));
            assert!((0..250).all(|key| left(key).is_le()), "{quota}");
            assert!((0..250).filter(|&key| left(key).is_eq()).count() > 225, "{quota}");
        }
    }
}

#[test]
fn sizes_that_would_lose_a_rule_or_usage_are_a_mismatch() {
    for quota in timed(10, HOUR) {
        let file = Scratch::new("too-small");
        drop(used_table(&file, quota));
        for config in [config(quota).with_rules(0), config(quota).with_overflow(0)] {
            assert_eq!(cause(Table::shared(&file.0, config, 0)), Some(Error::Mismatch), "{config:?}");
        }
        assert_usage(&Table::shared(&file.0, config(quota), 0).unwrap(), 10);
        assert_eq!(
            Table::shared(&file.0, config(quota).with_overflow(0), 2 * HOUR).unwrap().usage(0).unwrap().cells,
            0
        );
    }
}

#[test]
fn many_resizes_neither_grow_the_file_nor_wear_its_usage() {
    for quota in timed(10, HOUR) {
        let (file, mut random) = (Scratch::new("resized"), fastrand::Rng::with_seed(1));
        drop(used_table(&file, quota));
        let sized = |keys| TableConfig { keys, ..config(quota) };
        for keys in (100..130).chain((0..30).map(|_| random.u64(100..=300))) {
            assert_usage(&Table::shared(&file.0, sized(keys), 0).unwrap(), 10);
            // At worst the state lies after a gap that is too small for it, and the state that it replaced.
            assert!(fs::metadata(&file.0).unwrap().len() <= 3 * 8 * (sized(300).words() as u64 + 1000), "{quota}");
        }
    }
}

#[test]
fn permits_take_the_openers_limit_and_stay_held() {
    let [set, table] = ["permits-limit", "permits-table"].map(Scratch::new);
    let open = |limit| {
        let keys = Table::shared(&table.0, config(Quota::permits(limit)), 0).unwrap();
        (Permits::shared(&set.0, limit as u32).unwrap(), keys)
    };
    let (permits, keys) = open(3);
    let held = permits.try_acquire(3).unwrap();
    assert!(keys.key("ada").allow(3, 0));
    for (limit, left) in [(5, 2), (2, 0)] {
        drop(open(limit));
        let usage = permits.usage();
        assert_eq!((u64::from(usage.limit), usage.held, remaining(&keys.key("ada"), 0)), (limit, 3, left));
    }
    drop(held);
    assert_eq!((permits.usage().held, keys.key("ada").release(3)), (0, Ok(())));
}

#[test]
fn a_mismatch_names_the_file_and_both_sides() {
    let file = Scratch::new("mismatch");
    let (log, bucket) = (Quota::sliding_window(10, HOUR), Quota::token_bucket(20, HOUR));
    let first = used_table(&file, log);
    let check = |result: io::Result<()>, wanted: &[&str]| {
        let error = result.unwrap_err();
        assert_eq!(std::error::Error::source(&error).and_then(|it| it.downcast_ref()), Some(&Error::Mismatch));
        let text = error.to_string();
        let (found, asked) = text.split_once("opened for").expect(&text);
        let holds = [file.0.to_str().unwrap(), "a table", &log.to_string(), "keys 8", "rules 2"];
        assert!(holds.iter().all(|part| found.contains(part)), "{text}");
        assert!(wanted.iter().all(|part| asked.contains(part)), "{text}");
    };
    check(Table::shared(&file.0, config(log).with_rules(3), 0).map(drop), &["rules 3", "no other process"]);
    drop(first);
    check(Table::shared(&file.0, config(bucket), 0).map(drop), &["a table", &bucket.to_string(), "token bucket"]);
    check(Table::shared(&file.0, TableConfig { keys: 0, ..config(log) }, 0).map(drop), &["keys 0"]);
    check(Limiter::shared(&file.0, log, 0).map(drop), &["a limiter"]);
    assert_usage(&Table::shared(&file.0, config(log), 0).unwrap(), 10);
    // Last, since it goes by the system's clock and the others do not.
    check(Permits::shared(&file.0, 3).map(drop), &[&Quota::permits(3).to_string()]);
}
