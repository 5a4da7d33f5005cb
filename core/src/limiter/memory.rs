//! A limiter with a changeable quota, laid out in words of memory.
//!
//! ```text
//! header | two prepared quotas | a sliding window's ring
//! ```

use super::store::{HEADER_WORDS, LIMITER_WORDS, Storage};
use crate::algorithm::token_bucket::TokenBucket;
use crate::algorithm::{Fields, Prepared, Time, dispatch};
use crate::state::header::{self, Kind, MAX_WORDS, addressable};
use crate::state::{Answer, Operation, QuotaCell, Quotas, Ring, Setter, StoredQuota};
use crate::state::{bucket_id, ring_words, split_quotas, until_done};
use crate::sync::Word;
use crate::types::{Algorithm, Error, Quota};

pub(super) const MAGIC: usize = 0;
pub(super) const STATE: usize = 1;
pub(super) const LOCK: usize = 2;
pub(super) const LOG_LENGTH: usize = 3;
/// A bucket has no log.
const ID: usize = LOG_LENGTH;
// The last two words of the header are a log's refunds.

const BUCKET: u64 = header::magic(Kind::Limiter, Algorithm::TokenBucket as u8);

/// The words in the limiter that starts with `start`.
#[inline]
pub fn limiter_extent(start: &[Word; LIMITER_WORDS]) -> usize {
    let magic = header::load_magic(&start[MAGIC]);
    if magic == BUCKET || !header::algorithm(magic, Kind::Limiter).is_ok_and(Algorithm::has_log) {
        return LIMITER_WORDS;
    }
    let length = header::load_const(&start[LOG_LENGTH]);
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
    fn algorithm(self) -> Result<Algorithm, Error> {
        match header::algorithm(header::load_magic(&self.words[MAGIC]), Kind::Limiter)? {
            Algorithm::Permits => Err(Error::Damaged),
            algorithm => Ok(algorithm),
        }
    }

    pub(super) fn cell(self) -> Result<QuotaCell<'a>, Error> {
        self.cell_as(self.algorithm()?)
    }

    #[inline]
    fn cell_as(self, algorithm: Algorithm) -> Result<QuotaCell<'a>, Error> {
        let mut ring = Ring::NONE;
        if algorithm.has_log() {
            let places = addressable(ring_words(header::load_const(&self.words[LOG_LENGTH])));
            let stamps = self.rest.get(..places.map_err(|_| Error::Damaged)?).ok_or(Error::TooSmall)?;
            ring = Ring { stamps, refunds: self.words.last_chunk(), owner: None };
        }
        Ok(QuotaCell { algorithm, word: &self.words[STATE], quotas: self.quotas, slot_salt: 0, ring })
    }

    pub(super) fn lock(self) -> Result<Setter<'a>, Error> {
        Setter::try_lock(&self.words[LOCK])
    }

    #[inline(always)]
    fn update<A: Prepared<StoredQuota<'a>>, O: Operation>(self, operation: O, now: u64) -> Answer<O> {
        let cell = self.cell_as(A::ALGORITHM)?;
        until_done(
            #[inline(always)]
            || cell.load().update::<A, O>(operation, Time::at(now)),
        )
    }
}

/// Out of line, so that callers inline only the bucket.
#[inline(never)]
fn update_window<O: Operation>(memory: &[Word], operation: O, now: u64) -> Answer<O> {
    let header = Header::of(memory)?;
    match header.algorithm()? {
        // It was not one yet when the call began.
        Algorithm::TokenBucket => Err(Error::Uninitialized.into()),
        window => dispatch!(window, A => header.update::<A<_>, O>(operation, now)),
    }
}

impl<M: AsRef<[Word]>> Storage for M {
    #[inline(always)]
    fn update<O: Operation>(&self, operation: O, now: u64) -> Answer<O> {
        let memory = self.as_ref();
        match Header::of(memory) {
            Ok(header) if header::load_magic(&header.words[MAGIC]) == BUCKET => {
                header.update::<TokenBucket<_>, O>(operation, now)
            }
            _ => update_window(memory, operation, now),
        }
    }

    fn quota_in_force(&self) -> Result<Quota, Error> {
        Ok(Header::of(self.as_ref())?.cell()?.quota())
    }

    fn forget_usage(&self, now: u64) -> Result<(), Error> {
        let header = Header::of(self.as_ref())?;
        let (cell, setter) = (header.cell()?, header.lock()?);
        let change = cell.stage_next(&setter, &cell.in_force(&setter).checked_quota(cell.algorithm)?, now);
        // A log's head never goes back. Its entries are refunded instead.
        let head = cell.commit(&change, |old| Some(if cell.algorithm.has_log() { old.count } else { 0 }));
        cell.ring.refund_all(head.unwrap_or(0));
        Ok(())
    }

    #[inline]
    fn id(&self, assign_at: Option<u64>) -> Result<u64, Error> {
        let header = Header::of(self.as_ref())?;
        Ok(bucket_id(header.algorithm()?, &header.words[ID], assign_at))
    }

    #[inline]
    fn state_word(&self) -> Option<&Word> {
        self.as_ref().get(STATE)
    }
}
