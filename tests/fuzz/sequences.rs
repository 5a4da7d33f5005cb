//! Sequences of calls on limiters, permits and a table together, against a ledger for each. Every answer is exact.

use crate::call::{Op, Outputs};
use crate::inputs::{self, LOG, bad_quota};
use crate::ledger::{Answer, Ledger, TOKEN_NS};
use crate::random::{Pick, origin, skewed, steps, weighted};
use crate::runner::fuzz;
use crate::subject::{Kind, Subject, try_acquire_all};
use pawl_core::abi::Keep;
use pawl_core::{Algorithm, Decision, FOREVER, Quota, Refusal};
use pawl_ffi::*;
use proptest::{collection::vec, prelude::*, sample::select};
use std::collections::BTreeMap;

const ALGORITHMS: [Algorithm; 5] = [
    Algorithm::TokenBucket,
    Algorithm::FixedWindow,
    Algorithm::SlidingWindow,
    Algorithm::Permits,
    Algorithm::SlidingCounter,
];

// `TryAcquire` stands in for a call that does not suit the budget.
weighted!(Call: TryAcquire 6, Allow 7, AcquireUpTo 2, Peek 2, Reserve 6, Cancel 6, Refund 2, Charge 2, Release 6,
    Balance 1, Quota 1, Usage 1, SetQuota 2, SetQuotaUnlessInDebt 1, Set 1, Upkeep 1, Del 1, RemoveRule 1);
// What is tried before a call, and must change nothing.
weighted!(Probe: Nothing 151, BadPointer 24, BadQuota 8, OlderTime 8, LongKey 1);
type Shape = [Pick; 3];

#[derive(Clone, Debug)]
enum Step {
    /// A call with its cost and its other arguments, and a probe with the picks for it and for a stale time.
    Call((Call, u64, Shape, [Pick; 2]), (Probe, [Pick; 5])),
    All(Vec<(Name, u64)>),
    SetTableQuota(Shape, Pick),
}

/// A quota that a ledger can follow. In a table a log's period never grows: what counts after that is left open.
fn small_quota(algorithm: Algorithm, longest: u64, [limit, scale, other]: Shape) -> Quota {
    let (limit, scale) = (limit.evenly(LOG), scale.one_of(&[1, 2, 3]));
    match algorithm {
        Algorithm::TokenBucket => {
            Quota::token_bucket(scale, scale * TOKEN_NS).with_burst(limit.max(1)).with_queue(other.evenly(3))
        }
        Algorithm::FixedWindow => Quota::fixed_window(limit, 1 + other.evenly(78)),
        Algorithm::SlidingWindow => Quota::sliding_window(limit, longest.saturating_sub(other.evenly(7)).max(1)),
        Algorithm::SlidingCounter => Quota::sliding_counter(limit, other.one_of(&[longest, longest, 7, 50, 77, 80])),
        _ => Quota::permits(limit),
    }
}

fn cost() -> impl Strategy<Value = u64> {
    (0..12, any::<Pick>()).prop_map(|(kind, n)| if kind == 11 { n.wild() } else { n.skewed(LOG + 1, 2) })
}

type Reply = (pawl_status, Outputs);

fn plain(status: pawl_status) -> Reply {
    (status, Outputs::default())
}

fn decision(answer: Answer) -> Decision {
    match answer {
        Ok(decision) | Err(Refusal::Limited(decision) | Refusal::Never(decision)) => decision,
        Err(Refusal::Error(error)) => unreachable!("a ledger said {error}"),
    }
}

fn decided(answer: Answer) -> Reply {
    let status = answer.err().map_or(PAWL_OK, |refusal| refusal.status());
    (status, Outputs { decision: Some(decision(answer).into()), ..Default::default() })
}

/// What one limiter or key should hold.
#[derive(Clone)]
struct Budget {
    subject: Subject,
    ledger: Ledger,
    /// The time of the last setter.
    since: u64,
    ruled: bool,
    /// Whether it has lost a rule in a table of permits.
    had_permits: bool,
    /// Reservations, each with the time at which it left the bucket full again; `None` after a setter.
    booked: Vec<(pawl_reservation, Option<u64>)>,
}

impl Budget {
    fn new(subject: Subject, quota: Quota, now: u64) -> Self {
        Self {
            subject,
            ledger: Ledger::new(quota, LOG, now),
            since: now,
            ruled: false,
            had_permits: false,
            booked: vec![],
        }
    }

