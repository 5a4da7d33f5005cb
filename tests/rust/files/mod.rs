//! Shared files, through changes of configuration, reboots and deaths.
//!
//! Each open has a lock of its own, so two in one process are as two processes. No test here may start a process: it
//! would hold the other tests' locks for a moment.

mod changes;
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
mod deaths;
mod foreign;
mod leftovers;
mod reboots;

use crate::opening::{values, words};
use pawl_core::abi::{Clocks, Opening, Wanted, open_file};
use pawl_core::{Error, Limiter, Store, Table, Word};

fn remaining(limiter: &Limiter<impl Store>, now: u64) -> u64 {
    limiter.peek(0, now).unwrap().remaining
}

/// A file in memory, for which a test can make up the clocks.
#[derive(Default)]
struct Disk(Vec<Word>);

impl Disk {
    /// Does as a host does for an opener that is alone.
    fn open(&mut self, wanted: Wanted, clocks: Clocks) -> Result<&[Word], Error> {
        loop {
            match open_file(&self.0, size_of_val(&self.0[..]), wanted, clocks, true)? {
                Opening::Grow(length) => self.0.resize_with(length, Word::new),
                Opening::Ready { start, end } => {
                    self.0.truncate(end);
                    return Ok(&self.0[start..]);
                }
            }
        }
    }

    fn table(&mut self, config: pawl_core::TableConfig, clocks: Clocks) -> Table<&[Word]> {
        Table::attach(self.open(Wanted::Table(config), clocks).unwrap()).unwrap()
    }

    fn limiter(&mut self, quota: pawl_core::Quota, clocks: Clocks) -> Limiter<&[Word]> {
        Limiter::attach(self.open(Wanted::Limiter(quota, 0), clocks).unwrap()).unwrap()
    }

    fn copy(&self) -> Self {
        Self(words(values(&self.0)))
    }
}
