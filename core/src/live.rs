//! The protocol that lets a quota change under running decisions.
//!
//! There are two plans. The state word holds the count, and says which plan it is counted in:
//!
//! ```text
//! word = (count << 2) + salt        salt = 62 bits that differ for every quota, 1, the plan's index
//! ```
//!
//! A decision loads the word, reads that plan, and swaps in its result. A setter fills the other plan, and swaps in
//! the converted count under a new salt. So the plan that the word names is never written, and no word recurs under
//! another quota: a swap that succeeds, or a word that is still the same, proves that the plan was read whole.

use crate::atomic::{Ordering, Word, fence};
use crate::meter::Meter;
use crate::plan::{self, Field, LABEL, PLAN_WORDS, Plan};
use crate::raw::{Call, Effect, Op, Outcome, Retry, Verdict};
use crate::{Algorithm, Error, Quota};

/// The salt of a new limiter's plan 0.
pub(crate) const FIRST_SALT: u64 = 0b10;
/// Odd above the two low bits, so salts repeat only after 2^62 changes. It is 2^62 divided by the golden ratio,
/// which keeps any two nearby salts far apart.
const SALT_STEP: u64 = 0x278D_DE6E_5FD2_9F05 << 2;

pub(crate) type Plans = [[Word; PLAN_WORDS]; 2];

/// The `N` words at the start of `words`, the two plans that come next, and what follows them.
#[inline(always)]
pub(crate) fn split_plans<const N: usize>(words: &[Word]) -> Option<(&[Word; N], &Plans, &[Word])> {
    let (start, rest) = words.split_at_checked(N + 2 * PLAN_WORDS)?;
    let (header, plans) = start.split_first_chunk()?;
    Some((header, plans.as_chunks().0.first_chunk()?, rest))
}

#[inline(always)]
fn count_in(word: u64, salt: u64) -> u64 {
    word.wrapping_sub(salt) >> 2
}

/// A word, and the value that a call has based its work on.
#[derive(Clone, Copy)]
pub(crate) struct Witness<'a> {
    word: &'a Word,
    seen: u64,
}

impl Witness<'_> {
    /// Whether everything read since the word was seen belongs together.
    #[cfg_attr(target_has_atomic = "64", inline(always))]
    pub(crate) fn holds(self) -> bool {
        // Acquire: pairs with the fence in `stage`, and with a log's writes. Whoever read a newer stamp,
        // forgiven count or plan's field now sees a newer word.
        fence(Ordering::Acquire);
        // Relaxed: ordered by the fence.
        self.word.load(Ordering::Relaxed) == self.seen
    }
}

/// A state word and the plans that it chooses between.
#[derive(Clone, Copy)]
pub(crate) struct Live<'a> {
    pub(crate) word: &'a Word,
    pub(crate) plans: &'a Plans,
    /// Further salt, for a word that serves one key after another. Its two low bits are zero.
    pub(crate) tenant: u64,
    pub(crate) meter: Meter<'a>,
}

impl<'a> Live<'a> {
    #[inline(always)]
    pub(crate) fn load(self) -> u64 {
        // Acquire: pairs with `swap`, which follows the writes to the plan that it names.
        self.word.load(Ordering::Acquire)
    }

