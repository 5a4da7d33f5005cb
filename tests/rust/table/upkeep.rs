//! Sizing a table, seeing how full it is, and mending it.

use super::{boxed, config};
use crate::opening::{values, words};
use crate::random::check;
use pawl_core::{Error, HOUR, MILLISECOND, MINUTE, Quota, SECOND, Table, TableConfig, Word};

const QUOTA: Quota = Quota::token_bucket(5, HOUR);

// Words of the header.
const LINE_COUNT: usize = 3;
const EXTENT: usize = 5;
const DEFAULT: usize = 9;
const LOCK: usize = 10;
const RULES_IN_USE: usize = 12;
const RECORDS_TOUCHED: usize = 13;
const FREE_RECORD: usize = 14;
const SALT: usize = 16;

/// The words of a table with room for 3 rules, once `prepare` has used it.
fn image(prepare: impl Fn(Table<&Vec<Word>>)) -> Vec<u64> {
    let config = config(QUOTA, 8).with_rules(3);
    let memory = words(vec![0; config.words()]);
    prepare(Table::init(&memory, config, 0).unwrap());
    values(&memory)
}

#[test]
fn sizes_are_as_documented() {
    let bytes = |quota, keys, rules| TableConfig::new(quota, keys).with_rules(rules).try_words().map(|words| words * 8);
    let (empty, most) = (bytes(QUOTA, 0, 0).unwrap(), 1 << 31);
    assert_eq!(bytes(QUOTA, 800, 80), Ok(empty + 800 * 32 + 80 * 368));
    let log = |keys| bytes(Quota::sliding_window(5, HOUR), keys, 0).unwrap();
    assert_eq!(log(800) - log(0), 800 * (32 + 5 * 32));
    assert!(bytes(QUOTA, most, most).is_ok());
    assert_eq!([bytes(QUOTA, most + 1, 0), bytes(QUOTA, 0, most + 1)], [Err(Error::TooLarge); 2]);
}

#[test]
fn a_large_table_estimates_its_busy_keys() {
    let table = boxed(config(QUOTA, 3000));
    assert!((0..2000_u16).all(|key| table.key(key.to_le_bytes()).allow(1, 0)));
    assert!((1800..2200).contains(&table.usage(0).unwrap().busy_keys));
}

#[test]
fn attach_refuses_a_header_that_disagrees_with_itself() {
    for (indices, flipped) in
        [(&[LINE_COUNT][..], 0b10000), (&[EXTENT], 1), (&[DEFAULT], 0b10), (&[DEFAULT, SALT], 0b10), (&[SALT], 1)]
    {
        let mut image = image(|_| {});
        indices.iter().for_each(|&index| image[index] ^= flipped);
        assert_eq!(Table::attach(words(image)).err(), Some(Error::Damaged), "words {indices:?}");
    }
}

#[test]
fn recovery_finishes_an_abandoned_change() {
    let (table, smaller) = (boxed(config(QUOTA, 2000)), Quota::token_bucket(2, HOUR));
    assert!((0..100).all(|key| table.key([key]).allow(1, 0)));
    let progress = table.set_quota_slice(smaller, 0, 0).unwrap();
    assert_eq!(table.set_quota_slice(smaller, 0, progress + 1), Err(Error::Mismatch));
    assert!(table.set_quota_slice(smaller, 0, progress).unwrap() > progress);
    assert_eq!(table.set_quota_slice(smaller, 0, 0), Err(Error::Busy));
    assert_eq!((table.recover(0), table.del("ada")), (Ok(()), Ok(())));
    assert!((0..100).all(|key| table.key([key]).acquire_up_to(5, 0) == Ok(2)));
}

