//! Real threads on one table, with exact counts.

use super::{boxed, config, every_algorithm, fill, timed};
use crate::threads::race;
use pawl_core::{Error, HOUR, Monotonic, Quota};
use std::sync::Barrier;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

#[test]
fn racing_inserts_give_a_key_one_budget() {
    for quota in &every_algorithm(3, 30)[..3] {
        let (table, next_round) = (boxed(config(*quota, 5000).with_overflow(0)), Barrier::new(4));
        let granted = race(4, |_| {
            let round = |round: u64| {
                next_round.wait();
                let keys = round * 2500..round * 2500 + 5000;
                keys.filter(|key| table.key(key.to_le_bytes()).allow(1, round * 30)).count()
            };
            (0..40).map(round).sum()
        });
        assert_eq!(granted, 40 * 5000 * 3, "{quota:?}");
    }
}

#[test]
fn permits_are_never_exceeded_or_stranded() {
    let table = boxed(config(Quota::permits(1), 4));
    let holders = [const { AtomicU64::new(0) }; 64];
    let granted = race(4, |_| {
        let hold = |&number: &usize| {
            let key = table.key([number as u8]);
            let admitted = key.allow(1, 0);
            if admitted {
                assert_eq!(holders[number].fetch_add(1, SeqCst), 0);
                holders[number].fetch_sub(1, SeqCst);
                key.release(1).unwrap();
            }
            admitted
        };
        (0..64).cycle().take(200_000).filter(hold).count()
    });
    assert!(granted > 0);
    assert_eq!(table.usage(0).unwrap().busy_keys, 0);
}

#[test]
fn rules_and_default_changes_neither_mint_nor_lose() {
    const LIMIT: u64 = 3000;
    for quota in every_algorithm(LIMIT, HOUR) {
        let table = boxed(config(quota, 32).with_rules(17));
        let granted = race(4, |index| {
            if index < 2 {
                return (0..32)
                    .cycle()
                    .take(32 * LIMIT as usize / 2)
                    .filter(|&key| table.key([key]).allow(1, 0))
                    .count();
            }
            for step in 0..3000 {
                let other = Quota { period_ns: quota.period_ns * (1 + step % 3), ..quota };
                let ruled = [(step / 190) as u8];
                for result in
                    [table.set_quota(other, 0), table.add(ruled, other, 0), table.set("x", other, 0), table.del("x")]
                {
                    assert!(matches!(result, Ok(()) | Err(Error::Busy)), "{result:?}");
                }
            }
            0
        });
        assert_eq!(granted as u64, 32 * LIMIT, "{quota:?}");
        assert!((0..32).all(|key| !table.key([key]).allow(1, 0)), "{quota:?}");
    }
}

#[test]
fn two_threads_add_distinct_keys() {
    const EACH: u64 = 5000;
    for quota in timed(3, HOUR) {
        let clocked = boxed(config(quota, 8).with_rules(4 * EACH)).with_clock(Monotonic);
        let (table, rule) = (clocked.table(), Quota { limit: 2, ..quota });
        let adders: [&(dyn Fn(String) -> Result<(), Error> + Sync); 2] =
            [&|key| table.add(key, rule, 0), &|key| clocked.add(key, rule)];
        for (way, add) in adders.into_iter().enumerate() {
            let added = race(2, |thread| (0..EACH).filter(|key| add(format!("{way} {thread} {key}")).is_ok()).count());
            assert_eq!(added as u64, 2 * EACH, "{quota:?}");
        }
        assert_eq!(table.usage(0).unwrap().rules_in_use, 4 * EACH);
    }
}

/// Calls `round` on two threads, which start each round together, and returns what each round granted.
fn in_step(rounds: usize, round: impl Fn(usize, usize) -> u64 + Sync) -> Vec<u64> {
    let (arrived, granted) = (AtomicU64::new(0), Vec::from_iter((0..rounds).map(|_| AtomicU64::new(0))));
    race(2, |thread| {
        for (number, granted) in granted.iter().enumerate() {
            // A `Barrier` wakes its threads too far apart for them to race.
            arrived.fetch_add(1, SeqCst);
            for spins in (0..).take_while(|_| arrived.load(SeqCst) < 2 * (number as u64 + 1)) {
                if spins > 2000 { std::thread::yield_now() } else { std::hint::spin_loop() }
            }
            granted.fetch_add(round(thread, number), SeqCst);
        }
        0
    });
    granted.into_iter().map(AtomicU64::into_inner).collect()
}

#[test]
fn a_key_that_wins_a_slot_while_it_is_charged_to_a_cell_has_one_budget() {
    const LIMIT: u64 = 30;
    for quota in timed(LIMIT, HOUR) {
        let full = || Some(boxed(config(quota, 1).with_rules(1).with_overflow(1))).inspect(|table| fill(table, 0));
        let tables: Vec<_> = (0..150).filter_map(|_| full()).collect();
        let granted = in_step(tables.len(), |thread, round| {
            let table = &tables[round];
            if thread == 1 && round % 2 == 0 {
                table.add("ada", quota, 0).unwrap();
            } else if thread == 1 {
                (0..40).for_each(|number| table.key(format!("filler 0 {number}")).reset(0).unwrap());
            }
            (0..LIMIT).filter(|_| table.key("ada").allow(1, 0)).count() as u64
        });
        // The cell keeps a charge that lost the race, and a rule brings it the usage of one more key.
        assert!(granted.iter().all(|granted| (LIMIT - 3..=LIMIT).contains(granted)), "{quota:?}: {granted:?}");
    }
}

#[test]
fn a_key_that_loses_its_slot_to_a_rule_while_it_is_charged_has_one_budget() {
    const LIMIT: u64 = 200;
    for quota in timed(LIMIT, HOUR) {
        let full = || Some(boxed(config(quota, 1).with_rules(1).with_overflow(64))).inspect(|table| fill(table, 0));
        let (trial, tables) = (full().unwrap(), Vec::from_iter((0..100).filter_map(|_| full())));
        let has_slot = |key: &String| trial.key(key).overflows(0) == Ok(false);
        let with_slots: Vec<_> = (0..1000).map(|number| format!("filler 0 {number}")).filter(has_slot).collect();
        trial.add("vip", quota, 0).unwrap();
        let loser = with_slots.iter().find(|key| !has_slot(key)).unwrap();
        let granted = in_step(tables.len(), |thread, round| {
            if thread == 1 {
                tables[round].add("vip", quota, 0).unwrap();
            }
            (0..LIMIT).filter(|_| tables[round].key(loser).allow(1, 0)).count() as u64
        });
        // It took 1 when it filled its slot.
        assert!(granted.iter().all(|granted| (LIMIT - 3..LIMIT).contains(granted)), "{quota:?}: {granted:?}");
    }
}
