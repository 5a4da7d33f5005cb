//! The bare bucket: 8 bytes of state under a fixed quota that is stored apart.

use crate::atomic::{Ordering, Word, const_unless_loom};
use crate::error::const_try;
use crate::layout::{self, Kind};
use crate::plan::{self, LABEL, PLAN_WORDS, Plan};
use crate::raw::{Call, Effect, Op, Outcome};
use crate::saved::Saved;
use crate::store::{Retry, Store, persist};
use crate::{Algorithm, Error, Limiter, Quota, SAVED_SIZE, bucket};

const MAGIC: u64 = layout::magic(Kind::BareQuota, Algorithm::TokenBucket as u8);

/// A token bucket's quota, prepared once for any number of [`BareBucket`]s.
#[derive(Clone, Debug)]
#[repr(transparent)]
pub struct BareQuota([u64; PLAN_WORDS]);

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
        if !matches!(quota.algorithm, Algorithm::TokenBucket) {
            return Err(Error::Algorithm);
        }
        let mut plan = plan::prepare_only_bucket(&const_try!(quota.checked()), origin);
        plan[LABEL] = MAGIC;
        Ok(Self(plan))
    }

    #[inline(always)]
    fn plan(&self) -> Result<Plan<'_, u64>, Error> {
        match self.0[LABEL] {
            MAGIC => Ok(Plan(&self.0)),
            other => Err(layout::mismatch(other)),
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
    #[inline(always)]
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
        Saved::capture(Algorithm::TokenBucket, self.0.quota.plan()?, self.0.word.load(Ordering::Relaxed), now)
    }

    /// Replaces the usage with what was saved under this quota `slept_ns` ago. The clock may have started again since.
    pub fn restore(&self, bytes: &[u8; SAVED_SIZE], slept_ns: u64, now: u64) -> Result<(), Error> {
        let plan = self.0.quota.plan()?;
        let saved = Saved::read(Algorithm::TokenBucket, plan, bytes)?;
        // Release: pairs with `mark`.
        self.0.word.store(bucket::restore(plan, saved.used, slept_ns, now), Ordering::Release);
        Ok(())
    }
}

impl Bare<'_> {
    #[inline(always)]
    fn attempt_once(&self, call: Call) -> Result<Outcome, Retry> {
        let plan = match self.quota.plan() {
            // With no salt, a reset followed by a grant could not be told from the booking itself.
            _ if matches!(call.op, Op::Cancel { .. }) => return Ok(Outcome::failed(Error::Unsupported)),
            Ok(plan) => plan,
            Err(error) => return Ok(Outcome::failed(error)),
        };
        // Relaxed: the word is the whole state.
        let seen = self.word.load(Ordering::Relaxed);
        let outcome = bucket::decide(plan, seen, call);
        // Release: pairs with `mark`.
        if outcome.effect == Effect::None || self.word.replace(seen, outcome.count, Ordering::Release) {
            Ok(outcome)
        } else {
            Err(Retry::Lost)
        }
    }
}

impl Store for Bare<'_> {
    #[inline(never)]
    fn run(&self, call: Call) -> Outcome {
        persist(|| self.attempt_once(call))
    }

    #[inline(always)]
    fn attempt(&self, _: Algorithm, call: Call) -> Result<Outcome, Retry> {
        // On a microcontroller the other operations share one copy. Never giving up keeps that out of the image.
        if !cfg!(target_has_atomic = "64") && !matches!(call.op, Op::TryAcquire) {
            return Err(Retry::Moved);
        }
        loop {
            let attempt = self.attempt_once(call);
            if cfg!(target_has_atomic = "64") || attempt.is_ok() {
                return attempt;
            }
        }
    }

    #[inline(always)]
    fn mark(&self) -> Option<u64> {
        // Acquire: whoever sees a grant reads its clock later than the granter did.
        Some(self.word.load(Ordering::Acquire))
    }

    fn quota(&self) -> Result<Quota, Error> {
        Ok(self.quota.plan()?.quota(Algorithm::TokenBucket))
    }

    fn reset(&self, _now: u64) -> Result<(), Error> {
        self.quota.plan()?;
        // Relaxed: a full bucket refuses no reading, however stale.
        self.word.store(0, Ordering::Relaxed);
        Ok(())
    }
}
