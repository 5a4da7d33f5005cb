//! State that release f632d46 wrote still opens, with its exact usage, and goes on working.
//!
//! `tests/released/state/write.rs` shows what each file has been through.

use crate::hosted::{Scratch, cause};
use crate::remote::{decide, name, prepare};
use pawl_core::{Algorithm, BareBucket, BareQuota, Error, FOREVER, HOUR, Limiter, MINUTE, Permits, Quota, SECOND};
use pawl_core::{Store, Table, TableConfig, Usage};
use pawl_ffi::{PAWL_LIMITED, PAWL_NEVER, PAWL_OK};
use std::any::Any;
use std::collections::BTreeSet;
use std::path::Path;
use std::{fs, io};

/// 20 s after the first grants, and 10 s after the last.
const NOW: u64 = 1_020 * SECOND;
const ODD: Quota = Quota::token_bucket(7, MINUTE).with_burst(3).with_queue(4);

fn read(file: &str) -> Vec<u8> {
    fs::read(format!("{}/released/state/{file}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

/// Opens a copy of a shared file.
fn open<T>(file: &str, open: impl FnOnce(&Path) -> io::Result<T>) -> T {
    let copy = Scratch::new(file);
    fs::write(&copy.0, read(file)).unwrap();
    open(&copy.0).unwrap()
}

fn remaining(limiter: &Limiter<impl Store>, now: u64) -> u64 {
    limiter.peek(0, now).unwrap().remaining
}

/// At `now` it has `quota`, admits just `left`, and then one more after `wait`. It ends with nothing left.
#[track_caller]
fn assert_usage(limiter: &Limiter<impl Store>, quota: Quota, now: u64, left: u64, wait: u64) {
    assert_eq!((limiter.quota(), remaining(limiter, now)), (Ok(quota), left));
    assert!(limiter.allow(left, now) && !limiter.allow(1, now));
    if quota.algorithm == Algorithm::TokenBucket {
        let (before, booked) = (limiter.balance(now), limiter.reserve(1, FOREVER, now).unwrap());
        assert_eq!((booked.delay_ns(), limiter.cancel(booked, now)), (wait, Ok(true)));
        assert_eq!(limiter.balance(now), before);
    }
    if quota.algorithm != Algorithm::Permits {
        assert!(limiter.peek(1, now + wait - 1).is_err() && limiter.peek(1, now + wait).is_ok());
    }
}

#[test]
fn shared_limiters() {
    for (file, quota, left, wait) in [
        // It owed 2, so it has a token 180/7 s after the start.
        ("bucket.limiter", ODD, 0, (180 * SECOND).div_ceil(7) - 20 * SECOND),
        // Windows start from its creation at 900 s, so this one ends at 1,035 s.
        ("fixed.limiter", Quota::fixed_window(12, 45 * SECOND), 8, 15 * SECOND),
        // 4 + 3 - 2 count, in a log that has wrapped round.
        ("sliding.limiter", Quota::sliding_window(6, MINUTE), 1, 40 * SECOND),
    ] {
        let limiter = open(file, |path| Limiter::shared(path, quota, NOW));
        assert_usage(&limiter, quota, NOW, left, wait);
        limiter.recover().unwrap();
        // A window gains the higher limit at once, and a bucket only refills faster.
        limiter.set_quota(Quota { limit: quota.limit + 2, ..quota }, NOW).unwrap();
        assert_eq!(remaining(&limiter, NOW), if quota == ODD { 0 } else { 2 }, "{file}");
        limiter.reset(NOW).unwrap();
        assert_eq!(remaining(&limiter, NOW), if quota == ODD { 3 } else { quota.limit + 2 }, "{file}");
    }
}

#[test]
fn permits_held_above_a_lowered_limit() {
    let permits = open("lowered.permits", |path| Permits::shared(path, 3));
    assert_eq!(permits.usage(), Usage { limit: 3, held: 5 });
    permits.release(2).unwrap();
    assert!(permits.try_acquire(1).is_err());
    permits.set_limit(4);
    assert!(permits.try_acquire(2).is_err() && permits.try_acquire(1).is_ok());
}

/// `usage` is what is left, and the seconds until one more, for "ann", "bob", "vip" and a key that is absent.
fn check_table(file: &str, quota: fn(u64, u64) -> Quota, usage: [(u64, u64); 4]) {
    let config = TableConfig::new(quota(12, MINUTE), 8).with_rules(3).with_max_log(12);
    let table = open(file, |path| Table::shared(path, config, NOW));
    let occupancy = table.usage(NOW).unwrap();
    assert_eq!((occupancy.busy_keys, occupancy.rules_in_use), (2, 1));
    let keys = [("ann", 12), ("bob", 12), ("vip", 10), ("deleted", 12)];
    for ((key, limit), (left, wait)) in keys.into_iter().zip(usage) {
        assert_usage(&table.key(key), quota(limit, MINUTE), NOW, left, wait * SECOND);
    }
    if config.quota.algorithm == Algorithm::Permits {
        assert_eq!((table.key("ann").release(13), table.key("ann").release(1)), (Err(Error::NotHeld), Ok(())));
        assert!(table.key("ann").allow(1, NOW));
    }

    // One of these takes the room that the deleted rule left.
    let added = ["bob", "cat", "dan"].map(|key| table.add(key, quota(5, MINUTE), NOW));
    assert_eq!(added, [Ok(()), Ok(()), Err(Error::Full)]);
    table.set_quota(quota(9, MINUTE), NOW).unwrap();
    table.del("vip").unwrap();
    table.recover(NOW).unwrap();
    // Deleting a rule forgets its usage, but not the permits that it holds.
    let vip = if config.quota.algorithm == Algorithm::Permits { 0 } else { 9 };
    assert_eq!(["ann", "bob", "cat", "dan", "vip"].map(|key| remaining(&table.key(key), NOW)), [0, 0, 5, 9, vip]);
}

#[test]
fn a_table_of_buckets() {
    check_table("bucket.table", Quota::token_bucket, [(5, 5), (9, 5), (4, 4), (12, 5)]);
}

#[test]
fn a_table_of_fixed_windows() {
    check_table("fixed.table", Quota::fixed_window, [(8, 40), (7, 40), (1, 40), (12, 40)]);
}

#[test]
fn a_table_of_sliding_windows() {
    check_table("sliding.table", Quota::sliding_window, [(8, 40), (7, 50), (1, 40), (12, 60)]);
}

#[test]
fn a_table_of_permits() {
    check_table("permits.table", |limit, _| Quota::permits(limit), [(8, 0), (7, 0), (1, 0), (12, 0)]);
}

#[test]
fn a_table_whose_setter_died_half_way() {
    let [old, new] = [6, 12].map(|limit| Quota::token_bucket(limit, MINUTE));
    let table = open("mid-change.table", |path| Table::shared(path, TableConfig::new(new, 600), NOW));
    // Each key had 3 when the change began. Since then it has gained 2 at the new rate, or 1 at the old.
    let left: Vec<_> = (0..100).map(|key| remaining(&table.key([key]), NOW)).collect();
    assert_eq!(BTreeSet::from_iter(&left), BTreeSet::from([&4, &5]));
    assert_eq!(table.set_quota(old, NOW), Err(Error::Busy));

    table.recover(NOW).unwrap();
    (0..100).for_each(|key| assert_usage(&table.key([key]), new, NOW, left[usize::from(key)], 5 * SECOND));
    table.set_quota(old, NOW).unwrap();
    (0..100).for_each(|key| assert_usage(&table.key([key]), old, NOW, 0, 10 * SECOND));
}

/// Openers of that release hold no lock, so they may be alive, and they wait for the exclusive one.
#[test]
fn opening_changes_no_byte_and_keeps_no_lock() {
    type Open = fn(&Path, u64) -> io::Result<Box<dyn Any>>;
    fn table(path: &Path, config: TableConfig) -> io::Result<Box<dyn Any>> {
        // As after a reboot.
        Ok(Box::new(Table::shared(path, config, 0)?))
    }
    let files: [(&str, Open); 5] = [
        ("bucket.limiter", |path, more| Ok(Box::new(Limiter::shared(path, ODD.with_burst(3 + more), 0)?))),
        ("lowered.permits", |path, more| Ok(Box::new(Permits::shared(path, 3 + more as u32)?))),
        ("permits.table", |path, more| table(path, TableConfig::new(Quota::permits(12 + more), 8).with_rules(3))),
        ("fixed.table", |path, more| {
            table(path, TableConfig::new(Quota::fixed_window(12, MINUTE), 8 + more).with_rules(3))
        }),
        ("mid-change.table", |path, more| table(path, TableConfig::new(Quota::token_bucket(12 + more, MINUTE), 600))),
    ];
    for (file, open) in files {
        let copy = Scratch::new(&format!("untouched-{file}"));
        fs::write(&copy.0, read(file)).unwrap();
        assert_eq!(cause(open(&copy.0, 1)), Some(Error::Mismatch), "{file}");
        assert!(open(&copy.0, 1).unwrap_err().to_string().contains("format 1"), "{file}");
        let _opened = open(&copy.0, 0).unwrap();
        assert!(fs::read(&copy.0).unwrap() == read(file), "{file}");
        assert!(fs::File::open(&copy.0).unwrap().try_lock().is_ok(), "{file}");
    }
}

#[test]
fn a_full_table_has_no_overflow() {
    let config = TableConfig::new(Quota::token_bucket(0, MINUTE).with_burst(10), 8).with_rules(2);
    let table = open("paused.table", |path| Table::shared(path, config, NOW));
    crate::table::fill(&table, NOW);
    assert_eq!(table.key("stranger").try_acquire(1, NOW), Err(Error::Full.into()));
    assert_eq!(["ann", "vip"].map(|key| remaining(&table.key(key), NOW)), [6, 15]);
}

/// Each is restored 10 s after it was saved, on a clock that has started again.
#[test]
fn snapshots() {
    let bytes = |file| read(file).try_into().unwrap();
    for (file, quota, left, wait) in [
        // It was empty, so it has its second token 120/7 s after the save. The restore rounds a tick away.
        ("bucket.saved", ODD, 1, (120 * SECOND).div_ceil(7) - 10 * SECOND + 1),
        ("fixed.saved", Quota::fixed_window(6, MINUTE), 3, 40 * SECOND),
    ] {
        let limiter = Limiter::new(quota);
        limiter.restore(&bytes(file), 10 * SECOND, 0).unwrap();
        assert_usage(&limiter, quota, 0, left, wait);
    }
    let (bucket, quota) = (BareBucket::new(), BareQuota::new(Quota::token_bucket(6, MINUTE)));
    let bare = bucket.under(&quota);
    bare.restore(&bytes("bare.saved"), 10 * SECOND, 0).unwrap();
    assert!(bare.allow(4, 0) && !bare.allow(1, 10 * SECOND - 1) && bare.allow(1, 10 * SECOND));
}

/// Each key took 4. `tests/released/run` puts the last two on a real server.
#[test]
fn redis_names_and_values() {
    let text = String::from_utf8(read("redis.txt")).unwrap();
    let lines: Vec<Vec<_>> = text.lines().map(|line| line.split(' ').collect()).collect();
    // The quota, what is left, and the time at which there is one more.
    type Case = (Quota, u64, fn(u64) -> u64);
    let cases: [Case; 4] = [
        // The grant came part of the way through a tick, and is dated at the start of that.
        (Quota::token_bucket(7, MINUTE), 3, |at| at + MINUTE / 7),
        (Quota::fixed_window(6, MINUTE), 2, |at| at.next_multiple_of(MINUTE)),
        (Quota::token_bucket(0, MINUTE).with_burst(10), 6, |_| FOREVER),
        (Quota::fixed_window(10, 100 * 8766 * HOUR), 6, |_| 100 * 8766 * HOUR),
    ];
    assert_eq!(lines.len(), cases.len());
    for (line, (quota, left, next)) in lines.iter().zip(cases) {
        assert_eq!(name(quota, "api", "{ann|1%}", 99).as_deref(), Ok(line[0]));
        let (remote, [count, at]) = (prepare(quota).unwrap(), [line[1], line[2]].map(|text| text.parse().unwrap()));
        let (status, step) = decide(&remote, count, left, 0, at);
        assert_eq!((status, step.decision.remaining), (PAWL_OK, 0));
        let (status, refused) = decide(&remote, step.count, 1, 0, at);
        assert_eq!(at.saturating_add(refused.decision.retry_after_ns), next(at), "{quota:?}");
        assert_eq!(status, if quota.limit == 0 { PAWL_NEVER } else { PAWL_LIMITED });
    }
}
