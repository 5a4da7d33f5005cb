//! Room for the stated keys, and no harm past them. These tables have no overflow, which would hide a lack of room.

use super::soak::Soak;
use super::{boxed, config, every_algorithm, timed};
use pawl_core::{Error, MAX_KEY_LEN, MINUTE, Quota, Refusal, SECOND, Table, TableConfig, Word};

#[test]
fn keys_do_not_grow_for_ever() {
    for keys in [8, 100, 1000, 30_000] {
        let mut soak = Soak::new(keys);
        soak.pass(1_000_000);
        assert_eq!(soak.full, 0, "a table for {keys}");
    }
}

#[test]
fn a_table_that_filled_while_idle_has_room_for_a_rush() {
    for keys in [8, 64, 1000, 20_000] {
        for quota in &every_algorithm(1, 10)[..3] {
            let table = boxed(config(*quota, keys).with_overflow(0));
            let (mut next, mut now) = (0u64, 0);
            for round in 0..40_000 / keys {
                for _ in 0..3 * keys {
                    (next, now) = (next + 1, now + 10);
                    assert!(table.key(next.to_le_bytes()).allow(1, now));
                }
                // Keys that the table may still hold turn busy first, and then new ones come.
                let old = keys * [2, 3, 4][round as usize % 3] / 4;
                now += 10;
                for key in next - old + 1..=next + keys - old {
                    let answer = table.key(key.to_le_bytes()).try_acquire(1, now);
                    assert!(answer.is_ok(), "{answer:?} for {keys} keys of {quota:?}, round {round}");
                }
                next += keys;
            }
        }
    }
}

#[test]
fn past_capacity_old_keys_are_unharmed() {
    for quota in timed(2, MINUTE).into_iter().chain([Quota::permits(2)]) {
        let table = boxed(config(quota, 100).with_overflow(0));
        let key = |key: u64| table.key(key.to_le_bytes());
        let (admitted, refused): (Vec<u64>, Vec<u64>) = (0..1000).partition(|&number| key(number).allow(1, 0));
        assert!(refused[0] >= 100);
        assert!(refused.iter().all(|&number| key(number).try_acquire(1, 0) == Err(Refusal::Error(Error::Full))));
        // What would store nothing needs no room.
        assert!(key(refused[0]).allow(0, 0) && matches!(key(refused[0]).try_acquire(3, 0), Err(Refusal::Never(_))));
        assert_eq!(key(refused[0]).peek(1, 0), Err(Refusal::Error(Error::Full)));
        assert_eq!([0, 3].map(|n| key(refused[0]).peek(n, 0)), [0, 3].map(|n| key(refused[0]).try_acquire(n, 0)));
        assert!(admitted.iter().all(|&number| key(number).allow(1, 0) && !key(number).allow(1, 0)));
        assert_eq!(table.usage(0).unwrap().busy_keys, admitted.len() as u64);
    }
}

#[test]
fn eviction_does_not_forgive_debt() {
    const CONFIG: TableConfig = TableConfig::new(Quota::token_bucket(1, MINUTE), 8).with_seed([1, 2]);
    static TABLE: Table<[Word; CONFIG.words()]> = Table::new(CONFIG);
    assert!(TABLE.key("ada").allow(1, 0));
    let others = (0..10_000u64).filter(|key| TABLE.key(key.to_le_bytes()).allow(1, key * SECOND / 1000)).count();
    assert!((7..10_000).contains(&others));
    assert!(!TABLE.key("ada").allow(1, 11 * SECOND) && !TABLE.key("ada").allow(1, MINUTE - 1));
    assert!(TABLE.key("ada").allow(1, MINUTE));
}

#[test]
fn keys_of_every_allowed_length_are_distinct() {
    let table = Table::allocate(TableConfig::new(Quota::permits(1), 8), 0).unwrap();
    assert!([0, 1, 8, MAX_KEY_LEN].iter().all(|&length| table.key(vec![0; length]).allow(1, 0)));
    assert_eq!(table.key(vec![0; MAX_KEY_LEN + 1]).peek(1, 0), Err(Refusal::Error(Error::KeyTooLong)));
}

#[test]
fn a_refund_to_an_unknown_key_needs_no_room() {
    let table = boxed(config(Quota::token_bucket(1, MINUTE), 8).with_overflow(0));
    assert!((0..1000u64).filter(|key| !table.key(key.to_le_bytes()).allow(1, 0)).count() > 500);
    assert_eq!(table.key("stranger").try_acquire(1, 0), Err(Refusal::Error(Error::Full)));
    assert_eq!(table.key("stranger").refund(1, 0, 0), Ok(()));
}
