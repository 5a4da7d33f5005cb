//! A limit on how much is held at once. The limit and what is held share one word.

use crate::algorithm::{Held, Standing};
use crate::state::{Kind, Operation, Snapshot, admit, create_in, create_once, load_magic, magic, mismatch, until_done};
use crate::sync::{Ordering, Word, const_unless_loom};
use crate::types::{Error, Refusal};

/// The [`Word`]s in a set of permits.
pub const PERMITS_WORDS: usize = 2;

const STATE: usize = 1;
const MAGIC: u64 = magic(Kind::Permits, 0);

/// Where permits stand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Usage {
    /// How many may be held at once.
    pub limit: u32,
    /// How many are held. It is over `limit` until a lowered limit has drained.
    pub held: u32,
}

impl Usage {
    const fn pack(self) -> u64 {
        (self.limit as u64) << 32 | self.held as u64
    }

    const fn unpack(word: u64) -> Self {
        Self { limit: (word >> 32) as u32, held: word as u32 }
    }

    /// The largest `n` that would be admitted.
    pub const fn remaining(self) -> u32 {
        self.limit.saturating_sub(self.held)
    }
}

const fn image(limit: u32) -> [u64; PERMITS_WORDS] {
    [MAGIC, Usage { limit, held: 0 }.pack()]
}

/// At most `limit` permits held at once. It needs no clock, and never blocks.
///
/// What a holder did before releasing is visible to the next one to acquire, as with a mutex.
///
/// ```
/// use pawl_core::Permits;
///
/// static UPLOADS: Permits = Permits::new(1);
///
/// let permit = UPLOADS.try_acquire(1).unwrap();
/// assert!(UPLOADS.try_acquire(1).is_err());
/// drop(permit);
/// assert_eq!(UPLOADS.usage().held, 0);
/// ```
#[derive(Clone, Copy, Debug)]
#[repr(transparent)]
pub struct Permits<M = [Word; PERMITS_WORDS]>(M);

impl Permits {
    const_unless_loom! {
        /// `limit` permits, none held.
        pub fn new(limit: u32) -> Self {
            Self(Word::array(&image(limit)))
        }
    }
}

impl<M: AsRef<[Word]>> Permits<M> {
    /// Creates permits in `memory`, which nobody else may be using.
    pub fn init(memory: M, limit: u32) -> Result<Self, Error> {
        create_in(memory.as_ref().get(..PERMITS_WORDS).ok_or(Error::TooSmall)?, &image(limit));
        Ok(Self(memory))
    }

    /// The permits that were created in `memory`, whatever their limit.
    pub fn attach(memory: M) -> Result<Self, Error> {
        match memory.as_ref().first_chunk::<PERMITS_WORDS>().map(|[first, _]| load_magic(first)) {
            Some(MAGIC) => Ok(Self(memory)),
            Some(other) => Err(mismatch(other)),
            None => Err(Error::TooSmall),
        }
    }

    /// Creates or attaches, as [`Limiter::open`](crate::Limiter::open) does.
    pub fn open(memory: M, limit: u32) -> Result<Self, Error> {
        let words = memory.as_ref().get(..PERMITS_WORDS).ok_or(Error::TooSmall)?;
        let created = create_once(words, Ok(&image(limit)))?;
        let permits = Self::attach(memory)?;
        if created || permits.usage().limit == limit { Ok(permits) } else { Err(Error::Mismatch) }
    }

    /// Takes `n` permits until the guard is dropped.
    ///
    /// A refusal's waits read [`FOREVER`](crate::FOREVER): only a release frees a permit. A cost over the limit is `Never`.
    #[inline]
    pub fn try_acquire(&self, n: u32) -> Result<Permit<'_>, Refusal> {
        update_permits(self.words(), admit(n.into())).map(|()| Permit { words: self.words(), n })
    }

    /// Gives back `n` permits whose guard was [forgotten](Permit::forget). More than are held is an error.
    #[inline]
    pub fn release(&self, n: u32) -> Result<(), Error> {
        release(self.words(), n)
    }

    /// Changes the limit. Below what is held, it admits nobody until enough are released.
    pub fn set_limit(&self, limit: u32) {
        let Some(word) = self.words().get(STATE) else { return };
        loop {
            // Relaxed, both: they publish nothing, and a read-modify-write passes on earlier releases.
            let seen = word.load(Ordering::Relaxed);
            if word.replace(seen, Usage { limit, ..Usage::unpack(seen) }.pack(), Ordering::Relaxed) {
                return;
            }
        }
    }

    /// The limit and what is held, at one instant.
    pub fn usage(&self) -> Usage {
        // Acquire: whoever sees that permits were released also sees their holders' work.
        Usage::unpack(self.words().get(STATE).map_or(0, |word| word.load(Ordering::Acquire)))
    }

    pub(crate) fn words(&self) -> &[Word] {
        self.0.as_ref()
    }
}

/// Permits that are released when this is dropped.
#[derive(Debug)]
#[must_use = "the permits are released as soon as this is dropped"]
pub struct Permit<'a> {
    words: &'a [Word],
    n: u32,
}

impl Permit<'_> {
    /// Keeps the permits held, for a later [`Permits::release`]. That is how to hand them to another task.
    pub fn forget(self) {
        core::mem::forget(self);
    }
}

impl Drop for Permit<'_> {
    #[inline]
    fn drop(&mut self) {
        // This fails only if somebody has already released these permits by hand.
        let _ = release(self.words, self.n);
    }
}

/// Carries out `operation` on the permits in `words`, whose magic number has been checked.
#[inline(always)]
pub(crate) fn update_permits<T, E: From<Error>>(words: &[Word], operation: impl Operation<Word, T, E>) -> Result<T, E> {
    let word = words.get(STATE).ok_or(Error::TooSmall)?;
    until_done(|| {
        let snapshot = Snapshot::plain(word, u32::MAX.into());
        let Usage { limit, held } = Usage::unpack(snapshot.seen);
        snapshot.update(Ok(Standing::Permits(Held { limit: limit.into(), held: held.into() })), operation)
    })
}

#[inline]
fn release(words: &[Word], n: u32) -> Result<(), Error> {
    update_permits(words, move |it, _| Ok((it.release(n.into())?, ())))
}
