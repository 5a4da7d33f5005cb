//! One key of a table, as the store of a limiter.

use super::config::{KEYS, MAGIC, SEED};
use super::find::{Insertion, matches};
use super::slots::{FREE, Slot, Slots, Use, is_tag_of};
use crate::layout::{self, Kind};
use crate::live::Live;
use crate::raw::{Call, Effect, Op, Outcome, Retry, Store, Verdict, persist};
use crate::{Algorithm, Error, Limiter, Quota, Word};
use core::hash::Hasher;
use siphasher::sip::SipHasher13;

/// The longest key, in bytes.
pub const MAX_KEY_LEN: usize = 1 << 16;

const BUCKETS: u64 = layout::magic(Kind::Table, Algorithm::TokenBucket as u8);

/// SipHash-1-3 of `key`. Fed in integers, the hasher inlines and stays in registers, which its `hash` does not.
#[inline(always)]
fn hash(first_seed: u64, second_seed: u64, key: &[u8]) -> u64 {
    let mut hasher = SipHasher13::new_with_keys(first_seed, second_seed);
    if !cfg!(all(target_pointer_width = "64", target_endian = "little")) {
        return hasher.hash(key);
    }
    let (words, mut tail) = key.as_chunks();
    for &word in words {
        hasher.write_u64(u64::from_le_bytes(word));
    }
    if let Some((&part, rest)) = tail.split_first_chunk() {
        hasher.write_u32(u32::from_le_bytes(part));
        tail = rest;
    }
    if let Some((&part, rest)) = tail.split_first_chunk() {
        hasher.write_u16(u16::from_le_bytes(part));
        tail = rest;
    }
    if let [last] = *tail {
        hasher.write_u8(last);
    }
    hasher.finish()
}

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
    #[cfg_attr(target_has_atomic = "64", inline(always))]
    pub(super) fn new(memory: &'a [Word], key: &[u8]) -> Self {
        let hash = match memory.get(SEED..SEED + 2) {
            _ if key.len() > MAX_KEY_LEN => Err(Error::KeyTooLong),
            Some([first, second]) => Ok(hash(layout::fixed(first), layout::fixed(second), key)),
            _ => Err(Error::TooSmall),
        };
        Self { memory, hash }
    }

    #[cfg_attr(target_has_atomic = "64", inline(always))]
    pub(super) fn parts(&self) -> Result<(Slots<'a>, u64), Error> {
        Ok((Slots::new(self.memory)?, self.hash?))
    }

    pub(crate) fn is(&self, other: &Self) -> bool {
        self.memory.as_ptr() == other.memory.as_ptr() && self.hash == other.hash
    }

    /// The key's limiter and word in a table of buckets, if its first matching tag leads there.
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
        match slot.usage() {
            _ if !is_tag_of(hash, slot.tag) => None,
            Use::Live => Some((slots.live(slot), slot.state)),
            Use::Rule => slots.read_rule(slot).ok()?,
            _ => None,
        }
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
        let (slots, hash) = match self.parts() {
            Ok(parts) => parts,
            Err(error) => return Outcome::failed(error),
        };
        let mut insertion = Insertion::default();
        persist(
            #[inline(always)]
            || slots.attempt(hash, call, &mut insertion),
        )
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

/// `?`, where an error is an outcome.
macro_rules! or_fail {
    ($result:expr) => {
        match $result {
            Ok(value) => value,
            Err(error) => return Ok(Outcome::failed(error)),
        }
    };
}

impl<'a> Slots<'a> {
    pub(super) fn admits_any_key(&self) -> Result<(), Error> {
        if self.setting(KEYS) == 0 { Err(Error::NoKey) } else { Ok(()) }
    }

    #[inline(always)]
    fn attempt(&self, hash: u64, call: Call, insertion: &mut Insertion<'a>) -> Result<Outcome, Retry> {
        let found = self.locate(hash);
        let mut now = call.now;
        let (live, seen, plan, count);
        if let Some(slot) = found.filter(|slot| slot.usage() != Use::Pending) {
            (live, seen) = match slot.usage() {
                Use::Rule => or_fail!(self.read_rule(slot)).ok_or(Retry::Moved)?,
                _ => (self.live(slot), slot.state),
            };
            (plan, count) = (live.plan(seen), live.count(seen));
            // A slot's log cannot forgive a grant, but if that is all it ever held, the slot can go.
            let sole_grant = Op::Cancel { count: call.n, salt: live.salt(plan) };
            if self.algorithm == Algorithm::SlidingWindow
                && call.op == sole_grant
                && count == call.n
                && slot.usage() == Use::Live
            {
                return slot.replace(FREE).then_some(Outcome::unchanged(Verdict::Admitted, 0)).ok_or(Retry::Lost);
            }
        } else {
            or_fail!(self.admits_any_key());
            let default = self.default();
            let surely_stores = call.op == Op::TryAcquire && default.meter.fits(default.plan(default.load()), call.n);
            if !surely_stores && let Some(outcome) = self.answer_absent(hash, found.is_some(), &call)? {
                return Ok(outcome);
            }
            let slot = or_fail!(insertion.elect(self, hash, found, now)).ok_or(Retry::Moved)?;
            // Only after the election are the plan and the horizon known to be recent enough.
            (live, seen, plan, count) = (self.live(slot), slot.state, default.plan(default.load()), 0);
            now = now.max(self.horizon());
        }
        let mut outcome = live.attempt_from(plan, seen, count, Call { now, ..call })?;
        // `del` leaves a record's word alone, and the slot's next tenant stamps the same ring.
        let deleted = |slot: Slot<'a>| slot.usage() == Use::Rule && slot.again().state != slot.state;
        if outcome.effect == Effect::None && found.is_some_and(deleted) {
            return Err(Retry::Moved);
        }
        if outcome.decision.reset_after_ns != 0 {
            outcome.decision.reset_after_ns = outcome.decision.reset_after_ns.saturating_add(now - call.now);
        }
        Ok(outcome)
    }

    /// The answer for an absent key, which equals a fresh one; `None` if the call needs a slot to store something.
    #[inline(never)]
    fn answer_absent(&self, hash: u64, pending: bool, call: &Call) -> Result<Option<Outcome>, Retry> {
        let default = self.default();
        let seen = default.load();
        let (plan, witness) = (default.plan(seen), default.witness(seen));
        let mut outcome = default.meter.decide(plan, 0, *call, witness)?;
        if outcome.effect == Effect::Store {
            return Ok(None);
        }
        let would_store = call.op == Op::Peek && call.n != 0 && outcome.verdict == Verdict::Admitted;
        if would_store && !pending && self.vacancy(hash, call.now).is_none() {
            outcome = self.locate(hash).map_or(Ok(Outcome::failed(Error::Full)), |_| Err(Retry::Moved))?;
        }
        if witness.holds() { Ok(Some(outcome)) } else { Err(Retry::Moved) }
    }
}

#[cfg(all(test, not(loom)))]
#[test]
fn hash_is_siphash_1_3() {
    let bytes: [u8; 40] = core::array::from_fn(|i| (i * 37 + 1) as u8);
    for len in 0..bytes.len() {
        assert_eq!(hash(3, 5, &bytes[..len]), SipHasher13::new_with_keys(3, 5).hash(&bytes[..len]));
    }
}
