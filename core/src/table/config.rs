//! What a table is asked to hold, and how much memory that takes.

use super::layout::*;
use crate::algorithm::{LABEL, prepare};
use crate::state::{FIRST_SALT, Kind, addressable, magic, ring_words};
use crate::types::{Error, Quota, const_try};
use core::fmt;

/// Keeps the number of lines, and of a record, within 32 bits.
const MAX_ENTRIES: u64 = 1 << 31;

/// What a [`Table`](crate::Table) holds.
#[derive(Clone, Copy)]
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

// Not derived: the seed is a secret.
impl fmt::Debug for TableConfig {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut config = formatter.debug_struct("TableConfig");
        config.field("quota", &self.quota).field("keys", &self.keys).field("rules", &self.rules);
        config.field("max_log", &self.max_log).finish_non_exhaustive()
    }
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
        if self.quota.algorithm.has_log() && self.max_log != 0 { self.max_log } else { self.quota.log_length() }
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
        image[MAGIC] = magic(Kind::Table, self.quota.algorithm as u8);
        [image[SEED], image[SEED + 1]] = self.seed;
        image[LINE_COUNT] = self.lines();
        // Puts the lines on cache lines. At another address they are only slower.
        image[PADDING] = ((address / 8 + TABLE_START_WORDS).wrapping_neg() % LINE_WORDS) as u64;
        image[EXTENT] = extent as u64;
        image[LOG_LENGTH] = self.log_length();
        image[KEYS] = self.keys;
        image[RULES] = self.rules;
        image[DEFAULT_STATE] = FIRST_SALT;
        prepare(image.split_at_mut(HEADER_WORDS).1, &self.quota, now, now);
        image[HEADER_WORDS + LABEL] = FIRST_SALT;
        Ok(image)
    }
}
