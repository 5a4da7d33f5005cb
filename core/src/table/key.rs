//! One key of a table, as the store of a limiter.

use super::config::{KEYS, MAGIC, SEED};
use super::find::{Insertion, matches};
use super::slots::{FREE, Slot, Slots, Use, is_tag_of, tenant};
use crate::layout::{self, Kind};
use crate::live::Live;
use crate::meter::Meter;
use crate::raw::{Call, Detail, Effect, Op, Outcome, Retry, Store, Verdict, persist};
use crate::{Algorithm, Error, FOREVER, Limiter, Quota, Word};
use siphasher::sip::SipHasher13;

/// The longest key, in bytes.
pub const MAX_KEY_LEN: usize = 1 << 16;

const BUCKETS: u64 = layout::magic(Kind::Table, Algorithm::TokenBucket as u8);

/// Where the state of [`Table::key`](crate::Table::key) lives.
#[derive(Clone, Copy)]
pub struct Key<'a> {
    memory: &'a [Word],
    hash: Result<u64, Error>,
}

// Not derived: the memory is large, and holds the seed.
impl core::fmt::Debug for Key<'_> {
    fn fmt(&self, formatter: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        formatter.debug_struct("Key").finish_non_exhaustive()
    }
}

impl<'a> Key<'a> {
    /// The table's magic number must have been checked.
    #[inline(always)]
    pub(super) fn new(memory: &'a [Word], key: &[u8]) -> Self {
        let hash = match memory.get(SEED..SEED + 2) {
            _ if key.len() > MAX_KEY_LEN => Err(Error::KeyTooLong),
            Some([first, second]) => {
                Ok(SipHasher13::new_with_keys(layout::fixed(first), layout::fixed(second)).hash(key))
            }
            _ => Err(Error::TooSmall),
        };
        Self { memory, hash }
    }

    #[inline(always)]
    pub(super) fn parts(&self) -> Result<(Slots<'a>, u64), Error> {
        Ok((Slots::new(self.memory)?, self.hash?))
    }

    pub(crate) fn is(&self, other: &Self) -> bool {
        self.memory.as_ptr() == other.memory.as_ptr() && self.hash == other.hash
    }

    /// The key's slot in a table of buckets, if its first matching tag leads there.
    #[inline(always)]
    fn live_bucket(&self) -> Option<(Live<'a>, u64)> {
        if layout::kind(self.memory.get(MAGIC)?) != BUCKETS {
            return None;
        }
        let (slots, hash) = (Slots::of(self.memory, Algorithm::TokenBucket).ok()?, self.hash.ok()?);
        let mut number = slots.home(hash);
        let mut lanes = matches(slots.lines.get(number)?, hash);
        if lanes == 0 {
            // All three at once, so that their cache misses overlap.
            let [_, away @ ..] = slots.candidates(hash);
            for candidate in away {
                let found = matches(slots.lines.get(candidate)?, hash);
                (number, lanes) = core::hint::select_unpredictable(found != 0, (candidate, found), (number, lanes));
            }
        }
        let slot = Slot::read(slots.lines.get(number)?, number, lanes.trailing_zeros() as usize);
        let meter = Meter::without_log(Algorithm::TokenBucket);
        let live = Live { word: slot.word, plans: slots.plans, tenant: tenant(slot.tag), meter };
        (is_tag_of(hash, slot.tag) && slot.usage() == Use::Live).then_some((live, slot.state))
    }
}

impl Limiter<Key<'_>> {
    /// Gives back `n` of a key's permits. More than are held is an error.
    pub fn release(&self, n: u64) -> Result<(), Error> {
        self.0.run(Call::quiet(Op::Release, n, 0)).done().map(drop)
    }
}

