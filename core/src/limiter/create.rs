//! Creating a limiter, and attaching to one.

use super::memory::{LOG_LENGTH, MAGIC, STATE, parts};
use super::store::{HEADER_WORDS, LIMITER_WORDS, Limiter, Storage};
use crate::algorithm::{LABEL, prepare};
use crate::state::{FIRST_SALT, Kind, addressable, create_in, create_once, magic, ring_words};
use crate::sync::{Word, const_unless_loom};
use crate::types::{Algorithm, Error, Quota, const_try};

impl Quota {
    /// The [`Word`]s that a limiter with this quota needs.
    ///
    /// # Panics
    ///
    /// If the quota is invalid, which in an array's length is a compile error.
    pub const fn words(&self) -> usize {
        match self.try_words() {
            Ok(words) => words,
            Err(error) => error.fail(),
        }
    }

    /// [`words`](Self::words), for a quota known only at run time.
    pub const fn try_words(&self) -> Result<usize, Error> {
        if matches!(const_try!(self.checked()).algorithm, Algorithm::Permits) {
            return Err(Error::Algorithm);
        }
        addressable(LIMITER_WORDS as u64 + ring_words(self.log_length()))
    }
}

/// Writes over the zeros of `image` the start of a new limiter in `words` of memory. The rest is zeros.
const fn write_image(image: &mut [u64; LIMITER_WORDS], quota: Quota, words: usize, now: u64) -> Result<(), Error> {
    if words < const_try!(quota.try_words()) {
        return Err(Error::TooSmall);
    }
    image[MAGIC] = magic(Kind::Limiter, quota.algorithm as u8);
    image[STATE] = FIRST_SALT;
    image[LOG_LENGTH] = match quota.algorithm {
        Algorithm::SlidingWindow => (words - LIMITER_WORDS) as u64 / 2,
        _ => quota.log_length(),
    };
    prepare(image.split_at_mut(HEADER_WORDS).1, &quota, now, now);
    image[HEADER_WORDS + LABEL] = FIRST_SALT;
    Ok(())
}

impl Limiter {
    const_unless_loom! {
        /// A bucket or a fixed window created at time 0, for a `static`.
        ///
        /// # Panics
        ///
        /// If the quota is invalid. In a `static` that is a compile error; for a quota known only at run time,
        /// use [`try_new`](Self::try_new).
        ///
        /// ```compile_fail,E0080
        /// use pawl_core::{Limiter, Quota};
        /// static NO_PERIOD: Limiter = Limiter::new(Quota::token_bucket(10, 0));
        /// ```
        pub fn new(quota: Quota) -> Self {
            assert!(quota.log_length() == 0, "a sliding quota needs room for its log: use Limiter::with_log or allocate");
            Self::with_log(quota)
        }
    }

    /// A bucket or a fixed window created at `now`. A sliding quota needs [`with_log`](Limiter::with_log) or `allocate`.
    pub fn try_new(quota: Quota, now: u64) -> Result<Self, Error> {
        let mut image = [0; LIMITER_WORDS];
        write_image(&mut image, quota, LIMITER_WORDS, now).map(|()| Self(Word::array(&image)))
    }
}

impl<const WORDS: usize> Limiter<[Word; WORDS]> {
    const_unless_loom! {
        /// [`new`](Limiter::new), with room for a sliding window's or counter's log. It panics as `new` does.
        ///
        /// ```
        /// use pawl_core::{Limiter, MINUTE, Quota, Word};
        ///
        /// const QUOTA: Quota = Quota::sliding_window(5, 15 * MINUTE);
        /// static LOGINS: Limiter<[Word; QUOTA.words()]> = Limiter::with_log(QUOTA);
        ///
        /// assert!(LOGINS.allow(5, 0));
        /// assert!(!LOGINS.allow(1, 14 * MINUTE));
        /// ```
        pub fn with_log(quota: Quota) -> Self {
            let mut image = [0; LIMITER_WORDS];
            match write_image(&mut image, quota, WORDS, 0) {
                Ok(()) => Self(Word::array(&image)),
                Err(error) => error.fail(),
            }
        }
    }
}

impl<M: AsRef<[Word]>> Limiter<M> {
    /// Creates a limiter in `memory`, which nobody else may be using.
    ///
    /// A sliding window uses all of it, so more than [`Quota::words`] leaves room to raise its limit.
    pub fn init(memory: M, quota: Quota, now: u64) -> Result<Self, Error> {
        let (words, mut image) = (memory.as_ref(), [0; LIMITER_WORDS]);
        write_image(&mut image, quota, words.len(), now)?;
        let extent = LIMITER_WORDS + ring_words(image[LOG_LENGTH]) as usize;
        create_in(words.get(..extent).unwrap_or(words), &image);
        Ok(Self(memory))
    }

    /// The limiter that was created in `memory`, whatever its quota.
    pub fn attach(memory: M) -> Result<Self, Error> {
        let (cell, _) = parts(memory.as_ref())?;
        cell.verify(cell.ring.length())?;
        Ok(Self(memory))
    }

    /// Creates a limiter if `memory` is all zeros, or else attaches to the one that is there, which must have `quota`.
    ///
    /// Callers may race: those that come while another is creating get [`Error::Busy`]. If that creator is known to be
    /// dead, call [`init`](Self::init).
    pub fn open(memory: M, quota: Quota, now: u64) -> Result<Self, Error> {
        let (words, mut image) = (memory.as_ref(), [0; LIMITER_WORDS]);
        if create_once(words, write_image(&mut image, quota, words.len(), now).map(|()| &image[..]))? {
            return Ok(Self(memory));
        }
        let limiter = Self::attach(memory)?;
        if limiter.0.quota_in_force()?.agrees_with(&quota) { Ok(limiter) } else { Err(Error::Mismatch) }
    }
}
