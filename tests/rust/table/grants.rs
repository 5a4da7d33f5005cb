//! A tiny table that overflows, against a plain list of each key's grants.
//!
//! A call may bring an old reading of the clock. Its grant then happened at some time between that and the present.

use super::config;
use crate::opening::words;
use crate::random::{Pick, check, steps, weighted};
use pawl_core::{Algorithm, DAY, Error, FOREVER, HOUR, Quota, Refusal, SECOND, Table, Word};
use proptest::prelude::*;

const KEYS: u64 = 6;
const RULES: u64 = 4;
const LOG: u64 = 12;
/// A Unix time at which every aligned window starts.
const START: u64 = 20_000 * DAY;

weighted!(Op: Take 12, TakeAll 6, Retry 1, Flood 5, Vacate 4, Add 3, RemoveRule 2, Displace 2, SetQuota 1, EditPlan 1);

struct Grant {
    n: u64,
    reading: u64,
    /// Under a window, the earliest time at which it may stop counting.
    expiry: u64,
}

struct Account {
    quota: Quota,
    has_rule: bool,
    grants: Vec<Grant>,
}

fn expiry(Quota { algorithm, period_ns, .. }: Quota, reading: u64) -> u64 {
    if algorithm == Algorithm::FixedWindow { (reading + 1).next_multiple_of(period_ns) } else { reading + period_ns }
}

impl Account {
    /// The least that the key can have in use at `now`, times the period.
    fn used(&self, now: u64) -> u128 {
        let (limit, period) = (u128::from(self.quota.limit), u128::from(self.quota.period_ns));
        let total = |counts: &dyn Fn(&&Grant) -> bool| -> u128 {
            self.grants.iter().filter(counts).map(|grant| u128::from(grant.n) * period).sum()
        };
        if self.quota.algorithm != Algorithm::TokenBucket {
            return total(&|grant| grant.expiry > now);
        }
        let since = |start| total(&|grant| grant.reading >= start).saturating_sub(limit * u128::from(now - start + 1));
        self.grants.iter().map(|grant| since(grant.reading)).max().unwrap_or(0)
    }

    fn record(&mut self, n: u64, reading: u64, now: u64) {
        self.grants.push(Grant { n, reading, expiry: expiry(self.quota, reading) });
        let Quota { limit, period_ns, .. } = self.quota;
        assert!(n == 0 || self.used(now) <= u128::from(limit) * u128::from(period_ns), "too much: {:?}", self.quota);
    }

    /// Keeps the least usage that a change has to.
    fn change(&mut self, quota: Quota, keeps_balance: bool, reading: u64, now: u64) {
        if quota.algorithm == Algorithm::TokenBucket {
            let used = (self.used(now) / u128::from(self.quota.period_ns)) as u64;
            let cut = if keeps_balance { self.quota.limit.saturating_sub(quota.limit) } else { 0 };
            self.grants = vec![Grant { n: used.saturating_sub(cut), reading, expiry: FOREVER }];
        } else if quota.period_ns != self.quota.period_ns {
            // A new period applies from the setter's own time, also to what was granted after that.
            self.grants.iter_mut().for_each(|grant| grant.reading = grant.reading.min(reading));
        }
        self.grants.iter_mut().for_each(|grant| grant.expiry = grant.expiry.min(expiry(quota, grant.reading)));
        self.grants.retain(|grant| grant.expiry > now || quota.algorithm == Algorithm::TokenBucket);
        self.grants.sort_by_key(|grant| grant.expiry);
        let mut room = quota.limit;
        for grant in &mut self.grants {
            grant.n = grant.n.min(room);
            room -= grant.n;
        }
        self.quota = quota;
    }
}

struct Run {
    table: Table<Vec<Word>>,
    accounts: Vec<Account>,
    now: u64,
    in_order: bool,
    /// The keys that have come only to take slots.
    strangers: u64,
    /// Whether a setter has changed a rate or a period, after which the bound on a wait is another quota's.
    changed: bool,
}

impl Run {
    fn take(&mut self, key: usize, n: u64, reading: u64) -> Result<(), Refusal> {
        let limiter = self.table.key([key as u8]);
        let decision = limiter.try_acquire(n, reading)?;
        self.accounts[key].record(n, reading, self.now);
        assert!(limiter.peek(decision.remaining, self.now).is_ok(), "{decision:?} promised too much");
        Ok(())
    }

