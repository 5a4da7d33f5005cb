//! The magic number that starts all state: "pawl", the layout version, and what follows.

use crate::Error;
use crate::atomic::{Ordering, Word};

/// The version of everything that pawl keeps in memory. State of another version is an error.
pub const LAYOUT_VERSION: u16 = 1;

const PAWL: u64 = u32::from_le_bytes(*b"pawl") as u64;

/// What a piece of memory holds.
#[derive(Clone, Copy)]
pub(crate) enum Kind {
    Limiter = 1,
    Permits = 2,
    BareQuota = 3,
}

pub(crate) const fn magic(kind: Kind, algorithm: u8) -> u64 {
    PAWL | (LAYOUT_VERSION as u64) << 32 | (kind as u64) << 48 | (algorithm as u64) << 56
}

/// The magic number in `word`.
#[inline(always)]
pub(crate) fn kind(word: &Word) -> u64 {
    // Acquire: pairs with `publish`, so whoever sees the magic number sees the rest.
    word.load(Ordering::Acquire)
}

/// Why `found` is not the magic number that the caller wanted.
#[cold]
pub(crate) const fn mismatch(found: u64) -> Error {
    if found as u32 as u64 != PAWL {
        Error::Uninitialized
    } else if (found >> 32) as u16 != LAYOUT_VERSION {
        Error::Version
    } else {
        Error::Mismatch
    }
}
