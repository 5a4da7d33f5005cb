//! Several limits at once.

use crate::ledger::{Answer, Ledger, TOKEN_NS};
use crate::opening::{values, words};
use crate::random::{check, steps};
use crate::threads::race;
use pawl_core::{Algorithm, Table, TableConfig, try_acquire_all};
use pawl_core::{ClaimRefused, Error, HOUR, Limiter, MAX_CLAIMS, MINUTE, Permits, Quota, Refusal, SECOND};
use proptest::collection::vec;
use std::cmp::Reverse;

fn severity(answer: Answer) -> (u8, u64) {
    match answer {
        Ok(_) => (0, 0),
        Err(Refusal::Limited(decision)) => (1, decision.retry_after_ns),
        Err(_) => (2, 0),
    }
}

#[test]
fn claims_follow_their_ledgers() {
    let bucket = Quota::token_bucket(1, TOKEN_NS).with_burst(4);
    let timed = [bucket, Quota::fixed_window(5, 47), Quota::sliding_window(4, 31), Quota::sliding_counter(6, 53)];
    check(300, steps(100, (0..8u64, vec((0..13usize, 0..4u64), 1..6))), |steps| {
        let limiters = timed.map(|quota| Limiter::allocate(quota, 0).unwrap());
        let tables = timed.map(|quota| Table::allocate(TableConfig::new(quota, 8).with_seed([1, 2]), 0).unwrap());
        let permits = Permits::new(30);
        let quotas = timed.iter().cycle().take(12).copied().chain([Quota::permits(30)]);
        let mut ledgers: Vec<_> = quotas.map(|quota| Ledger::new(quota, 4, 0)).collect();
        let claim = |&(target, n): &(usize, u64)| match target {
            ..4 => limiters[target].claim(n),
            4..12 => tables[target % 4].key([target as u8]).claim(n),
            _ => permits.claim(n as u32),
        };
        let mut now = 0;
        for (gap, costs) in steps {
            now += gap;
            let total = |target| costs.iter().filter(|cost| cost.0 == target).map(|cost| cost.1).sum();
            let mut after = ledgers.clone();
            let firsts = (0..costs.len()).filter(|&i| costs[..i].iter().all(|cost| cost.0 != costs[i].0));
            let answers = firsts.map(|i| (i, after[costs[i].0].try_acquire(total(costs[i].0), now)));
            let named =
                answers.min_by_key(|&(_, answer)| (Reverse(severity(answer)), answer.map_or(0, |d| d.remaining)));
            let (index, answer) = named.unwrap();
            let expected = answer.map(|decision| (index, decision)).map_err(|refusal| ClaimRefused { index, refusal });
            assert_eq!(try_acquire_all(&costs.iter().map(claim).collect::<Vec<_>>(), now), expected);
            if expected.is_ok() {
                ledgers = after;
            }
            for (target, ledger) in ledgers.iter().enumerate() {
                assert_eq!(try_acquire_all(&[claim(&(target, 0))], now).unwrap().1, ledger.peek(0, now).unwrap());
            }
        }
    });
}

#[test]
fn there_is_no_partial_charge() {
    let [minute, second] =
        [(10, MINUTE), (1, SECOND)].map(|(limit, period)| Limiter::new(Quota::fixed_window(limit, period)));
    assert!(try_acquire_all(&[minute.claim(1), second.claim(1)], 0).is_ok());
    assert_eq!(try_acquire_all(&[minute.claim(1), second.claim(1)], 0).unwrap_err().index, 1);
    assert_eq!(minute.peek(0, 0).unwrap().remaining, 9);
}

#[test]
fn a_refusal_gives_a_new_key_no_slot() {
    let config = TableConfig::new(Quota::token_bucket(2, HOUR), 8).with_seed([1, 2]);
    let (memory, spent) = (words(vec![0; config.words()]), Limiter::new(Quota::token_bucket(1, HOUR)));
    let (table, before) = (Table::init(&memory, config, 0).unwrap(), values(&memory));
    assert!(spent.allow(1, 0));
    let (key, limiter) = (table.key("new").claim(1), spent.claim(1));
    assert_eq!([[limiter, key], [key, limiter]].map(|claims| try_acquire_all(&claims, 0).unwrap_err().index), [0, 1]);
    assert_eq!(values(&memory), before);
}

