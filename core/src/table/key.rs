//! One key of a table, as the store of a limiter.

use super::layout::{DATE, HEADER_WORDS, ID, LOCK, SEED, TABLE_START_WORDS};
use super::search;
use super::slot::{FREE, Status};
use super::slots::Slots;
use crate::algorithm::{Keep, Time};
use crate::limiter::{Limiter, Storage};
use crate::math::hash;
use crate::state::{Miss, Operation, State, View, bucket_id, load_const, own_time, split_quotas, until_done};
use crate::sync::Word;
use crate::types::{Algorithm, Error, Quota};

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
    #[cfg_attr(target_pointer_width = "64", inline(always))]
    pub(crate) fn new(memory: &'a [Word], key: &[u8]) -> Self {
        let hash = match memory.first_chunk::<TABLE_START_WORDS>() {
            _ if key.len() > MAX_KEY_LEN => Err(Error::KeyTooLong),
            Some(start) => Ok(hash(load_const(&start[SEED]), load_const(&start[SEED + 1]), key)),
            None => Err(Error::TooSmall),
        };
        Self { memory, hash }
    }

    pub(super) fn unhashed(memory: &'a [Word]) -> Self {
        Self { memory, hash: Err(Error::NoKey) }
    }

    #[inline]
    pub(super) fn parts(&self) -> Result<(Slots<'a>, u64), Error> {
        Ok((Slots::new(self.memory)?, self.hash?))
    }

    #[inline]
    pub(crate) fn is(&self, other: &Self) -> bool {
        self.memory.as_ptr() == other.memory.as_ptr() && self.hash == other.hash
    }

    /// Undoes a grant that `left` this state, if that is all that the key's log has ever held. A key's log
    /// records no refunds, but its slot can go.
    pub(crate) fn undo_only_grant(&self, left: State) -> bool {
        let Ok((slots, hash)) = self.parts() else { return false };
        let slot = if slots.algorithm == Algorithm::SlidingWindow { slots.locate(hash) } else { None };
        slot.is_some_and(|slot| slot.state == left.salted() && slots.vacate(slot, FREE))
    }

    /// The lines that may hold this key, so that models can pick keys that collide.
    #[cfg(all(test, loom))]
    pub(crate) fn candidates(&self) -> Result<[usize; 4], Error> {
        self.parts().map(|(slots, hash)| super::lookup::candidates(slots.lines, hash))
    }

    /// Evicts this key if it is idle at `now`, as a new key would.
    #[cfg(all(test, loom))]
    pub(crate) fn evict(&self, now: u64) -> Result<bool, Error> {
        let (slots, hash) = self.parts()?;
        let vacancy = |slot| Some(super::evict::Vacancy { slot, idle_since: slots.idle_since(slot, now)? });
        Ok(slots.locate(hash).and_then(vacancy).is_some_and(|vacancy| slots.evict(vacancy, FREE)))
    }

    /// Takes this key's free slots for good, as callers that die while tagging do. So models need no crowd of keys.
    #[cfg(all(test, loom))]
    pub(crate) fn jam(&self) -> Result<(), Error> {
        let (slots, hash) = self.parts()?;
        for slot in slots.candidate_slots(hash).filter(|slot| slot.state == FREE) {
            slot.replace(super::slot::TAGGING);
        }
        Ok(())
    }
}

impl Limiter<Key<'_>> {
    /// Gives back `n` of a key's permits. More than are held is an error.
    pub fn release(&self, n: u64) -> Result<(), Error> {
        let hash = self.0.hash?;
        let slots = Slots::of(Algorithm::Permits, self.0.memory).ok_or(Error::Unsupported)?;
        until_done(|| {
            let view = match slots.locate(hash).filter(|slot| slot.is_settled()) {
                Some(slot) => slots.view(slot)?,
                None => slots.admits_any_key().map(|()| slots.default_view())?,
            };
            view.update(Time::at(0), move |it, _| Ok((it.release(n)?, ())))
        })
    }

    /// Whether the key has no slot, and would find none at `now`. A call on it then goes to its overflow cell, or in a
    /// table with none is [`Error::Full`].
    pub fn overflows(&self, now: u64) -> Result<bool, Error> {
        let (slots, hash) = self.0.parts()?;
        let has_no_slot = slots.admits_any_key().is_ok() && slots.locate(hash).is_none();
        Ok(has_no_slot && slots.vacancy(hash, slots.own_time(now)).is_none())
    }
}

