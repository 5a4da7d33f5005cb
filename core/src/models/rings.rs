//! Clearing a slot's ring, which passes from one key to the next.

use super::harness::{ONE_THREAD, SHALLOW, check, check_every_step, race, stop_at};
use super::keys::{PERIOD, Small, find_rivals, rival, table, wide_table};
use super::remaining;
use crate::Quota;
use std::sync::Arc;

/// The last key's stamp is later than the next one's, so it must be gone before that stamps, and not go afterwards.
#[test]
fn next_key_starts_on_a_clear_log() {
    find_rivals();
    check(SHALLOW, || {
        let table = table(Quota::sliding_window(2, PERIOD));
        assert!(table.key(rival(0)).allow(1, 100));
        let results = race(&table, |table| table.key(rival(0)).reset(0), |table| table.key(rival(1)).allow(1, 5));
        assert_eq!(results, (Ok(()), true));
        assert_eq!([14, 15].map(|now| remaining(&table.key(rival(1)), now)), [1, 2]);
    });
}

#[test]
fn nobody_sees_a_log_half_cleared() {
    check(SHALLOW, || {
        let table = table(Quota::sliding_window(2, PERIOD));
        assert!(table.key("a").allow(2, 100));
        let reset = |table: &Small| table.key("a").reset(100).unwrap();
        assert_ne!(race(&table, reset, |table| remaining(&table.key("a"), 100)).1, 1);
    });
}

/// Stalls a key's opening of a segment at `step`, while the key is deleted and the next one opens that segment too.
fn reuse_under_an_opener(step: usize, has_rule: bool) -> bool {
    let quota = Quota::sliding_counter(2, 160);
    let table = wide_table(quota, 0);
    if has_rule {
        table.add(rival(0), quota, 0).unwrap();
    }
    assert!(table.key(rival(0)).allow(1, 10));
    let other = Arc::clone(&table);
    let replace = move || assert!(other.del(rival(0)).is_ok() && other.key(rival(1)).allow(1, 20));
    let stopped = stop_at(step, || assert!(table.key(rival(0)).allow(1, 20)), replace);
    assert_eq!([20, 189, 190].map(|now| remaining(&table.key(rival(1)), now)), [1, 1, 2]);
    stopped
}

#[test]
fn stalled_opener_spares_the_next_key() {
    find_rivals();
    check_every_step(ONE_THREAD, |step| reuse_under_an_opener(step, false));
}

#[test]
fn stalled_opener_of_a_rule_spares_the_next_key() {
    find_rivals();
    check_every_step(ONE_THREAD, |step| reuse_under_an_opener(step, true));
}