    fn keyed(&self) -> bool {
        matches!(self.subject.kind, Kind::Key(_))
    }

    fn full_at(&self, now: u64) -> u64 {
        now + decision(self.ledger.peek(0, now)).reset_after_ns
    }

    /// A setter. Only one that keeps nothing takes effect before the last. An idle key equals an absent one.
    fn change(&mut self, quota: Quota, grid: u64, keep: Keep, now: u64) {
        self.since = if keep == Keep::Nothing { now } else { self.since.max(now) };
        let idle = self.keyed() && self.ledger.used(self.since) == 0;
        match keep {
            Keep::Nothing if quota == self.ledger.quota && grid == self.ledger.grid => {}
            Keep::Usage => self.ledger.set_quota_keeping_usage(quota, grid, self.since),
            _ => self.ledger.set_quota(quota, grid, self.since),
        }
        if idle || keep == Keep::Nothing {
            self.ledger.reset(self.since);
        }
        self.booked.iter_mut().for_each(|(_, full_at)| *full_at = None);
    }

    fn reserve(&mut self, n: u64, max_wait: u64, now: u64, got: &Outputs) -> Reply {
        let (peeked, queue) = (self.ledger.peek(n, now), self.ledger.quota.queue);
        let delay = decision(peeked).retry_after_ns;
        let longest = if queue == 0 { max_wait } else { max_wait.min(queue * TOKEN_NS) };
        let mut reservation = pawl_reservation { delay_ns: FOREVER, ready_at_ns: FOREVER, ..Default::default() };
        let (status, outputs) = decided(match peeked {
            Err(Refusal::Never(_)) => peeked,
            Err(_) if delay > longest => {
                Err(Refusal::Limited(Decision { retry_after_ns: delay - longest, ..decision(peeked) }))
            }
            _ => {
                self.ledger.charge(n, now);
                let opaque = got.reservation.unwrap_or_default().opaque;
                reservation = pawl_reservation { delay_ns: delay, ready_at_ns: now + delay, n, opaque };
                self.booked.push((reservation, Some(self.full_at(now))));
                self.ledger.peek(0, now)
            }
        });
        (status, Outputs { reservation: Some(reservation), ..outputs })
    }

    fn cancel(&mut self, ticket: pawl_reservation, now: u64) -> Reply {
        let (spent, full_at) = (pawl_reservation { n: 0, ..ticket }, self.full_at(now));
        let entry = self.booked.iter_mut().rfind(|(booked, _)| *booked == ticket).unwrap();
        let undone = ticket.n != 0 && now <= ticket.ready_at_ns && entry.1 == Some(full_at);
        entry.0 = spent;
        self.ledger.refund(if undone { ticket.n } else { 0 }, now, now);
        let reservation = (ticket.n != 0).then_some(spent);
        (if undone { PAWL_OK } else { PAWL_LIMITED }, Outputs { reservation, ..Default::default() })
    }

