//! Retiring a rule, which moves its usage from its record into its slot.

use super::harness::{ONE_THREAD, SHALLOW, check, check_each, check_every_step, race, stop_at};
use super::keys::{PERIOD, Small, kinds, table};
use super::{one_per, remaining};
use crate::Quota;
use std::sync::Arc;

/// A table in which "a" has used 1, under a rule with a longer period.
fn with_a_rule(quota: Quota) -> Arc<Small> {
    let table = table(quota);
    table.add("a", Quota { period_ns: quota.period_ns * 7, ..quota }, 0).unwrap();
    assert!(table.key("a").allow(1, 0));
    table
}

#[test]
fn removal_keeps_a_racing_grant() {
    check_each(SHALLOW, kinds(2), |quota| {
        let table = with_a_rule(quota);
        assert_eq!(race(&table, |table| table.remove_rule("a", 0), |table| table.key("a").allow(1, 0)), (Ok(()), true));
        assert_eq!((table.key("a").quota(), remaining(&table.key("a"), 0)), (Ok(quota), 0));
    });
}

#[test]
fn del_keeps_a_racing_release() {
    check(SHALLOW, || {
        let table = with_a_rule(Quota::permits(3));
        assert!(table.key("a").allow(1, 0));
        assert_eq!(race(&table, |table| table.del("a"), |table| table.key("a").release(1)), (Ok(()), Ok(())));
        assert_eq!(remaining(&table.key("a"), 0), 2);
    });
}

/// Stops a removal for good at `step`. If the survivor `calls` first, it finishes the move; if not, `recover` does.
fn removal_dies(step: usize, calls: bool) -> bool {
    let table = with_a_rule(one_per(PERIOD, 3));
    let survivor = Arc::clone(&table);
    let aftermath = move || {
        assert!(!calls || survivor.key("a").allow(1, 0));
        survivor.recover(0).unwrap();
        let rule = one_per(30, 3);
        survivor.set_quota(one_per(20, 3), 0).and_then(|()| survivor.add("a", rule, 0)).unwrap();
        assert_eq!((survivor.key("a").quota(), remaining(&survivor.key("a"), 0)), (Ok(rule), 2 - u64::from(calls)));
        assert_eq!(survivor.usage(0).unwrap().rules_in_use, 1);
    };
    // Its result does not matter: when it runs on, it is already dead.
    stop_at(step, || _ = table.remove_rule("a", 0), aftermath)
}

#[test]
fn caller_finishes_a_dead_removal() {
    check_every_step(ONE_THREAD, |step| removal_dies(step, true));
}

#[test]
fn recovery_finishes_a_dead_removal() {
    check_every_step(ONE_THREAD, |step| removal_dies(step, false));
}
