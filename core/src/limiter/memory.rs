//! A limiter with a changeable quota, laid out in words of memory.
//!
//! ```text
//! header | two prepared quotas | a sliding window's ring
//! ```

use super::store::{HEADER_WORDS, LIMITER_WORDS, Storage};
use crate::algorithm::Time;
use crate::state::{Kind, MAX_WORDS, Operation, QuotaCell, Quotas, Ring, Setter, View, addressable, algorithm_in};
use crate::state::{bucket_id, load_const, load_magic, magic, ring_words, split_quotas, until_done};
use crate::sync::Word;
use crate::types::{Algorithm, Error, Quota};

pub(super) const MAGIC: usize = 0;
pub(super) const STATE: usize = 1;
pub(super) const LOCK: usize = 2;
pub(super) const LOG_LENGTH: usize = 3;
/// A bucket has no log.
const ID: usize = LOG_LENGTH;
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

/// A limiter's header, and the way to its other parts.
#[derive(Clone, Copy)]
pub(super) struct Header<'a> {
    pub(super) words: &'a [Word; HEADER_WORDS],
    quotas: &'a Quotas,
    rest: &'a [Word],
}

impl<'a> Header<'a> {
    #[inline]
    pub(super) fn of(memory: &'a [Word]) -> Result<Self, Error> {
        let (words, quotas, rest) = split_quotas(memory).ok_or(Error::TooSmall)?;
        Ok(Self { words, quotas, rest })
    }

    #[inline]
    pub(super) fn cell(self) -> Result<QuotaCell<'a>, Error> {
        match algorithm_in(load_magic(&self.words[MAGIC]), Kind::Limiter)? {
            Algorithm::Permits => Err(Error::Damaged),
            algorithm => self.cell_as(algorithm),
        }
    }

    #[inline]
    fn cell_as(self, algorithm: Algorithm) -> Result<QuotaCell<'a>, Error> {
        let mut ring = Ring::NONE;
        if algorithm.has_log() {
            let places = addressable(ring_words(load_const(&self.words[LOG_LENGTH])));
            let stamps = self.rest.get(..places.map_err(|_| Error::Damaged)?).ok_or(Error::TooSmall)?;
            ring = Ring { stamps, refunds: self.words.last_chunk(), owner: None };
        }
        Ok(QuotaCell { algorithm, word: &self.words[STATE], quotas: self.quotas, slot_salt: 0, ring })
    }

    pub(super) fn lock(self) -> Result<Setter<'a>, Error> {
        Setter::try_lock(&self.words[LOCK])
    }
}

/// Out of line, so that callers inline only the bucket.
#[inline(never)]
fn update_any<T, E: From<Error>>(memory: &[Word], now: u64, operation: impl Operation<Word, T, E>) -> Result<T, E> {
    let cell = Header::of(memory)?.cell()?;
    until_done(|| cell.load().update(Time::at(now), operation))
}

impl<M: AsRef<[Word]>> Storage for M {
    type Field = Word;

    #[inline(always)]
    fn update<T, E: From<Error>>(&self, now: u64, operation: impl Operation<Word, T, E>) -> Result<T, E> {
        match Header::of(self.as_ref()) {
            Ok(header) if load_magic(&header.words[MAGIC]) == BUCKET => {
                let cell = header.cell_as(Algorithm::TokenBucket)?;
                until_done(|| cell.load().update(Time::at(now), operation))
            }
            _ => update_any(self.as_ref(), now, operation),
        }
    }

    fn quota_in_force(&self) -> Result<Quota, Error> {
        Ok(Header::of(self.as_ref())?.cell()?.read(View::stated))
    }

    fn forget_usage(&self, now: u64) -> Result<(), Error> {
        let header = Header::of(self.as_ref())?;
        let (cell, setter) = (header.cell()?, header.lock()?);
        let quota = cell.load().checked_quota()?;
        // A log's head never goes back. Its entries are refunded instead.
        let head =
            cell.change(&setter, &quota, now, |old, _, _| Some(if old.algorithm.has_log() { old.count } else { 0 }));
        cell.ring.refund_all(head.unwrap_or(0));
        Ok(())
    }

    fn id(&self, assign_at: Option<u64>) -> Result<u64, Error> {
        let header = Header::of(self.as_ref())?;
        Ok(bucket_id(header.cell()?.algorithm, &header.words[ID], assign_at))
    }

    fn state_word(&self) -> Option<&Word> {
        self.as_ref().get(STATE)
    }
}
