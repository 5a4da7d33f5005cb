//! The overflow. The rivals share one cell and one slot, which [`HOLDER`] has at first.

use super::harness::{ONE_THREAD, SHALLOW, check, check_each, check_every_step, check_every_two_steps, race};
use super::harness::{stop_at, stop_twice};
use super::keys::{PERIOD, Small, find_rivals, overflowing_table, rates, rival, wide_table};
use super::{one_per, remaining};
use crate::{Quota, Table, Word};
use std::sync::Arc;

const HOLDER: usize = 0;
const NEWCOMER: usize = 1;
const THIRD: usize = 2;

/// Gives the holder 1 at time 0, and leaves no other slot.
fn crowd<M: AsRef<[Word]>>(table: Arc<Table<M>>) -> Arc<Table<M>> {
    assert!(table.key(rival(HOLDER)).allow(1, 0));
    table.key(rival(HOLDER)).0.jam().unwrap();
    table
}

fn crowded(quota: Quota) -> Arc<Small> {
    crowd(overflowing_table(quota))
}

fn take(table: &Table<impl AsRef<[Word]>>) -> bool {
    table.key(rival(NEWCOMER)).allow(1, 0)
}

fn take_with_a_slot(table: &Table<impl AsRef<[Word]>>) -> bool {
    table.key(rival(HOLDER)).reset(0).is_ok() && take(table)
}

/// The limit is 3, since a charge that does not stand can count twice.
#[test]
fn hand_over_keeps_a_racing_charge() {
    find_rivals();
    check_each(SHALLOW, rates(3), |quota| {
        let table = crowded(quota);
        assert_eq!(race(&table, take, take_with_a_slot), (true, true));
        assert!(remaining(&table.key(rival(NEWCOMER)), 0) <= 1);
    });
}

#[test]
fn hand_over_to_a_counter_keeps_a_stalled_charge() {
    find_rivals();
    check_every_step(ONE_THREAD, |step| {
        let table = crowd(wide_table(Quota::sliding_counter(3, PERIOD), 1));
        let winner = Arc::clone(&table);
        let stopped = stop_at(step, || assert!(take(&table)), move || assert!(take_with_a_slot(&winner)));
        assert!(remaining(&table.key(rival(NEWCOMER)), 0) <= 1);
        stopped
    });
}

/// While a charge at 5 stalls, its key wins the slot at 10, and loses it at 20.
#[test]
fn stalled_charge_is_dated_after_an_eviction() {
    find_rivals();
    check_every_step(ONE_THREAD, |step| {
        let table = crowded(one_per(PERIOD, 1));
        let other = Arc::clone(&table);
        let come_and_go = move || {
            let _ = other.key(rival(NEWCOMER)).allow(1, 10) && other.key(rival(THIRD)).allow(1, 20);
        };
        let mut granted = false;
        let stopped = stop_at(step, || granted = table.key(rival(NEWCOMER)).allow(1, 5), come_and_go);
        let was_evicted = remaining(&table.key(rival(THIRD)), 29) == 0;
        assert!(!(granted && was_evicted) || remaining(&table.key(rival(NEWCOMER)), 29) == 0);
        stopped
    });
}

fn change_to_70(table: &Small) {
    table.set_quota(one_per(70, 2), 0).unwrap();
}

fn reset_after(table: &Small) -> u64 {
    table.key(rival(NEWCOMER)).peek(0, 0).unwrap().reset_after_ns
}

#[test]
fn change_reaches_a_racing_first_charge() {
    find_rivals();
    check(SHALLOW, || {
        let table = crowded(one_per(PERIOD, 2));
        assert!(race(&table, take, change_to_70).0);
        assert_eq!(reset_after(&table), 70);
    });
}

#[test]
fn change_keeps_a_racing_charge() {
    find_rivals();
    check(SHALLOW, || {
        let table = crowded(one_per(PERIOD, 2));
        assert!(take(&table) && race(&table, take, change_to_70).0);
        assert_eq!(reset_after(&table), 140);
    });
}

/// The stalled caller has read the old quota, and must not take the second caller's offer for its own.
#[test]
fn withdrawn_offer_never_comes_back() {
    find_rivals();
    check(SHALLOW, || {
        let table = crowded(one_per(PERIOD, 2));
        let change_and_take = |table: &Small| {
            change_to_70(table);
            take(table)
        };
        assert_eq!(race(&table, take, change_and_take), (true, true));
        assert_eq!(reset_after(&table), 140);
    });
}

/// The sweep's last slice empties the cell at 20, while a call at 0 wins a slot that the sweep has passed.
#[test]
fn emptied_cell_gives_nothing_to_a_stale_time() {
    find_rivals();
    check(SHALLOW, || {
        let quota = one_per(PERIOD, 2);
        let table = crowded(quota);
        assert!(take(&table));
        let progress = table.set_quota_slice(quota, 0, 0).unwrap();
        table.key(rival(HOLDER)).reset(0).unwrap();
        assert_eq!(race(&table, take, move |table| table.set_quota_slice(quota, 20, progress)), (true, Ok(0)));
        assert_eq!(remaining(&table.key(rival(NEWCOMER)), 0), 0);
    });
}

#[test]
fn displacement_keeps_a_racing_grant() {
    find_rivals();
    check(SHALLOW, || {
        let quota = one_per(PERIOD, 2);
        let table = crowded(quota);
        let displace = move |table: &Small| table.add(rival(THIRD), quota, 0);
        assert_eq!(race(&table, |table| table.key(rival(HOLDER)).allow(1, 0), displace), (true, Ok(())));
        assert_eq!(remaining(&table.key(rival(HOLDER)), 0), 0);
    });
}

/// The key wins a slot just before the charge, and is displaced just after it. Its cell keeps only the larger usage.
#[test]
fn displacement_keeps_a_stalled_charge() {
    find_rivals();
    check_every_two_steps(|steps| {
        let quota = one_per(PERIOD, 4);
        let table = crowded(quota);
        let (winner, setter) = (Arc::clone(&table), Arc::clone(&table));
        let reached = stop_twice(
            steps,
            || assert!(take(&table)),
            move || assert!(take_with_a_slot(&winner)),
            move || setter.add(rival(THIRD), quota, 0).unwrap(),
        );
        assert!(remaining(&table.key(rival(NEWCOMER)), 0) <= 2);
        reached
    });
}

/// The setter's time is a window older than the key's grant, which counts until 9,096.
#[test]
fn stale_displacement_keeps_a_later_grant() {
    find_rivals();
    check_every_step(ONE_THREAD, |step| {
        let quota = Quota::sliding_window(2, 4096);
        let table = crowded(quota);
        let other = Arc::clone(&table);
        let take_later = move || assert!(other.key(rival(HOLDER)).allow(1, 5000));
        let stopped = stop_at(step, || table.add(rival(THIRD), quota, 0).unwrap(), take_later);
        assert!(remaining(&table.key(rival(HOLDER)), 9095) <= 1);
        stopped
    });
}