    /// The reply to a call that concerns this budget alone. Only what is private is taken from `got`.
    fn expect(&mut self, op: Op, now: u64, got: &Outputs) -> Reply {
        let Ledger { quota, grid, .. } = self.ledger;
        let (bucket, permits) = (quota.algorithm == Algorithm::TokenBucket, quota.algorithm == Algorithm::Permits);
        let unforgiving = permits || self.keyed() && quota.algorithm == Algorithm::SlidingWindow;
        let owed_ns = if bucket { self.full_at(now) - now } else { 0 };
        match op {
            Op::TryAcquire(n) => return decided(self.ledger.try_acquire(n, now)),
            Op::Allow(n) => return plain(decided(self.ledger.try_acquire(n, now)).0),
            Op::Peek(n) => return decided(self.ledger.peek(n, now)),
            Op::AcquireUpTo(n) if bucket => {
                let granted = n.min(decision(self.ledger.peek(0, now)).remaining);
                let (status, outputs) = decided(self.ledger.try_acquire(granted.max(n.min(1)), now));
                return (status, Outputs { granted: Some(granted), ..outputs });
            }
            Op::Reserve { n, max_wait } if bucket => return self.reserve(n, max_wait, now, got),
            Op::Cancel(ticket) => return self.cancel(ticket, now),
            Op::Balance if bucket => {
                let ticks = (quota.burst * TOKEN_NS) as i64 - owed_ns as i64;
                let balance = Some(pawl_balance { ticks, ticks_per_token: TOKEN_NS });
                return (PAWL_OK, Outputs { balance, ..Default::default() });
            }
            Op::Quota => return (PAWL_OK, Outputs { quota: Some(quota.into()), ..Default::default() }),
            Op::Usage => {
                let (limit, held) = (quota.limit as u32, self.ledger.used(now) as u32);
                let usage = Some(pawl_usage { limit, held, remaining: limit.saturating_sub(held) });
                return (PAWL_OK, Outputs { usage, ..Default::default() });
            }
            Op::Refund { n, granted_at } if !unforgiving => {
                self.ledger.refund(n, granted_at, now);
                // Whether these can still be cancelled is left open.
                self.booked.retain(|(_, full_at)| full_at.is_none());
            }
            Op::Charge(n) if !permits => self.ledger.charge(n, now),
            Op::Release(n) if permits && n > self.ledger.used(now) => return plain(PAWL_ERR_NOT_HELD),
            Op::Release(n) if permits => self.ledger.refund(n, now, now),
            Op::SetQuotaUnlessInDebt(_) if owed_ns > quota.burst * TOKEN_NS => return plain(PAWL_LIMITED),
            Op::SetQuota(new) | Op::SetQuotaUnlessInDebt(new) => {
                self.change((&new).try_into().unwrap(), grid, Keep::Balance, now)
            }
            Op::Reset => self.change(quota, grid, Keep::Nothing, now),
            Op::Recover => {}
            _ => return plain(PAWL_ERR_UNSUPPORTED),
        }
        plain(PAWL_OK)
    }

    fn choose(&self, (call, n, shape, [kind, time]): (Call, u64, Shape, [Pick; 2]), now: u64) -> Op {
        let Quota { algorithm, period_ns, .. } = self.ledger.quota;
        let new = small_quota(algorithm, if self.keyed() { period_ns } else { 1 + time.evenly(78) }, shape).into();
        match call {
            Call::AcquireUpTo => Op::AcquireUpTo(n),
            Call::Peek => Op::Peek(n),
            Call::Reserve => Op::Reserve { n, max_wait: kind.one_of(&[time.evenly(79), time.wild()]) },
            Call::Cancel if !self.booked.is_empty() => {
                Op::Cancel(self.booked.iter().rev().cycle().nth(n as usize % 3).unwrap().0)
            }
            Call::Refund => {
                // A ledger does not follow a counter's grants across a setter.
                let earliest = if algorithm == Algorithm::SlidingCounter { self.since } else { self.ledger.grid };
                Op::Refund { n, granted_at: now.saturating_sub(time.skewed(39, 7)).max(earliest) }
            }
            // A ledger lists each token of a bucket's debt.
            Call::Charge => Op::Charge(if algorithm == Algorithm::TokenBucket { n % 10 } else { n }),
            Call::Release if algorithm == Algorithm::Permits || kind.evenly(7) == 7 => Op::Release(n),
            Call::Balance => Op::Balance,
            Call::Quota => Op::Quota,
            Call::Usage => Op::Usage,
            Call::SetQuota => Op::SetQuota(new),
            Call::SetQuotaUnlessInDebt => Op::SetQuotaUnlessInDebt(new),
            Call::Set => Op::Set(new),
            Call::Upkeep => kind.one_of(&[Op::Reset, Op::Recover, Op::TableQuota]),
            Call::Del => Op::Del,
            Call::RemoveRule => Op::RemoveRule,
            Call::Allow => Op::Allow(n),
            _ => Op::TryAcquire(n),
        }
    }
}

/// Which budget: one that stands alone, or a key.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Name {
    Alone(usize),
    Key(Vec<u8>),
}

struct World {
    budgets: BTreeMap<Name, Budget>,
    /// Any key that is not among the budgets.
    absent: Budget,
    config: pawl_table_config,
    clock: u64,
}

