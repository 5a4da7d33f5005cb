//! Opening a file. One of format 2 has a header, and its state at the place that the header names:
//!
//! ```text
//! magic | where the state starts | which anchor counts | two anchors | ... | a limiter, permits or a table
//! ```
//!
//! Its users hold a shared lock on it for as long as they have it mapped, so an opener that gets the exclusive lock is
//! *alone*. Each of its steps takes effect in one word, or can be done again, so it may die at any point.
//!
//! A file of format 1 is the state and no more. Its users hold no lock, so no opener is ever known to be alone.

use super::anchor::{ANCHOR_WORDS, Anchor, Clocks, Since};
use super::contents::{Contents, Wanted};
use crate::algorithm::{Field, Keep};
use crate::state::{CREATING, Kind, load_magic, magic};
use crate::sync::{Ordering, Word};
use crate::types::{Algorithm, Error};

/// The format of the shared files that this release creates.
pub const FILE_FORMAT: u16 = 2;

/// That of state, with the file's format in place of the layout version.
const MAGIC: u64 = magic(Kind::File, 0) & !(0xFFFF << 32) | (FILE_FORMAT as u64) << 32;
const START: usize = 1;
const CURRENT_ANCHOR: usize = 2;
const ANCHORS: usize = 3;
const HEADER_WORDS: usize = 16;

/// What the host has to do next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Opening {
    /// Lengthen the file with zeros to this many words, and ask again.
    Grow(usize),
    /// The state is in the words from `start` to `end`. An opener that is alone may cut the file off there.
    Ready {
        /// In words. It is 0 only in a file of format 1, on which no lock may be kept.
        start: usize,
        /// In words.
        end: usize,
    },
}

/// Opens the file of `size` bytes that is mapped at `memory`. [`Error::Busy`] means: let go of the lock, and start again.
///
/// An opener that is `alone` creates the state; or carries it across a reboot, clears what dead processes left, and moves
/// it into the `wanted` sizes. Any opener applies the wanted quota, keeping usage.
pub fn open_file(memory: &[Word], size: usize, wanted: Wanted, clocks: Clocks, alone: bool) -> Result<Opening, Error> {
    let (needed, clocks) = (HEADER_WORDS.saturating_add(wanted.words()?), clocks.normalized());
    let first = memory.first().map(load_magic);
    let is_blank = memory.iter().all(|word| word.value() == 0);
    if first.is_none() && size != 0 {
        Err(Error::TooSmall)
    } else if is_blank || first == Some(CREATING) {
        match memory.split_first_chunk().filter(|_| memory.len() >= needed) {
            _ if !alone => Err(Error::Busy),
            Some((header, state)) => File { header, memory }.create(state, &wanted, clocks),
            None => Ok(Opening::Grow(needed)),
        }
    } else if first == Some(0) {
        // Somebody else's file, which only starts with zeros.
        Err(Error::Uninitialized)
    } else if first == Some(MAGIC) {
        File::new(memory)?.open(wanted, clocks, alone)
    } else {
        wanted.check(memory).map(|()| Opening::Ready { start: 0, end: memory.len() })
    }
}

/// What a file of either format holds.
pub(super) fn configuration_in(memory: &[Word]) -> Result<(Wanted, u16), Error> {
    match memory.first().map(load_magic) {
        Some(MAGIC) => Ok((File::new(memory)?.contents()?.configuration()?, FILE_FORMAT)),
        _ => Ok((Contents::attach(memory)?.configuration()?, 1)),
    }
}

struct File<'a> {
    header: &'a [Word; HEADER_WORDS],
    memory: &'a [Word],
}

impl<'a> File<'a> {
    fn new(memory: &'a [Word]) -> Result<Self, Error> {
        Ok(Self { header: memory.first_chunk().ok_or(Error::TooSmall)?, memory })
    }

    fn start(&self) -> usize {
        usize::try_from(self.header[START].value()).unwrap_or(usize::MAX)
    }

