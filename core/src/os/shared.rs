//! Limiters in files that processes share. This locks, sizes and maps the file; `file` decides the rest.

use super::heap::seeded;
use super::mapping::Mapping;
use crate::clock::{Clock, Monotonic};
use crate::file::{Clocks, MAX_MISMATCH_LEN, Opening, Wanted, describe_mismatch, open_file};
use crate::limiter::{Limiter, Permits};
use crate::sync::{Patience, Word};
use crate::table::{Table, TableConfig};
use crate::types::{Error, Quota};
use std::fs::{File, OpenOptions, TryLockError};
use std::io::{self, Read, Seek};
use std::path::Path;
use std::string::String;
use std::time::Duration;
use std::{fmt, format};

/// An [`Error::Mismatch`] that names both sides.
#[derive(Debug)]
struct Mismatch(String);

impl fmt::Display for Mismatch {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

impl core::error::Error for Mismatch {
    fn source(&self) -> Option<&(dyn core::error::Error + 'static)> {
        Some(&Error::Mismatch)
    }
}

impl From<Error> for io::Error {
    fn from(error: Error) -> Self {
        Self::new(io::ErrorKind::InvalidInput, error)
    }
}

fn bytes(words: usize) -> u64 {
    words as u64 * size_of::<Word>() as u64
}

fn is_locked(attempt: Result<(), TryLockError>) -> io::Result<bool> {
    match attempt {
        Ok(()) => Ok(true),
        Err(TryLockError::WouldBlock) => Ok(false),
        Err(TryLockError::Error(error)) => Err(error),
    }
}

/// Lengthens `file` in one step, in case the process dies. The zeros are then written, because a hole would get its
/// storage in the middle of a decision, which is a SIGBUS if the file system is full.
fn grow(mut file: &File, size: u64) -> io::Result<()> {
    let old_size = file.seek(io::SeekFrom::End(0))?;
    file.set_len(size)?;
    io::copy(&mut io::repeat(0).take(size - old_size), &mut file).map(drop).or_else(|error| {
        file.set_len(old_size)?; // So that the next opener tries again.
        Err(error)
    })
}

struct Opener<'a> {
    path: &'a Path,
    file: File,
    wanted: Wanted,
    clocks: Clocks,
}

impl Opener<'_> {
    /// The state and where it starts, under the lock that is held; `None` if this has to start again.
    fn open(&self, alone: bool) -> io::Result<Option<(Mapping, usize)>> {
        loop {
            let map = memmap2::MmapRaw::map_raw(&self.file)?;
            let (size, mapping) = (map.len(), Mapping::new(map));
            match open_file(mapping.as_ref(), size, self.wanted, self.clocks, alone) {
                Ok(Opening::Grow(words)) => grow(&self.file, bytes(words))?,
                Ok(Opening::Ready { start, end }) => {
                    if alone && start != 0 && bytes(end) < size as u64 {
                        drop(mapping);
                        self.file.set_len(bytes(end))?;
                        continue;
                    }
                    return Ok(Some((mapping.narrowed(start..end), start)));
                }
                Err(Error::Busy) => return Ok(None),
                Err(Error::Mismatch) => {
                    let mut text = [0; MAX_MISMATCH_LEN];
                    let length =
                        describe_mismatch(mapping.as_ref(), &self.wanted, &mut text).or(Err(Error::Mismatch))?;
                    let text = format!("{}: {}", self.path.display(), String::from_utf8_lossy(&text[..length]));
                    return Err(io::Error::new(io::ErrorKind::InvalidInput, Mismatch(text)));
                }
                Err(error) => return Err(error.into()),
            }
        }
    }

    /// One try. Between its two locks another opener can be alone too, so it looks again under the second.
    fn lock_and_open(&self) -> io::Result<Option<(Mapping, usize)>> {
        // It polls both locks, so that if the one who is alone dies, it takes over that one's work. That death can fall
        // between its two tries, so it counts on others only once it has been kept out, and let in, twice running.
        let mut was_let_in = false;
        loop {
            let alone = is_locked(self.file.try_lock())?;
            if alone {
                self.open(true).and_then(|_| self.file.unlock())?;
            }
            let is_let_in = is_locked(self.file.try_lock_shared())?;
            match is_let_in {
                true if alone || was_let_in => return self.open(false),
                true => self.file.unlock()?,
                false => std::thread::sleep(Duration::from_millis(1)),
            }
            was_let_in = is_let_in;
        }
    }
}

fn share(path: &Path, wanted: Wanted, now: u64) -> io::Result<Mapping> {
    // Read before any wait, so that they agree with `now`.
    let clocks = Clocks { now, uptime: Monotonic.now_ns(), unix: Monotonic.unix_ns().unwrap_or(0) };
    wanted.words()?;
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    let file = options.read(true).write(true).create(true).truncate(false).open(path)?;
    let (opener, mut patience) = (Opener { path, file, wanted, clocks }, Patience::default());
    loop {
        let opened = opener.lock_and_open()?;
        if opened.as_ref().is_none_or(|&(_, start)| start == 0) {
            // In format 1, openers of the last release wait for the exclusive lock.
            opener.file.unlock()?;
        }
        match opened {
            Some((mut mapping, _)) => {
                mapping.file = Some(opener.file);
                return Ok(mapping);
            }
            None if patience.wait(0) => {}
            None => return Err(Error::Busy.into()),
        }
    }
}

impl Limiter<Mapping> {
    /// Creates the limiter in the file at `path`, or opens the one there and applies `quota`, keeping its usage.
    ///
    /// The file outlives its processes and a reboot. It is safe when they race, and when one dies half way. All must use
    /// one clock, such as [`Monotonic`], and `now` must be its present reading. If the file holds something else, the
    /// error names both, and its source is [`Error::Mismatch`].
    pub fn shared(path: impl AsRef<Path>, quota: Quota, now: u64) -> io::Result<Self> {
        share(path.as_ref(), Wanted::Limiter(quota, 0), now).map(Self)
    }
}

impl Permits<Mapping> {
    /// Creates or opens, as [`Limiter::shared`] does. An opener that is alone frees the permits of dead processes.
    pub fn shared(path: impl AsRef<Path>, limit: u32) -> io::Result<Self> {
        Ok(Self::attach(share(path.as_ref(), Wanted::Permits(limit), Monotonic.now_ns())?)?)
    }
}

impl Table<Mapping> {
    /// Creates or opens, as [`Limiter::shared`] does. An opener that is alone applies the sizes in `config` too.
    /// With no seed in `config` the creator draws a random one.
    pub fn shared(path: impl AsRef<Path>, config: TableConfig, now: u64) -> io::Result<Self> {
        share(path.as_ref(), Wanted::Table(seeded(config)?), now).map(Self)
    }
}