impl World {
    fn new(quotas: [Quota; 5], config: pawl_table_config, clock: u64) -> Self {
        let ([bucket, fixed, sliding, permits, counter], clock) = (quotas, clock.min(u64::MAX - (1 << 20)));
        let alone = [
            (Subject::limiter(bucket.into(), LOG, clock), bucket),
            (Subject::limiter(fixed.into(), LOG, clock), fixed),
            (Subject::limiter(sliding.into(), LOG, clock), sliding),
            (Subject::limiter(counter.into(), LOG, clock), counter),
            (Subject::permits(permits.limit as u32), permits),
            (Subject::bare(bucket.into(), clock), bucket),
        ];
        let alone = alone.map(|(subject, quota)| Budget::new(subject, quota, clock));
        let absent = Budget::new(Subject::table(config, clock), quotas[config.quota.algorithm as usize], clock);
        Self { budgets: (0..).map(Name::Alone).zip(alone).collect(), absent, config, clock }
    }

    fn budget(&mut self, name: &Name) -> &mut Budget {
        self.budgets.entry(name.clone()).or_insert_with(|| {
            let Name::Key(key) = name else { unreachable!() };
            Budget { subject: self.absent.subject.key(key.clone()), ..self.absent.clone() }
        })
    }

    fn occupancy(&self) -> pawl_occupancy {
        let keys = || self.budgets.values().filter(|budget| budget.keyed());
        let busy_keys = keys().filter(|key| !key.ruled && key.ledger.used(self.clock) > 0).count() as u64;
        let rules_in_use = keys().filter(|key| key.ruled).count() as u64;
        // A counter that has been given everything back keeps its slot for a while.
        let reported = || self.absent.subject.ok(Op::Usage, self.clock).occupancy.unwrap().busy_keys;
        let is_counter = self.config.quota.algorithm == PAWL_SLIDING_COUNTER;
        let busy_keys = if is_counter { busy_keys.max(reported()) } else { busy_keys };
        let pawl_table_config { keys, rules, .. } = self.config;
        pawl_occupancy { busy_keys, keys, rules_in_use, rules, ..Default::default() }
    }

    /// Whether the table has to refuse this name, for want of a rule.
    fn unknown(&mut self, name: &Name) -> bool {
        matches!(name, Name::Key(_)) && self.config.keys == 0 && !self.budget(name).ruled
    }

    fn expect_of_key(&mut self, name: &Name, op: Op, (status, got): &Reply) -> Reply {
        let (now, occupancy, absent, unknown) =
            (self.clock, self.occupancy(), self.absent.ledger.clone(), self.unknown(name));
        let has_keys = self.config.keys != 0;
        let budget = self.budget(name);
        let new = !budget.ruled && budget.ledger.used(now) == 0;
        match op {
            Op::Usage => return (PAWL_OK, Outputs { occupancy: Some(occupancy), ..Default::default() }),
            Op::TableQuota => return (PAWL_OK, Outputs { quota: Some(absent.quota.into()), ..Default::default() }),
            Op::Recover => {}
            _ if *status == PAWL_ERR_FULL && new && occupancy.busy_keys >= occupancy.keys.max(1) => {
                return plain(*status);
            }
            Op::SetQuota(_) | Op::Set(_) if !budget.ruled && occupancy.rules_in_use == occupancy.rules => {
                return plain(PAWL_ERR_FULL);
            }
            Op::SetQuota(rule) | Op::Set(rule) => {
                let keep = if matches!(op, Op::SetQuota(_)) { Keep::Usage } else { Keep::Nothing };
                let grid = if budget.ruled && keep == Keep::Usage { budget.ledger.grid } else { now };
                budget.change((&rule).try_into().unwrap(), grid, keep, now);
                budget.ruled = true;
            }
            // The permits of a deleted rule can still be released, and then its slot may stay.
            Op::Release(_) if unknown && (!new || budget.had_permits && *status != PAWL_ERR_NO_KEY) => {
                return budget.expect(op, now, got);
            }
            Op::Release(_) if unknown && absent.quota.algorithm != Algorithm::Permits => {
                return plain(PAWL_ERR_UNSUPPORTED);
            }
            _ if unknown => return plain(PAWL_ERR_NO_KEY),
            Op::RemoveRule if !budget.ruled => {}
            Op::Del | Op::RemoveRule => {
                let keep = if matches!(op, Op::RemoveRule) && has_keys { Keep::Usage } else { Keep::Nothing };
                budget.had_permits = absent.quota.algorithm == Algorithm::Permits;
                budget.change(absent.quota, absent.grid, keep, now);
                budget.ruled = false;
            }
            _ => return budget.expect(op, now, got),
        }
        plain(PAWL_OK)
    }

