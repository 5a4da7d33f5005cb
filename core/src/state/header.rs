//! The magic number that starts all state, and creating state in memory that others may be opening too.

use crate::sync::{Ordering, Word, fence};
use crate::types::{Algorithm, Error};

/// The version of everything that pawl keeps in memory. State of another version is an error.
pub const LAYOUT_VERSION: u16 = 1;

const PAWL: u64 = u32::from_le_bytes(*b"pawl") as u64;
pub(crate) const CREATING: u64 = magic(Kind::Creating, 0);

/// What a piece of memory holds.
#[derive(Clone, Copy)]
pub(crate) enum Kind {
    Creating = 0,
    Limiter = 1,
    Permits = 2,
    BareQuota = 3,
    Table = 4,
    Remote = 5,
    File = 6,
}

/// From the low end: "pawl", the layout version, the kind and the algorithm.
pub(crate) const fn magic(kind: Kind, algorithm: u8) -> u64 {
    PAWL | (LAYOUT_VERSION as u64) << 32 | (kind as u64) << 48 | (algorithm as u64) << 56
}

/// The magic number in `word`.
#[inline]
pub(crate) fn load_magic(word: &Word) -> u64 {
    // Acquire: pairs with `publish`, so whoever sees the magic number sees the rest.
    word.load(Ordering::Acquire)
}

/// The algorithm that the magic number `found` names, if it is of the `wanted` kind.
#[inline]
pub(crate) fn algorithm_in(found: u64, wanted: Kind) -> Result<Algorithm, Error> {
    let number = (found >> 56) as u8;
    if found == magic(wanted, number) { Algorithm::from_number(number.into()) } else { Err(mismatch(found)) }
}

/// Why `found` is not the magic number that the caller wanted.
#[cold]
pub(crate) const fn mismatch(found: u64) -> Error {
    if found as u32 as u64 != PAWL || found == CREATING {
        Error::Uninitialized
    } else if (found >> 32) as u16 != LAYOUT_VERSION {
        Error::Version
    } else {
        Error::Mismatch
    }
}

/// Fills `memory` with `image` and then zeros, whatever it held.
pub(crate) fn create_in(memory: &[Word], image: &[u64]) {
    for (i, word) in memory.iter().enumerate() {
        // Relaxed: published below. A creator that dies here leaves memory that says so.
        word.store(if i == 0 { CREATING } else { 0 }, Ordering::Relaxed);
    }
    publish(memory, image);
}

/// Creates `image` in `memory` if that is all zeros, and says whether it did. Of racing callers, one does.
pub(crate) fn create_once(memory: &[Word], image: Result<&[u64], Error>) -> Result<bool, Error> {
    let image = match (image, memory.first().map_or(0, load_magic)) {
        // It may be too small because it holds something else. Attaching will say so.
        (Err(Error::TooSmall), 1..) => return Ok(false),
        (image, _) => image?,
    };
    let first = memory.first().ok_or(Error::TooSmall)?;
    // Acquire: pairs with the fence below, so whoever sees a creator's words sees `CREATING`.
    let blank = memory.iter().take(image.len()).all(|word| word.load(Ordering::Acquire) == 0);
    // Relaxed: ordered by the fence.
    if blank && first.replace(0, CREATING, Ordering::Relaxed) {
        // Release: pairs with the loads above.
        fence(Ordering::Release);
        publish(memory, image);
        return Ok(true);
    }
    if load_magic(first) == CREATING { Err(Error::Busy) } else { Ok(false) }
}

fn publish(memory: &[Word], image: &[u64]) {
    let mut pairs = memory.iter().zip(image);
    let Some((magic_word, &magic)) = pairs.next() else { return };
    for (word, &value) in pairs {
        // Relaxed: published by the store below.
        word.store(value, Ordering::Relaxed);
    }
    // Release: pairs with the load in `load_magic`.
    magic_word.store(magic, Ordering::Release);
}

/// A word that was written before the magic number, and never since.
#[inline]
pub(crate) fn load_const(word: &Word) -> u64 {
    // Relaxed: the caller has loaded the magic number with Acquire.
    word.load(Ordering::Relaxed)
}

pub(crate) const MAX_WORDS: u64 = isize::MAX as u64 / 8;

/// `words`, if that many can be addressed.
pub(crate) const fn addressable(words: u64) -> Result<usize, Error> {
    if words <= MAX_WORDS { Ok(words as usize) } else { Err(Error::TooLarge) }
}
