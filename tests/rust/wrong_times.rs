//! `reset` repairs whatever a wrong time did, and one key's wrong time is not another's.

use crate::table::{boxed, config, fill, timed};
use pawl_core::{Algorithm, DAY, FOREVER, HOUR, Limiter, MINUTE, Mapping, Quota, Refusal, Store, Table, Word};
use pawl_core::{SECOND, try_acquire_all};

const LIMIT: u64 = 5;
const NOW: u64 = 1000 * HOUR;
const UNIX: u64 = 20_000 * DAY;
const WRONG: [u64; 7] = [0, NOW + HOUR, NOW + DAY + 1, UNIX, 1 << 62, u64::MAX - 1, u64::MAX];

fn quotas() -> impl Iterator<Item = Quota> {
    timed(LIMIT, MINUTE).into_iter().chain([Quota::fixed_window(LIMIT, MINUTE).with_alignment(0)])
}

const CALLS: usize = 9;

/// Makes one of the calls that take a time, whether or not it succeeds.
fn call(limiter: &Limiter<impl Store>, which: usize, time: u64) {
    match which {
        0 => _ = limiter.allow(1, time),
        1 => _ = limiter.try_acquire(LIMIT, time),
        2 => _ = limiter.acquire_up_to(LIMIT, time),
        3 => _ = limiter.charge(100, time),
        4 => _ = limiter.reserve(LIMIT, FOREVER, time),
        5 => _ = limiter.reserve(1, FOREVER, time).map(|booked| limiter.cancel(booked, time)),
        6 => _ = (limiter.allow(1, time), limiter.refund(1, time, time)),
        7 => _ = limiter.refund(1, NOW, time),
        _ => _ = limiter.reset(time),
    }
}

/// It admits its limit and no more, twice over, and says truly when.
#[track_caller]
fn assert_works(limiter: &Limiter<impl Store>, case: &str) {
    let mut now = NOW;
    for _ in 0..2 {
        assert!((0..LIMIT).all(|_| limiter.allow(1, now)), "{case}: {:?}", limiter.peek(1, now));
        let Err(Refusal::Limited(refused)) = limiter.try_acquire(LIMIT, now) else { panic!("{case}: not limited") };
        let longest =
            MINUTE + if limiter.quota().unwrap().algorithm == Algorithm::SlidingCounter { MINUTE / 16 } else { 0 };
        assert!(refused.retry_after_ns <= longest, "{case}: {refused:?}");
        now += refused.retry_after_ns;
    }
}

/// Runs `test` with each quota, each wrong time and each of so many `ways`, and with words that name the case.
fn each_case(ways: usize, test: impl Fn(Quota, u64, usize, &str)) {
    for quota in quotas() {
        for wrong in WRONG {
            (0..ways).for_each(|way| test(quota, wrong, way, &format!("{quota}, way {way}, at {wrong}")));
        }
    }
}

fn dated_limiter(quota: Quota, created: u64) -> Limiter<Box<[Word]>> {
    let limiter = Limiter::allocate(quota, created).unwrap();
    limiter.set_date(UNIX, NOW).unwrap();
    limiter
}

fn dated_table(quota: Quota, cells: u64, created: u64) -> Table<Mapping> {
    let table = Table::allocate(config(quota, 8).with_rules(2).with_overflow(cells), created).unwrap();
    table.set_date(UNIX, NOW).unwrap();
    table
}

#[test]
fn reset_repairs_a_limiter() {
    each_case(CALLS + 5, |quota, wrong, way, case| {
        let limiter = dated_limiter(quota, if way == CALLS { wrong } else { 0 });
        let _ = limiter.allow(2, NOW);
        match way.checked_sub(CALLS) {
            None => call(&limiter, way, wrong),
            Some(0) => {}
            Some(1) => _ = limiter.set_quota(quota, wrong),
            Some(2) => _ = [HOUR, MINUTE].map(|period_ns| limiter.set_quota(Quota { period_ns, ..quota }, wrong)),
            Some(3) => _ = limiter.save(NOW).map(|saved| limiter.restore(&saved, 0, wrong)),
            Some(_) => _ = try_acquire_all(&[limiter.claim(1)], wrong),
        }
        // Callers go on until somebody notices.
        let _ = limiter.allow(1, NOW);
        limiter.reset(NOW).unwrap();
        assert_works(&limiter, case);
    });
}

#[test]
fn reset_repairs_a_key() {
    for cells in [0, 64] {
        each_case(CALLS, |quota, wrong, way, case| {
            let table = dated_table(quota, cells, 0);
            assert!(table.key("ada").allow(2, NOW));
            call(&table.key("ada"), way, wrong);
            table.key("ada").reset(NOW).unwrap();
            assert_works(&table.key("ada"), case);
        });
    }
}