/// Near the end, two new keys each see the same last slot, and only the first gets it.
fn fill_a_table(global_quota: Quota, key_quota: Quota) {
    check(20, 1u64.., |seed| {
        let config = TableConfig::new(key_quota, 8).with_seed([seed, 0]).with_overflow(0);
        let (table, global) = (Table::allocate(config, 0).unwrap(), Limiter::allocate(global_quota, 0).unwrap());
        // A key's log cannot give a grant back, so this claim has to wait until the new keys have their room.
        let logs = Table::allocate(TableConfig::new(Quota::sliding_window(200, HOUR), 1), 0).unwrap();
        let old = logs.key("old");
        assert!(old.allow(1, 0));
        let mut granted = 0;
        for number in 0..100 {
            let claims = [0, 1, 2, 3, 4].map(|part| table.key([number, part]).claim(1));
            match try_acquire_all(&[&[old.claim(1), global.claim(1)], &claims[..]].concat(), 0) {
                Ok(_) => granted += 1,
                Err(refused) => assert_eq!(refused.refusal, Refusal::Error(Error::Full)),
            }
            assert_eq!(global.peek(0, 0).unwrap().remaining, global_quota.limit - granted, "{global_quota:?}");
            assert_eq!(old.peek(0, 0).unwrap().remaining, 199 - granted);
            if key_quota.algorithm != Algorithm::SlidingCounter {
                assert_eq!(table.usage(0).unwrap().busy_keys, 5 * granted, "{key_quota:?}");
            }
            // A counter that has been given everything back keeps its slot for a while.
            let left = |part| table.key([number, part]).peek(0, 0).unwrap().remaining;
            assert!((1..5).all(|part| left(part) == left(0)), "{key_quota:?}");
        }
        assert!((1..100).contains(&granted));
    });
}

#[test]
fn a_full_table_charges_nothing() {
    for global in [Quota::token_bucket, Quota::fixed_window, Quota::sliding_window, Quota::sliding_counter] {
        for key in [Quota::token_bucket(2, HOUR), Quota::fixed_window(2, HOUR), Quota::permits(2)] {
            fill_a_table(global(1000, HOUR), key);
        }
    }
}

#[test]
fn a_full_table_of_logs_charges_nothing() {
    fill_a_table(Quota::token_bucket(1000, HOUR), Quota::sliding_window(2, HOUR));
}

#[test]
fn a_full_table_of_counters_charges_nothing() {
    fill_a_table(Quota::token_bucket(1000, HOUR), Quota::sliding_counter(2, HOUR));
}

#[test]
fn a_new_key_that_takes_a_claimed_slot_charges_nothing() {
    let logs = Table::allocate(TableConfig::new(Quota::sliding_window(9, HOUR), 1), 0).unwrap();
    let (log, mut evictions) = (logs.key("old"), 0);
    assert!(log.allow(1, 0));
    for seed in 1..100 {
        // By half past, "idle" has the only slot that can be taken.
        let config = TableConfig::new(Quota::token_bucket(2, HOUR), 1).with_seed([seed, 0]).with_overflow(0);
        let table = Table::allocate(config, 0).unwrap();
        assert!(table.key("idle").allow(1, 0));
        (0..1000_u16).for_each(|key| _ = table.key(key.to_le_bytes()).allow(2, 0));
        let mut claims = [table.key("new").claim(1), log.claim(1), table.key("idle").claim(1)];
        claims.swap(0, seed as usize % 2);
        let ClaimRefused { index, refusal } = try_acquire_all(&claims, HOUR / 2).unwrap_err();
        assert_eq!((refusal, log.peek(0, HOUR / 2).unwrap().remaining), (Error::Full.into(), 8));
        assert_eq!(table.key("idle").peek(0, HOUR / 2).unwrap().remaining, 2);
        evictions += usize::from(index == 2);
    }
    assert!(evictions > 10, "only {evictions}");
}

#[test]
fn too_many_claims_charge_nothing() {
    let limiter = Limiter::new(Quota::token_bucket(16, HOUR));
    let claims = [limiter.claim(1); MAX_CLAIMS + 1];
    assert_eq!(
        try_acquire_all(&claims, 0),
        Err(ClaimRefused { index: MAX_CLAIMS, refusal: Error::TooManyClaims.into() })
    );
    assert_eq!(try_acquire_all(&claims[1..], 0).unwrap().1.remaining, 0);
}

#[test]
fn racing_claims_are_counted_exactly_by_the_tightest() {
    let (permits, log) = (Permits::new(u32::MAX), Limiter::allocate(Quota::sliding_window(100_000, HOUR), 0).unwrap());
    let granted =
        race(4, |_| (0..40_000).filter(|_| try_acquire_all(&[permits.claim(1), log.claim(1)], 0).is_ok()).count());
    assert_eq!((granted, permits.usage().held), (100_000, 100_000));
}
