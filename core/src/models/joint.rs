//! Joint claims that lose a race half way.

use super::harness::{LONG, MEDIUM, check, check_each, race};
use super::keys::{PERIOD, kinds, table};
use super::{one_per, remaining};
use crate::{LIMITER_WORDS, Limiter, Permits, Quota, Word, try_acquire_all};
use std::sync::Arc;

type Any = Limiter<[Word; LIMITER_WORDS + 4]>;

fn rates(limit: u64) -> [Quota; 3] {
    [one_per(PERIOD, limit), Quota::fixed_window(limit, PERIOD), Quota::sliding_window(limit, PERIOD)]
}

fn take_both([first, last]: &[Any; 2]) -> bool {
    try_acquire_all(&[first.claim(1), last.claim(1)], 0).is_ok()
}

#[test]
fn loser_gives_back_a_limiter() {
    check_each(LONG, rates(1), |quota| {
        let pair = Arc::new([quota; 2].map(Any::with_log));
        let (both, rival) = race(&pair, take_both, |[_, last]| last.allow(1, 0));
        assert_ne!(both, rival);
        assert_eq!((remaining(&pair[0], 0), remaining(&pair[1], 0)), (u64::from(rival), 0));
    });
}

#[test]
fn loser_gives_back_a_key() {
    check_each(LONG, kinds(1), |quota| {
        let shared = Arc::new((table(quota), Limiter::new(one_per(PERIOD, 1))));
        let (both, rival) = race(
            &shared,
            |(table, last)| try_acquire_all(&[table.key("a").claim(1), last.claim(1)], 0).is_ok(),
            |(_, last)| last.allow(1, 0),
        );
        assert_ne!(both, rival);
        // A log in a table may keep the charge.
        if both || quota.algorithm != crate::Algorithm::SlidingWindow {
            assert_eq!(remaining(&shared.0.key("a"), 0), u64::from(rival));
        }
    });
}

/// The rival's grant at 5 still counts at 9, whatever the loser gave back.
#[test]
fn undoing_spares_a_later_grant() {
    check_each(LONG, rates(2), |quota| {
        let pair = Arc::new([quota, one_per(PERIOD, 1)].map(Any::with_log));
        let (both, (later, rival)) = race(&pair, take_both, |[first, last]| (first.allow(1, 5), last.allow(1, 0)));
        assert!(later && !(both && rival));
        assert!(remaining(&pair[0], 9) <= u64::from(!both));
    });
}

#[test]
fn opposite_orders_strand_no_permit() {
    check(MEDIUM, || {
        let pair = Arc::new([1; 2].map(Permits::new));
        let take = |first: &Permits, last: &Permits| try_acquire_all(&[first.claim(1), last.claim(1)], 0).is_ok();
        let (forward, backward) = race(&pair, |[a, b]| take(a, b), move |[a, b]| take(b, a));
        assert_eq!(pair.each_ref().map(|permits| permits.usage().held), [u32::from(forward) + u32::from(backward); 2]);
    });
}
