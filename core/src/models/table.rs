//! A table's slots: one for each key, reused only when idle, and all under the newest quota.

use super::harness::{LONG, ONE_THREAD, SHALLOW, check, check_each, check_every_step, race, stop_at};
use super::keys::{PERIOD, Small, find_rivals, kinds, rates, rival, table};
use super::{one_per, remaining};
use crate::{Error, Quota};
use std::sync::Arc;

#[test]
fn racing_inserts_share_one_budget() {
    check_each(SHALLOW, kinds(1), |quota| {
        let take = |table: &Small| table.key("a").try_acquire(1, 0);
        let table = table(quota);
        let (first, second) = race(&table, take, take);
        assert_ne!(first.is_ok(), second.is_ok());
        assert_eq!((remaining(&table.key("a"), 0), table.usage(0).unwrap().busy_keys), (0, 1));
    });
}

/// The next key reaches the same count as the last, so only the tag tells their words apart.
#[test]
fn stalled_call_spares_the_next_key() {
    find_rivals();
    check_each(SHALLOW, rates(2), |quota| {
        let table = table(quota);
        assert!(table.key(rival(0)).allow(1, 0));
        let replace = |table: &Small| table.key(rival(0)).reset(0).is_ok() && table.key(rival(1)).allow(1, 0);
        assert_eq!(race(&table, |table| table.key(rival(0)).allow(1, 0), replace), (true, true));
        assert_eq!(remaining(&table.key(rival(1)), 0), 1);
    });
}

const NEWCOMER: usize = 12;

/// A table in which the newcomer evicts rival 0, which is as new from time 10.
fn crowded() -> Arc<Small> {
    let table = table(one_per(PERIOD, 1));
    for number in 0..NEWCOMER {
        assert!(table.key(rival(number)).allow(1, u64::from(number != 0)));
    }
    table
}

#[test]
fn evicted_key_gains_nothing_from_a_stale_time() {
    find_rivals();
    check(SHALLOW, || {
        let table = crowded();
        let (newcomer, stale) =
            race(&table, |table| table.key(rival(NEWCOMER)).allow(1, 10), |table| table.key(rival(0)).allow(1, 5));
        assert!(newcomer);
        assert_eq!(remaining(&table.key(rival(0)), 19), u64::from(!stale));
    });
}

#[test]
fn eviction_forgets_no_racing_grant() {
    find_rivals();
    check(SHALLOW, || {
        let table = crowded();
        let take = |number: usize| move |table: &Small| table.key(rival(number)).allow(1, 10);
        assert_eq!(race(&table, take(NEWCOMER), take(0)), (true, true));
        assert_eq!([NEWCOMER, 0].map(|number| remaining(&table.key(rival(number)), 19)), [0, 0]);
    });
}

/// Races a grant with a change to 70 ns a token, on a key with `used` tokens gone.
fn change_against_a_call(used: u64) {
    let table = table(one_per(PERIOD, 2));
    assert!(table.key("a").allow(used, 0));
    let results = race(&table, |table| table.key("a").allow(1, 0), |table| table.set_quota(one_per(70, 2), 0));
    assert_eq!(results, (true, Ok(())));
    assert_eq!(table.key("a").peek(0, 0).unwrap().reset_after_ns, (used + 1) * 70);
}

#[test]
fn change_reaches_a_racing_insert() {
    check(LONG, || change_against_a_call(0));
}

#[test]
fn change_keeps_a_racing_grant() {
    check(LONG, || change_against_a_call(1));
}