    fn contents(&self) -> Result<Contents<'a>, Error> {
        let state = Some(self.start()).filter(|&start| start >= HEADER_WORDS).ok_or(Error::Damaged)?;
        Contents::attach(self.memory.get(state..).ok_or(Error::TooSmall)?)
    }

    fn put(&self, index: usize, value: u64) {
        if let Some(word) = self.header.get(index) {
            // Release: a process that is killed has made its stores in this order. Loom cannot see files or a kill.
            word.store(value, Ordering::Release);
        }
    }

    fn ready(&self, contents: &Contents<'_>) -> Result<Opening, Error> {
        Ok(Opening::Ready { start: self.start(), end: self.start().saturating_add(contents.configuration()?.words()?) })
    }

    fn create(&self, state: &[Word], wanted: &Wanted, clocks: Clocks) -> Result<Opening, Error> {
        self.put(0, CREATING);
        let contents = wanted.create(state, clocks.now)?;
        self.put(START, HEADER_WORDS as u64);
        self.set_anchor(&contents, clocks)?;
        self.put(0, MAGIC);
        self.ready(&contents)
    }

    fn anchor_at(&self, which: u64) -> usize {
        ANCHORS + (which % 2) as usize * ANCHOR_WORDS
    }

    fn anchor(&self) -> Anchor {
        let at = self.anchor_at(self.header[CURRENT_ANCHOR].value());
        Anchor::from_words(core::array::from_fn(|i| self.header.get(at + i).map_or(0, Field::value)))
    }

    fn set_anchor(&self, contents: &Contents<'_>, clocks: Clocks) -> Result<(), Error> {
        contents.set_date(clocks.unix, clocks.present())?;
        let (anchor, next) =
            (Anchor { clocks, own_time: contents.own_time(clocks.now) }, !self.header[CURRENT_ANCHOR].value());
        (self.anchor_at(next)..).zip(anchor.to_words()).for_each(|(index, value)| self.put(index, value));
        self.put(CURRENT_ANCHOR, next % 2);
        Ok(())
    }

    /// Makes the state fit for new users, as its only one.
    fn take_over(&self, contents: &Contents<'_>, clocks: Clocks) -> Result<(), Error> {
        let since = self.anchor().since(clocks);
        match since {
            Since::SameClock => {}
            Since::Restarted(own_time) => contents.set_own_time(own_time, clocks.now)?,
            Since::Lost(own_time) => contents.set_own_time(own_time.max(contents.last_seen()?), clocks.now)?,
        }
        contents.set_date(clocks.unix, clocks.present())?;
        contents.clear_leftovers(clocks.now)?;
        let quota = contents.configuration()?.quota();
        // A bucket shows no time, so all that it used after the anchor would read as debt.
        if matches!(since, Since::Lost(_)) && quota.algorithm == Algorithm::TokenBucket {
            contents.change(quota, Keep::UsageWithoutDebt, clocks.now)?;
        }
        self.set_anchor(contents, clocks)
    }

    fn open(&self, wanted: Wanted, clocks: Clocks, alone: bool) -> Result<Opening, Error> {
        let contents = self.contents()?;
        if alone {
            // Even an opener that goes on to fail does this, since others may have waited for it.
            self.take_over(&contents, clocks)?;
        }
        let found = contents.configuration()?;
        let wanted = Some(wanted).filter(|wanted| wanted.is_like(&found)).ok_or(Error::Mismatch)?.adapted_to(&found);
        if alone && !found.is_sized_for(&wanted) {
            return self.resize(&contents, contents.successor(wanted)?, clocks.now);
        } else if !found.can_serve(&wanted) {
            return Err(Error::Mismatch);
        } else if !found.quota().agrees_with(&wanted.quota()) {
            contents.change(wanted.quota(), Keep::Usage, clocks.now)?;
        }
        self.ready(&contents)
    }

    /// Builds the `wanted` state beside the `old`, before it if there is room, and then points the header at it.
    fn resize(&self, old: &Contents<'_>, wanted: Wanted, now: u64) -> Result<Opening, Error> {
        let (words, old_end) = (wanted.words()?, self.start().saturating_add(old.configuration()?.words()?));
        let fits_before = HEADER_WORDS.saturating_add(words) <= self.start();
        let start =
            if fits_before { HEADER_WORDS } else { old_end.saturating_add(HEADER_WORDS - 1) & !(HEADER_WORDS - 1) };
        let end = start.saturating_add(words);
        let Some(room) = self.memory.get(start..end) else { return Ok(Opening::Grow(end)) };
        let new = wanted.create(room, now)?;
        new.copy_from(old, now)?;
        new.change(wanted.quota(), Keep::Usage, now)?;
        self.put(START, start as u64);
        self.ready(&new)
    }
}
