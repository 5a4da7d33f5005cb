//! Real threads on one table, with exact counts.

use super::{boxed, config, every_algorithm};
use crate::threads::race;
use pawl_core::{Error, HOUR, Quota};
use std::sync::Barrier;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

#[test]
fn racing_inserts_give_a_key_one_budget() {
    for quota in &every_algorithm(3, 30)[..3] {
        let (table, next_round) = (boxed(config(*quota, 5000)), Barrier::new(4));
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
