//! Overflow cells: which tables have them, what they report, and what lowers them.

use super::{boxed, config, fill, timed};
use crate::opening::words;
use pawl_core::{Algorithm, DEFAULT_OVERFLOW, Error, FOREVER, HOUR, Limiter, Mapping, Quota, Refusal, Table};
use pawl_core::{SECOND, try_acquire_all};

/// A table with no slot left, in which all other keys share one cell.
fn crowded(quota: Quota, now: u64) -> Table<Mapping> {
    let table = boxed(config(quota, 1).with_rules(1).with_overflow(1));
    fill(&table, now);
    table
}

fn remaining(table: &Table<Mapping>, key: &str) -> u64 {
    table.key(key).peek(0, 0).unwrap().remaining
}

#[test]
fn only_a_reset_of_the_table_lowers_a_cell() {
    type Undo = fn(&Table<Mapping>, Quota);
    let ways: [(&str, Undo); 7] = [
        ("refund", |table, _| _ = table.key("eve").refund(6, 0, 0)),
        ("reset", |table, _| table.key("eve").reset(0).unwrap()),
        ("del", |table, _| table.del("eve").unwrap()),
        ("remove_rule", |table, _| table.remove_rule("eve", 0).unwrap()),
        ("set", |table, quota| table.set("eve", quota, 0).and_then(|()| table.del("eve")).unwrap()),
        ("recover", |table, _| table.recover(0).unwrap()),
        ("refund from a slot", |table, quota| {
            table.add("eve", quota, 0).unwrap();
            let _ = table.key("eve").refund(6, 0, 0);
        }),
    ];
    for quota in timed(10, HOUR) {
        for (way, undo) in ways {
            let table = crowded(quota, 0);
            assert!(table.key("ada").allow(4, 0) && table.key("eve").allow(2, 0));
            undo(&table, quota);
            assert!(remaining(&table, "ada") <= 4, "{way} under {quota:?}");
            table.reset(0).unwrap();
            assert_eq!((remaining(&table, "ada"), table.usage(0).unwrap().busy_cells), (10, 0), "{quota:?}");
        }
    }
}

#[test]
fn a_reservation_on_a_cell_cannot_be_cancelled() {
    let table = crowded(Quota::token_bucket(10, HOUR), 0);
    assert!(table.key("ada").allow(10, 0));
    let booked = table.key("eve").reserve(5, FOREVER, 0).unwrap();
    let before = table.key("ada").balance(0);
    assert_eq!((booked.delay_ns(), table.key("eve").cancel(booked, 0)), (HOUR / 2, Ok(false)));
    assert_eq!(table.key("ada").balance(0), before);
}

#[test]
fn a_joint_claim_that_fails_gives_back_nothing_that_others_used() {
    for quota in timed(10, HOUR) {
        let (table, empty) = (crowded(quota, 0), Limiter::new(Quota::token_bucket(1, HOUR)));
        assert!(table.key("ada").allow(4, 0) && empty.allow(1, 0));
        assert!(try_acquire_all(&[table.key("eve").claim(3), empty.claim(1)], 0).is_err());
        assert_eq!(remaining(&table, "ada"), 6, "{quota:?}");
        // Each fits alone, so the first is taken before the second is refused.
        assert!(try_acquire_all(&[table.key("eve").claim(4), table.key("mallory").claim(4)], 0).is_err());
        assert_eq!(remaining(&table, "ada"), 2, "{quota:?}");
    }
}

#[test]
fn a_key_on_a_cell_is_told_when_it_is_admitted_again() {
    for quota in timed(10, HOUR) {
        for now in [0, HOUR / 2, HOUR - 1] {
            let table = crowded(quota, now);
            let ada = table.key("ada");
            assert_eq!([3, 7].map(|n| ada.try_acquire(n, now).unwrap().remaining), [7, 0]);
            let Err(Refusal::Limited(refused)) = ada.try_acquire(10, now) else { panic!("{quota:?}") };
            let again = match quota.algorithm {
                Algorithm::TokenBucket => now + HOUR,
                Algorithm::FixedWindow => HOUR,
                _ => 2 * HOUR,
            };
            assert_eq!([refused.retry_after_ns, refused.reset_after_ns], [again - now; 2], "{quota:?}");
            assert!(matches!(ada.try_acquire(11, now), Err(Refusal::Never(_))));
            assert!(!ada.allow(10, again - 1) && ada.allow(10, again), "{quota:?}");
        }
    }
}