impl Store for Key<'_> {
    #[inline(never)]
    fn run(&self, call: Call) -> Outcome {
        match self.parts() {
            Ok((slots, hash)) => {
                let mut insertion = Insertion::default();
                persist(|| slots.attempt(hash, call, &mut insertion).unwrap_or_else(|error| Ok(Outcome::failed(error))))
            }
            Err(error) => Outcome::failed(error),
        }
    }

    #[inline(always)]
    fn first_try(&self, call: Call) -> Result<Outcome, Retry> {
        // On a microcontroller a second copy of the code costs more than it saves.
        let found = if cfg!(target_has_atomic = "64") { self.live_bucket() } else { None };
        let (live, seen) = found.ok_or(Retry::Moved)?;
        live.attempt_bucket(seen, call)
    }

    fn quota(&self) -> Result<Quota, Error> {
        let (slots, hash) = self.parts()?;
        while let Some(slot) = slots.locate(hash).filter(|slot| slot.usage() == Use::Rule) {
            if let Some(quota) = slots.read_rule(slot)?.and_then(|(live, seen)| live.quota_at(seen)) {
                return Ok(quota);
            }
        }
        slots.admits_any_key().map(|()| slots.default().quota())
    }

    fn reset(&self, now: u64) -> Result<(), Error> {
        let (slots, hash) = self.parts()?;
        loop {
            match slots.locate(hash).map(|slot| (slot, slot.usage())) {
                Some((slot, Use::Live)) if slot.replace(FREE) => return Ok(()),
                Some((slot, Use::Rule)) if slots.reset_rule(slot, now)? => return Ok(()),
                Some((_, Use::Live | Use::Rule)) => {}
                _ => return slots.admits_any_key(),
            }
        }
    }
}

type Attempt = Result<Result<Outcome, Retry>, Error>;

impl<'a> Slots<'a> {
    pub(super) fn admits_any_key(&self) -> Result<(), Error> {
        if self.setting(KEYS) == 0 { Err(Error::NoKey) } else { Ok(()) }
    }

    #[inline(always)]
    fn attempt(&self, hash: u64, call: Call, insertion: &mut Insertion<'a>) -> Attempt {
        let found = self.locate(hash);
        match found.map(|slot| (slot, slot.usage())) {
            Some((slot, Use::Live)) => Ok(self.live(slot).attempt(slot.state, call)),
            Some((slot, Use::Rule)) => {
                Ok(self.read_rule(slot)?.map_or(Err(Retry::Moved), |(live, seen)| live.attempt(seen, call)))
            }
            _ => self.attempt_absent(hash, found, call, insertion),
        }
    }

    /// An absent key equals a fresh one. It gets a slot only if the call has something to store.
    #[inline(never)]
    fn attempt_absent(
        &self,
        hash: u64,
        pending: Option<Slot<'a>>,
        call: Call,
        insertion: &mut Insertion<'a>,
    ) -> Attempt {
        self.admits_any_key()?;
        let default = self.default();
        let seen = default.load();
        let witness = default.witness(seen);
        let op = if call.op == Op::Peek { Op::TryAcquire } else { call.op };
        let trial = default.meter.decide(default.plan(seen), 0, Call { op, detail: Detail::Verdict, ..call }, witness);
        let Ok(trial) = trial else { return Ok(Err(Retry::Moved)) };

        if trial.effect != Effect::Store || call.op == Op::Peek {
            if trial.effect == Effect::Store && pending.is_none() && self.vacancy(hash, call.now).is_none() {
                return self.locate(hash).map(|_| Err(Retry::Moved)).ok_or(Error::Full);
            }
            let outcome = default.meter.decide(default.plan(seen), 0, call, witness);
            return Ok(outcome.and_then(|outcome| if witness.holds() { Ok(outcome) } else { Err(Retry::Moved) }));
        }

        let Some(slot) = insertion.elect(self, hash, pending, call.now)? else { return Ok(Err(Retry::Moved)) };
        // Only after the election are the plan and the horizon known to be recent enough.
        let (plan, now) = (default.plan(default.load()), call.now.max(self.horizon()));
        Ok(self.live(slot).attempt_from(plan, slot.state, 0, Call { now, ..call }).map(|mut outcome| {
            let reset_after = &mut outcome.decision.reset_after_ns;
            if outcome.verdict == Verdict::Admitted && !matches!(*reset_after, 0 | FOREVER) {
                *reset_after = reset_after.saturating_add(now - call.now);
            }
            outcome
        }))
    }
}
