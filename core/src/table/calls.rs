//! A table: making one, and the calls that change no quota.

use super::config::TableConfig;
use super::key::Key;
use super::layout::{EXTENT, KEYS, RULES, TABLE_START_WORDS};
use super::slots::Slots;
use super::usage::Occupancy;
use crate::limiter::Limiter;
use crate::state::{FIRST_SALT, View, addressable, create_in, create_once, load_const};
use crate::sync::{Word, const_unless_loom};
use crate::types::{Error, Quota};

/// A limiter for each key, all of one algorithm, in fixed memory and with no sweeper.
///
/// A key appears on first use, and its room is reused only once it is idle, which means as new: no debt is ever forgotten.
/// With more keys busy than [`TableConfig::keys`], a new one goes to the [overflow](TableConfig::overflow), where it
/// may share usage with others; or with none gets [`Error::Full`]. All callers must share one clock.
///
/// With the feature `std`, `Table::allocate` and `Table::shared` make a `Table<Mapping>`.
///
/// ```
/// use pawl_core::{Quota, SECOND, Table, TableConfig, Word};
///
/// # const RANDOM: [u64; 2] = [1, 2];
/// const CONFIG: TableConfig = TableConfig::new(Quota::token_bucket(1, SECOND), 100).with_rules(1).with_seed(RANDOM);
/// static USERS: Table<[Word; CONFIG.words()]> = Table::new(CONFIG);
///
/// assert!(USERS.key("ada").allow(1, 0));
/// assert!(!USERS.key("ada").allow(1, 0));
///
/// USERS.add("grace", Quota::token_bucket(100, SECOND), 0).unwrap();
/// assert!(USERS.key("grace").allow(100, 0));
/// ```
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Table<M>(pub(crate) M);

// Not derived: the memory is large, and holds the seed.
impl<M> core::fmt::Debug for Table<M> {
    fn fmt(&self, formatter: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        formatter.debug_struct("Table").finish_non_exhaustive()
    }
}

impl<const WORDS: usize> Table<[Word; WORDS]> {
    const_unless_loom! {
        /// A table created at time 0, for a `static`.
        ///
        /// Its seed is then in the program. Where strangers choose the keys and can read the program, use
        /// [`init`](Self::init) with a seed drawn at run time.
        ///
        /// # Panics
        ///
        /// If the configuration is invalid. In a `static` that is a compile error.
        pub fn new(config: TableConfig) -> Self {
            match config.image(WORDS, 0, false, 0) {
                Ok(image) => Self(Word::array(&image)),
                Err(error) => error.fail(),
            }
        }
    }
}

/// The words in the table that starts with `start`, whose magic number has been checked.
#[inline]
pub fn table_extent(start: &[Word; TABLE_START_WORDS]) -> Result<usize, Error> {
    addressable(load_const(&start[EXTENT])).map_err(|_| Error::Damaged)
}

impl<M: AsRef<[Word]>> Table<M> {
    /// Creates a table in `memory`, which nobody else may be using. It needs [`TableConfig::words`].
    pub fn init(memory: M, config: TableConfig, now: u64) -> Result<Self, Error> {
        Self::init_as(memory, config, false, now)
    }

    pub(crate) fn init_as(memory: M, config: TableConfig, keeps_hashes: bool, now: u64) -> Result<Self, Error> {
        let words = memory.as_ref();
        let image = config.image(words.len(), words.as_ptr().addr(), keeps_hashes, now)?;
        create_in(words.get(..image[EXTENT] as usize).unwrap_or(words), &image);
        Ok(Self(memory))
    }

    /// The table that was created in `memory`, whatever its configuration.
    pub fn attach(memory: M) -> Result<Self, Error> {
        let table = Self(memory);
        let (slots, config) = (table.slots()?, table.config()?);
        let words = config.extent(slots.hashes_len() != 0).map_err(|_| Error::Damaged)?;
        let sizes_agree = words as u64 == slots.setting(EXTENT)
            && config.lines() == slots.lines.len() as u64
            && config.log_length() == slots.log_length()
            && config.cells() == slots.overflow_cells();
        // Without this bit of the salt, a key's slot would not read as occupied.
        if !sizes_agree || slots.default_cell().load().snapshot.seen & FIRST_SALT == 0 {
            return Err(Error::Damaged);
        }
        slots.default_cell().verify(config.max_log)?;
        if table.0.as_ref().len() < words { Err(Error::TooSmall) } else { Ok(table) }
    }

    /// Creates or attaches, as [`Limiter::open`] does. All of `config` but its seed must match.
    ///
    /// It takes no time that grows with the table, and leaves unused memory untouched.
    pub fn open(memory: M, config: TableConfig, now: u64) -> Result<Self, Error> {
        let words = memory.as_ref();
        let image = config.image(words.len(), words.as_ptr().addr(), false, now);
        if create_once(words, image.as_ref().map(|image| &image[..]).map_err(|&error| error))? {
            return Ok(Self(memory));
        }
        let table = Self::attach(memory)?;
        let found = table.config()?;
        // With no max_log asked for, any log that holds the quota in force will do.
        let log_matches = config.max_log == 0 || config.log_length() == found.log_length();
        let sizes_match = (found.keys, found.rules) == (config.keys, config.rules) && log_matches;
        let overflow_matches = config.overflow.is_none() || config.cells() == found.cells();
        if sizes_match && overflow_matches && found.quota.agrees_with(&config.quota) {
            Ok(table)
        } else {
            Err(Error::Mismatch)
        }
    }

    /// The limiter of `key`, which is any bytes up to [`MAX_KEY_LEN`](crate::MAX_KEY_LEN). For an integer, pass `to_le_bytes()`.
    ///
    /// It has the calls of any limiter, but its quota changes with [`add`](Self::add).
    #[inline(always)]
    pub fn key(&self, key: impl AsRef<[u8]>) -> Limiter<Key<'_>> {
        Limiter(Key::new(self.0.as_ref(), key.as_ref()))
    }

    /// The quota of a key with no rule.
    pub fn quota(&self) -> Result<Quota, Error> {
        Ok(self.slots()?.default_cell().read(View::stated))
    }

    /// How full the table is. It samples, so it is cheap at any size.
    pub fn usage(&self, now: u64) -> Result<Occupancy, Error> {
        self.slots().map(|slots| slots.occupancy(slots.own_time(now)))
    }

    /// The configuration, less its seed.
    pub(crate) fn config(&self) -> Result<TableConfig, Error> {
        let slots = self.slots()?;
        let (keys, rules, max_log) = (slots.setting(KEYS), slots.setting(RULES), slots.log_length());
        let config = TableConfig::new(slots.default_cell().read(View::stated), keys).with_rules(rules);
        Ok(config.with_max_log(max_log).with_overflow(slots.overflow_cells()))
    }

    /// Stands for all keys, where they are alike: in their time, their date and their lock.
    pub(crate) fn any_key(&self) -> Key<'_> {
        Key::unhashed(self.0.as_ref())
    }

    pub(super) fn slots(&self) -> Result<Slots<'_>, Error> {
        Slots::new(self.0.as_ref())
    }
}
