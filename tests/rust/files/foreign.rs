//! Files that hold something else, or that are damaged.

use super::Disk;
use crate::hosted::{Scratch, cause};
use crate::opening::{values, words};
use crate::table::{config, fill, timed};
use pawl_core::abi::{Clocks, MAX_MISMATCH_LEN, Wanted, describe_mismatch};
use pawl_core::{DAY, Error, HOUR, Limiter, Permits, Quota, SECOND, Table, TableConfig};
use std::fs;

const QUOTA: Quota = Quota::sliding_window(3, HOUR);

fn small(quota: Quota) -> TableConfig {
    config(quota, 1).with_rules(1).with_overflow(4)
}

/// Opens the file as a limiter, as permits or as a table.
fn open(file: &Scratch, kind: usize) -> Result<(), Option<Error>> {
    let opened = match kind {
        0 => Limiter::shared(&file.0, QUOTA, 0).map(drop),
        1 => Permits::shared(&file.0, 3).map(drop),
        _ => Table::shared(&file.0, small(QUOTA), 0).map(drop),
    };
    if opened.is_ok() { Ok(()) } else { Err(cause(opened)) }
}

#[test]
fn somebody_elses_file_is_an_error_and_stays_as_it_was() {
    let file = Scratch::new("foreign");
    let disk_image = [vec![0; 32_768], b"CD001".repeat(100)].concat();
    for bytes in [b"#".to_vec(), b"port = 8080\n".to_vec(), b"pawl".repeat(5000), vec![0xff; 20_000], disk_image] {
        fs::write(&file.0, &bytes).unwrap();
        for kind in 0..3 {
            let error = open(&file, kind);
            assert!(matches!(error, Err(Some(Error::TooSmall | Error::Uninitialized | Error::Version))), "{error:?}");
            assert!(fs::read(&file.0).unwrap() == bytes);
        }
    }
}

#[test]
fn a_later_format_is_named_as_such() {
    for kind in 0..3 {
        let file = Scratch::new("later-format");
        open(&file, kind).unwrap();
        let mut bytes = fs::read(&file.0).unwrap();
        let magic = bytes.first_chunk_mut().unwrap();
        *magic = (u64::from_ne_bytes(*magic) + (1 << 32)).to_ne_bytes();
        fs::write(&file.0, &bytes).unwrap();
        assert_eq!(open(&file, kind), Err(Some(Error::Version)));
    }
}

#[test]
fn a_truncated_file_is_an_error() {
    for kind in 0..3 {
        let file = Scratch::new("truncated");
        open(&file, kind).unwrap();
        let writer = fs::File::options().write(true).open(&file.0).unwrap();
        for length in (1..writer.metadata().unwrap().len()).rev().step_by(5) {
            writer.set_len(length).unwrap();
            let error = open(&file, kind);
            assert!(matches!(error, Err(Some(Error::TooSmall | Error::Damaged))), "{error:?} at {length} bytes");
        }
    }
}

/// Damage can leave other valid state, so this asks only for an answer.
#[test]
fn no_damaged_word_makes_an_opener_panic_or_hang() {
    let before = Clocks { now: DAY, uptime: DAY, unix: 20_000 * DAY };
    let rebooted = Clocks { now: SECOND, uptime: SECOND, unix: 0 };
    for quota in timed(3, HOUR).into_iter().chain([Quota::permits(3)]) {
        let ([mut limiter, mut table], raised) = (<[Disk; 2]>::default(), Quota { limit: 4, ..quota });
        let keys = table.table(small(quota), before);
        keys.add("rule", quota, DAY).unwrap();
        assert!(keys.key("rule").allow(1, DAY));
        let mut cases = vec![];
        if quota != Quota::permits(3) {
            fill(&keys, DAY);
            assert!(keys.key("cell").allow(1, DAY) && limiter.limiter(quota, before).allow(1, DAY));
            cases.push((&limiter, Wanted::Limiter(raised, 0)));
        }
        cases.extend([1, 9].map(|keys| (&table, Wanted::Table(TableConfig { keys, ..small(raised) }))));
        for (disk, wanted) in cases {
            let good = values(&disk.0);
            // Past these come only more rings, the hashes and the overflow.
            for index in (0..good.len()).filter(|&index| index < 240 || index + 50 > good.len()) {
                for bad in [0, 1, u64::MAX, good[index] ^ 1, good[index] ^ 1 << 9, good[index] ^ 1 << 62] {
                    let mut disk = Disk(words([&good[..index], &[bad], &good[index + 1..]].concat()));
                    let _ = disk.open(wanted, rebooted);
                    let _ = describe_mismatch(&disk.0, &wanted, &mut [0; MAX_MISMATCH_LEN]);
                }
            }
        }
    }
}