#[test]
fn recovery_frees_the_record_that_a_dead_setter_held() {
    let rule = |limit| Quota::token_bucket(limit, HOUR);
    let mut image = image(|table| {
        [1, 2].into_iter().for_each(|key| table.add([key], rule(key.into()), 0).unwrap());
        table.del([1]).unwrap();
    });
    (image[LOCK], image[RULES_IN_USE], image[RECORDS_TOUCHED]) = (1, 2, 3);
    let table = Table::attach(words(image)).unwrap();
    assert_eq!((table.recover(0), table.usage(0).unwrap().rules_in_use), (Ok(()), 1));
    assert_eq!([3, 4, 5].map(|key| table.add([key], rule(key.into()), 0)), [Ok(()), Ok(()), Err(Error::Full)]);
    assert_eq!([2, 3, 4].map(|key| table.key([key]).quota()), [2, 3, 4].map(|limit| Ok(rule(limit))));
}

#[test]
fn recovery_reports_a_damaged_rule_until_it_is_deleted() {
    let limit = 123_456;
    let mut image = image(|table| table.add("ada", Quota::token_bucket(limit, HOUR), 0).unwrap());
    *image.iter_mut().find(|word| **word == limit).unwrap() += 1;
    let table = Table::attach(words(image)).unwrap();
    assert_eq!((table.recover(0), table.del("ada"), table.recover(0)), (Err(Error::Damaged), Ok(()), Ok(())));
}

#[test]
fn no_slice_of_a_recovery_visits_every_rule_or_slot() {
    let (rules, config) = (3000_u16, config(QUOTA, 0).with_rules(3000));
    let memory = words(vec![0; config.words()]);
    let table = Table::init(&memory, config, 0).unwrap();
    (0..rules).for_each(|key| table.add(key.to_le_bytes(), QUOTA, 0).unwrap());
    (0..rules).step_by(2).for_each(|key| table.del(key.to_le_bytes()).unwrap());
    let (mut progress, mut slices) = (0, 0);
    while slices == 0 || progress != 0 {
        let before = values(&memory);
        (progress, slices) = (table.recover_slice(0, progress).unwrap(), slices + 1);
        let written = before.iter().zip(values(&memory)).filter(|&(&before, after)| before != after).count();
        assert!(written <= 1024 + 3, "slice {slices} wrote {written} words");
        // A change cannot take over from a recovery once that has left its sweep, which takes six slices.
        assert!(slices < 6 || progress == 0 || table.set_quota_slice(QUOTA, 0, progress) == Err(Error::Mismatch));
    }
    // Three passes over 6,032 slots and two over the records, at 1,024 to a slice.
    assert_eq!((slices, table.usage(0).unwrap().rules_in_use), (3 * 6 + 2 * 3, 1500));
    let added = (rules..2 * rules).take_while(|key| table.add(key.to_le_bytes(), QUOTA, 0).is_ok());
    assert_eq!(added.count(), 1500);
}

#[test]
fn a_clock_that_panics_leaves_the_change_whole_and_the_table_unlocked() {
    let smaller = Quota::token_bucket(2, HOUR);
    for recovering in [false, true] {
        let (table, readings) = (boxed(config(QUOTA, 2000)), std::cell::Cell::new(0));
        assert!((0..100).all(|key| table.key([key]).allow(1, 0)));
        assert!(!recovering || table.set_quota_slice(smaller, 0, 0).unwrap() != 0);
        let table = table.with_clock(|| if readings.replace(readings.get() + 1) == 1 { panic!("no clock") } else { 0 });
        let setter =
            std::panic::AssertUnwindSafe(|| if recovering { table.recover() } else { table.set_quota(smaller) });
        assert!(std::panic::catch_unwind(setter).is_err());
        assert_eq!(table.del("ada"), Ok(()));
        assert!((0..100).all(|key| table.table().key([key]).acquire_up_to(5, 0) == Ok(2)));
    }
}

#[test]
fn debug_output_never_shows_the_seed() {
    let seed = [0x1234_5678_9ABC, 0xFEDC_BA98_7654];
    let config = TableConfig::new(QUOTA, 8).with_seed(seed);
    let table = boxed(config).with_clock(pawl_core::Monotonic);
    let key = table.key("ada");
    let for_c = pawl_ffi::pawl_table_config { seed, ..Default::default() };
    let text = format!("{config:?} {for_c:?} {table:?} {key:?} {:?}", key.limiter().claim(1));
    assert!(text.contains("keys: 8") && !seed.iter().any(|half| text.contains(&half.to_string())), "{text}");
}

