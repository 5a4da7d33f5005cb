//! What a table is asked to hold, and where each part of it then lies.
//!
//! ```text
//! header | two plans | padding | lines of 4 tags and 4 states | rule records | a ring for each slot
//! ```

use crate::error::const_try;
use crate::layout::{self, Kind, addressable};
use crate::live::FIRST_SALT;
use crate::log::ring_words;
use crate::plan::{self, LABEL, PLAN_WORDS};
use crate::{Algorithm, Error, Quota};

// The header. Every decision reads the first cache line, and only setters and evictions write the second.
pub(super) const MAGIC: usize = 0;
pub(super) const SEED: usize = 1;
pub(super) const LINE_COUNT: usize = 3;
pub(super) const PADDING: usize = 4;
pub(super) const EXTENT: usize = 5;
pub(super) const LOG_LENGTH: usize = 6;
pub(super) const KEYS: usize = 7;
pub(super) const RULES: usize = 8;
/// A state word with a count of 0, which names the plan for new keys.
pub(super) const DEFAULT: usize = 9;
pub(super) const LOCK: usize = 10;
/// No evicted key was in use after this time.
pub(super) const HORIZON: usize = 11;
pub(super) const RULES_IN_USE: usize = 12;
pub(super) const RECORDS_TOUCHED: usize = 13;
pub(super) const FREE_RECORD: usize = 14;
pub(super) const SERIAL: usize = 15;
pub(super) const HEADER_WORDS: usize = 16;

/// The [`Word`](crate::Word)s that every table starts with.
pub(super) const TABLE_START_WORDS: usize = HEADER_WORDS + 2 * PLAN_WORDS;
pub(super) const LANES: usize = 4;
pub(super) const LINE_WORDS: usize = 2 * LANES;
/// A state word, a link and two plans.
pub(super) const RECORD_WORDS: usize = 2 + 2 * PLAN_WORDS;

/// Keeps the number of lines, and of a record, within 32 bits.
const MAX_ENTRIES: u64 = 1 << 31;

/// What a [`Table`](crate::Table) holds.
#[derive(Clone, Copy, Debug)]
pub struct TableConfig {
    /// The quota of a key with no rule. Every rule has this algorithm too.
    pub quota: Quota,
    /// How many keys can be busy at once, at 32 bytes each. An idle key takes no room. 0 means rules alone.
    pub keys: u64,
    /// How many keys can have a quota of their own, at 368 bytes each.
    pub rules: u64,
    /// The largest limit of a sliding window, at 32 bytes for each unit and each key. 0 means `quota.limit`.
    pub max_log: u64,
    /// The key of the hash. It must be random, secret and not zero.
    pub seed: [u64; 2],
}

impl TableConfig {
    /// Room for `keys` busy keys, with no rules and no seed yet.
    pub const fn new(quota: Quota, keys: u64) -> Self {
        Self { quota, keys, rules: 0, max_log: 0, seed: [0; 2] }
    }

    /// Sets how many keys can have a quota of their own.
    #[must_use]
    pub const fn with_rules(self, rules: u64) -> Self {
        Self { rules, ..self }
    }

    /// Sets the largest limit of a sliding window.
    #[must_use]
    pub const fn with_max_log(self, max_log: u64) -> Self {
        Self { max_log, ..self }
    }

    /// Sets the key of the hash.
    #[must_use]
    pub const fn with_seed(self, seed: [u64; 2]) -> Self {
        Self { seed, ..self }
    }

    /// The [`Word`](crate::Word)s that this table needs.
    ///
    /// # Panics
    ///
    /// If the configuration is invalid, which in an array's length is a compile error.
    pub const fn words(&self) -> usize {
        match self.try_words() {
            Ok(words) => words,
            Err(error) => error.fail(),
        }
    }

    /// [`words`](Self::words), for a configuration known only at run time.
    pub const fn try_words(&self) -> Result<usize, Error> {
        if const_try!(self.quota.checked()).log_length() > self.log_length() {
            return Err(Error::TooSmall);
        }
        if self.keys > MAX_ENTRIES || self.rules > MAX_ENTRIES {
            return Err(Error::TooLarge);
        }
        let lines = self.lines();
        let fixed =
            (TABLE_START_WORDS + LINE_WORDS) as u64 + lines * LINE_WORDS as u64 + self.rules * RECORD_WORDS as u64;
        addressable(fixed.saturating_add(ring_words(self.log_length()).saturating_mul(lines * LANES as u64)))
    }

    /// Two slots for each key or rule, and eight spare lines, in four equal quarters.
    pub(super) const fn lines(&self) -> u64 {
        ((self.keys + self.rules).div_ceil(8) + 2) * 4
    }

    pub(super) const fn log_length(&self) -> u64 {
        match (self.quota.algorithm, self.max_log) {
            (Algorithm::SlidingWindow, 1..) => self.max_log,
            _ => self.quota.log_length(),
        }
    }

    /// The start of a new table in `words` of memory at `address`. The rest is zeros.
    pub(super) const fn image(
        &self,
        words: usize,
        address: usize,
        now: u64,
    ) -> Result<[u64; TABLE_START_WORDS], Error> {
        let extent = const_try!(self.try_words());
        if self.seed[0] | self.seed[1] == 0 {
            return Err(Error::Seed);
        }
        if words < extent {
            return Err(Error::TooSmall);
        }
        let mut image = [0; TABLE_START_WORDS];
        image[MAGIC] = layout::magic(Kind::Table, self.quota.algorithm as u8);
        [image[SEED], image[SEED + 1]] = self.seed;
        image[LINE_COUNT] = self.lines();
        // Puts the lines on cache lines. At another address they are only slower.
        image[PADDING] = ((address / 8 + TABLE_START_WORDS).wrapping_neg() % LINE_WORDS) as u64;
        image[EXTENT] = extent as u64;
        image[LOG_LENGTH] = self.log_length();
        image[KEYS] = self.keys;
        image[RULES] = self.rules;
        image[DEFAULT] = FIRST_SALT;
        plan::prepare_at(&mut image, HEADER_WORDS, &self.quota, now, now);
        image[HEADER_WORDS + LABEL] = FIRST_SALT;
        Ok(image)
    }
}
