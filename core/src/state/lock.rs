//! The lock that setters take, and decisions ignore.

use crate::sync::{Ordering, Patience, Word};
use crate::types::Error;

const FREE: u64 = 0;
const HELD: u64 = 1;

/// The lock's guard. Between two slices of a setter there is none, and the lock word holds twice their `progress`.
pub(crate) struct Setter<'a>(&'a Word);

impl<'a> Setter<'a> {
    pub(crate) fn try_lock(lock: &'a Word) -> Result<Self, Error> {
        // Acquire: pairs with the last setter's unlock.
        if lock.replace(FREE, HELD, Ordering::Acquire) { Ok(Self(lock)) } else { Err(Error::Busy) }
    }

    /// Takes over the lock from a setter that will never run again.
    pub(crate) fn inherit(lock: &'a Word) -> Self {
        // Acquire: if the lock turns out to be free, this pairs with the last unlock as `try_lock` does.
        lock.replace(FREE, HELD, Ordering::Acquire);
        Self(lock)
    }

    /// Leaves the lock held, for a [`resume`](Self::resume) with the same nonzero `progress`.
    pub(crate) fn suspend(self, progress: usize) {
        // Release: whoever resumes, and so every later setter, sees what this slice did.
        self.0.store((progress as u64) << 1, Ordering::Release);
        core::mem::forget(self);
    }

    pub(crate) fn resume(lock: &'a Word, progress: usize) -> Result<Self, Error> {
        let suspended = (progress as u64).saturating_mul(2);
        // Relaxed: every slice starts with a fence, which pairs with `suspend`.
        if lock.replace(suspended, HELD, Ordering::Relaxed) { Ok(Self(lock)) } else { Err(Error::Mismatch) }
    }
}

impl Drop for Setter<'_> {
    fn drop(&mut self) {
        // Release: pairs with the next setter's lock.
        self.0.store(FREE, Ordering::Release);
    }
}

/// Runs `setter`. With the feature `std` it waits its turn for `lock`, until that has stood still for a second: its
/// holder is then probably dead, and the answer is [`Error::Busy`].
pub(crate) fn in_turn<T>(lock: Option<&Word>, setter: impl Fn() -> Result<T, Error>) -> Result<T, Error> {
    let mut patience = Patience::default();
    loop {
        match setter() {
            // Relaxed: it only shows whether the holder is moving.
            Err(Error::Busy) if patience.wait(lock.map_or(0, |lock| lock.load(Ordering::Relaxed))) => {}
            result => return result,
        }
    }
}
