//! A limiter whose quota can change under running decisions: a double-buffered seqlock.
//!
//! There are two prepared quotas. The state word holds the count, and names the quota that it is counted under:
//!
//! ```text
//! state word = (count << 2) + salt
//!
//! salt   bits 63 to 2   differ for every quota that the cell has had
//!        bit 1          always set
//!        bit 0          which of the two quotas is in force
//! ```
//!
//! A setter fills the quota that is not in force, and then swaps in the converted count under a new salt. The salt
//! prevents ABA: no value of the word recurs under another quota. So a swap that succeeds, or a word that is still the
//! same, proves that the quota was not overwritten while it was being read.

use super::ring::Ring;
use super::update::{Encoding, Miss, Operation, Snapshot, State};
use crate::algorithm::{Counted, Date, Field, Fields, LABEL, NOTE, QUOTA_WORDS, Time, is_sound};
use crate::sync::{Ordering, Word};
use crate::types::{Algorithm, Error, Quota};

/// The salt of a new cell's first quota.
pub(crate) const FIRST_SALT: u64 = 0b10;

/// A prepared quota in memory that threads share. Its label is its salt.
pub(crate) type StoredQuota<'a> = &'a [Word; QUOTA_WORDS];
pub(crate) type Quotas = [[Word; QUOTA_WORDS]; 2];

impl Field for Word {
    #[inline]
    fn value(&self) -> u64 {
        // Relaxed: the state word that names this quota or stamp was loaded with Acquire, and is checked afterwards.
        self.load(Ordering::Relaxed)
    }

    #[inline]
    fn acquire(&self) -> u64 {
        // Acquire: pairs with `Ring::raise`.
        self.load(Ordering::Acquire)
    }
}

/// The word that holds the *shift* of a limiter or table: how far its own time is ahead of its callers'. It is 0, except
/// in a shared file whose clock has started again.
pub(crate) fn shift_word(quotas: &Quotas) -> &Word {
    &quotas[0][NOTE]
}

/// A caller's `time`, as the time of the limiter or table that has these `quotas`.
#[inline]
pub(crate) fn own_time(quotas: &Quotas, time: u64) -> u64 {
    time.wrapping_add(shift_word(quotas).value())
}

/// The date in `word`, which has other uses in algorithms that need none.
#[inline]
pub(crate) fn load_date(algorithm: Algorithm, word: &Word) -> Date {
    if algorithm == Algorithm::FixedWindow { Date(word.value()) } else { Date::UNSET }
}

/// The `N` words at the start of `words`, the two quotas that come next, and what follows them.
pub(crate) fn split_quotas<const N: usize>(words: &[Word]) -> Option<(&[Word; N], &Quotas, &[Word])> {
    let (start, rest) = words.split_at_checked(N + 2 * QUOTA_WORDS)?;
    let (header, quotas) = start.split_first_chunk()?;
    Some((header, quotas.as_chunks().0.first_chunk()?, rest))
}

/// A state word, and the two quotas that it chooses between.
#[derive(Clone, Copy)]
pub(crate) struct QuotaCell<'a> {
    pub(crate) algorithm: Algorithm,
    pub(crate) word: &'a Word,
    pub(crate) quotas: &'a Quotas,
    /// More salt, for a word that serves one key after another. Its two low bits are zero.
    pub(crate) slot_salt: u64,
    pub(crate) ring: Ring<'a>,
    pub(crate) date: Date,
}

