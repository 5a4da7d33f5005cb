//! A file keeps its usage when its users' clock starts again, and then refills as usual.

use super::{Disk, remaining};
use crate::hosted::Scratch;
use crate::table::{config, fill, timed};
use pawl_core::abi::Clocks;
use pawl_core::{Algorithm, DAY, HOUR, Limiter, MINUTE, Quota, SECOND, Store, Table, TableConfig, WEEK, Word};

/// The Unix time of the first boot, which is a midnight.
const BOOT: u64 = 20_000 * DAY;
/// The uptime at the last use before the reboot.
const LAST_USE: u64 = 30 * DAY;
/// A file is opened as the machine starts, or just before its last use.
const OPENED: [u64; 2] = [10 * SECOND, LAST_USE];

/// The clocks at `uptime`, where the wall clock says that the machine started at `boot`.
fn clocks(boot: u64, uptime: u64) -> Clocks {
    Clocks { now: uptime, uptime, unix: boot + uptime }
}

fn sized(quota: Quota) -> TableConfig {
    config(quota, 8).with_rules(1).with_overflow(1024)
}

const KEYS: [&str; 3] = ["slot", "rule", "cell"];

/// Each of the [`KEYS`] takes 6, in a table that has evicted keys up to `now`.
fn use_table(table: &Table<impl AsRef<[Word]>>, now: u64) {
    table.add("rule", table.quota().unwrap(), 0).unwrap();
    assert!(table.key("slot").allow(6, now));
    fill(table, now.saturating_sub(2 * table.quota().unwrap().period_ns));
    fill(table, now);
    assert!(table.key("cell").overflows(now).unwrap());
    assert!(table.key("rule").allow(6, now) && table.key("cell").allow(6, now));
}

/// A limiter's file and a table's, which were opened under these clocks, and last used at [`LAST_USE`].
fn used_files(quota: Quota, opened: Clocks) -> [Disk; 2] {
    let [mut limiter, mut table] = <[Disk; 2]>::default();
    assert!(limiter.limiter(quota, opened).allow(6, LAST_USE));
    use_table(&table.table(sized(quota), opened), LAST_USE);
    [limiter, table]
}

/// Opens both, and gives what remains `later` for the limiter and each of the [`KEYS`].
fn left([limiter, table]: &mut [Disk; 2], quota: Quota, clocks: Clocks, later: u64) -> [u64; 4] {
    let (limiter, table) = (limiter.limiter(quota, clocks), table.table(sized(quota), clocks));
    let [slot, rule, cell] = KEYS.map(|key| remaining(&table.key(key), clocks.now + later));
    [remaining(&limiter, clocks.now + later), slot, rule, cell]
}

/// From `now` it admits 10 and no more, and again three hours later.
#[track_caller]
fn assert_works(limiter: &Limiter<impl Store>, now: u64) {
    for now in [now, now + 3 * HOUR] {
        let admitted = (0..11).filter(|_| limiter.allow(1, now)).count();
        assert_eq!(admitted, 10, "{:?}: {:?}", limiter.quota(), limiter.peek(1, now));
    }
}

#[track_caller]
fn assert_table_works(table: &Table<impl AsRef<[Word]>>, now: u64) {
    KEYS.iter().for_each(|key| assert_works(&table.key(key), now));
    (0..20).for_each(|key| assert_works(&table.key([key]), now + 6 * HOUR * (1 + u64::from(key))));
}

#[test]
fn under_a_right_wall_clock_a_reboot_is_only_time_passing() {
    let aligned = [HOUR, DAY, WEEK].map(|period| Quota::fixed_window(10, period).with_alignment(19_800));
    for quota in timed(10, HOUR).into_iter().chain(aligned) {
        for opened in OPENED {
            let files = used_files(quota, clocks(BOOT, opened));
            // Later boots are shorter, but for the last.
            let mut rebooted = files.each_ref().map(Disk::copy);
            let mut boot = BOOT + LAST_USE;
            for (down, uptime) in [(MINUTE, 20 * SECOND), (10 * MINUTE, 5 * SECOND), (HOUR, MINUTE), (SECOND, 40 * DAY)]
            {
                boot += down;
                for later in [0, 7 * MINUTE, 49 * MINUTE, HOUR, 2 * HOUR, DAY] {
                    let unbroken = clocks(BOOT, boot + uptime - BOOT);
                    let expected = left(&mut files.each_ref().map(Disk::copy), quota, unbroken, later);
                    assert_eq!(left(&mut rebooted, quota, clocks(boot, uptime), later), expected, "{quota}");
                }
                boot += uptime;
            }
            let soon = clocks(BOOT + LAST_USE + MINUTE, SECOND);
            // The first windows of such a file end 10 s after the hour.
            let has_ended = opened == OPENED[0] && quota == Quota::fixed_window(10, HOUR);
            assert_eq!(left(&mut { files }, quota, soon, 0), [if has_ended { 10 } else { 4 }; 4], "{quota}");
        }
    }
}