    #[inline(always)]
    pub(crate) fn plan(self, word: u64) -> Plan<'a, Word> {
        Plan(&self.plans[(word & 1) as usize])
    }

    #[inline(always)]
    pub(crate) fn salt(self, plan: Plan<'_, Word>) -> u64 {
        plan.label().wrapping_add(self.tenant)
    }

    /// The count in `word`.
    #[cfg_attr(target_has_atomic = "64", inline(always))]
    pub(crate) fn count(self, word: u64) -> u64 {
        count_in(word, self.salt(self.plan(word)))
    }

    #[inline(always)]
    pub(crate) fn witness(self, seen: u64) -> Witness<'a> {
        Witness { word: self.word, seen }
    }

    #[cfg_attr(target_has_atomic = "64", inline(always))]
    fn swap(self, seen: u64, count: u64, salt: u64) -> bool {
        // Release: keeps this call's reads of the plan before a later setter's writes, and publishes a setter's plan
        // and a log's stamps. Acquire: the word may have left `seen` and come back, with a permit changing hands.
        self.word.replace(seen, (count << 2).wrapping_add(salt), Ordering::AcqRel)
    }

    /// Moves the word from `seen` to `count` under `plan`.
    pub(crate) fn swap_under(self, seen: u64, count: u64, plan: Plan<'_, Word>) -> bool {
        self.swap(seen, count, self.salt(plan))
    }

    /// One try at `call`.
    #[inline(always)]
    pub(crate) fn attempt(self, seen: u64, call: Call) -> Result<Outcome, Retry> {
        self.attempt_under(self.plan(seen), seen, call)
    }

    #[cfg_attr(not(any(debug_assertions, loom)), inline(always))]
    fn attempt_under(self, plan: Plan<'_, Word>, seen: u64, call: Call) -> Result<Outcome, Retry> {
        let salt = self.salt(plan);
        self.attempt_from(plan, seen, count_in(seen, salt), salt, call)
    }

    /// One try at `call`, taking the word's value `seen` to stand for `count` under `plan`, whose salt is `salt`.
    #[cfg_attr(target_has_atomic = "64", inline(always))]
    #[cfg_attr(not(target_has_atomic = "64"), inline(never))]
    pub(crate) fn attempt_from(
        self,
        plan: Plan<'_, Word>,
        seen: u64,
        count: u64,
        salt: u64,
        call: Call,
    ) -> Result<Outcome, Retry> {
        let outcome = match call.op {
            // Permits go back whatever has happened since.
            Op::Cancel { salt: booked_under, .. }
                if booked_under != salt && self.meter.algorithm != Algorithm::Permits =>
            {
                Outcome::unchanged(Verdict::Limited, count)
            }
            _ => self.meter.decide(plan, count, call, self.witness(seen))?,
        };
        self.commit(seen, outcome, salt)
    }

    /// One try at a `TryAcquire`, inlined on a microcontroller too, where it then takes half the stack.
    #[inline(always)]
    pub(crate) fn attempt_inline(self, seen: u64, call: Call) -> Result<Outcome, Retry> {
        let plan = self.plan(seen);
        let salt = self.salt(plan);
        self.commit(seen, self.meter.decide_inline(plan, count_in(seen, salt), call, self.witness(seen))?, salt)
    }

    #[inline(always)]
    fn commit(self, seen: u64, outcome: Outcome, salt: u64) -> Result<Outcome, Retry> {
        match outcome.effect {
            Effect::Store if !self.swap(seen, outcome.count, salt) => Err(Retry::Lost),
            Effect::None if !self.witness(seen).holds() => Err(Retry::Moved),
            _ => Ok(Outcome { salt, ..outcome }),
        }
    }

    /// [`attempt`](Self::attempt), with the code doubled, so that reading the plan need not wait for the word.
    #[inline(always)]
    pub(crate) fn attempt_early(self, seen: u64, call: Call) -> Result<Outcome, Retry> {
        if !cfg!(target_has_atomic = "64") || self.meter.algorithm == Algorithm::SlidingWindow {
            // A microcontroller runs in order, and a log waits for its ring anyway.
            self.attempt(seen, call)
        } else if seen & 1 == 0 {
            self.attempt_under(self.plan(0), seen, call)
        } else {
            self.attempt_under(self.plan(1), seen, call)
        }
    }

    /// The quota that `seen` names, unless the word has moved.
    pub(crate) fn quota_at(self, seen: u64) -> Option<Quota> {
        let quota = self.plan(seen).quota(self.meter.algorithm);
        self.witness(seen).holds().then_some(quota)
    }

    /// The quota in force.
    pub(crate) fn quota(self) -> Quota {
        loop {
            if let Some(quota) = self.quota_at(self.load()) {
                return quota;
            }
        }
    }

    /// Checks all that follows from the quota in force. Damage that leaves another valid quota, origin or count passes.
    pub(crate) fn verify(self, log_length: u64) -> Result<(), Error> {
        loop {
            let seen = self.load();
            // Copied first, so that a busy limiter's word has little time to move.
            let plan = self.plan(seen).0.each_ref().map(Field::get);
            let counted = (plan[LABEL] ^ seen) & 0b11 == 0 && self.meter.log.forgiven() <= self.count(seen);
            if self.witness(seen).holds() {
                let sound = counted && Plan(&plan).is_sound(self.meter.algorithm, log_length);
                return if sound { Ok(()) } else { Err(Error::Damaged) };
            }
        }
    }

    /// The plan in force, which only the holder of the setters' lock can keep.
    pub(crate) fn current(self, _: &Setter<'_>) -> Plan<'a, Word> {
        self.plan(self.load())
    }

    /// Prepares `quota` beside the plan in force, where no word names it yet.
    ///
    /// The new plan starts at `since`, not at the old origin: that is what keeps rounding from minting tokens.
    pub(crate) fn stage(self, setter: &Setter<'_>, quota: &Quota, since: u64, grid: u64) -> Plan<'a, Word> {
        let mut plan = plan::prepare(quota, since, grid);
        plan[LABEL] = self.current(setter).label().wrapping_add(SALT_STEP) ^ 1;
        let staged = self.plan(plan[LABEL]);
        // Release: pairs with the fence in `holds`.
        fence(Ordering::Release);
        for (field, value) in staged.0.iter().zip(plan) {
            // Relaxed: published by the swap that first names this plan.
            field.store(value, Ordering::Relaxed);
        }
        staged
    }

    /// Moves the word to the staged plan `new` with its count converted, unless `convert` declines.
    pub(crate) fn flip(self, new: Plan<'_, Word>, convert: impl Fn(u64) -> Option<u64>) -> Option<u64> {
        loop {
            let seen = self.load();
            let count = convert(self.count(seen))?;
            if self.swap_under(seen, count, new) {
                return Some(count);
            }
        }
    }
}

/// The lock that setters take, and decisions ignore.
pub(crate) struct Setter<'a>(&'a Word);