impl Storage for Key<'_> {
    type Field = Word;

    #[inline(never)]
    fn update<T, E: From<Error>>(&self, now: u64, operation: impl Operation<Word, T, E>) -> Result<T, E> {
        let (slots, hash) = self.parts()?;
        search::update(slots, hash, slots.own_time(now), operation)
    }

    #[cfg_attr(not(any(debug_assertions, loom)), inline(always))]
    fn update_inline<T, E: From<Error>>(&self, now: u64, operation: impl Operation<Word, T, E>) -> Result<T, E> {
        if let Some(view) = self.bucket_view()
            && let Ok(answer) = view.update(Time::at(self.own_time(now)), operation)
        {
            return answer;
        }
        // On a copy, so that only this path needs the key in memory.
        { *self }.update(now, operation)
    }

    #[cfg_attr(target_pointer_width = "64", inline(always))]
    fn bucket_view(&self) -> Option<View<'_>> {
        let (slots, hash) = (Slots::of(Algorithm::TokenBucket, self.memory)?, self.hash.ok()?);
        slots.view_unless_retired(slots.first_tagged(hash).filter(|slot| slot.holds(hash))?).ok().map(View::of_bucket)
    }

    fn quota_in_force(&self) -> Result<Quota, Error> {
        let (slots, hash) = self.parts()?;
        until_done(|| {
            let view = match slots.locate(hash).filter(|slot| slot.status() == Status::Rule) {
                Some(slot) => slots.view(slot)?,
                None => slots.admits_any_key().map(|()| slots.default_cell().load())?,
            };
            let quota = view.stated();
            view.snapshot.validate().map(|()| Ok(quota))
        })
    }

    fn forget_usage(&self, now: u64) -> Result<(), Error> {
        let (slots, hash) = self.parts()?;
        until_done(|| match slots.locate(hash).filter(|slot| slot.is_settled()) {
            Some(slot) if slot.status() == Status::Rule => {
                slots.renew_rule(&slots.lock()?, slot, Keep::Nothing, slots.own_time(now)).map(Ok)
            }
            Some(slot) if slots.algorithm != Algorithm::Permits && !slots.vacate(slot, FREE) => Err(Miss::Torn),
            _ => Ok(slots.admits_any_key()),
        })
    }

    /// The table's id, plus an even number that stands for the key.
    fn id(&self, assign_at: Option<u64>) -> Result<u64, Error> {
        let (slots, hash) = self.parts()?;
        let table = bucket_id(slots.algorithm, &slots.header[ID], assign_at);
        Ok(if table == 0 { 0 } else { table.wrapping_add(hash << 1) })
    }

    #[inline]
    fn own_time(&self, time: u64) -> u64 {
        split_quotas::<HEADER_WORDS>(self.memory).map_or(time, |(_, quotas, _)| own_time(quotas, time))
    }

    #[inline]
    fn date_word(&self) -> Option<&Word> {
        Slots::of(Algorithm::FixedWindow, self.memory).map(|slots| &slots.header[DATE])
    }

    fn lock_word(&self) -> Option<&Word> {
        self.memory.get(LOCK)
    }

    /// A window charges a stale call to the newest time that it knows.
    #[inline]
    fn minds_stale_time(&self) -> bool {
        Slots::of(Algorithm::TokenBucket, self.memory).is_some()
    }
}