#[test]
fn a_reboot_and_a_new_configuration_together() {
    for quota in timed(5, HOUR) {
        let (old, new) = (Quota { limit: 8, ..quota }, Quota { limit: 10, ..quota });
        let [mut limiter, mut table] = used_files(old, clocks(BOOT, LAST_USE));
        let after = clocks(BOOT + LAST_USE + SECOND, SECOND);
        let (limiter, table) =
            (limiter.limiter(new, after), table.table(TableConfig { keys: 99, ..sized(new) }, after));
        assert_eq!((remaining(&limiter, SECOND), KEYS.map(|key| remaining(&table.key(key), SECOND))), (4, [4, 2, 4]));
        assert_works(&limiter, 2 * HOUR);
        assert_works(&table.key("slot"), 2 * HOUR);
    }
}

/// Nothing is forgotten after a reboot with these clocks, and all has refilled `within` this long.
#[track_caller]
fn assert_survives(quota: Quota, opened: Clocks, after: Clocks, within: u64) {
    let mut files = used_files(quota, opened);
    let at_first = left(&mut files, quota, after, 0);
    assert!(at_first.iter().all(|&left| left <= 4), "{quota}, opened at {opened:?}: {at_first:?}");
    assert_eq!(left(&mut files, quota, after, within), [10; 4], "{quota}, opened at {opened:?}");
    assert_works(&files[0].limiter(quota, after), after.now + within);
    assert_table_works(&files[1].table(sized(quota), after), after.now + within);
}

#[test]
fn a_slow_wall_clock_delays_the_refill_by_no_more_than_it_is_slow() {
    for quota in timed(10, HOUR).into_iter().chain([Quota::fixed_window(10, HOUR).with_alignment(0)]) {
        for opened in OPENED {
            let after = clocks(BOOT + LAST_USE - 5 * HOUR, 20 * SECOND);
            assert_survives(quota, clocks(BOOT, opened), after, 7 * HOUR);
        }
    }
}

/// As on a board with no battery, which starts from the date of its firmware.
#[test]
fn a_wall_clock_that_went_back_by_years() {
    for quota in timed(10, HOUR) {
        for opened in OPENED {
            assert_survives(quota, clocks(BOOT, opened), clocks(BOOT - 1000 * DAY, 20 * SECOND), 2 * HOUR);
        }
    }
}

#[test]
fn a_wall_clock_that_is_not_set() {
    for quota in timed(10, HOUR) {
        for opened in OPENED {
            for boots in [[BOOT, 0], [0, 0], [0, BOOT]] {
                assert_survives(quota, clocks(boots[0], opened), clocks(boots[1], 20 * SECOND), 2 * HOUR);
            }
        }
    }
}

#[test]
fn with_no_wall_clock_time_still_passes_between_openers() {
    for quota in timed(10, HOUR) {
        let mut files = used_files(quota, clocks(0, LAST_USE));
        assert_eq!(left(&mut files, quota, clocks(0, SECOND), 0), [4; 4], "{quota}");
        assert_eq!(left(&mut files, quota, clocks(0, SECOND + 2 * HOUR), 0), [10; 4], "{quota}");
    }
}

#[test]
fn an_aligned_window_keeps_its_usage_until_the_wall_clock_is_set() {
    let quota = Quota::fixed_window(10, DAY).with_alignment(0);
    for opened in OPENED {
        let mut files = used_files(quota, clocks(BOOT, opened));
        assert_eq!(left(&mut files, quota, clocks(0, SECOND), 0), [4; 4]);
        let set = clocks(BOOT + LAST_USE + HOUR, HOUR);
        assert_eq!([22 * HOUR - 1, 22 * HOUR].map(|later| left(&mut files, quota, set, later)), [[4; 4], [10; 4]]);
    }
}

#[test]
fn users_of_unix_time_need_no_other_clock() {
    for quota in timed(10, HOUR) {
        let (mut disk, at) = (Disk::default(), |now, uptime| Clocks { now, uptime, unix: 0 });
        assert!(disk.limiter(quota, at(BOOT, LAST_USE)).allow(6, BOOT));
        let limiter = disk.limiter(quota, at(BOOT + MINUTE, SECOND));
        assert_eq!([MINUTE, 2 * HOUR].map(|later| remaining(&limiter, BOOT + later)), [4, 10], "{quota}");
    }
}

#[test]
fn a_real_file_last_used_at_30_days_of_uptime() {
    for quota in timed(10, HOUR) {
        for opened in [LAST_USE, LAST_USE - DAY] {
            let [limiter, table] = ["rebooted-limiter", "rebooted-table"].map(Scratch::new);
            assert!(Limiter::shared(&limiter.0, quota, opened).unwrap().allow(6, LAST_USE));
            use_table(&Table::shared(&table.0, sized(quota), opened).unwrap(), LAST_USE);

            let limiter = Limiter::shared(&limiter.0, quota, SECOND).unwrap();
            let table = Table::shared(&table.0, sized(quota), SECOND).unwrap();
            let [slot, rule, cell] = KEYS.map(|key| remaining(&table.key(key), SECOND));
            // A bucket cannot tell when it was last used, so it may start empty.
            let least = if quota.algorithm == Algorithm::TokenBucket && opened != LAST_USE { 0 } else { 4 };
            let left = [remaining(&limiter, SECOND), slot, rule, cell];
            assert!(left.iter().all(|left| (least..=4).contains(left)), "{quota}: {left:?}");
            assert_works(&limiter, 2 * HOUR + SECOND);
            assert_table_works(&table, 2 * HOUR + SECOND);
        }
    }
}
