//! What a table is asked to hold, and how much memory that takes.

use super::layout::*;
use crate::algorithm::{LABEL, prepare};
use crate::state::{FIRST_SALT, Kind, addressable, magic, ring_words};
use crate::types::{Algorithm, Error, Quota, const_try};
use core::fmt;

/// Keeps the number of lines, and of a record, within 32 bits.
const MAX_ENTRIES: u64 = 1 << 31;

/// The overflow cells of a table that pawl allocates or maps, in 4 MiB. Two million keys that call once in a period put
/// about 4 on each.
pub const DEFAULT_OVERFLOW: u64 = 1 << 19;

/// What a [`Table`](crate::Table) holds.
#[derive(Clone, Copy)]
pub struct TableConfig {
    /// The quota of a key with no rule. Every rule has this algorithm too.
    pub quota: Quota,
    /// How many keys can be busy at once, at 32 bytes each, or 384 for sliding counters. An idle key takes no room. 0 means rules alone.
    pub keys: u64,
    /// How many keys can have a quota of their own, at 368 bytes each.
    pub rules: u64,
    /// The largest limit of a sliding window, at 32 bytes for each unit and each key. 0 means `quota.limit`.
    pub max_log: u64,
    /// The key of the hash. It must be random, secret and not zero.
    pub seed: [u64; 2],
    /// The cells that serve keys which find no room, at 8 bytes each. `None` means [`DEFAULT_OVERFLOW`] where pawl
    /// allocates or maps the memory, and 0 where you supply it. Permits, and rules alone, have none.
    pub overflow: Option<u64>,
}

// Not derived: the seed is a secret.
impl fmt::Debug for TableConfig {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut config = formatter.debug_struct("TableConfig");
        config.field("quota", &self.quota).field("keys", &self.keys).field("rules", &self.rules);
        config.field("max_log", &self.max_log).field("overflow", &self.overflow).finish_non_exhaustive()
    }
}

impl TableConfig {
    /// Room for `keys` busy keys, with no rules and no seed yet.
    pub const fn new(quota: Quota, keys: u64) -> Self {
        Self { quota, keys, rules: 0, max_log: 0, seed: [0; 2], overflow: None }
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

    /// Sets the overflow cells. With 0, a new key that finds no room gets [`Error::Full`].
    #[must_use]
    pub const fn with_overflow(self, cells: u64) -> Self {
        Self { overflow: Some(cells), ..self }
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
        self.extent(false)
    }

    /// The words of this table, if it `keeps_hashes` or not.
    pub(crate) const fn extent(&self, keeps_hashes: bool) -> Result<usize, Error> {
        if const_try!(self.quota.checked()).log_length() > self.log_length() {
            return Err(Error::TooSmall);
        }
        if self.keys > MAX_ENTRIES || self.rules > MAX_ENTRIES || self.cells() > MAX_ENTRIES {
            return Err(Error::TooLarge);
        }
        let (lines, cells) = (self.lines(), self.cells());
        let overflow = if cells == 0 { 0 } else { OVERFLOW_HEADER_WORDS as u64 + eviction_groups(cells) + cells };
        let fixed =
            (TABLE_START_WORDS + LINE_WORDS) as u64 + lines * LINE_WORDS as u64 + self.rules * RECORD_WORDS as u64;
        let per_slot = ring_words(self.log_length()).saturating_add(keeps_hashes as u64);
        addressable((fixed + overflow).saturating_add(per_slot.saturating_mul(lines * LANES as u64)))
    }

    /// This configuration, for memory that pawl provides.
    pub(crate) fn with_default_overflow(self) -> Self {
        self.with_overflow(self.overflow.unwrap_or(DEFAULT_OVERFLOW))
    }

    pub(crate) const fn cells(&self) -> u64 {
        match self.overflow {
            Some(cells) if self.keys != 0 && !matches!(self.quota.algorithm, Algorithm::Permits) => cells,
            _ => 0,
        }
    }

    /// Two slots for each key or rule, and eight spare lines, in four equal quarters.
    pub(super) const fn lines(&self) -> u64 {
        ((self.keys + self.rules).div_ceil(8) + 2) * 4
    }

    pub(crate) const fn log_length(&self) -> u64 {
        let is_log = matches!(self.quota.algorithm, Algorithm::SlidingWindow);
        if is_log && self.max_log != 0 { self.max_log } else { self.quota.log_length() }
    }

    /// The start of a new table in `words` of memory at `address`. The rest is zeros.
    pub(super) const fn image(
        &self,
        words: usize,
        address: usize,
        keeps_hashes: bool,
        now: u64,
    ) -> Result<[u64; TABLE_START_WORDS], Error> {
        let extent = const_try!(self.extent(keeps_hashes));
        if self.seed[0] | self.seed[1] == 0 {
            return Err(Error::Seed);
        }
        if words < extent {
            return Err(Error::TooSmall);
        }
        let mut image = [0; TABLE_START_WORDS];
        image[MAGIC] = magic(Kind::Table, self.quota.algorithm as u8);
        [image[SEED], image[SEED + 1]] = self.seed;
        image[LINE_COUNT] = self.lines() | self.cells() << 32;
        // Puts the lines on cache lines. At another address they are only slower.
        image[PADDING] = ((address / 8 + TABLE_START_WORDS).wrapping_neg() % LINE_WORDS) as u64;
        image[PADDING] += if keeps_hashes { KEEPS_HASHES } else { 0 };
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
