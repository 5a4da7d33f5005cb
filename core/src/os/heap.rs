//! Limiters and tables that allocate their own memory.

use super::mapping::Mapping;
use crate::limiter::Limiter;
use crate::sync::Word;
use crate::table::{Table, TableConfig};
use crate::types::{Error, Quota};
use std::boxed::Box;
use std::vec::Vec;

fn zeros(words: usize) -> Result<Box<[Word]>, Error> {
    let mut memory = Vec::new();
    memory.try_reserve_exact(words).map_err(|_| Error::TooLarge)?;
    memory.resize_with(words, Word::new);
    Ok(memory.into_boxed_slice())
}

/// `config`, with a random seed if it has none.
pub(super) fn seeded(config: TableConfig) -> Result<TableConfig, Error> {
    let random = || getrandom::u64().map_err(|_| Error::Seed);
    Ok(if config.seed == [0; 2] { config.with_seed([random()?, random()?]) } else { config })
}

impl Limiter<Box<[Word]>> {
    /// A limiter of any algorithm, on the heap, created at `now`.
    ///
    /// A sliding window's limit cannot rise above this one. Allocate for the largest, and lower it with `set_quota`.
    pub fn allocate(quota: Quota, now: u64) -> Result<Self, Error> {
        Self::init(zeros(quota.try_words()?)?, quota, now)
    }
}

impl Table<Mapping> {
    /// A table in memory of its own, created at `now`. With no seed in `config` it draws a random one.
    ///
    /// On Linux it asks for huge pages, so a few keys can touch all of it, but for its overflow.
    pub fn allocate(config: TableConfig, now: u64) -> Result<Self, Error> {
        let config = config.with_default_overflow();
        let memory =
            memmap2::MmapMut::map_anon(config.try_words()? * size_of::<Word>()).map_err(|_| Error::TooLarge)?;
        // Keys land all over a table, so with small pages most lookups also miss the TLB. It is only advice.
        #[cfg(target_os = "linux")]
        let _ =
            memory.advise_range(memmap2::Advice::HugePage, 0, config.with_overflow(0).try_words()? * size_of::<Word>());
        Self::open(Mapping::new(memory.into()), seeded(config)?, now)
    }
}
