//! The fixed window, at its boundary and across a change.

use super::harness::{MEDIUM, check, race};
use super::{full, remaining};
use crate::Quota;

/// If the late call comes first, the early one is charged to the new window and takes its last unit.
#[test]
fn race_across_a_boundary() {
    check(MEDIUM, || {
        let window = full(Quota::fixed_window(2, 10));
        let (late, early) = race(&window, |window| window.try_acquire(1, 10), |window| window.try_acquire(1, 9));
        assert_eq!(late.unwrap().remaining, 1);
        assert_eq!(remaining(&window, 19), early.unwrap().remaining);
    });
}

#[test]
fn change_keeps_a_racing_grant() {
    check(MEDIUM, || {
        let (window, wider) = (full(Quota::fixed_window(2, 10)), Quota::fixed_window(5, 40));
        assert_eq!(race(&window, |window| window.set_quota(wider, 15), |window| window.allow(1, 15)), (Ok(()), true));
        assert_eq!((remaining(&window, 39), remaining(&window, 40)), (4, 5));
    });
}
