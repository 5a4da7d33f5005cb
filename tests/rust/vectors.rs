//! Replays `tests/vectors` through the Rust API.

use pawl_core::Store;
use pawl_core::{Algorithm, BareBucket, BareQuota, Decision, Error, Limiter, Permit, Permits, Quota};
use pawl_core::{Refusal, Reservation, Table, TableConfig, Word, try_acquire_all};
use std::{fs, path::Path};

type Answer = Result<Vec<u64>, Error>;

#[derive(Default)]
struct Replayer {
    limiter: Option<Limiter<Box<[Word]>>>,
    table: Option<Table<Vec<Word>>>,
    key: Option<[u8; 8]>,
    claims: Vec<[u64; 3]>,
    bare: Option<(BareBucket, BareQuota)>,
    permits: Option<Permits>,
    slots: [Option<Reservation>; 8],
}

fn quota(numbers: &[u64]) -> Result<Quota, Error> {
    let &[algorithm, limit, period_ns, burst, queue] = numbers else { panic!("a quota is five numbers") };
    Ok(Quota {
        algorithm: Algorithm::from_number(algorithm as u32)?,
        burst,
        queue,
        ..Quota::token_bucket(limit, period_ns)
    })
}

fn decided(result: Result<Decision, Refusal>) -> Answer {
    let (status, decision) = match result {
        Ok(decision) => (0, decision),
        Err(Refusal::Limited(decision)) => (1, decision),
        Err(Refusal::Never(decision)) => (2, decision),
        Err(Refusal::Error(error)) => return Err(error),
    };
    Ok(vec![status, decision.remaining, decision.retry_after_ns, decision.reset_after_ns])
}

fn status<T>(result: Result<T, Refusal>) -> Result<u64, Error> {
    Ok(decided(result.map(|_| Decision::default()))?[0])
}

fn described(Quota { algorithm, limit, period_ns, burst, queue, .. }: Quota) -> Vec<u64> {
    vec![0, algorithm as u64, limit, period_ns, burst, queue]
}

impl Replayer {
    fn table(&self) -> &Table<Vec<Word>> {
        self.table.as_ref().unwrap()
    }

    fn take_claims(&mut self, now: u64) -> Answer {
        let claims = std::mem::take(&mut self.claims).into_iter().map(|[target, key, n]| match target {
            0 => self.limiter.as_ref().unwrap().claim(n),
            1 => self.permits.as_ref().unwrap().claim(n as u32),
            _ => self.table().key(key.to_le_bytes()).claim(n),
        });
        let (index, result) = match try_acquire_all(&claims.collect::<Vec<_>>(), now) {
            Ok((index, decision)) => (index, Ok(decision)),
            Err(refused) => (refused.index, Err(refused.refusal)),
        };
        Ok([decided(result)?, vec![index as u64]].concat())
    }

    fn step(&mut self, verb: &str, arguments: &[u64]) -> Answer {
        match (verb, arguments) {
            ("init", [numbers @ .., now]) => {
                self.limiter = Some(Limiter::allocate(quota(numbers)?, *now)?);
                (self.bare, self.key) = (None, None);
            }
            ("bare_init", [numbers @ .., origin]) => {
                self.bare = Some((BareBucket::new(), BareQuota::try_new(quota(numbers)?, *origin)?));
            }
            ("set_quota", [numbers @ .., now]) => self.limiter.as_ref().unwrap().set_quota(quota(numbers)?, *now)?,
            ("recover", []) => self.limiter.as_ref().unwrap().recover()?,
            ("permits_init", &[limit]) => self.permits = Some(Permits::new(limit as u32)),
            ("table_init", &[ref numbers @ .., keys, rules, max_log, seed, now]) => {
                let config =
                    TableConfig { quota: quota(numbers)?, keys, rules, max_log, seed: [seed; 2], overflow: None };
                let memory = (0..config.try_words()?).map(|_| Word::new()).collect();
                (self.table, self.key) = (Some(Table::init(memory, config, now)?), None);
            }
            ("key", [key]) => self.key = Some(key.to_le_bytes()),
            ("release", &[n]) => self.table().key(self.key.unwrap()).release(n)?,
            ("add", [numbers @ .., now]) => self.table().add(self.key.unwrap(), quota(numbers)?, *now)?,
            ("set", [numbers @ .., now]) => self.table().set(self.key.unwrap(), quota(numbers)?, *now)?,
            ("del", []) => self.table().del(self.key.unwrap())?,
            ("table_quota", []) => return self.table().quota().map(described),
            ("table_set_quota", [numbers @ .., now]) => self.table().set_quota(quota(numbers)?, *now)?,
            ("table_recover", &[now]) => self.table().recover(now)?,
            ("table_usage", &[now]) => {
                let usage = self.table().usage(now)?;
                return Ok(vec![0, usage.busy_keys, usage.keys, usage.rules_in_use, usage.rules]);
            }
            ("claim", &[target, key, n]) => self.claims.push([target, key, n]),
            ("try_acquire_all", &[now]) => return self.take_claims(now),
            _ => {
                return match (verb.strip_prefix("permits_"), &self.bare) {
                    (Some(verb), _) => permits_step(self.permits.as_ref().unwrap(), verb, arguments),
                    (None, _) if self.key.is_some() => limiter_step(
                        &self.table.as_ref().unwrap().key(self.key.unwrap()),
                        &mut self.slots,
                        verb,
                        arguments,
                    ),
                    (None, Some((bare, quota))) => limiter_step(&bare.under(quota), &mut self.slots, verb, arguments),
                    (None, None) => limiter_step(self.limiter.as_ref().unwrap(), &mut self.slots, verb, arguments),
                };
            }
        }
        Ok(vec![0])
    }
}