    fn call(&mut self, name: &Name, call: (Call, u64, Shape, [Pick; 2]), (probe, picks): (Probe, [Pick; 5])) {
        let [lag, reading, setter, fault @ ..] = picks;
        let (clock, stale) = (self.clock, self.clock.saturating_sub(lag.evenly(99)));
        let default_period = self.absent.ledger.quota.period_ns;
        let budget = self.budget(name);
        let (subject, quota) = (budget.subject.clone(), budget.ledger.quota);
        // A ledger knows what an older time does to a window. Of the rest, it may only never show more.
        let window = !budget.keyed() && matches!(quota.algorithm, Algorithm::FixedWindow | Algorithm::SlidingWindow);
        let now = if window && reading.evenly(4) == 4 { stale } else { clock };
        let op = match budget.choose(call, now) {
            Op::RemoveRule if quota.algorithm == Algorithm::SlidingWindow && quota.period_ns < default_period => {
                Op::Del
            }
            op => op,
        };
        match probe {
            Probe::BadPointer => subject.spoil(op, now, fault),
            Probe::BadQuota if !matches!(subject.kind, Kind::Permits) => {
                let (bad, error) = bad_quota(quota.into(), fault);
                let setter = setter.one_of(&[
                    Op::SetQuota,
                    Op::SetQuotaUnlessInDebt,
                    Op::Set,
                    Op::SetTableQuota,
                    Op::SetTableQuotaKeepingUsage,
                ]);
                assert!(subject.try_call(setter(bad), now).is_none_or(|reply| reply == plain(error)));
            }
            Probe::OlderTime => {
                let older = subject.try_call(Op::Peek(0), stale).and_then(|(_, outputs)| outputs.decision);
                assert!(older.is_none_or(|older| older.remaining <= decision(budget.ledger.peek(0, clock)).remaining));
            }
            Probe::LongKey if budget.keyed() => {
                let status = subject.key(vec![0; PAWL_MAX_KEY_LEN + 1]).try_call(op, now).map(|reply| reply.0);
                let keyless = matches!(op, Op::Usage | Op::TableQuota | Op::Recover);
                assert!(keyless || status.is_none_or(|status| status == PAWL_ERR_KEY_TOO_LONG));
            }
            _ => {}
        }
        let Some(reply) = subject.try_call(op, now) else { return };
        let expected =
            if budget.keyed() { self.expect_of_key(name, op, &reply) } else { budget.expect(op, now, &reply.1) };
        assert_eq!(reply, expected);
    }

    fn set_table_quota(&mut self, shape: Shape, setter: Pick) {
        let Ledger { quota: old, grid, .. } = self.absent.ledger;
        let quota = small_quota(old.algorithm, old.period_ns, shape);
        let (op, quota, keep) = setter.one_of(&[
            (Op::SetTableQuota(quota.into()), quota, Keep::Balance),
            (Op::SetTableQuotaSlice(quota.into(), 0), quota, Keep::Balance),
            (Op::SetTableQuotaKeepingUsage(quota.into()), quota, Keep::Usage),
            (Op::ResetAll, old, Keep::Nothing),
        ]);
        let mut answer = self.absent.subject.call(op, self.clock);
        // Keys in debt end a slice early.
        while let Some(progress @ 1..) = answer.1.progress {
            answer = self.absent.subject.call(Op::SetTableQuotaSlice(quota.into(), progress), self.clock);
        }
        answer.1.progress = answer.1.progress.filter(|&progress| progress != 0);
        assert_eq!(answer, plain(PAWL_OK));
        for budget in self.budgets.values_mut().filter(|budget| budget.keyed()).chain([&mut self.absent]) {
            if !budget.ruled {
                budget.change(quota, grid, keep, self.clock);
            } else if keep == Keep::Nothing {
                budget.change(budget.ledger.quota, budget.ledger.grid, keep, self.clock);
            }
        }
    }