    fn step(&mut self, op: Op, key: usize, pick: Pick, quota: Quota, reading: u64) {
        let (name, now, own) = ([key as u8], self.now, self.accounts[key].quota);
        let default = self.table.quota().unwrap();
        self.changed |= quota != default && matches!(op, Op::Add | Op::SetQuota | Op::EditPlan);
        match op {
            Op::Take | Op::Retry => {
                let n = pick.up_to(own.limit);
                let Err(refusal) = self.take(key, n, reading) else { return };
                // To a setter with a stale time later grants are debt, which a far slower bucket may never pay off.
                let may_owe = own.algorithm == Algorithm::TokenBucket && self.changed && !self.in_order;
                if may_owe && matches!(refusal, Refusal::Never(_) | Refusal::Error(Error::Range)) {
                    return;
                }
                let Refusal::Limited(refused) = refusal else { panic!("{refusal:?} for {n} of {own:?}") };
                let again = reading + refused.retry_after_ns;
                let bound = match own.algorithm {
                    // A tick of a huge burst is several nanoseconds.
                    Algorithm::TokenBucket => own.period_ns + own.period_ns / 1000,
                    Algorithm::FixedWindow => own.period_ns,
                    _ => 2 * own.period_ns,
                };
                assert!(self.changed || again <= now + bound, "{refused:?} under {own:?}");
                assert!(self.table.key(name).peek(n, again).is_ok(), "{refused:?} was too soon");
                if op == Op::Retry && again < now + 3 * DAY {
                    self.now = now.max(again);
                    assert_eq!(self.take(key, n, again), Ok(()), "{refused:?} was too soon");
                }
            }
            Op::TakeAll => {
                let remaining = self.table.key(name).peek(0, reading).unwrap().remaining;
                assert_eq!(self.take(key, remaining, reading), Ok(()), "{remaining} did not remain");
            }
            Op::Flood => {
                for _ in 0..100 {
                    self.strangers += 1;
                    let stranger = self.table.key(self.strangers.to_le_bytes());
                    let _ = stranger.overflows(reading).unwrap() || stranger.allow(default.limit, reading);
                }
            }
            Op::Vacate => {
                let first = self.strangers.saturating_sub(pick.evenly(200));
                (first..first + 20).for_each(|stranger| self.table.del(stranger.to_le_bytes()).unwrap());
            }
            Op::Add => match self.table.add(name, quota, reading) {
                Ok(()) => {
                    self.accounts[key].change(quota, false, reading, now);
                    self.accounts[key].has_rule = true;
                }
                Err(error) => assert_eq!((error, self.table.usage(now).unwrap().rules_in_use), (Error::Full, RULES)),
            },
            Op::RemoveRule => {
                self.table.remove_rule(name, reading).unwrap();
                if std::mem::take(&mut self.accounts[key].has_rule) {
                    self.accounts[key].change(default, false, reading, now);
                }
            }
            // Rules come and go, and strangers take the slots that they leave.
            Op::Displace => {
                for _ in 0..12 {
                    self.strangers += 1;
                    let stranger = self.strangers.to_le_bytes();
                    if self.table.add(stranger, default, reading).is_ok() {
                        let _ = self.table.key(stranger).allow(1, reading);
                        self.table.remove_rule(stranger, reading).unwrap();
                    }
                }
            }
            Op::SetQuota | Op::EditPlan => {
                let set = if op == Op::SetQuota { Table::set_quota } else { Table::set_quota_keeping_usage };
                set(&self.table, quota, reading).unwrap();
                let accounts = self.accounts.iter_mut().filter(|account| !account.has_rule);
                accounts.for_each(|account| account.change(quota, op == Op::SetQuota, reading, now));
            }
        }
    }
}

fn no_key_gets_too_much(like: Quota, largest_limit: u64) {
    let quota = move |[limit, period]: [Pick; 2]| {
        let period_ns = period.one_of(&[SECOND, 2 * SECOND, HOUR, DAY]);
        let most = largest_limit.min(if like.aligned { period_ns } else { 100 * period_ns });
        Quota { limit: limit.up_to(most).max(1), period_ns, ..like }
    };
    let step = (any::<Op>(), 0..KEYS as usize, any::<[Pick; 3]>(), any::<[Pick; 2]>());
    let setting = (any::<[Pick; 2]>(), 1..=8_u64, 1..1000_u64, any::<[bool; 2]>());
    check(300, (setting, steps(60, step)), |((first, cells, seed, [in_order, one_quota]), steps)| {
        let first = quota(first);
        let config = config(first, 1).with_rules(RULES).with_max_log(LOG).with_overflow(cells).with_seed([seed, 0]);
        let table = Table::init(words(vec![0; config.words()]), config, START).unwrap();
        let accounts = (0..KEYS).map(|_| Account { quota: first, has_rule: false, grants: vec![] }).collect();
        let mut run = Run { table, accounts, now: START, in_order, strangers: 0, changed: false };
        for (op, key, [pick, pause, lag], other) in steps {
            let period = run.table.quota().unwrap().period_ns;
            run.now += pause.skewed(period, 12);
            let reading = run.now - if in_order { 0 } else { lag.skewed(2 * period, 12).min(run.now - START) };
            run.step(op, key, pick, if one_quota { first } else { quota(other) }, reading);
        }
    });
}

#[test]
fn buckets() {
    [LOG, 1 << 60].into_iter().for_each(|most| no_key_gets_too_much(Quota::token_bucket(1, 1), most));
}

/// They are aligned, so that a rule's windows are the table's.
#[test]
fn fixed_windows() {
    [LOG, 1 << 60].into_iter().for_each(|most| no_key_gets_too_much(Quota::fixed_window(1, 1).with_alignment(0), most));
}

#[test]
fn sliding_windows() {
    no_key_gets_too_much(Quota::sliding_window(1, 1), LOG);
}

#[test]
fn sliding_counters() {
    [LOG, 1 << 60].into_iter().for_each(|most| no_key_gets_too_much(Quota::sliding_counter(1, 1), most));
}
