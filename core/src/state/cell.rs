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
use super::update::{self, Answer, Encoding, Operation, Retry, Snapshot, until_done};
use crate::algorithm::{self, Fields, Log, Prepared, QUOTA_WORDS, Time, dispatch};
use crate::sync::{Ordering, Word};
use crate::types::{Algorithm, Error, FOREVER, Quota};

/// The salt of a new cell's first quota.
pub(crate) const FIRST_SALT: u64 = 0b10;

/// A prepared quota in memory that threads share. Its label is its salt.
pub(crate) type StoredQuota<'a> = &'a [Word; QUOTA_WORDS];
pub(crate) type Quotas = [[Word; QUOTA_WORDS]; 2];

impl Fields for StoredQuota<'_> {
    #[inline]
    fn word(self, index: usize) -> u64 {
        // Relaxed: the state word that names this quota was loaded with Acquire, and is checked afterwards.
        self.get(index).map_or(0, |word| word.load(Ordering::Relaxed))
    }
}

/// The `N` words at the start of `words`, the two quotas that come next, and what follows them.
#[inline]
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
}

impl<'a> QuotaCell<'a> {
    #[inline]
    pub(crate) fn load_word(&self) -> u64 {
        update::load(self.word)
    }

    /// The cell as it is now.
    #[inline]
    pub(crate) fn load(&self) -> View<'a> {
        self.view(self.load_word())
    }

    /// The cell as it was when its word was `seen`.
    #[inline]
    pub(crate) fn view(&self, seen: u64) -> View<'a> {
        let quota = self.quota_named_by(seen);
        let salt = self.salt(quota);
        View { snapshot: self.snapshot(seen, salt), quota, count: seen.wrapping_sub(salt) >> 2 }
    }

    /// The cell as a new limiter under `quota`, although its word, `seen`, is not a count.
    #[inline]
    pub(crate) fn view_as_new(&self, seen: u64, quota: StoredQuota<'a>) -> View<'a> {
        View { snapshot: self.snapshot(seen, self.salt(quota)), quota, count: 0 }
    }

    #[inline]
    pub(crate) fn quota_named_by(&self, word: u64) -> StoredQuota<'a> {
        let [even, odd] = self.quotas;
        if word & 1 == 0 {
            even
        } else {
            // This keeps the choice a branch. The processor predicts it, and reads the quota before the word arrives.
            core::hint::black_box(());
            odd
        }
    }

    #[inline]
    fn salt(&self, quota: StoredQuota<'_>) -> u64 {
        quota.label().wrapping_add(self.slot_salt)
    }

    #[inline]
    fn snapshot(&self, seen: u64, salt: u64) -> Snapshot<'a> {
        Snapshot { word: self.word, seen, encoding: Encoding::Salted { salt }, ring: self.ring }
    }

    /// Moves the word from `seen` to `count` under `quota`.
    pub(crate) fn swap(&self, seen: u64, count: u64, quota: StoredQuota<'_>) -> bool {
        self.snapshot(seen, self.salt(quota)).swap(count)
    }

    /// What `read` makes of a view that was not torn.
    pub(crate) fn read<T>(&self, read: impl Fn(&View<'a>) -> T) -> T {
        until_done(|| {
            let view = self.load();
            let result = read(&view);
            view.snapshot.validate().map(|()| result)
        })
    }

    /// The quota in force.
    pub(crate) fn quota(&self) -> Quota {
        self.read(|view| view.quota.quota(self.algorithm))
    }

    /// Checks all that follows from the quota in force. Damage that leaves another valid quota, origin or count passes.
    pub(crate) fn verify(&self, log_length: u64) -> Result<(), Error> {
        // It is copied first and checked afterwards, so that a busy limiter's word has little time to move.
        let (image, count_fits) = self.read(|View { snapshot, quota, count }| {
            let image = core::array::from_fn(|index| quota.word(index));
            let refunded = self.ring.refunds().unwrap_or_default().below;
            (image, ((&image).label() ^ snapshot.seen) & 0b11 == 0 && refunded <= *count)
        });
        if count_fits && algorithm::is_sound(self.algorithm, &image, log_length) { Ok(()) } else { Err(Error::Damaged) }
    }
}

/// A cell at one instant. Until its snapshot has been validated or swapped, what is read from it may be torn.
#[derive(Clone, Copy)]
pub(crate) struct View<'a> {
    pub(crate) snapshot: Snapshot<'a>,
    pub(crate) quota: StoredQuota<'a>,
    pub(crate) count: u64,
}

impl<'a> View<'a> {
    /// One try at `operation`, under algorithm `A`.
    #[inline(always)]
    pub(crate) fn update<A: Prepared<StoredQuota<'a>>, O: Operation>(
        &self,
        operation: O,
        time: Time,
    ) -> Result<Answer<O>, Retry> {
        self.snapshot.update(A::new(self.quota).standing(self.snapshot.ring, self.count, time), operation)
    }

    /// The time from which the limiter has been as new, if that is `now` or earlier.
    #[inline]
    pub(crate) fn idle_since(&self, algorithm: Algorithm, now: u64) -> Option<u64> {
        let since = dispatch!(algorithm, A => A(self.quota).idle_since(self.snapshot.ring, self.count));
        (since <= now && since != FOREVER).then_some(since)
    }
}
