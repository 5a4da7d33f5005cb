//! Real threads on one counter.

use crate::homes::{Budget, HOMES, on};
use crate::threads::race;
use pawl_core::{HOUR, Quota};
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

#[test]
fn racing_grants_and_refunds_are_counted_exactly() {
    const CALLS: u64 = 20_000;
    for home in HOMES {
        // The calls cross the segments of one period, so nothing expires.
        let (budget, clock) = (Budget::new(home, Quota::sliding_counter(1 << 40, HOUR), 0), AtomicU64::new(0));
        // These are what is refunded. Their segment is a late one, so each refund moves many marks.
        assert!(on!(budget.allow(4 * CALLS, HOUR / 2)));
        race(4, |_| {
            for _ in 0..CALLS {
                let now = clock.fetch_add(HOUR / (4 * CALLS), SeqCst);
                assert!(on!(budget.allow(3, now)) && on!(budget.refund(1, HOUR / 2, now)).is_ok());
            }
            0
        });
        assert_eq!(budget.remaining(HOUR), (1 << 40) - 4 * CALLS * 3, "{home:?}");
    }
}

#[test]
fn no_span_passes_the_limit_while_threads_grant_and_refund() {
    const QUOTA: Quota = Quota::sliding_counter(100, 320);
    for home in HOMES {
        let (budget, clock) = (Budget::new(home, QUOTA, 0), AtomicU64::new(0));
        // Each grant was made between two readings of the clock.
        let grants = Mutex::new(Vec::new());
        race(4, |_| {
            let mut kept = Vec::new();
            for call in 0..30_000 {
                let before = clock.fetch_add(1, SeqCst);
                if on!(budget.allow(3, before)) {
                    let (after, back) = (clock.load(SeqCst), call % 3);
                    on!(budget.refund(back, before, after)).unwrap();
                    kept.push((before, after, 3 - back));
                }
            }
            grants.lock().unwrap().append(&mut kept);
            0
        });
        let mut grants = grants.into_inner().unwrap();
        grants.sort_unstable();
        for (index, &(start, ..)) in grants.iter().enumerate() {
            let span = grants[index..].iter().take_while(|grant| grant.0 < start + QUOTA.period_ns);
            let used: u64 = span.filter(|grant| grant.1 < start + QUOTA.period_ns).map(|grant| grant.2).sum();
            assert!(used <= QUOTA.limit, "{home:?}: {used} from {start}");
        }
        // Stalled threads lose some refunds, but most of what 350 periods allow is used.
        assert!(grants.iter().map(|grant| grant.2).sum::<u64>() > 280 * QUOTA.limit, "{home:?}");
    }
}
