//! Moving keys between plans, and editing a plan: what each keeps.

use crate::homes::{retry_after, table};
use crate::threads::race;
use pawl_core::{DAY, Error, FOREVER, HOUR, Mapping, Quota, Table, TableConfig};

type Change = fn(&Table<Mapping>, Quota) -> Result<(), Error>;

/// Takes "ada" `from` one quota `to` another, in each way that keeps usage. `use_some` comes before, and `check` after.
fn for_each_change(from: Quota, to: Quota, use_some: impl Fn(&Table<Mapping>), check: impl Fn(&Table<Mapping>)) {
    let add: Change = |table, to| table.add("ada", to, 0);
    let edit: Change = |table, to| table.set_quota_keeping_usage(to, 0);
    let remove: Change = |table, _| table.remove_rule("ada", 0);
    for (default, has_rule, change) in [(from, false, add), (from, true, add), (from, false, edit), (to, true, remove)]
    {
        let config = TableConfig::new(default, 1).with_rules(1).with_max_log(from.limit.max(to.limit));
        let table = Table::allocate(config, 0).unwrap();
        assert!(!has_rule || table.set("ada", from, 0).is_ok());
        use_some(&table);
        change(&table, to).unwrap();
        assert_eq!(table.key("ada").quota(), Ok(to));
        check(&table);
    }
}

fn remaining(table: &Table<Mapping>) -> u64 {
    table.key("ada").peek(0, 0).unwrap().remaining
}

#[test]
fn a_larger_plan_keeps_what_was_used() {
    let permits = |limit, _| Quota::permits(limit);
    for quota in [Quota::token_bucket, Quota::fixed_window, Quota::sliding_window, Quota::sliding_counter, permits] {
        for (from, used, to) in [(30, 4, 5000), (100, 1, 100_000), (5000, 4, 30)] {
            let use_some = |table: &Table<_>| assert!(table.key("ada").allow(used, 0));
            for_each_change(quota(from, DAY), quota(to, DAY), use_some, |table| {
                assert_eq!(remaining(table), to - used)
            });
        }
    }
}

#[test]
fn a_smaller_plan_leaves_a_bucket_empty_with_the_debt_that_it_had() {
    for (used, debt) in [(25, 0), (30, 0), (32, 2)] {
        let use_some = |table: &Table<_>| table.key("ada").charge(used, 0).unwrap();
        for_each_change(Quota::token_bucket(30, DAY), Quota::token_bucket(24, DAY), use_some, |table| {
            assert_eq!(retry_after(table.key("ada").peek(1, 0)), (debt + 1) * HOUR);
        });
    }
}

#[test]
fn set_quota_keeps_a_buckets_balance_instead() {
    let table = table(Quota::token_bucket(30, DAY), 1, 0);
    assert!(table.key("ada").allow(4, 0));
    table.set_quota(Quota::token_bucket(5000, DAY), 0).unwrap();
    assert_eq!(remaining(&table), 26);
}

#[test]
fn editing_a_plan_leaves_rules_alone() {
    let (table, rule) = (table(Quota::token_bucket(30, DAY), 1, 0), Quota::token_bucket(7, DAY));
    assert!(table.add("ada", rule, 0).is_ok() && table.key("ada").allow(4, 0));
    table.set_quota_keeping_usage(Quota::token_bucket(5000, DAY), 0).unwrap();
    assert_eq!((table.key("ada").quota(), remaining(&table)), (Ok(rule), 3));
}

#[test]
fn removing_a_rule_frees_its_room_and_removing_none_changes_nothing() {
    let quota = Quota::fixed_window(5, DAY);
    let table = table(quota, 8, 0);
    for key in ["ada", "bob", "ada"] {
        assert!(table.add(key, quota, 0).is_ok() && table.key(key).allow(1, 0));
        assert_eq!([(); 2].map(|()| table.remove_rule(key, 0)), [Ok(()); 2]);
    }
    assert_eq!((remaining(&table), table.usage(0).unwrap().rules_in_use), (3, 0));
}

#[test]
fn a_table_of_rules_alone_forgets_a_key_with_its_rule() {
    let quota = Quota::token_bucket(5, DAY);
    let table = table(quota, 0, 0);
    assert!(table.add("ada", quota, 0).is_ok() && table.key("ada").allow(1, 0));
    assert_eq!([(); 2].map(|()| table.remove_rule("ada", 0)), [Ok(()), Err(Error::NoKey)]);
    assert_eq!((table.key("ada").peek(1, 0), table.usage(0).unwrap().busy_keys), (Err(Error::NoKey.into()), 0));
}

#[test]
fn nothing_forgets_held_permits() {
    type Forget = fn(&Table<Mapping>) -> Result<(), Error>;
    let forgetful: [Forget; 6] = [
        |table| table.del("ada"),
        |table| table.remove_rule("ada", 0),
        |table| table.set("ada", Quota::permits(1), 0),
        |table| table.key("ada").reset(0),
        |table| table.reset(0),
        |table| table.del("ada").and(table.key("ada").reset(0)).and(table.del("ada")).and(table.reset(0)),
    ];
    for forget in forgetful {
        let table = table(Quota::permits(1), 1, 0);
        let ada = table.key("ada");
        assert!(table.add("ada", Quota::permits(2), 0).is_ok() && ada.allow(2, 0));
        forget(&table).unwrap();
        assert_eq!(retry_after(ada.try_acquire(1, 0)), FOREVER);
        assert_eq!([1, 1, 1].map(|n| ada.release(n)), [Ok(()), Ok(()), Err(Error::NotHeld)]);
        assert!(ada.allow(1, 0));
    }
}

#[test]
fn the_permits_of_a_deleted_rule_can_be_released_in_a_table_of_rules_alone() {
    let table = table(Quota::permits(1), 0, 0);
    // More keys than it has slots, so each has to give its slot back.
    for key in (0..500_u16).map(u16::to_le_bytes) {
        let limiter = table.key(key);
        assert!(table.add(key, Quota::permits(2), 0).is_ok() && limiter.allow(2, 0) && table.del(key).is_ok());
        assert_eq!((limiter.release(1), limiter.try_acquire(1, 0)), (Ok(()), Err(Error::NoKey.into())));
        table.add(key, Quota::permits(2), 0).unwrap();
        assert_eq!(limiter.try_acquire(1, 0).unwrap().remaining, 0);
        assert_eq!([table.del(key), limiter.release(2)], [Ok(()); 2]);
    }
}

#[test]
fn no_grant_is_lost_while_a_key_changes_plans() {
    for quota in [Quota::token_bucket, Quota::fixed_window, Quota::sliding_counter] {
        let (table, larger) = (table(quota(1 << 20, 1 << 50), 1, 0), quota(1 << 21, 1 << 50));
        let granted = race(3, |index| {
            if index != 0 {
                return (0..50_000).filter(|_| table.key("ada").allow(1, 0)).count();
            }
            (0..3000).for_each(|_| table.add("ada", larger, 0).and(table.remove_rule("ada", 0)).unwrap());
            0
        });
        assert_eq!((granted, remaining(&table)), (100_000, (1 << 20) - 100_000));
    }
}
