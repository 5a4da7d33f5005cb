//! One key of a table, as the store of a limiter.

use super::config::{KEYS, SEED, TABLE_START_WORDS};
use super::hash::hash;
use super::insert::Insertion;
use super::slots::{FREE, Slot, Slots, Use};
use crate::layout;
use crate::raw::{Call, Detail, Effect, Op, Outcome, Verdict};
use crate::store::{Retry, Store, persist, run_hot};
use crate::{Algorithm, Error, Limiter, Quota, Word};

/// The longest key, in bytes.
pub const MAX_KEY_LEN: usize = 1 << 16;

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
        let hash = match memory.first_chunk::<TABLE_START_WORDS>() {
            _ if key.len() > MAX_KEY_LEN => Err(Error::KeyTooLong),
            Some(start) => Ok(hash(layout::fixed(&start[SEED]), layout::fixed(&start[SEED + 1]), key)),
            None => Err(Error::TooSmall),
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
}

impl Limiter<Key<'_>> {
    /// Gives back `n` of a key's permits. More than are held is an error.
    #[inline]
    pub fn release(&self, n: u64) -> Result<(), Error> {
        run_hot(&self.0, move || Call::quiet(Op::Release, n, 0), Outcome::done).map(drop)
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
        persist(|| match slots.locate(hash) {
            Some(slot) if slot.is_settled() => slots.attempt_settled(slot, call),
            pending => slots.attempt_absent(hash, pending, call, &mut insertion),
        })
    }

    #[cfg_attr(not(any(debug_assertions, loom)), inline(always))]
    fn attempt(&self, algorithm: Algorithm, call: Call) -> Result<Outcome, Retry> {
        // On a microcontroller a second copy of the code costs more than it saves.
        let (true, Ok(hash)) = (cfg!(target_has_atomic = "64"), self.hash) else { return Err(Retry::Moved) };
        let slots = Slots::at(self.memory, algorithm).ok_or(Retry::Algorithm)?;
        match slots.first_tagged(hash) {
            // Callers that meet on a key seldom meet again, so only a second loss is worth a pause.
            Some(slot) if slot.is_tagged(hash) && slot.is_settled() => {
                slots.attempt_settled(slot, call).or(Err(Retry::Moved))
            }
            None if matches!(call.op, Op::TryAcquire) => {
                Ok(first_use(self.memory, hash, call.n, call.now, call.detail)?.unpacked())
            }
            _ => Err(Retry::Moved),
        }
    }

    #[inline(always)]
    fn mark(&self) -> Option<u64> {
        // Only a bucket minds a stale time: a window charges it to the newest time that it knows.
        Slots::at(self.memory, Algorithm::TokenBucket).is_none().then_some(0)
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

/// One try at a `TryAcquire` on a key that no tag fits. It takes scalars, so that callers keep theirs in registers.
#[inline(never)]
fn first_use(memory: &[Word], hash: u64, n: u64, now: u64, detail: Detail) -> Result<Outcome, Retry> {
    let call = Call { op: Op::TryAcquire, n, now, detail };
    or_fail!(Slots::new(memory)).attempt_absent(hash, None, call, &mut Insertion::default())
}

impl<'a> Slots<'a> {
    #[inline]
    pub(super) fn admits_any_key(&self) -> Result<(), Error> {
        if self.setting(KEYS) == 0 { Err(Error::NoKey) } else { Ok(()) }
    }

    /// One try on a key's live or rule slot.
    #[cfg_attr(not(any(debug_assertions, loom)), inline(always))]
    fn attempt_settled(&self, slot: Slot<'a>, call: Call) -> Result<Outcome, Retry> {
        let is_rule = slot.usage() == Use::Rule;
        let (live, seen) =
            if is_rule { or_fail!(self.read_rule(slot)).ok_or(Retry::Moved)? } else { (self.live(slot), slot.state) };
        if self.algorithm != Algorithm::SlidingWindow {
            return live.attempt_early(seen, call);
        }
        // A slot's log cannot forgive a grant, but if that is all it ever held, the slot can go.
        if let Op::Cancel { count, salt } = call.op
            && !is_rule
            && (count, salt) == (live.count(seen), live.salt(live.plan(seen)))
            && count == call.n
        {
            return slot.replace(FREE).then_some(Outcome::unchanged(Verdict::Admitted, 0)).ok_or(Retry::Lost);
        }
        let outcome = live.attempt(seen, call)?;
        // `del` leaves a record's word alone, and the slot's next tenant stamps the same ring.
        let deleted = is_rule && outcome.effect == Effect::None && slot.again().state != slot.state;
        if deleted { Err(Retry::Moved) } else { Ok(outcome) }
    }

    /// One try on a key that has no slot, or only a `pending` one.
    #[cfg_attr(not(any(debug_assertions, loom)), inline(always))]
    fn attempt_absent(
        &self,
        hash: u64,
        pending: Option<Slot<'a>>,
        call: Call,
        insertion: &mut Insertion<'a>,
    ) -> Result<Outcome, Retry> {
        or_fail!(self.admits_any_key());
        let default = self.default();
        let surely_stores =
            matches!(call.op, Op::TryAcquire) && default.meter.fits(default.plan(default.load()), call.n);
        if !surely_stores && let Some(outcome) = self.answer_absent(hash, pending.is_some(), call)? {
            return Ok(outcome);
        }
        let slot = or_fail!(insertion.elect(self, hash, pending, call.now)).ok_or(Retry::Moved)?;
        // Only after the election are the plan and the horizon known to be recent enough.
        let (live, plan) = (self.live(slot), default.plan(default.load()));
        let now = call.now.max(self.horizon());
        let mut outcome = live.attempt_from(plan, slot.state, 0, live.salt(plan), Call { now, ..call })?;
        if outcome.decision.reset_after_ns != 0 {
            outcome.decision.reset_after_ns = outcome.decision.reset_after_ns.saturating_add(now - call.now);
        }
        Ok(outcome)
    }

    /// The answer for an absent key, which equals a fresh one; `None` if the call needs a slot to store something.
    #[inline(never)]
    fn answer_absent(&self, hash: u64, pending: bool, call: Call) -> Result<Option<Outcome>, Retry> {
        let default = self.default();
        let seen = default.load();
        let (plan, witness) = (default.plan(seen), default.witness(seen));
        let mut outcome = default.meter.decide(plan, 0, call, witness)?;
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