impl<'a> Setter<'a> {
    pub(crate) fn try_lock(lock: &'a Word) -> Result<Self, Error> {
        // Acquire: pairs with the last setter's unlock.
        if lock.replace(0, 1, Ordering::Acquire) { Ok(Self(lock)) } else { Err(Error::Busy) }
    }

    /// Takes over the lock from a setter that will never run again.
    pub(crate) fn inherit(lock: &'a Word) -> Self {
        // Acquire: if the lock turns out to be free, this pairs with the last unlock as `try_lock` does.
        lock.replace(0, 1, Ordering::Acquire);
        Self(lock)
    }

    /// Leaves the lock held, for a [`resume`](Self::resume) with the same nonzero `progress`.
    pub(crate) fn suspend(self, progress: usize) {
        // Release: whoever resumes, and so every later setter, sees the slots that this slice moved.
        self.0.store((progress as u64) << 1, Ordering::Release);
        core::mem::forget(self);
    }

    pub(crate) fn resume(lock: &'a Word, progress: usize) -> Result<Self, Error> {
        let suspended = (progress as u64).saturating_mul(2);
        // Relaxed: the caller goes on to `sweep`, whose fence pairs with `suspend`.
        if lock.replace(suspended, 1, Ordering::Relaxed) { Ok(Self(lock)) } else { Err(Error::Mismatch) }
    }
}

impl Drop for Setter<'_> {
    fn drop(&mut self) {
        // Release: pairs with the next setter's lock.
        self.0.store(0, Ordering::Release);
    }
}
