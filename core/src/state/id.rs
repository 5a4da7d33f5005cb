//! The number by which a reservation knows its limiter.
//!
//! An address will not do: a Rust limiter can move, and a shared one has an address in each process. Nor can a `const`
//! constructor tell two limiters apart. So a bucket gets its id with its first reservation, in the header word where a
//! sliding window keeps the length of its log.

use crate::math::SPREAD;
use crate::sync::{Ordering, Word, next_serial};
use crate::types::Algorithm;

/// The id in `word`, which is odd; or 0 if there is none. With `assign_at`, a bucket that has none gets one.
#[inline]
pub(crate) fn bucket_id(algorithm: Algorithm, word: &Word, assign_at: Option<u64>) -> u64 {
    if algorithm != Algorithm::TokenBucket {
        return 0;
    }
    // Relaxed: it is written once, before any reservation that holds it exists.
    match (word.load(Ordering::Relaxed), assign_at) {
        (0, Some(now)) => assign(word, now),
        (id, _) => id,
    }
}

#[cold]
fn assign(word: &Word, now: u64) -> u64 {
    // The time, and the address where it is a real one, tell apart the limiters of two processes.
    let parts = [core::ptr::from_ref(word).addr() as u64, now, next_serial()];
    let id = parts.into_iter().fold(0u64, |id, part| (id.rotate_left(32) ^ part).wrapping_mul(SPREAD)) << 1 | 1;
    // Relaxed, both: the id stands alone. If another caller's comes first, that one is kept.
    word.replace(0, id, Ordering::Relaxed);
    word.load(Ordering::Relaxed)
}