impl<'a> QuotaCell<'a> {
    /// The cell as it is now.
    #[inline]
    pub(crate) fn load(&self) -> View<'a> {
        // Acquire: pairs with `swap`, so the quota and the stamps that the word names are visible.
        self.view(self.word.load(Ordering::Acquire))
    }

    /// The cell as it was when its word was `seen`.
    #[inline]
    pub(crate) fn view(&self, seen: u64) -> View<'a> {
        let mut view = self.view_as_new(seen, self.quota_named_by(seen));
        view.snapshot.state.count = seen.wrapping_sub(view.snapshot.state.salt) >> 2;
        view
    }

    /// The cell as a new limiter under `quota`, whatever its word, `seen`, holds.
    #[inline]
    pub(crate) fn view_as_new(&self, seen: u64, quota: StoredQuota<'a>) -> View<'a> {
        let state = State { count: 0, salt: quota.word(LABEL).wrapping_add(self.slot_salt) };
        let snapshot = Snapshot { word: self.word, seen, state, encoding: Encoding::Salted, ring: self.ring };
        View { algorithm: self.algorithm, date: self.date, quota, snapshot }
    }

    #[inline]
    pub(super) fn quota_named_by(&self, word: u64) -> StoredQuota<'a> {
        if word & 1 == 0 {
            return &self.quotas[0];
        }
        // This keeps the choice a branch. The processor predicts it, and reads the quota before the word arrives.
        core::hint::black_box(());
        &self.quotas[1]
    }

    /// What `read` makes of a view that was not torn.
    pub(crate) fn read<T>(&self, read: impl Fn(&View<'a>) -> T) -> T {
        loop {
            let view = self.load();
            if let (result, Ok(())) = (read(&view), view.snapshot.validate()) {
                return result;
            }
        }
    }

    /// Checks all that follows from the quota in force. Damage that leaves another valid quota, origin or count passes.
    pub(crate) fn verify(&self, log_length: u64) -> Result<(), Error> {
        // It is copied first and checked afterwards, so that a busy limiter's word has little time to move.
        let (image, count_fits) = self.read(|view| {
            let (image, Counted { count, log, .. }) = (view.quota.each_ref().map(Field::value), view.counted());
            (image, (image[LABEL] ^ view.snapshot.seen) & 0b11 == 0 && log.refunds.unwrap_or_default().0 <= count)
        });
        if count_fits && is_sound(self.algorithm, &image, log_length) { Ok(()) } else { Err(Error::Damaged) }
    }
}

/// A cell at one instant. Until its snapshot has been validated or swapped, what is read from it may be torn.
#[derive(Clone, Copy)]
pub struct View<'a> {
    algorithm: Algorithm,
    date: Date,
    pub(crate) quota: StoredQuota<'a>,
    pub(crate) snapshot: Snapshot<'a>,
}

impl<'a> View<'a> {
    #[inline]
    pub(crate) fn counted(&self) -> Counted<'a, Word> {
        let Snapshot { state: State { count, .. }, ring, .. } = self.snapshot;
        Counted { algorithm: self.algorithm, quota: self.quota, count, log: ring.log(), date: self.date }
    }

    /// A bucket's view, with what that implies spelt out for the optimiser, which loses it where two paths meet.
    #[inline]
    pub(crate) fn of_bucket(self) -> Self {
        let snapshot = Snapshot { encoding: Encoding::Salted, ring: Ring::NONE, ..self.snapshot };
        Self { algorithm: Algorithm::TokenBucket, date: Date::UNSET, quota: self.quota, snapshot }
    }

    /// The quota as it was stated.
    pub(crate) fn stated(&self) -> Quota {
        self.quota.quota(self.algorithm)
    }

    /// The same, fit to be prepared again.
    pub(crate) fn checked_quota(&self) -> Result<Quota, Error> {
        self.stated().checked().map_err(|_| Error::Damaged)
    }

    /// One try at `operation`. On 32-bit targets, limiters and keys share one copy of it.
    #[cfg_attr(not(target_pointer_width = "64"), inline(never))]
    #[cfg_attr(target_pointer_width = "64", inline(always))]
    pub(crate) fn update<T, E: From<Error>>(
        &self,
        time: Time,
        operation: impl Operation<Word, T, E>,
    ) -> Result<Result<T, E>, Miss> {
        self.snapshot.update(self.counted().at(time), operation)
    }
}