/// The survivors run once the setter has stopped. `stalls` also runs them while it moves.
#[test]
fn setter_dies_at_any_step() {
    check_every_step(ONE_THREAD, |step| {
        let [old, unfinished, next]: [Quota; 3] = [PERIOD, 20, 70].map(|period| one_per(period, 3));
        let table = table(old);
        assert!(table.key("a").allow(1, 0));
        let survivor = Arc::clone(&table);
        let aftermath = move || {
            assert!(survivor.key("a").allow(1, 0) && survivor.key("b").allow(2, 0));
            survivor.recover(0).unwrap();
            // Every key is under the table's quota, so that the next change may overwrite the other quota.
            let period = survivor.quota().unwrap().period_ns;
            assert_eq!(survivor.key("a").peek(0, 0).unwrap().reset_after_ns, 2 * period);
            assert_eq!(remaining(&survivor.key("b"), 0), 1);

            ["b", "c"].iter().for_each(|key| survivor.del(key).unwrap());
            assert_eq!(survivor.usage(0).unwrap().rules_in_use, 0);
            ["d", "e"].iter().for_each(|key| survivor.add(key, next, 0).unwrap());
            survivor.set_quota(next, 0).unwrap();
            assert_eq!(survivor.key("a").peek(0, 0).unwrap().reset_after_ns, 140);
        };
        // Its results do not matter: when it runs on, it is already dead.
        let setter = || {
            let _ = (table.set_quota(unfinished, 0), table.add("b", old, 0), table.add("c", old, 0), table.del("c"));
        };
        stop_at(step, setter, aftermath)
    });
}

/// Another thread takes the change's last slice and then changes again, which overwrites the first quota.
#[test]
fn change_in_slices_reaches_every_key() {
    const KEYS: [&str; 4] = ["a", "b", "c", "d"];
    check(SHALLOW, || {
        let [old, sliced, next] = [PERIOD, 20, 70].map(|period| one_per(period, 2));
        let table = table(old);
        assert!(KEYS.iter().all(|key| table.key(key).allow(1, 0)));
        let progress = table.set_quota_slice(old, 0, 0).unwrap();
        assert_eq!(table.set_quota(next, 0), Err(Error::Busy), "the lock is held between slices");
        assert_eq!(table.set_quota_slice(old, 0, progress), Ok(0));

        let finish =
            move |table: &Small| table.set_quota_slice(sliced, 0, progress).and_then(|_| table.set_quota(next, 0));
        let (begun, finished) = race(&table, |table| table.set_quota_slice(sliced, 0, 0), finish);
        assert_eq!((begun, finished.or_else(|_| finish(&table))), (Ok(progress), Ok(())));
        assert_eq!(KEYS.map(|key| table.key(key).peek(0, 0).unwrap().reset_after_ns), [70; 4]);
    });
}

/// A reset that loses its swap to a grant must try again.
#[test]
fn reset_against_a_grant() {
    check_each(SHALLOW, rates(2), |quota| {
        let table = table(quota);
        assert!(table.key("a").allow(1, 0));
        assert_eq!(race(&table, |table| table.key("a").reset(0), |table| table.key("a").allow(1, 0)), (Ok(()), true));
        assert!(remaining(&table.key("a"), 0) >= 1);
    });
}

/// The next rule gets the same slot and the same record, so only the serial tells them apart.
#[test]
fn stalled_call_spares_the_next_rule() {
    find_rivals();
    check_every_step(ONE_THREAD, |step| {
        let quota = one_per(PERIOD, 2);
        let table = table(quota);
        table.add(rival(0), quota, 0).unwrap();
        let other = Arc::clone(&table);
        let replace = move || other.del(rival(0)).and_then(|()| other.add(rival(1), quota, 0)).unwrap();
        let stopped = stop_at(step, || assert!(table.key(rival(0)).allow(1, 0)), replace);
        assert_eq!(remaining(&table.key(rival(1)), 0), 2);
        stopped
    });
}

/// The key is spent, so a grant can only come after the reset has reached it, and must be counted.
#[test]
fn whole_reset_forgets_only_earlier_grants() {
    check_each(SHALLOW, rates(2), |quota| {
        let table = table(quota);
        assert!(table.key("a").allow(2, 100));
        let ((), granted) = race(&table, |table| table.reset(0).unwrap(), |table| table.key("a").allow(1, 0));
        assert_eq!([0, 10].map(|now| remaining(&table.key("a"), now)), [2 - u64::from(granted), 2]);
    });
}
