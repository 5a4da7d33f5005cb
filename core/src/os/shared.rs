//! Limiters in files that processes share.

use super::heap::seeded;
use super::mapping::Mapping;
use crate::limiter::{Limiter, PERMITS_WORDS, Permits};
use crate::sync::Word;
use crate::table::{Table, TableConfig};
use crate::types::{Error, Quota};
use std::fs::OpenOptions;
use std::io::{self, Read};
use std::path::Path;

/// Maps `path`, which is made with `words` of zeros if it is new, and gives it to `open`.
///
/// The file's lock ends with its holder. So whoever holds it and finds the state half created knows that the creator
/// is dead, and starts again with `init`.
fn share<T>(
    path: &Path,
    words: usize,
    open: impl FnOnce(Mapping) -> Result<T, Error>,
    init: impl FnOnce(Mapping) -> Result<T, Error>,
) -> io::Result<T> {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    let file = options.read(true).write(true).create(true).truncate(false).open(path)?;
    file.lock()?;
    if file.metadata()?.len() == 0 {
        let size = (words * size_of::<Word>()) as u64;
        // Sized in one step, in case the process dies. The zeros are then written, because a hole would get its
        // storage in the middle of a decision, which is a SIGBUS if the file system is full.
        file.set_len(size)?;
        if let Err(error) = io::copy(&mut io::repeat(0).take(size), &mut &file) {
            file.set_len(0)?; // So that the next opener tries again.
            return Err(error);
        }
    }
    let map = || memmap2::MmapRaw::map_raw(&file).map(Mapping);
    let state = match open(map()?) {
        Err(Error::Busy) => init(map()?),
        opened => opened,
    };
    // The mapping would keep the lock after the file is closed.
    file.unlock()?;
    Ok(state?)
}

impl From<Error> for io::Error {
    fn from(error: Error) -> Self {
        Self::new(io::ErrorKind::InvalidInput, error)
    }
}

impl Limiter<Mapping> {
    /// Creates the limiter in the file at `path`, or attaches to the one there, which must have `quota`.
    ///
    /// It is safe when processes race, and when one dies half way. All must take `now` from one clock, such as
    /// [`Monotonic`](crate::Monotonic).
    pub fn shared(path: impl AsRef<Path>, quota: Quota, now: u64) -> io::Result<Self> {
        share(path.as_ref(), quota.try_words()?, |m| Self::open(m, quota, now), |m| Self::init(m, quota, now))
    }
}

impl Permits<Mapping> {
    /// Creates or attaches, as [`Limiter::shared`] does. A process that dies keeps the permits that it held.
    pub fn shared(path: impl AsRef<Path>, limit: u32) -> io::Result<Self> {
        share(path.as_ref(), PERMITS_WORDS, |m| Self::open(m, limit), |m| Self::init(m, limit))
    }
}

impl Table<Mapping> {
    /// Creates or attaches, as [`Limiter::shared`] does. With no seed in `config` the creator draws a random one.
    pub fn shared(path: impl AsRef<Path>, config: TableConfig, now: u64) -> io::Result<Self> {
        let config = seeded(config)?;
        share(path.as_ref(), config.try_words()?, |m| Self::open(m, config, now), |m| Self::init(m, config, now))
    }
}
