//! A table's setters, on a clock that the test controls.

use pawl_core::{Quota, Table, TableConfig, Word};
use std::cell::Cell;

const CONFIG: TableConfig = TableConfig::new(Quota::token_bucket(1, 10), 1).with_rules(1).with_seed([1, 2]);
const SLOW: Quota = Quota::token_bucket(1, 1000);

#[test]
fn add_takes_no_later_grant_for_debt() {
    for has_rule in [false, true] {
        let (memory, now) = ([const { Word::new() }; CONFIG.words()], Cell::new(0));
        let table = Table::init(&memory, CONFIG, 0).unwrap();
        if has_rule {
            table.add("ada", CONFIG.quota, 0).unwrap();
        }
        // A rival is granted at 50, just after the first reading.
        let clock = || {
            assert!(now.get() != 0 || table.key("ada").allow(1, 50));
            now.replace(50)
        };
        let clocked = table.with_clock(clock);
        clocked.add("ada", SLOW).unwrap();
        assert_eq!(clocked.key("ada").peek(0).unwrap().reset_after_ns, 1000);
        assert_eq!(clocked.usage().unwrap().rules_in_use, 1);
    }
}

#[test]
fn set_quota_takes_no_later_grant_for_debt() {
    for stalls in 0..3 {
        let (memory, readings) = ([const { Word::new() }; CONFIG.words()], Cell::new(0));
        let table = Table::init(&memory, CONFIG, 0).unwrap();
        // A rival is granted 50 later, just after each stalled reading.
        let clock = || {
            let reading = readings.replace(readings.get() + 1).min(stalls);
            assert!(reading == stalls || table.key("ada").allow(1, 50 * (reading + 1)));
            50 * reading
        };
        let clocked = table.with_clock(clock);
        clocked.set_quota(SLOW).unwrap();
        assert_eq!(clocked.key("ada").peek(0).unwrap().reset_after_ns, 1000 * stalls.min(1));
    }
}

#[test]
fn setters_apply_from_the_clock() {
    let table = Table::<[Word; CONFIG.words()]>::new(CONFIG).with_clock(|| 50);
    let wait = || table.key("ada").peek(0).unwrap().reset_after_ns;
    table.key("ada").charge(3).unwrap();
    table.set_quota(SLOW).unwrap();
    assert_eq!(wait(), 3000);
    table.add("ada", CONFIG.quota).unwrap();
    assert_eq!((wait(), table.key("ada").balance().unwrap().ticks), (30, -20), "real debt is kept");
    table.set("ada", CONFIG.quota).unwrap();
    assert_eq!(wait(), 0);
    table.del("ada").unwrap();
    assert_eq!(table.table().key("ada").quota(), Ok(SLOW));
}
