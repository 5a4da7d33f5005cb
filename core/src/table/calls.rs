//! A table, and its calls.

use super::config::TableConfig;
use super::key::Key;
use super::layout::{EXTENT, KEYS, LANES, LINE_COUNT, RULES, TABLE_START_WORDS};
use super::rules::Keep;
use super::slot::Status;
use super::slots::Slots;
use crate::limiter::Limiter;
use crate::state::{FIRST_SALT, READINGS, View, addressable, create_in, create_once, load_const, with_new_readings};
use crate::sync::{Word, const_unless_loom};
use crate::types::{Error, Quota};

/// The lines that [`Table::usage`] looks at.
const SAMPLE_LINES: usize = 512;

/// A limiter for each key, all of one algorithm, in fixed memory and with no sweeper.
///
/// A key appears on first use, and its room is reused only once it is idle, which means as new: no debt is ever forgotten.
/// With more keys busy than [`TableConfig::keys`], a new one may get [`Error::Full`]. All callers must share one clock.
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

/// How full a table is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Occupancy {
    /// The keys that are not idle, leaving aside rules. Over 1,000 keys and rules, it is an estimate.
    pub busy_keys: u64,
    /// The busy keys that the table was made for.
    pub keys: u64,
    /// The keys that have a rule.
    pub rules_in_use: u64,
    /// The rules that the table was made for.
    pub rules: u64,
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
            match config.image(WORDS, 0, 0) {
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
        let words = memory.as_ref();
        let image = config.image(words.len(), words.as_ptr().addr(), now)?;
        create_in(words.get(..image[EXTENT] as usize).unwrap_or(words), &image);
        Ok(Self(memory))
    }

    /// The table that was created in `memory`, whatever its configuration.
    pub fn attach(memory: M) -> Result<Self, Error> {
        let table = Self(memory);
        let (slots, config) = (table.slots()?, table.config()?);
        let words = config.try_words().map_err(|_| Error::Damaged)?;
        let sizes_agree = words as u64 == slots.setting(EXTENT) && config.lines() == slots.setting(LINE_COUNT);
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
        let image = config.image(words.len(), words.as_ptr().addr(), now);
        if create_once(words, image.as_ref().map(|image| &image[..]).map_err(|&error| error))? {
            return Ok(Self(memory));
        }
        let table = Self::attach(memory)?;
        let found = table.config()?;
        // With no max_log asked for, any log that holds the quota in force will do.
        let log_matches = config.max_log == 0 || config.log_length() == found.log_length();
        let sizes_match = (found.keys, found.rules) == (config.keys, config.rules) && log_matches;
        if sizes_match && found.quota.agrees_with(&config.quota) { Ok(table) } else { Err(Error::Mismatch) }
    }

    /// The limiter of `key`, which is any bytes up to [`MAX_KEY_LEN`](crate::MAX_KEY_LEN). For an integer, pass `to_le_bytes()`.
    ///
    /// It has the calls of any limiter, but its quota changes with [`add`](Self::add).
    #[inline(always)]
    pub fn key(&self, key: impl AsRef<[u8]>) -> Limiter<Key<'_>> {
        Limiter(Key::new(self.0.as_ref(), key.as_ref()))
    }

    /// Gives `key` a quota of its own, or changes it, keeping the key's usage.
    ///
    /// It needs room from [`TableConfig::with_rules`], or is [`Error::Full`]. A rule's fixed windows start when it is
    /// created. A table's setters exclude each other with [`Error::Busy`].
    pub fn add(&self, key: impl AsRef<[u8]>, quota: Quota, now: u64) -> Result<(), Error> {
        self.add_slice(key.as_ref(), quota, now, READINGS - 1).map(drop)
    }

    /// [`add`](Self::add), for code that reads a clock. Call it as [`set_quota_slice`](Self::set_quota_slice).
    #[doc(hidden)]
    pub fn add_slice(&self, key: &[u8], quota: Quota, now: u64, progress: usize) -> Result<usize, Error> {
        let (slots, hash) = self.key(key).0.parts()?;
        with_new_readings(progress, |debt_is_real| slots.put_rule(hash, quota, Keep::Usage { debt_is_real }, now))
    }

    /// [`add`](Self::add), but it forgets the key's usage and starts its fixed windows afresh.
    pub fn set(&self, key: impl AsRef<[u8]>, quota: Quota, now: u64) -> Result<(), Error> {
        let (slots, hash) = self.key(key).0.parts()?;
        slots.put_rule(hash, quota, Keep::Nothing, now).map(drop)
    }

    /// Forgets the rule of `key`, and its usage.
    pub fn del(&self, key: impl AsRef<[u8]>) -> Result<(), Error> {
        let (slots, hash) = self.key(key).0.parts()?;
        slots.delete(hash)
    }

    /// The quota of a key with no rule.
    pub fn quota(&self) -> Result<Quota, Error> {
        Ok(self.slots()?.default_cell().read(View::stated))
    }

    /// Changes the quota of every key with no rule, as [`Limiter::set_quota`] does. Idle keys start full.
    ///
    /// It visits the whole table, and each key changes at once when its turn comes. Seen from one fixed time, what
    /// keys are granted meanwhile looks like debt, so for a large table in use prefer
    /// [`ClockedTable::set_quota`](crate::ClockedTable::set_quota).
    pub fn set_quota(&self, quota: Quota, now: u64) -> Result<(), Error> {
        in_slices(|progress| self.set_quota_slice(quota, now, progress))
    }

    /// A short part of [`set_quota`](Self::set_quota). Pass 0, and then what it returned, until that is 0 again.
    #[doc(hidden)]
    pub fn set_quota_slice(&self, quota: Quota, now: u64, progress: usize) -> Result<usize, Error> {
        self.slots()?.change_slice(quota, now, progress)
    }

    /// Finishes the work of a setter that died, and clears its [`Error::Busy`]. No setter may still be alive.
    ///
    /// It also checks each rule, which attaching does not: [`Error::Damaged`] stays until that rule is deleted.
    /// Like [`set_quota`](Self::set_quota) it visits the whole table, so for one in use prefer
    /// [`ClockedTable::recover`](crate::ClockedTable::recover).
    pub fn recover(&self, now: u64) -> Result<(), Error> {
        in_slices(|progress| self.recover_slice(now, progress))
    }

    /// A short part of [`recover`](Self::recover). Pass 0, and then what it returned, until that is 0 again.
    #[doc(hidden)]
    pub fn recover_slice(&self, now: u64, progress: usize) -> Result<usize, Error> {
        self.slots()?.recover_slice(now, progress)
    }

    /// How full the table is. It samples, so it is cheap at any size.
    pub fn usage(&self, now: u64) -> Result<Occupancy, Error> {
        let slots = self.slots()?;
        let sample = slots.lines.len().min(SAMPLE_LINES);
        let sampled = (0..sample * LANES).filter_map(|index| slots.load(index));
        let busy = sampled
            .filter(|&slot| slot.status() == Status::Occupied && slots.idle_since(slot, now).is_none())
            .count() as u64;
        Ok(Occupancy {
            busy_keys: if sample < SAMPLE_LINES { busy } else { busy * slots.lines.len() as u64 / SAMPLE_LINES as u64 },
            keys: slots.setting(KEYS),
            rules_in_use: slots.rules_in_use(),
            rules: slots.setting(RULES),
        })
    }

    /// The configuration, less its seed.
    fn config(&self) -> Result<TableConfig, Error> {
        let slots = self.slots()?;
        let (keys, rules, max_log) = (slots.setting(KEYS), slots.setting(RULES), slots.log_length());
        Ok(TableConfig::new(slots.default_cell().read(View::stated), keys).with_rules(rules).with_max_log(max_log))
    }

    fn slots(&self) -> Result<Slots<'_>, Error> {
        Slots::new(self.0.as_ref())
    }
}

/// Gives `slice` 0, and then what it returned, until that is 0 again.
fn in_slices(slice: impl Fn(usize) -> Result<usize, Error>) -> Result<(), Error> {
    let mut progress = 0;
    loop {
        progress = slice(progress)?;
        if progress == 0 {
            return Ok(());
        }
    }
}
