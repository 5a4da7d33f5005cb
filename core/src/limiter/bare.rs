//! The bare bucket: 8 bytes of state under a fixed quota that is stored apart.

use super::saved::{SAVED_SIZE, Saved};
use super::store::{Limiter, Storage};
use crate::algorithm::{Fields, Image, LABEL, QUOTA_WORDS, Standing, Time, TokenBucket, prepare_bucket};
use crate::state::{Kind, Operation, Snapshot, magic, mismatch, until_done};
use crate::sync::{Ordering, Word, const_unless_loom};
use crate::types::{Algorithm, Error, Quota, const_try};
use core::mem::MaybeUninit;

const MAGIC: u64 = magic(Kind::BareQuota, Algorithm::TokenBucket as u8);
const EVEN_ID: u64 = 2;

/// A token bucket's quota, prepared once for any number of [`BareBucket`]s.
#[derive(Clone, Debug)]
#[repr(transparent)]
pub struct BareQuota(Image);

impl BareQuota {
    /// Prepares `quota`, with its life counted from time 0.
    ///
    /// # Panics
    ///
    /// If the quota is invalid. In a `const` or `static` that is a compile error; for a quota known only at run time,
    /// use [`try_new`](Self::try_new).
    pub const fn new(quota: Quota) -> Self {
        match Self::try_new(quota, 0) {
            Ok(prepared) => prepared,
            Err(error) => error.fail(),
        }
    }

    /// Prepares `quota`, with its life counted from `origin`.
    pub const fn try_new(quota: Quota, origin: u64) -> Result<Self, Error> {
        let mut place = MaybeUninit::uninit();
        Ok(Self(const_try!(Self::prepare_in(&mut place, quota, origin)).0))
    }

    /// [`try_new`](Self::try_new), with no copy, which would cost a small image its `memcpy`.
    #[doc(hidden)]
    pub const fn prepare_in(place: &mut MaybeUninit<Self>, quota: Quota, origin: u64) -> Result<&Self, Error> {
        if !matches!(quota.algorithm, Algorithm::TokenBucket) {
            return Err(Error::Algorithm);
        }
        const_try!(quota.checked_numbers());
        let prepared = place.write(Self([0; QUOTA_WORDS]));
        prepare_bucket(&mut prepared.0, &quota, origin);
        prepared.0[LABEL] = MAGIC;
        Ok(prepared)
    }

    #[inline]
    fn checked(&self) -> Result<TokenBucket<&Image>, Error> {
        match self.0[LABEL] {
            MAGIC => Ok(TokenBucket(&self.0)),
            other => Err(mismatch(other)),
        }
    }
}

/// A token bucket in 8 bytes, all zeros when full, to put inside your own structs.
///
/// Use it under the same [`BareQuota`] all its life. It has no `cancel` or `set_quota`.
///
/// ```
/// use pawl_core::{BareBucket, BareQuota, Quota, SECOND};
///
/// const PER_PEER: BareQuota = BareQuota::new(Quota::token_bucket(1, SECOND));
///
/// #[derive(Default)]
/// struct Peer {
///     pings: BareBucket,
/// }
///
/// let peer = Peer::default();
/// assert!(peer.pings.under(&PER_PEER).allow(1, 0));
/// assert!(!peer.pings.under(&PER_PEER).allow(1, SECOND / 2));
/// ```
#[derive(Debug, Default)]
#[repr(transparent)]
pub struct BareBucket(Word);

impl BareBucket {
    const_unless_loom! {
        /// A full bucket.
        pub fn new() -> Self {
            Self(Word::new())
        }
    }

    /// This bucket as a limiter.
    pub const fn under<'a>(&'a self, quota: &'a BareQuota) -> Limiter<Bare<'a>> {
        Limiter(Bare { word: &self.0, quota })
    }
}

/// Where the state of [`BareBucket::under`] lives.
#[derive(Clone, Copy, Debug)]
pub struct Bare<'a> {
    word: &'a Word,
    quota: &'a BareQuota,
}

impl Limiter<Bare<'_>> {
    /// The usage as a few bytes, to carry it across a reboot.
    pub fn save(&self, now: u64) -> Result<[u8; SAVED_SIZE], Error> {
        // Relaxed: the word is the whole state.
        Ok(Saved::of_bucket(self.0.quota.checked()?, self.0.word.load(Ordering::Relaxed), now).encode())
    }

    /// Replaces the usage with what was saved under this quota `slept_ns` ago. The clock may have started again since.
    pub fn restore(&self, bytes: &[u8; SAVED_SIZE], slept_ns: u64, now: u64) -> Result<(), Error> {
        let quota = self.0.quota.checked()?;
        let saved = Saved::of_bucket(quota, 0, now).decode_like(bytes)?;
        // Release: as for a grant, whoever sees this reads its clock later than this caller did.
        self.0.word.store(quota.count_for(saved.used, slept_ns, now), Ordering::Release);
        Ok(())
    }
}

impl Storage for Bare<'_> {
    type Field = u64;

    #[inline(always)]
    fn update<T, E: From<Error>>(&self, now: u64, operation: impl Operation<u64, T, E>) -> Result<T, E> {
        let quota = self.quota.checked()?;
        until_done(|| {
            let snapshot = Snapshot::plain(self.word, u64::MAX);
            snapshot.update(quota.at(snapshot.seen, Time::at(now)).map(Standing::Bucket), operation)
        })
    }

    fn quota_in_force(&self) -> Result<Quota, Error> {
        Ok(self.quota.checked()?.0.quota(Algorithm::TokenBucket))
    }

    fn forget_usage(&self, _now: u64) -> Result<(), Error> {
        self.quota.checked()?;
        // Relaxed: a full bucket refuses no reading of the clock, however stale.
        self.word.store(0, Ordering::Relaxed);
        Ok(())
    }

    /// There is no room for an id, so nothing can be cancelled. Its reservations carry one that no limiter has.
    fn id(&self, assign_at: Option<u64>) -> Result<u64, Error> {
        assign_at.map(|_| EVEN_ID).ok_or(Error::Unsupported)
    }

    fn state_word(&self) -> Option<&Word> {
        Some(self.word)
    }
}
