//! The *election*, which gives a key exactly one slot, with nobody waiting for anybody.
//!
//! A caller tags a vacant slot and leaves it *pending*. Any caller with that key can then elect a pending slot: after
//! a fence it looks for rivals, yields to a lower one, and frees a higher one. Of two pending slots, the later fence
//! sees the other, so at most one becomes occupied. The lowest is never freed for a higher one, so one does.

use super::evict::Vacancy;
use super::slot::{FREE, Slot, Status, TAGGING, next_tag, offered};
use super::slots::Slots;
use crate::state::Miss;
use crate::sync::{Ordering, fence};
use crate::types::Error;

impl<'a> Slots<'a> {
    /// Makes a pending slot for the key in `vacancy`, and evicts the `surplus`.
    fn offer(&self, hash: u64, vacancy: Vacancy<'a>, surplus: Option<Vacancy<'a>>) -> Result<Slot<'a>, Miss> {
        if let Some(surplus) = surplus {
            self.evict(surplus, FREE);
        }
        if !self.evict(vacancy, TAGGING) {
            return Err(Miss::Torn);
        }
        let slot = vacancy.slot;
        // Relaxed: only whoever is tagging writes the tag, and the swap above has acquired the last such write.
        let tag = next_tag(hash, slot.tag_word.load(Ordering::Relaxed));
        if let Some(whole_hash) = self.hashes().and_then(|hashes| hashes.get(slot.index)) {
            // Relaxed: only a later opener of the file reads it.
            whole_hash.store(hash, Ordering::Relaxed);
        }
        // Release, both: they pair with `Slot::reload` and `fits`.
        slot.tag_word.store(tag, Ordering::Release);
        slot.word.store(offered(tag), Ordering::Release);
        Ok(Slot { tag, state: offered(tag), ..slot })
    }

    /// Why a key found no vacancy. The last one may have gone to this very key.
    pub(super) fn full(&self, hash: u64) -> Miss {
        self.locate(hash).map_or(Error::Full.into(), |_| Miss::Torn)
    }

    /// Whether the pending slot `ours` may become occupied.
    fn elect(&self, hash: u64, ours: Slot<'a>) -> bool {
        // SeqCst: pairs with a rival's fence here, and with those of `charge_stands` and of a sweep's slice.
        fence(Ordering::SeqCst);
        let rival = self.scan(hash, |slot| match slot.status() {
            Status::Keyless => false,
            Status::Pending if slot.index == ours.index => false,
            Status::Pending if slot.index > ours.index => !slot.replace(FREE),
            Status::Pending | Status::Occupied | Status::Rule => true,
        });
        rival.is_none()
    }
}

/// One call's tries to give a key a slot. Dropping it frees a slot that it offered in vain.
#[derive(Default)]
pub(super) struct Insertion<'a> {
    offered: Option<Slot<'a>>,
}

impl<'a> Insertion<'a> {
    /// An elected slot, given the pending one that `locate` has `found`, if any. With no vacancy it asks `make_room`.
    #[cfg_attr(target_pointer_width = "64", inline)]
    pub(super) fn elect(
        &mut self,
        slots: &Slots<'a>,
        hash: u64,
        found: Option<Slot<'a>>,
        now: u64,
        make_room: impl FnOnce(u64) -> Option<Vacancy<'a>>,
    ) -> Result<Slot<'a>, Miss> {
        if found.is_none() {
            let room = slots.vacancy(hash, now).or_else(|| Some((make_room(hash)?, None)));
            let (vacancy, surplus) = room.ok_or_else(|| slots.full(hash))?;
            *self = Self { offered: Some(slots.offer(hash, vacancy, surplus)?) };
        }
        found.or(self.offered).filter(|&slot| slots.elect(hash, slot)).ok_or(Miss::Torn)
    }
}

impl Drop for Insertion<'_> {
    #[inline]
    fn drop(&mut self) {
        // Relaxed: it only saves the swap when the slot has become occupied.
        if let Some(slot) = self.offered.filter(|slot| slot.word.load(Ordering::Relaxed) == slot.state) {
            slot.replace(FREE);
        }
    }
}
