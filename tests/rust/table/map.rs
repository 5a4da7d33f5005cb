//! A table against a plain map of ledgers.

use super::{boxed, config};
use crate::ledger::{Ledger, TOKEN_NS};
use crate::random::{Pick, check, skewed, steps, weighted};
use pawl_core::abi::Keep;
use pawl_core::{Algorithm, Error, Mapping, Quota, Refusal, Table};
use proptest::{prelude::*, sample::select};
use std::collections::BTreeMap;

const LOG: u64 = 5;
const TIMED: [fn(u64, u64) -> Quota; 4] =
    [Quota::token_bucket, Quota::fixed_window, Quota::sliding_window, Quota::sliding_counter];

// `TryAcquire` stands in for a call that the key's algorithm lacks. On permits, `Release` does.
weighted!(Op: TryAcquire 68, Release 48, Charge 8, Refund 8, Set 4, Add 8, Del 5, RemoveRule 5, SetDefault 2,
    EditPlan 2, Reset 4, ResetAll 1);

struct Pair {
    table: Table<Mapping>,
    fresh: Ledger,
    busy: BTreeMap<[u8; 1], Ledger>,
    rules: BTreeMap<[u8; 1], Ledger>,
    now: u64,
}

/// Another quota like `old`. A log's period never grows: whether expired grants then count again is left open.
fn vary(old: Quota, (limit, period): (u64, Pick)) -> Quota {
    match old.algorithm {
        Algorithm::TokenBucket => Quota::token_bucket(1, TOKEN_NS).with_burst(limit.max(1)),
        Algorithm::FixedWindow => Quota::fixed_window(limit, 1 + period.evenly(78)),
        Algorithm::SlidingWindow => Quota::sliding_window(limit, old.period_ns.saturating_sub(period.evenly(2)).max(1)),
        Algorithm::SlidingCounter => Quota::sliding_counter(limit, period.one_of(&[old.period_ns, 7, 50, 77, 80])),
        _ => Quota::permits(limit),
    }
}

/// An idle key equals an absent one.
fn change(ledger: &mut Ledger, quota: Quota, keep: Keep, grid: u64, now: u64) {
    let idle = ledger.used(now) == 0;
    match keep {
        Keep::Usage => ledger.set_quota_keeping_usage(quota, grid, now),
        _ => ledger.set_quota(quota, grid, now),
    }
    if idle || keep == Keep::Nothing {
        ledger.reset(now);
    }
}

impl Pair {
    fn new(quota: Quota, keys: u64, seed: [u64; 2], now: u64) -> Self {
        let config = config(quota, keys).with_rules(3).with_max_log(LOG).with_seed(seed).with_overflow(0);
        let (table, fresh) = (Table::allocate(config, now).unwrap(), Ledger::new(quota, LOG, now));
        Self { table, fresh, busy: BTreeMap::new(), rules: BTreeMap::new(), now }
    }

    fn ledger(&self, key: [u8; 1]) -> Ledger {
        self.rules.get(&key).or(self.busy.get(&key)).unwrap_or(&self.fresh).clone()
    }

    /// While the change is under way, each key answers by the old quota or the new.
    fn change_default(&mut self, quota: Quota, keep: Keep) {
        let (now, grid) = (self.now, self.fresh.grid);
        let before: Vec<_> = self.busy.iter().map(|(&key, ledger)| (key, ledger.peek(1, now))).collect();
        self.busy.values_mut().chain([&mut self.fresh]).for_each(|ledger| change(ledger, quota, keep, grid, now));
        if keep == Keep::Nothing {
            self.rules.values_mut().for_each(|ledger| ledger.reset(now));
        }
        let slice = |progress| self.table.change_slice((keep != Keep::Nothing).then_some(quota), keep, now, progress);
        let mut progress = slice(0).unwrap();
        while progress != 0 {
            assert_eq!(self.table.rule_slice(&[0], None, Keep::Nothing, now, 0), Err(Error::Busy));
            for &(key, old) in &before {
                assert!([old, self.ledger(key).peek(1, now)].contains(&self.table.key(key).peek(1, now)));
            }
            progress = slice(progress).unwrap();
        }
    }

