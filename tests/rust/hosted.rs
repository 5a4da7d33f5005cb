//! Limiters on the heap and in files. `tests/shared` opens such files from several processes at once.

use pawl_core::{Error, HOUR, Limiter, Permits, Quota, Table, TableConfig};
use std::path::PathBuf;
use std::{fs, io};

const QUOTA: Quota = Quota::sliding_window(2, HOUR);

/// What comes before the state in a file.
pub const HEADER_WORDS: usize = 16;

/// A path with no file at it, before or after.
pub struct Scratch(pub PathBuf);

impl Scratch {
    pub fn new(name: &str) -> Self {
        Self(PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join(format!("{name}-{}", std::process::id())))
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        // A test that failed may not have made it.
        let _ = fs::remove_file(&self.0);
    }
}

/// The [`Error`] that an opener got, or the source of the one that it got.
pub fn cause<T>(result: io::Result<T>) -> Option<Error> {
    let error = result.err()?.into_inner()?;
    error.downcast_ref().or_else(|| error.source()?.downcast_ref()).copied()
}

#[test]
fn a_file_is_one_budget() {
    let [limiter, permits, table] = ["limiter", "permits", "table"].map(Scratch::new);
    let config = TableConfig::new(QUOTA, 8);
    // Otherwise each opener would be alone, and free the permits.
    let _holder = Permits::shared(&permits.0, 2).unwrap();
    for expected in [true, false] {
        assert_eq!(Limiter::shared(&limiter.0, QUOTA, 0).unwrap().allow(2, 0), expected);
        assert_eq!(Table::shared(&table.0, config, 0).unwrap().key("ada").allow(2, 0), expected);
        assert_eq!(Permits::shared(&permits.0, 2).unwrap().try_acquire(2).map(|held| held.forget()).is_ok(), expected);
    }
    assert_eq!(fs::metadata(&limiter.0).unwrap().len(), (HEADER_WORDS + QUOTA.words()) as u64 * 8);
}

#[test]
fn a_file_whose_creator_died_is_created_again() {
    let file = Scratch::new("half");
    let mut bytes = vec![0; QUOTA.words() * 8];
    bytes[..8].copy_from_slice(&crate::opening::CREATING.to_ne_bytes());
    fs::write(&file.0, bytes).unwrap();
    assert!(Limiter::shared(&file.0, QUOTA, 0).unwrap().allow(2, 0));
}

#[test]
fn a_table_keeps_the_seed_it_is_given_or_draws_its_own() {
    // Which keys find room in a crowded table shows its seed.
    let admitted = |seed| {
        let table = Table::allocate(TableConfig::new(Quota::permits(1), 64).with_seed(seed), 0).unwrap();
        (0..250_u8).filter(|&key| table.key([key]).allow(1, 0)).collect::<Vec<_>>()
    };
    let differ = |seed| (0..20).any(|_| admitted(seed) != admitted(seed));
    assert_eq!([[0, 0], [0, 1], [1, 0]].map(differ), [true, false, false]);
    // Each half counts.
    assert!(admitted([1, 2]) != admitted([3, 2]) && admitted([1, 2]) != admitted([1, 3]));
}

#[cfg(target_os = "linux")]
#[test]
fn a_new_file_has_no_holes() {
    use std::os::unix::fs::MetadataExt;

    // This file system does not compress zeros away.
    let path = format!("/dev/shm/pawl-{}", std::process::id());
    Table::shared(&path, TableConfig::new(Quota::token_bucket(1, pawl_core::SECOND), 10_000), 0).unwrap();
    let file = std::fs::metadata(&path).unwrap();
    std::fs::remove_file(&path).unwrap();
    assert!(file.blocks() * 512 >= file.len());
}
