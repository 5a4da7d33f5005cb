//! Finding a key, by bucketed 4-choice hashing: it is in one of four lines, and most often in the first, its *home*.

use super::layout::{LANES, Line};
use super::slot::{Slot, Status, is_tag_of};
use super::slots::Slots;
use crate::math::SPREAD;
use crate::sync::Ordering;
use core::hint::select_unpredictable;

/// The top 32 bits of `hash`, scaled to below `count`.
#[inline]
pub(super) fn scale(hash: u64, count: usize) -> usize {
    (((hash >> 32) * u64::from(count as u32)) >> 32) as usize
}

/// The line that a key prefers. Its tag holds the hash's low bits, so this uses the high ones.
#[inline]
pub(super) fn home(lines: &[Line], hash: u64) -> usize {
    scale(hash, lines.len())
}

/// The lines that may hold a key: its home, and then one in each other quarter. Quarters are interleaved.
#[inline]
pub(super) fn candidates(lines: &[Line], hash: u64) -> [usize; 4] {
    let home = home(lines, hash);
    let mut mixed = hash;
    let mut away = |step: usize| {
        mixed = mixed.wrapping_mul(SPREAD);
        scale(mixed, lines.len() / 4) * 4 + (home + step) % 4
    };
    [home, away(1), away(2), away(3)]
}

#[inline]
fn fits(line: &Line, lane: usize, hash: u64) -> bool {
    // Acquire: a tag that has changed brings with it all that the slot's last key did.
    is_tag_of(hash, line[lane % LANES].load(Ordering::Acquire))
}

/// The index of a slot in line `number` whose tag fits `hash`, or else `otherwise`. It has no branch to mispredict.
#[inline]
fn tagged_or(line: &Line, number: usize, hash: u64, otherwise: usize) -> usize {
    let mut found = otherwise;
    for lane in 0..LANES {
        found = select_unpredictable(fits(line, lane, hash), number * LANES + lane, found);
    }
    found
}

/// The index of a slot away from home whose tag fits `hash`, or else one that no slot has.
#[inline(never)]
#[cfg_attr(pawl_portable, optimize(speed))]
fn tagged_away(lines: &[Line], hash: u64) -> usize {
    let [_, away @ ..] = candidates(lines, hash);
    // All three at once, so that their cache misses overlap.
    let mut found = usize::MAX;
    for number in away {
        found = lines.get(number).map_or(found, |line| tagged_or(line, number, hash, found));
    }
    found
}

impl<'a> Slots<'a> {
    /// A slot that was tagged with `hash`, and nearly always the only one. It may have been freed or taken since.
    #[cfg_attr(target_pointer_width = "64", inline(always))]
    pub(super) fn first_tagged(&self, hash: u64) -> Option<Slot<'a>> {
        let mut number = home(self.lines, hash);
        let mut line = self.lines.get(number)?;
        let mut lane = tagged_or(line, 0, hash, LANES);
        if lane == LANES {
            lane = tagged_away(self.lines, hash);
            number = lane / LANES;
            line = self.lines.get(number)?;
        }
        Some(Slot::load(line, number, lane))
    }

    /// Every slot that the key with this `hash` may have.
    pub(super) fn candidate_slots(&self, hash: u64) -> impl Iterator<Item = Slot<'a>> {
        let indexes = candidates(self.lines, hash).into_iter().flat_map(|line| line * LANES..(line + 1) * LANES);
        indexes.filter_map(|index| self.load(index))
    }

    /// The first of the slots tagged with `hash` that `wanted` accepts.
    #[inline]
    pub(super) fn scan(&self, hash: u64, mut wanted: impl FnMut(Slot<'a>) -> bool) -> Option<Slot<'a>> {
        for number in candidates(self.lines, hash) {
            let line = self.lines.get(number)?;
            for lane in (0..LANES).filter(|&lane| fits(line, lane, hash)) {
                let slot = Slot::load(line, number, lane);
                if slot.is_tagged(hash) && wanted(slot) {
                    return Some(slot);
                }
            }
        }
        None
    }

    /// The key's settled slot, or else its lowest pending one.
    #[cfg_attr(target_pointer_width = "64", inline(always))]
    pub(super) fn locate(&self, hash: u64) -> Option<Slot<'a>> {
        let first = self.first_tagged(hash)?;
        if first.holds(hash) { Some(first) } else { self.locate_among_several(hash) }
    }

    #[cold]
    fn locate_among_several(&self, hash: u64) -> Option<Slot<'a>> {
        let mut lowest: Option<Slot<'a>> = None;
        let settled = self.scan(hash, |slot| {
            if slot.status() == Status::Pending && lowest.is_none_or(|lowest| slot.index < lowest.index) {
                lowest = Some(slot);
            }
            slot.is_settled()
        });
        settled.or(lowest)
    }
}
