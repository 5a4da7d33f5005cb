//! Long seeded runs on a crowded table, for races with more calls than loom can search.
//!
//! It is one thread: other whole calls run at random steps of a call, nested like interrupts. A caller that stops for
//! ever has the whole rest of the run nested in it.

use super::harness::{alone, interrupted};
use super::keys::{PERIOD, RIVALS, Small, find_rivals, kinds, rival, table};
use crate::{Algorithm, Error, Quota, Refusal};
use core::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::Arc;
use std::{println, vec::Vec};

const SEEDS: u64 = 150;
const CALLS: u64 = 300;
const LIMIT: u64 = 2;
/// Far more than any call needs when nothing interrupts it.
const MOST_STEPS: u64 = 3000;
const MOST_NESTED: u64 = 12;

struct Run {
    quota: Quota,
    table: Arc<Small>,
    random: Cell<u64>,
    clock: Cell<u64>,
    calls: Cell<u64>,
    nested: Cell<u64>,
    steps: Cell<u64>,
    /// For each key, when each of its grants was asked for. A release takes one away.
    grants: RefCell<[Vec<u64>; RIVALS]>,
}

impl Run {
    fn below(&self, bound: u64) -> u64 {
        self.random.set(self.random.get().wrapping_mul(0x5851_F42D_4C95_7F2D).wrapping_add(1));
        (self.random.get() >> 33) % bound
    }

    fn interrupt(&self) {
        self.steps.set(self.steps.get() + 1);
        assert!(self.steps.get() < MOST_STEPS, "a call spins");
        if self.nested.get() < MOST_NESTED && self.below(150 << (self.nested.get() / 4)) == 0 {
            self.nested.set(self.nested.get() + 1);
            self.make_calls(if self.below(40) == 0 { CALLS } else { 1 + self.below(6) });
            self.nested.set(self.nested.get() - 1);
        }
    }

    fn make_calls(&self, most: u64) {
        for _ in 0..most {
            if self.calls.get() == CALLS {
                return;
            }
            self.calls.set(self.calls.get() + 1);
            self.clock.set(self.clock.get() + u64::from(self.below(4) == 0) * self.below(PERIOD));
            self.call();
            self.steps.set(0);
        }
    }

    fn call(&self) {
        let among = if self.below(2) == 0 { 2 } else { RIVALS as u64 };
        let (number, now) = (self.below(among) as usize, self.clock.get());
        let key = self.table.key(rival(number));
        // The setters keep the quota, and so every bound. A rule would move a fixed window's boundaries.
        let result = match (self.below(60), self.quota.algorithm) {
            (0, _) => self.table.set_quota(self.quota, now),
            (1, algorithm) if algorithm != Algorithm::FixedWindow => self.table.add(rival(number), self.quota, now),
            (2..35, Algorithm::Permits) => {
                let held = self.grants.borrow_mut()[number].pop();
                key.release(held.is_some().into())
            }
            _ => match key.try_acquire(1, now) {
                Ok(_) => return self.record(number, now),
                Err(Refusal::Limited(_)) => Ok(()),
                Err(Refusal::Error(error)) => Err(error),
                Err(never) => panic!("{never:?}"),
            },
        };
        assert!(matches!(result, Ok(()) | Err(Error::Busy | Error::Full)), "{result:?}");
    }

    /// Notes a grant, and checks every span that ends with it.
    fn record(&self, number: usize, asked: u64) {
        let (grants, end) = (&mut self.grants.borrow_mut()[number], self.clock.get());
        grants.push(asked);
        for &start in &*grants {
            let allowed = match self.quota.algorithm {
                Algorithm::TokenBucket => LIMIT + (end - start + 1) / PERIOD,
                Algorithm::FixedWindow => LIMIT * (end / PERIOD - start / PERIOD + 1),
                Algorithm::SlidingWindow => LIMIT * ((end - start) / PERIOD + 1),
                Algorithm::Permits => LIMIT,
            };
            let within = grants.iter().filter(|&&asked| asked >= start).count() as u64;
            assert!(within <= allowed, "too much under {:?}: {grants:?}", self.quota);
        }
    }
}

#[test]
fn no_spin_and_no_excess() {
    find_rivals();
    for quota in kinds(LIMIT).into_iter().chain([Quota::fixed_window(LIMIT, PERIOD)]) {
        for seed in 0..SEEDS {
            alone(move || {
                let run = Rc::new(Run {
                    quota,
                    table: table(quota),
                    random: Cell::new(seed),
                    clock: Cell::new(0),
                    calls: Cell::new(0),
                    nested: Cell::new(0),
                    steps: Cell::new(0),
                    grants: RefCell::default(),
                });
                let interrupter = Rc::clone(&run);
                interrupted(move || interrupter.interrupt(), || run.make_calls(CALLS));
                assert!(run.grants.borrow().iter().any(|grants| !grants.is_empty()), "nothing was granted");
            });
        }
    }
    println!("{:<48} {SEEDS} seeds of {CALLS} calls for each algorithm", "stalls::no_spin_and_no_excess");
}