    fn step(&mut self, key: [u8; 1], operation: Op, n: u64, variation: (u64, Pick)) {
        let now = self.now;
        self.busy.retain(|_, ledger| ledger.used(now) > 0);
        let usage = self.table.usage(now).unwrap();
        // A counter that has been given everything back keeps its slot for a while.
        let lingering = match self.fresh.quota.algorithm {
            Algorithm::SlidingCounter => usage.busy_keys.saturating_sub(self.busy.len() as u64),
            _ => 0,
        };
        assert_eq!(
            (usage.busy_keys - lingering, usage.rules_in_use),
            (self.busy.len() as u64, self.rules.len() as u64)
        );

        let (mut ledger, ruled) = (self.ledger(key), self.rules.contains_key(&key));
        let (limiter, algorithm) = (self.table.key(key), ledger.quota.algorithm);
        let may_be_full = usage.busy_keys >= usage.keys && !ruled && ledger.used(now) == 0;
        match limiter.peek(1, now) {
            Err(Refusal::Error(Error::Full)) => return assert!(may_be_full),
            answer if usage.keys == 0 && !ruled => {
                assert_eq!((answer, limiter.charge(1, now)), (Err(Refusal::Error(Error::NoKey)), Err(Error::NoKey)));
                // The permits of a deleted rule can still be released.
                let releases = operation == Op::Release && ledger.used(now) > 0;
                if !matches!(operation, Op::Set | Op::Add) && !releases {
                    return;
                }
            }
            answer => assert_eq!((answer, limiter.quota()), (ledger.peek(1, now), Ok(ledger.quota)), "{ledger:?}"),
        }
        match operation {
            Op::Set | Op::Add => {
                let (quota, forget) = (vary(ledger.quota, variation), operation == Op::Set);
                let result = if forget { self.table.set(key, quota, now) } else { self.table.add(key, quota, now) };
                if !ruled && self.rules.len() == 3 || may_be_full && usage.busy_keys > 0 && result.is_err() {
                    return assert_eq!(result, Err(Error::Full));
                }
                result.unwrap();
                let grid = if ruled && !forget { ledger.grid } else { now };
                change(&mut ledger, quota, if forget { Keep::Nothing } else { Keep::Usage }, grid, now);
                self.busy.remove(&key);
                self.rules.insert(key, ledger);
                return;
            }
            Op::Del | Op::RemoveRule => {
                let Ledger { quota, grid, .. } = self.fresh;
                let log_grows = algorithm == Algorithm::SlidingWindow && quota.period_ns > ledger.quota.period_ns;
                let deletes = operation == Op::Del || log_grows;
                if deletes { self.table.del(key) } else { self.table.remove_rule(key, now) }.unwrap();
                let keep = if deletes || usage.keys == 0 { Keep::Nothing } else { Keep::Usage };
                change(&mut ledger, quota, keep, grid, now);
                self.rules.remove(&key);
                self.busy.insert(key, ledger);
                return;
            }
            Op::SetDefault => return self.change_default(vary(self.fresh.quota, variation), Keep::Balance),
            Op::EditPlan => return self.change_default(vary(self.fresh.quota, variation), Keep::Usage),
            Op::ResetAll => return self.change_default(self.fresh.quota, Keep::Nothing),
            Op::Reset => {
                limiter.reset(now).unwrap();
                ledger.reset(now);
            }
            Op::Release | Op::Charge | Op::Refund if algorithm == Algorithm::Permits => {
                let held = n <= ledger.used(now);
                assert_eq!(limiter.release(n), if held { Ok(()) } else { Err(Error::NotHeld) });
                ledger.refund(if held { n } else { 0 }, now, now);
            }
            Op::Charge => match limiter.charge(n, now) {
                Ok(()) => ledger.charge(n, now),
                Err(error) => assert!(error == Error::Full && may_be_full),
            },
            Op::Refund if algorithm != Algorithm::SlidingWindow => {
                limiter.refund(n, now, now).unwrap();
                ledger.refund(n, now, now);
            }
            _ => assert_eq!(limiter.try_acquire(n, now), ledger.try_acquire(n, now), "{n} at {now}: {ledger:?}"),
        }
        if ruled { &mut self.rules } else { &mut self.busy }.insert(key, ledger);
    }
}

#[test]
fn a_table_follows_the_map() {
    for like in TIMED.map(|quota| quota(LOG, 80)).into_iter().chain([Quota::permits(LOG)]) {
        let variation = || (0..=LOG, any::<Pick>());
        // Rules alone, heavy reuse, and enough lines for a change to take two slices.
        let table = (variation(), select(&[0, 5, 13, 13, 600]), [1u64.., 0..], 0..1000u64);
        let gap = (0..4usize, 0..20u64).prop_map(|(kind, long)| [0, 0, 1, long][kind]);
        let step = (gap, prop::bool::weighted(1.0 / 3.0), 0..96u8, any::<Op>(), skewed(LOG + 1, 1), variation());
        check(60, (table, steps(1500, step)), |((first, keys, seed, now), steps)| {
            let mut pair = Pair::new(vary(like, first), keys, seed, now);
            for (index, (gap, passing, key, operation, n, variation)) in steps.into_iter().enumerate() {
                // Six keys stay, and the others come and go.
                let key = if passing { (key % 32).wrapping_add((index / 8) as u8) } else { key % 6 };
                pair.now += gap;
                pair.step([key], operation, n, variation);
            }
        });
    }
}

#[test]
fn an_evicted_key_gains_nothing_from_a_stale_time() {
    for quota in TIMED.map(|quota| quota(1, 100)) {
        let table = boxed(config(quota, 8).with_overflow(0));
        assert!(table.key("ada").allow(1, 0));
        (1..1000u64).for_each(|key| assert!(table.key(key.to_le_bytes()).allow(1, key * 100)));
        // If it is admitted, the grant is dated after the first one stopped counting.
        assert!(!table.key("ada").allow(1, 0) || !table.key("ada").allow(1, 199), "{quota:?}");
    }
}