    fn try_acquire_all(&mut self, costs: &[(Name, u64)]) {
        let (now, occupancy) = (self.clock, self.occupancy());
        let claims: Vec<_> = costs.iter().map(|(name, n)| (self.budget(name).subject.clone(), *n)).collect();
        let (status, index, got) = try_acquire_all(&claims, now);
        if costs.len() > PAWL_MAX_CLAIMS {
            return assert_eq!(status, PAWL_ERR_TOO_MANY_CLAIMS);
        } else if let Some(bare) = claims.iter().position(|(subject, _)| matches!(subject.kind, Kind::Bare(_))) {
            return assert_eq!((status, index), (PAWL_ERR_NULL, Some(bare)));
        } else if let Some(unknown) = costs.iter().position(|(name, _)| self.unknown(name)) {
            return assert_eq!((status, index), (PAWL_ERR_NO_KEY, Some(unknown)));
        } else if status == PAWL_ERR_FULL {
            return assert!(occupancy.busy_keys + costs.len() as u64 > occupancy.keys);
        }
        // Claims on one budget add up, under the first of them.
        let mut sums: BTreeMap<usize, u64> = BTreeMap::new();
        for (name, n) in costs {
            let sum = sums.entry(costs.iter().position(|(first, _)| first == name).unwrap()).or_default();
            *sum = sum.saturating_add(*n);
        }
        let peeks = sums.iter().map(|(&at, &n)| (at, decided(self.budget(&costs[at].0).ledger.peek(n, now))));
        let worst = peeks.filter(|(_, (status, _))| *status != PAWL_OK).min_by_key(|(_, (status, outputs))| {
            std::cmp::Reverse((*status, outputs.decision.unwrap().retry_after_ns))
        });
        let named = worst.or_else(|| {
            let takes =
                sums.iter().map(|(&at, &n)| (at, decided(self.budget(&costs[at].0).ledger.try_acquire(n, now))));
            takes.min_by_key(|(_, (_, outputs))| outputs.decision.unwrap().remaining)
        });
        match named {
            Some((at, (verdict, outputs))) => assert_eq!((status, index, got), (verdict, Some(at), outputs.decision)),
            None => assert_eq!(status, PAWL_OK),
        }
    }
}

fn name() -> impl Strategy<Value = Name> {
    prop_oneof![2 => (0..6usize).prop_map(Name::Alone), 3 => inputs::key().prop_map(Name::Key)]
}

fn step() -> impl Strategy<Value = Step> {
    let call = ((any::<Call>(), cost(), any::<Shape>(), any::<[Pick; 2]>()), any::<(Probe, [Pick; 5])>());
    let all = |count| vec((name(), (cost(), 0..2u32).prop_map(|(n, halvings)| n >> halvings)), count);
    prop_oneof![
        576 => call.prop_map(|(call, probe)| Step::Call(call, probe)),
        49 => all(1..=3).prop_map(Step::All).boxed(),
        7 => all(0..=PAWL_MAX_CLAIMS + 1).prop_map(Step::All).boxed(),
        10 => any::<(Shape, Pick)>().prop_map(|(shape, setter)| Step::SetTableQuota(shape, setter)),
    ]
}

#[test]
fn calls_follow_the_ledgers() {
    let quotas = ALGORITHMS.map(|algorithm| any::<Shape>().prop_map(move |shape| small_quota(algorithm, 80, shape)));
    let table = (0..5usize, select(&[0, 1, 5, 5, 13]), select(&[0, 3, 3]), [1u64.., 0..]);
    // At a slow pace the table fills up. Long runs on one budget let bookings, setters and cancels meet.
    let runs = (select(&[1, 2, 8, 40]), select(&[2, 2, 40])).prop_ind_flat_map(|(pace, run)| {
        steps(500usize.div_ceil(run), (name(), steps(run, (skewed(pace - 1, 5), step()))))
    });
    fuzz(300, (quotas, table, origin(), runs), |(quotas, (algorithm, keys, rules, seed), clock, runs)| {
        let config =
            pawl_table_config { quota: quotas[algorithm].into(), keys, rules, max_log: LOG, seed, overflow: 0 };
        let mut world = World::new(quotas, config, clock);
        for (name, steps) in runs {
            for (gap, step) in steps {
                world.clock += gap;
                match step {
                    Step::Call(call, probe) => world.call(&name, call, probe),
                    Step::All(costs) => world.try_acquire_all(&costs),
                    Step::SetTableQuota(shape, setter) => world.set_table_quota(shape, setter),
                }
            }
        }
    });
}