#[test]
fn usage_says_how_much_is_overflowing() {
    for quota in timed(2, HOUR) {
        let table = boxed(config(quota, 8).with_overflow(2000));
        let report = |now| table.usage(now).map(|it| (it.busy_cells, it.cells, it.overflowed)).unwrap();
        assert_eq!(table.key("ada").overflows(0), Ok(false));
        assert!(table.key("ada").allow(1, 0));
        fill(&table, 0);
        assert!(table.key("eve").peek(1, 0).is_ok() && table.key("eve").allow(0, 0));
        assert_eq!(report(0), (0, 2000, 0));

        assert_eq!([1; 3].map(|n| table.key("eve").allow(n, 0)), [true, true, false]);
        assert!(table.key("bob").allow(2, 0) && table.key("ada").allow(1, 0));
        assert_eq!(["ada", "eve", "new"].map(|key| table.key(key).overflows(0).unwrap()), [false, true, true]);
        assert_eq!([0, 2 * HOUR].map(report), [(2, 2000, 3), (0, 2000, 3)], "{quota:?}");
        assert_eq!(table.key("eve").overflows(2 * HOUR), Ok(false));
    }
}

#[test]
fn usage_estimates_the_busy_cells_of_a_large_overflow() {
    let table = boxed(config(Quota::fixed_window(100, HOUR), 8).with_overflow(100_000));
    fill(&table, 0);
    assert!((0..100_000_u64).all(|key| table.key(key.to_le_bytes()).allow(1, 0)));
    // As many keys as cells leave 1/e of them empty.
    assert!((60_000..66_500).contains(&table.usage(0).unwrap().busy_cells));
}

#[test]
fn memory_that_the_caller_supplies_overflows_only_on_request() {
    for quota in timed(5, HOUR) {
        let plain = config(quota, 8);
        for (config, cells) in [(plain, 0), (plain.with_overflow(0), 0), (plain.with_overflow(64), 64)] {
            let memory = words(vec![0; config.words()]);
            assert_eq!(Table::init(&memory[1..], config, 0).err(), Some(Error::TooSmall));
            fill(&Table::init(&memory, config, 0).unwrap(), 0);
            let table = Table::attach(&memory).unwrap();
            let refusal = table.key("ada").try_acquire(1, 0).err();
            assert_eq!((table.usage(0).unwrap().cells, refusal), (cells, (cells == 0).then(|| Error::Full.into())));
        }
    }
}

#[test]
fn memory_from_pawl_overflows_unless_it_holds_permits_or_only_rules() {
    let (file, bucket) = (crate::hosted::Scratch::new("cells"), Quota::token_bucket(1, SECOND));
    let cells = |table: Table<Mapping>| table.usage(0).unwrap().cells;
    assert_eq!(cells(Table::shared(&file.0, config(bucket, 8), 0).unwrap()), DEFAULT_OVERFLOW);
    let configs = [config(bucket, 8), config(Quota::permits(1), 8), config(bucket, 0).with_rules(1)];
    assert_eq!(configs.map(boxed).map(cells), [DEFAULT_OVERFLOW, 0, 0]);
}

#[cfg(target_os = "linux")]
#[test]
fn an_unused_overflow_is_not_resident() {
    for quota in timed(5, SECOND) {
        let table = boxed(config(quota, 100));
        assert!((0..10_000_u64).all(|key| table.key(key.to_le_bytes()).allow(1, key * SECOND / 50)));
        // None of these has cause to look at a cell.
        let now = 200 * SECOND;
        table.set_quota(quota, now).and(table.recover(now)).and(table.reset(now)).and(table.usage(now)).unwrap();

        let memory = pawl_core::abi::table_words(&table);
        // SAFETY: it takes no pointer.
        let page = unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as usize;
        let mut pages = vec![0_u8; size_of_val(memory).div_ceil(page)];
        // SAFETY: the table starts its own mapping, and there is a byte for each of its pages.
        let status = unsafe { libc::mincore(memory.as_ptr() as *mut _, size_of_val(memory), pages.as_mut_ptr()) };
        let resident = pages.iter().filter(|&&page| page & 1 != 0).count();
        assert!(status == 0 && resident * 16 < pages.len(), "{resident} of {} pages, {quota:?}", pages.len());
    }
}