#[test]
fn reset_repairs_a_rule() {
    each_case(CALLS + 4, |quota, wrong, way, case| {
        let table = dated_table(quota, 64, 0);
        assert!(table.key("ada").allow(2, NOW));
        if way < CALLS + 2 {
            table.add("ada", quota, NOW).unwrap();
        }
        match way.checked_sub(CALLS) {
            None => call(&table.key("ada"), way, wrong),
            Some(0 | 2) => table.add("ada", quota, wrong).unwrap(),
            Some(_) => table.set("ada", quota, wrong).unwrap(),
        }
        table.key("ada").reset(NOW).unwrap();
        assert_works(&table.key("ada"), case);
        table.del("ada").unwrap();
        assert_works(&table.key("ada"), case);
    });
}

#[test]
fn reset_repairs_a_table() {
    for cells in [0, 4] {
        each_case(CALLS + 7, |quota, wrong, way, case| {
            let table = dated_table(quota, cells, if way == CALLS { wrong } else { 0 });
            table.add("rule", quota, NOW).unwrap();
            // Enough to take every slot and every cell.
            let keys = || (0..150).map(|key| table.key([key])).chain([table.key("rule")]);
            keys().for_each(|key| _ = key.allow(2, NOW));
            match way.checked_sub(CALLS) {
                None => keys().for_each(|key| call(&key, way, wrong)),
                Some(0) => {}
                Some(1) => table.set_quota(quota, wrong).unwrap(),
                Some(2) => table.set_quota_keeping_usage(quota, wrong).unwrap(),
                Some(3) => table.reset(wrong).unwrap(),
                Some(4) => table.recover(wrong).unwrap(),
                Some(5) => table.remove_rule("rule", wrong).unwrap(),
                Some(_) => _ = table.add("another", quota, wrong),
            }
            keys().for_each(|key| _ = key.allow(1, NOW));
            table.reset(NOW).unwrap();
            let usage = table.usage(NOW).unwrap();
            assert_eq!((usage.busy_keys, usage.busy_cells), (0, 0), "{case}");
            keys().step_by(25).for_each(|key| assert_works(&key, case));
        });
    }
}

#[test]
fn reset_repairs_a_wrong_date_once_the_right_one_is_given() {
    let quota = Quota::fixed_window(LIMIT, MINUTE).with_alignment(0);
    for wrong in WRONG {
        let (limiter, table) = (dated_limiter(quota, 0), dated_table(quota, 4, 0));
        let _ = (limiter.set_date(wrong, NOW), table.set_date(wrong, NOW));
        let _ = (limiter.allow(1, NOW), table.key("ada").allow(1, NOW));
        limiter.set_date(UNIX, NOW).and(limiter.reset(NOW)).unwrap();
        table.set_date(UNIX, NOW).and(table.reset(NOW)).unwrap();
        assert_works(&limiter, "a limiter");
        assert_works(&table.key("ada"), "a table");
    }
}

#[test]
fn the_next_key_in_a_slot_does_not_inherit_its_wrong_time() {
    type Forget = fn(&Table<Mapping>, Quota);
    let ways: [Forget; 3] = [
        |table, _| table.key("eve").reset(NOW).unwrap(),
        |table, _| table.del("eve").unwrap(),
        |table, quota| table.add("eve", quota, NOW).and_then(|()| table.del("eve")).unwrap(),
    ];
    for quota in timed(LIMIT, MINUTE) {
        for forget in ways {
            let table = boxed(config(quota, 8).with_rules(1).with_overflow(0));
            assert!(table.key("eve").allow(LIMIT, NOW + DAY));
            forget(&table, quota);
            for number in 0..3000_u64 {
                let (key, now) = (table.key(number.to_le_bytes()), NOW + number * 20 * SECOND);
                assert!(key.allow(LIMIT, now) && key.peek(LIMIT, now + MINUTE + MINUTE / 16).is_ok(), "{quota}");
            }
            fill(&table, NOW + DAY / 4 * 3);
            assert_eq!(table.usage(NOW + DAY).unwrap().busy_keys, 0, "{quota}");
        }
    }
}

/// Seen from a wrong time every key is idle, so such a call may evict a busy one.
#[test]
fn wrong_times_in_a_table_at_its_capacity_harm_no_other_key() {
    const KEYS: u64 = 1000;
    for quota in timed(LIMIT, MINUTE) {
        let table = boxed(config(quota, KEYS));
        let (mut harmed, mut locked_out) = (0, 0);
        for number in 0..20 * KEYS {
            let (key, now) = (table.key(number.to_le_bytes()), NOW + number * MINUTE / KEYS);
            if number % KEYS == 0 {
                assert!(table.key(format!("wrong {number}")).allow(1, now + DAY * (1 + number)));
            }
            harmed += u32::from(!(0..LIMIT).all(|_| key.allow(1, now)));
            locked_out += u32::from(key.peek(LIMIT, now + MINUTE + MINUTE / 16).is_err());
        }
        assert_eq!((harmed, locked_out), (0, 0), "{quota}");
    }
}