fn limiter_step(limiter: &Limiter<impl Store>, slots: &mut [Option<Reservation>], verb: &str, args: &[u64]) -> Answer {
    match (verb, args) {
        ("allow", &[n, now]) => Ok(vec![limiter.allow(n, now).into()]),
        ("try_acquire", &[n, now]) => decided(limiter.try_acquire(n, now)),
        ("peek", &[n, now]) => decided(limiter.peek(n, now)),
        ("acquire_up_to", &[n, now]) => {
            let granted = limiter.acquire_up_to(n, now);
            Ok(vec![status(granted)?, granted.unwrap_or(0)])
        }
        ("reserve", &[slot, n, max_wait, now]) => match limiter.reserve(n, max_wait, now) {
            Ok(booked) => {
                let booked = slots[slot as usize].insert(booked);
                Ok([decided(Ok(booked.decision()))?, vec![booked.delay_ns(), booked.ready_at_ns()]].concat())
            }
            Err(refusal) => decided(Err(refusal)),
        },
        ("cancel", &[slot, now]) => match slots[slot as usize].take() {
            Some(booked) => Ok(vec![(!limiter.cancel(booked, now)?).into()]),
            // `cancel` consumes the reservation, so in Rust a second one cannot be written.
            None => Ok(vec![1]),
        },
        ("refund", &[n, granted_at, now]) => limiter.refund(n, granted_at, now).map(|()| vec![0]),
        ("charge", &[n, now]) => limiter.charge(n, now).map(|()| vec![0]),
        ("reset", &[now]) => limiter.reset(now).map(|()| vec![0]),
        ("balance", &[now]) => {
            let balance = limiter.balance(now)?;
            Ok(vec![0, (balance.ticks < 0).into(), balance.ticks.unsigned_abs(), balance.ticks_per_token])
        }
        ("quota", []) => limiter.quota().map(described),
        _ => panic!("unknown call: {verb} {args:?}"),
    }
}

fn permits_step(permits: &Permits, verb: &str, arguments: &[u64]) -> Answer {
    match (verb, arguments) {
        ("try_acquire", &[n]) => Ok(vec![status(permits.try_acquire(n as u32).map(Permit::forget))?]),
        ("release", &[n]) => permits.release(n as u32).map(|()| vec![0]),
        ("set_limit", &[limit]) => {
            permits.set_limit(limit as u32);
            Ok(vec![0])
        }
        ("usage", []) => {
            let usage = permits.usage();
            Ok(vec![0, usage.limit.into(), usage.held.into(), usage.remaining().into()])
        }
        _ => panic!("unknown call: permits_{verb} {arguments:?}"),
    }
}

fn numbers(text: &str) -> Vec<u64> {
    text.split_whitespace().map(|number| number.parse().expect("an unsigned number")).collect()
}

#[test]
fn every_vector_gives_its_answer() {
    let mut calls = 0;
    for entry in fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("vectors")).unwrap() {
        let path = entry.unwrap().path();
        if path.extension().is_none_or(|extension| extension != "txt") {
            continue;
        }
        let mut replayer = Replayer::default();
        let text = fs::read_to_string(&path).unwrap();
        for (line, number) in text.lines().zip(1..).filter(|(line, _)| !line.is_empty() && !line.starts_with('#')) {
            let (call, expected) = line.split_once('=').expect("a line has an answer");
            let (verb, arguments) = call.split_once(' ').expect("a space follows the verb");
            let answer =
                replayer.step(verb, &numbers(arguments)).unwrap_or_else(|error| vec![(100 - error as i32) as u64]);
            assert_eq!(answer, numbers(expected), "{}:{number}: {line}", path.display());
            calls += 1;
        }
    }
    assert!(calls > 0, "no vectors were found");
}
