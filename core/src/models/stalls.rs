//! Long seeded runs on a crowded table, for races with more calls than loom can search.
//!
//! It is one thread: other whole calls run at random steps of a call, nested like interrupts. A caller that stops for
//! ever has the whole rest of the run nested in it.

use super::harness::{alone, interrupted};
use super::keys::{RIVALS, Wide, find_rivals, rival, wide_table};
use super::one_per;
use crate::{Algorithm, Error, Quota, Refusal};
use core::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::Arc;
use std::{println, vec::Vec};

const SEEDS: u64 = 100;
const CALLS: u64 = 300;
const LIMIT: u64 = 2;
/// As long as the shortest window of an overflow cell.
const PERIOD: u64 = 4096;
/// Far more than any call needs when nothing interrupts it.
const MOST_STEPS: u64 = 3000;
const MOST_NESTED: u64 = 12;

struct Run {
    quota: Quota,
    table: Arc<Wide>,
    /// The clock's longest step. Under a slow clock the keys fill their slots.
    pace: u64,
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
            self.clock.set(self.clock.get() + u64::from(self.below(4) == 0) * self.below(self.pace));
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
            (2, _) => self.table.remove_rule(rival(number), now),
            (3..35, Algorithm::Permits) => {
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
                Algorithm::SlidingWindow | Algorithm::SlidingCounter => LIMIT * ((end - start) / PERIOD + 1),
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
    let windows = [Quota::fixed_window, Quota::sliding_window, Quota::sliding_counter].map(|new| new(LIMIT, PERIOD));
    for quota in windows.into_iter().chain([one_per(PERIOD, LIMIT), Quota::permits(LIMIT)]) {
        for seed in 0..SEEDS {
            alone(move || {
                let run = Rc::new(Run {
                    quota,
                    table: wide_table(quota, seed % 2),
                    pace: if seed % 4 < 2 { PERIOD } else { PERIOD / 8 },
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
    println!("{:<64} {SEEDS} seeds of {CALLS} calls for each algorithm", "stalls::no_spin_and_no_excess");
}