#[test]
fn recovery_reports_a_slot_that_names_no_record_and_loses_no_free_one() {
    for rules in [0, 3] {
        let config = config(QUOTA, 8).with_rules(rules);
        let memory = words(vec![0; config.words()]);
        let table = Table::init(&memory, config, 0).unwrap();
        (0..rules as u8).for_each(|key| table.add([key], QUOTA, 0).unwrap());
        (0..rules as u8).for_each(|key| table.del([key]).unwrap());
        assert!(table.key("ada").allow(1, 0));
        // The one word that a second grant changes is the key's state word. It now names record 9.
        let before = values(&memory);
        assert!(table.key("ada").allow(1, 0));
        let damage = |(before, after)| if before == after { after } else { 9 << 2 | 1 };
        let table = Table::attach(words(before.into_iter().zip(values(&memory)).map(damage))).unwrap();
        assert_eq!(table.recover(0), Err(Error::Damaged));
        assert!((0..rules as u8).all(|key| table.add([key], QUOTA, 0).is_ok()));
    }
}

#[test]
fn a_record_past_the_last_is_damage_even_where_logs_follow() {
    let config = config(Quota::sliding_window(5, HOUR), 8).with_rules(3);
    let memory = words(vec![0; config.words()]);
    Table::init(&memory, config, 0).unwrap();
    let mut image = values(&memory);
    image[FREE_RECORD] = 3 + 1;
    assert_eq!(Table::attach(words(image)).unwrap().add("ada", config.quota, 0), Err(Error::Damaged));
}

#[test]
fn a_change_reads_the_clock_once_a_slice_and_a_few_times_for_each_debtor() {
    let (readings, debtors) = (std::cell::Cell::new(0), 5);
    // Its 1,008 lines make four slices.
    let table = boxed(config(QUOTA, 2000).with_overflow(0)).with_clock(|| {
        assert!(readings.replace(readings.get() + 1) < 4 + 3 * debtors);
        0
    });
    (0..debtors).for_each(|key| table.table().key([key]).charge(6, 0).unwrap());
    assert_eq!(table.set_quota(Quota::token_bucket(2, HOUR)), Ok(()));
}

const FAST: Quota = Quota::pacer(1000, SECOND, 0);
const SLOW: Quota = Quota::token_bucket(1, MINUTE);
const STALL: u64 = 20 * MILLISECOND;

/// A clock that stalls just after reading number `stale`, while "ada" takes a token.
fn stalling<'a>(table: Table<&'a Vec<Word>>, stale: u64) -> impl Fn() -> u64 + 'a {
    let readings = std::cell::Cell::new(0);
    move || {
        let reading = readings.replace(readings.get() + 1);
        _ = reading == stale && table.key("ada").allow(1, STALL);
        if reading > stale { STALL } else { 0 }
    }
}

/// On each seed, "ada" takes a token under `FAST`, and must owe no more than one once `change` has made it `SLOW`.
fn assert_no_false_debt(seeds: u32, keys: u64, change: impl Fn(Table<&Vec<Word>>)) {
    check(seeds, 1u64.., |seed| {
        let config = config(FAST, keys).with_seed([seed, 0]);
        let memory = words(vec![0; config.words()]);
        let table = Table::init(&memory, config, 0).unwrap();
        assert!(table.key("ada").allow(1, 0));
        change(table);
        assert!((1..=MINUTE).contains(&table.key("ada").peek(0, STALL).unwrap().reset_after_ns));
    });
}

#[test]
fn recovery_takes_no_later_grant_for_debt() {
    assert_no_false_debt(20, 2000, |table| {
        assert!(table.set_quota_slice(SLOW, 0, 0).unwrap() != 0);
        table.with_clock(stalling(table, 0)).recover().unwrap();
    });
}

#[test]
fn a_debtor_does_not_use_up_its_neighbours_readings() {
    assert_no_false_debt(200, 1, |table| {
        assert!(table.key("debtor").charge(100, 0).is_ok());
        table.with_clock(stalling(table, 2)).set_quota(SLOW).unwrap();
    });
}
