//! A limiter with a changeable quota, laid out in words of memory.
//!
//! ```text
//! header | two prepared quotas | a sliding window's or counter's ring
//! ```

use super::store::{HEADER_WORDS, LIMITER_WORDS, Storage};
use crate::algorithm::{Keep, Time};
use crate::state::{Kind, MAX_WORDS, Operation, QuotaCell, Ring, Setter, View, addressable, algorithm_in};
use crate::state::{
    bucket_id, load_const, load_date, load_magic, magic, own_time, ring_words, split_quotas, until_done,
};
use crate::sync::Word;
use crate::types::{Algorithm, Error, Quota};

pub(super) const MAGIC: usize = 0;
pub(super) const STATE: usize = 1;
pub(super) const LOCK: usize = 2;
pub(super) const LOG_LENGTH: usize = 3;
// A bucket and a fixed window have no log.
const ID: usize = LOG_LENGTH;
const DATE: usize = LOG_LENGTH;
// The last two words of the header are a log's refunds.

const BUCKET: u64 = magic(Kind::Limiter, Algorithm::TokenBucket as u8);

/// The words in the limiter that starts with `start`.
#[inline]
pub fn limiter_extent(start: &[Word; LIMITER_WORDS]) -> usize {
    let found = load_magic(&start[MAGIC]);
    if found == BUCKET || !algorithm_in(found, Kind::Limiter).is_ok_and(Algorithm::has_log) {
        return LIMITER_WORDS;
    }
    let length = load_const(&start[LOG_LENGTH]);
    // Damage that no address could hold is left for the call to report.
    LIMITER_WORDS + if length < MAX_WORDS / 2 - LIMITER_WORDS as u64 { ring_words(length) as usize } else { 0 }
}

#[inline]
fn holds(memory: &[Word], algorithm: Algorithm) -> bool {
    memory.first().is_some_and(|first| load_magic(first) == magic(Kind::Limiter, algorithm as u8))
}

#[inline]
fn algorithm_of(memory: &[Word]) -> Result<Algorithm, Error> {
    match algorithm_in(load_magic(memory.first().ok_or(Error::TooSmall)?), Kind::Limiter)? {
        Algorithm::Permits => Err(Error::Damaged),
        algorithm => Ok(algorithm),
    }
}

/// The cell of the limiter in `memory`, and its header.
#[cfg_attr(target_pointer_width = "64", inline)]
pub(crate) fn parts(memory: &[Word]) -> Result<(QuotaCell<'_>, &[Word; HEADER_WORDS]), Error> {
    parts_as(algorithm_of(memory)?, memory)
}

#[inline]
fn parts_as(algorithm: Algorithm, memory: &[Word]) -> Result<(QuotaCell<'_>, &[Word; HEADER_WORDS]), Error> {
    let (header, quotas, rest) = split_quotas(memory).ok_or(Error::TooSmall)?;
    let mut ring = Ring::NONE;
    if algorithm.has_log() {
        let places = addressable(ring_words(load_const(&header[LOG_LENGTH]))).map_err(|_| Error::Damaged)?;
        let refunds = header.last_chunk().filter(|_| algorithm == Algorithm::SlidingWindow);
        ring = Ring { stamps: rest.get(..places).ok_or(Error::TooSmall)?, refunds, ..ring };
    }
    let date = load_date(algorithm, &header[DATE]);
    Ok((QuotaCell { algorithm, word: &header[STATE], quotas, slot_salt: 0, ring, date }, header))
}

#[inline(always)]
fn update_as<T, E: From<Error>>(
    algorithm: Algorithm,
    memory: &[Word],
    now: u64,
    operation: impl Operation<Word, T, E>,
) -> Result<T, E> {
    let (cell, _) = parts_as(algorithm, memory)?;
    until_done(
        #[inline(always)]
        || {
            let view = cell.load();
            view.snapshot.update(view.counted().at(Time::at(own_time(cell.quotas, now))), operation)
        },
    )
}

