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
use crate::plan::{LABEL, PLAN_WORDS, Plan};
use crate::raw::{Call, Op, Outcome, Retry, Verdict};
use crate::{Error, bucket};

/// The salt of a new limiter's plan 0.
pub(crate) const FIRST_SALT: u64 = 0b10;
/// Odd above the two low bits, so salts repeat only after 2^62 changes. It is 2^62 divided by the golden ratio,
/// which keeps any two nearby salts far apart.
const SALT_STEP: u64 = 0x278D_DE6E_5FD2_9F05 << 2;

pub(crate) type Plans = [[Word; PLAN_WORDS]; 2];

/// A state word and the plans that it chooses between.
#[derive(Clone, Copy)]
pub(crate) struct Live<'a> {
    pub(crate) word: &'a Word,
    pub(crate) plans: &'a Plans,
}

impl<'a> Live<'a> {
    #[inline(always)]
    pub(crate) fn load(self) -> u64 {
        // Acquire: pairs with the swap in `flip`, which follows the writes to the plan that it names.
        self.word.load(Ordering::Acquire)
    }

    #[inline(always)]
    fn plan(self, word: u64) -> Plan<'a, Word> {
        Plan(&self.plans[(word & 1) as usize])
    }

    /// Whether everything read since the word was `seen` belongs together.
    #[inline(always)]
    fn still(self, seen: u64) -> bool {
        // Acquire: pairs with the fence in `stage`. Whoever read a newer plan's field now sees a newer word.
        fence(Ordering::Acquire);
        // Relaxed: ordered by the fence.
        self.word.load(Ordering::Relaxed) == seen
    }

    #[inline(always)]
    fn swap(self, seen: u64, count: u64, salt: u64) -> bool {
        // Release: keeps this call's reads of the plan before a later setter's writes, and publishes a setter's plan.
        self.word.replace(seen, (count << 2).wrapping_add(salt), Ordering::Release)
    }

    /// One try at `call`.
    #[inline(always)]
    pub(crate) fn attempt(self, seen: u64, call: Call) -> Result<Outcome, Retry> {
        self.attempt_under(self.plan(seen), seen, call)
    }

    /// [`attempt`](Self::attempt) with the code doubled, so that reading the plan need not wait for the word.
    #[inline(always)]
    pub(crate) fn attempt_hot(self, seen: u64, call: Call) -> Result<Outcome, Retry> {
        if seen & 1 == 0 {
            self.attempt_under(self.plan(0), seen, call)
        } else {
            self.attempt_under(self.plan(1), seen, call)
        }
    }

    #[inline(always)]
    fn attempt_under(self, plan: Plan<'_, Word>, seen: u64, call: Call) -> Result<Outcome, Retry> {
        let salt = plan.label();
        let outcome = match call.op {
            Op::Cancel { salt: booked_under, .. } if booked_under != salt => Outcome::unchanged(Verdict::Limited, 0),
            _ => Outcome { salt, ..bucket::decide(plan, seen.wrapping_sub(salt) >> 2, call) },
        };
        if outcome.writes {
            if self.swap(seen, outcome.count, salt) { Ok(outcome) } else { Err(Retry::Lost) }
        } else if self.still(seen) {
            Ok(outcome)
        } else {
            Err(Retry::Moved)
        }
    }

    /// Reads the plan in force.
    pub(crate) fn read<T>(self, reader: impl Fn(Plan<'_, Word>) -> T) -> T {
        loop {
            let seen = self.load();
            let value = reader(self.plan(seen));
            if self.still(seen) {
                return value;
            }
        }
    }

    /// The plan in force, which only the holder of the setters' lock can keep.
    pub(crate) fn current(self, _: &Setter<'_>) -> Plan<'a, Word> {
        self.plan(self.load())
    }

    /// Writes `plan` beside `old`, where no word names it yet.
    pub(crate) fn stage(self, _: &Setter<'_>, old: Plan<'_, Word>, mut plan: [u64; PLAN_WORDS]) -> Plan<'a, Word> {
        plan[LABEL] = old.label().wrapping_add(SALT_STEP) ^ 1;
        let staged = self.plan(plan[LABEL]);
        // Release: pairs with the fence in `still`.
        fence(Ordering::Release);
        for (field, value) in staged.0.iter().zip(plan) {
            // Relaxed: published by the swap in `flip`.
            field.store(value, Ordering::Relaxed);
        }
        staged
    }

    /// Moves the word from `old` to `new` with its count converted, unless `convert` declines.
    pub(crate) fn flip(self, old: Plan<'_, Word>, new: Plan<'_, Word>, convert: impl Fn(u64) -> Option<u64>) -> bool {
        loop {
            let seen = self.load();
            let Some(count) = convert(seen.wrapping_sub(old.label()) >> 2) else { return false };
            if self.swap(seen, count, new.label()) {
                return true;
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
}

impl Drop for Setter<'_> {
    fn drop(&mut self) {
        // Release: pairs with the next setter's lock.
        self.0.store(0, Ordering::Release);
    }
}
