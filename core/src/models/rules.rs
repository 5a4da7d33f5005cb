//! Rules that come and go under running decisions, for buckets, logs and permits.

use super::harness::{LONG, ONE_THREAD, SHALLOW, check_each, check_every_step, race, stop_at};
use super::keys::{Small, find_rivals, kinds, rates, rival, table};
use super::remaining;
use crate::Quota;

fn take(table: &Small) -> bool {
    table.key("a").allow(1, 0)
}

/// Races `add` with a grant, on a key with `used` of 2 gone.
fn add_against_a_call(quota: Quota, used: u64) {
    let (table, rule) = (table(quota), Quota { period_ns: quota.period_ns * 7, ..quota });
    assert!(table.key("a").allow(used, 0));
    assert_eq!(race(&table, |table| table.add("a", rule, 0), take), (Ok(()), true));
    assert_eq!((table.key("a").quota(), remaining(&table.key("a"), 0)), (Ok(rule), 1 - used));
    assert_eq!(table.usage(0).map(|usage| (usage.busy_keys, usage.rules_in_use)), Ok((0, 1)));
}

#[test]
fn add_keeps_a_racing_insert() {
    check_each(SHALLOW, kinds(2), |quota| add_against_a_call(quota, 0));
}

#[test]
fn add_keeps_a_racing_grant() {
    check_each(SHALLOW, kinds(2), |quota| add_against_a_call(quota, 1));
}

/// The key is spent, so a grant can only come after a `set`, and must be counted.
#[test]
fn set_forgets_only_earlier_grants() {
    check_each(LONG, rates(2), |quota| {
        let table = table(quota);
        table.add("a", quota, 0).unwrap();
        assert!(table.key("a").allow(2, 0));
        let ((), granted) = race(&table, |table| table.set("a", quota, 0).unwrap(), take);
        assert_eq!(remaining(&table.key("a"), 0), 2 - u64::from(granted));
    });
}

/// Both records are in use, so "c" must get the one that "a" had.
#[test]
fn stalled_call_spares_a_reused_record() {
    check_each(SHALLOW, kinds(2), |quota| {
        let table = table(quota);
        ["a", "b"].iter().for_each(|key| table.add(key, quota, 0).unwrap());
        assert!(table.key("b").allow(1, 0));
        let hand_over = move |table: &Small| table.del("a").and_then(|()| table.add("c", quota, 0));
        assert_eq!(race(&table, take, hand_over), (true, Ok(())));
        assert_eq!(["b", "c"].map(|key| remaining(&table.key(key), 0)), [1, 2]);
    });
}

/// The key has room at 100 with its rule and without. The slot's next key stamps the same ring.
#[test]
fn deleted_rule_causes_no_false_refusal() {
    find_rivals();
    check_every_step(ONE_THREAD, |step| {
        let quota = Quota::sliding_window(1, 10);
        let table = table(quota);
        table.add(rival(0), quota, 0).unwrap();
        assert!(table.key(rival(0)).allow(1, 0));
        let other = table.clone();
        let replace = move || assert!(other.del(rival(0)).is_ok() && other.key(rival(1)).allow(1, 100));
        stop_at(step, || assert!(table.key(rival(0)).allow(1, 100)), replace)
    });
}
