//! Permits: the count, a changing limit, and what one holder sees of the last.

use super::harness::{DEEP, MEDIUM, check, race, spawn};
use crate::{Permit, Permits, Usage};
use loom::cell::UnsafeCell;
use std::sync::Arc;

fn keep_one(permits: &Permits) -> bool {
    permits.try_acquire(1).map(Permit::forget).is_ok()
}

#[test]
fn three_race_for_two_permits() {
    check(DEEP, || {
        let permits = Arc::new(Permits::new(2));
        let third = spawn(&permits, keep_one);
        let (first, second) = race(&permits, keep_one, keep_one);
        assert_eq!(u8::from(first) + u8::from(second) + u8::from(third.join().unwrap()), 2);
        assert_eq!(permits.usage(), Usage { limit: 2, held: 2 });
    });
}

#[test]
fn two_releases_of_one_permit() {
    check(DEEP, || {
        let permits = Arc::new(Permits::new(1));
        assert!(keep_one(&permits));
        let (first, second) = race(&permits, |permits| permits.release(1), |permits| permits.release(1));
        assert_ne!(first.is_ok(), second.is_ok());
        assert_eq!(permits.usage().held, 0);
    });
}

#[test]
fn shrink_against_acquire_and_release() {
    check(MEDIUM, || {
        let permits = Arc::new(Permits::new(3));
        assert!(keep_one(&permits) && keep_one(&permits));
        let releaser = spawn(&permits, |permits| permits.release(1).unwrap());
        let shrink = |permits: &Permits| {
            permits.set_limit(1);
            assert!(!keep_one(permits), "one permit is held throughout");
        };
        let ((), kept) = race(&permits, shrink, keep_one);
        releaser.join().unwrap();
        assert_eq!(permits.usage(), Usage { limit: 1, held: 1 + u32::from(kept) });
    });
}

/// Loom fails any two accesses to the cell that are not ordered, so the pointer itself need not be used.
#[test]
fn holders_see_each_others_work() {
    check(MEDIUM, || {
        #[expect(clippy::arc_with_non_send_sync, reason = "loom checks that the permit guards the cell")]
        let shared = Arc::new((Permits::new(1), UnsafeCell::new(())));
        let work = |(permits, cell): &(Permits, UnsafeCell<()>)| {
            permits.try_acquire(1).map(|_held| cell.with_mut(|_| ())).is_ok()
        };
        // A change of limit between a release and the next acquire must not break the chain.
        let setter = spawn(&shared, |(permits, _)| permits.set_limit(1));
        assert_ne!(race(&shared, work, work), (false, false));
        setter.join().unwrap();
    });
}

#[test]
fn whoever_sees_them_drained_sees_the_work() {
    check(DEEP, || {
        #[expect(clippy::arc_with_non_send_sync, reason = "loom checks that the permit guards the cell")]
        let shared = Arc::new((Permits::new(1), UnsafeCell::new(())));
        assert!(keep_one(&shared.0));
        race(
            &shared,
            |(permits, cell)| cell.with_mut(|_| permits).release(1).unwrap(),
            |(permits, cell)| (permits.usage().held == 0).then(|| cell.with_mut(|_| ())),
        );
    });
}