/// A host gets a copy for each algorithm, and a chip one for them all.
#[cfg_attr(target_pointer_width = "64", inline(always))]
#[cfg_attr(not(target_pointer_width = "64"), inline(never))]
fn update_window_as<T, E: From<Error>>(
    algorithm: Algorithm,
    memory: &[Word],
    now: u64,
    operation: impl Operation<Word, T, E>,
) -> Result<T, E> {
    update_as(algorithm, memory, now, operation)
}

/// Out of line, so that callers inline only the bucket.
#[inline(never)]
fn update_window<T, E: From<Error>>(memory: &[Word], now: u64, operation: impl Operation<Word, T, E>) -> Result<T, E> {
    // One comparison is much quicker than decoding the magic number.
    match if holds(memory, Algorithm::FixedWindow) { Algorithm::FixedWindow } else { algorithm_of(memory)? } {
        Algorithm::FixedWindow => update_window_as(Algorithm::FixedWindow, memory, now, operation),
        Algorithm::SlidingWindow => update_window_as(Algorithm::SlidingWindow, memory, now, operation),
        Algorithm::SlidingCounter => update_window_as(Algorithm::SlidingCounter, memory, now, operation),
        // It was still being created when the call began.
        Algorithm::TokenBucket | Algorithm::Permits => Err(Error::Uninitialized.into()),
    }
}

impl<M: AsRef<[Word]>> Storage for M {
    type Field = Word;

    #[inline]
    fn update<T, E: From<Error>>(&self, now: u64, operation: impl Operation<Word, T, E>) -> Result<T, E> {
        let (cell, _) = parts(self.as_ref())?;
        until_done(|| cell.load().update(Time::at(own_time(cell.quotas, now)), operation))
    }

    #[cfg_attr(not(any(debug_assertions, loom)), inline(always))]
    fn update_inline<T, E: From<Error>>(&self, now: u64, operation: impl Operation<Word, T, E>) -> Result<T, E> {
        match self.as_ref() {
            memory if holds(memory, Algorithm::TokenBucket) => {
                update_as(Algorithm::TokenBucket, memory, now, operation)
            }
            memory => update_window(memory, now, operation),
        }
    }

    #[inline(always)]
    fn bucket_view(&self) -> Option<View<'_>> {
        let memory = Some(self.as_ref()).filter(|memory| holds(memory, Algorithm::TokenBucket))?;
        Some(parts_as(Algorithm::TokenBucket, memory).ok()?.0.load())
    }

    fn quota_in_force(&self) -> Result<Quota, Error> {
        Ok(parts(self.as_ref())?.0.read(View::stated))
    }

    fn forget_usage(&self, now: u64) -> Result<(), Error> {
        let (cell, header) = parts(self.as_ref())?;
        let (setter, quota) = (Setter::try_lock(&header[LOCK])?, cell.load().checked_quota()?);
        cell.change(&setter, &quota, Keep::Nothing.at_once(), own_time(cell.quotas, now));
        Ok(())
    }

    fn id(&self, assign_at: Option<u64>) -> Result<u64, Error> {
        let (cell, header) = parts(self.as_ref())?;
        Ok(bucket_id(cell.algorithm, &header[ID], assign_at))
    }

    #[inline]
    fn own_time(&self, time: u64) -> u64 {
        split_quotas::<HEADER_WORDS>(self.as_ref()).map_or(time, |(_, quotas, _)| own_time(quotas, time))
    }

    #[inline]
    fn date_word(&self) -> Option<&Word> {
        self.as_ref().get(DATE).filter(|_| holds(self.as_ref(), Algorithm::FixedWindow))
    }

    fn lock_word(&self) -> Option<&Word> {
        self.as_ref().get(LOCK)
    }

    fn state_word(&self) -> Option<&Word> {
        self.as_ref().get(STATE)
    }
}
