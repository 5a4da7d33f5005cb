//! The protocol that gives a key exactly one slot, with nobody waiting for anybody.
//!
//! A caller *claims* a slot and leaves it *pending*. Any caller with that key can then *elect* a pending slot: after a
//! fence it looks for rivals, yields to a lower one, and frees a higher one. Of two pending slots, the later fence sees
//! the other, so at most one goes live; and the lowest is never freed for a higher one, so one does.

use super::config::{HORIZON, LANES};
use super::lookup::{candidates, home};
use super::slots::{CLAIMED, FREE, Line, Slot, Slots, Use, next_tag, pending};
use crate::Error;
use crate::atomic::{Ordering, fence};
use core::hint::select_unpredictable;

/// A line takes a fourth key only as a last resort, which is what keeps room for all in the other three.
const COMFORTABLE: usize = LANES - 1;

/// A slot that can be taken: a free one, or one whose key has been as new since this time.
#[derive(Clone, Copy)]
pub(super) struct Vacancy<'a> {
    slot: Slot<'a>,
    since: u64,
}

/// What one line holds. Plain numbers, so that choosing among its lanes needs no branches.
#[derive(Clone, Copy)]
struct Census {
    number: usize,
    busy: usize,
    free: usize,
    states: [u64; LANES],
    /// Lower for the lanes to take first: when an idle entry became so, or else [`EMPTY`] or [`BUSY`].
    ranks: [u64; LANES],
}

const BUSY: u64 = u64::MAX;
const EMPTY: u64 = u64::MAX - 1;

/// How many slots of `line` are not free, and a lane that is.
#[inline(always)]
fn room(line: &Line) -> (usize, usize) {
    let (mut held, mut free_lane) = (0, 0);
    for lane in 0..LANES {
        // Relaxed: only a hint. Taking the slot is a swap from `FREE`.
        let free = line[LANES + lane].load(Ordering::Relaxed) == FREE;
        (held, free_lane) = (held + usize::from(!free), select_unpredictable(free, lane, free_lane));
    }
    (held, free_lane)
}

impl<'a> Slots<'a> {
    /// Whether the pending slot `ours` may go live. If not, start over from [`locate`](Self::locate).
    #[cfg_attr(target_has_atomic = "64", inline(always))]
    fn elect(&self, hash: u64, ours: Slot<'a>) -> bool {
        // SeqCst: pairs with a rival's fence here, and with the fence before a sweep.
        fence(Ordering::SeqCst);
        // If the one tag is not ours, ours has been taken, and the swap that would make it live fails.
        cfg!(target_has_atomic = "64") && self.count_tagged(hash) == 1 || self.unseat_rivals(hash, ours.index)
    }

    /// Frees the key's pending slots above the one at `index`. It says whether that leaves no rival.
    #[cold]
    fn unseat_rivals(self, hash: u64, index: usize) -> bool {
        let rival = self.scan(hash, |slot| match slot.usage() {
            Use::Keyless => false,
            Use::Pending if slot.index == index => false,
            Use::Pending if slot.index > index => !slot.replace(FREE),
            _ => true,
        });
        rival.is_none()
    }

    /// The time before which a new key must not be dated: it may be an evicted one, coming back with a stale time.
    #[inline]
    pub(super) fn horizon(&self) -> u64 {
        // Relaxed: the election has acquired the slot that the key was evicted from.
        self.header[HORIZON].load(Ordering::Relaxed)
    }

    /// Takes a vacancy from its tenant.
    #[cfg_attr(target_has_atomic = "64", inline(always))]
    pub(super) fn evict(&self, Vacancy { slot, since }: Vacancy<'a>, next: u64) -> bool {
        // Relaxed: published by the swap below.
        self.header[HORIZON].raise(since, Ordering::Relaxed);
        slot.replace(next)
    }

    /// `slot` as a vacancy, if it is live and equals a fresh one.
    #[cfg_attr(target_has_atomic = "64", inline(always))]
    pub(super) fn idle(&self, slot: Slot<'a>, now: u64) -> Option<Vacancy<'a>> {
        if slot.usage() != Use::Live {
            return None;
        }
        // A torn plan can misjudge this, but then the word has moved, and the eviction fails.
        let live = self.live(slot);
        let since = live.meter.fresh_since(live.plan(slot.state), live.count(slot.state), now)?;
        Some(Vacancy { slot, since })
    }

    #[cfg_attr(all(target_has_atomic = "64", not(any(debug_assertions, loom))), inline(always))]
    fn census(&self, number: usize, now: u64) -> Option<Census> {
        let line = self.lines.get(number)?;
        let mut census = Census { number, busy: 0, free: 0, states: [FREE; LANES], ranks: [BUSY; LANES] };
        for lane in 0..LANES {
            let slot = Slot::read(line, number, lane);
            let unused = if slot.state == FREE { EMPTY } else { BUSY };
            let rank = self.idle(slot, now.min(EMPTY - 1)).map_or(unused, |idle| idle.since);
            (census.states[lane], census.ranks[lane]) = (slot.state, rank);
            census.busy += usize::from(rank == BUSY);
            census.free += usize::from(rank == EMPTY);
        }
        Some(census)
    }

    /// Takes the best lane out of `census`: the entry that has been idle longest, or else a free one.
    #[cfg_attr(target_has_atomic = "64", inline(always))]
    fn pick(&self, census: &mut Census) -> Option<Vacancy<'a>> {
        let better = |a: usize, b: usize| select_unpredictable(census.ranks[b % LANES] < census.ranks[a % LANES], b, a);
        let lane = better(better(0, 1), better(2, 3)) % LANES;
        let rank = core::mem::replace(&mut census.ranks[lane], BUSY);
        let slot =
            Slot { state: census.states[lane], ..Slot::unread(self.lines.get(census.number)?, census.number, lane) };
        (rank != BUSY).then_some(Vacancy { slot, since: if rank == EMPTY { 0 } else { rank } })
    }

    /// Where a new key should go, and an idle entry to clear beside it.
    ///
    /// Idle entries can all become busy again where they are. So lines are kept comfortable by what they hold, not
    /// just by what is busy: otherwise a table that filled while quiet would refuse keys in the next rush.
    #[cfg_attr(all(target_has_atomic = "64", not(any(debug_assertions, loom))), inline(always))]
    pub(super) fn vacancy(&self, hash: u64, now: u64) -> Option<(Vacancy<'a>, Option<Vacancy<'a>>)> {
        let mut number = home(self.lines, hash);
        let (mut held, mut lane) = room(self.lines.get(number)?);
        if held >= COMFORTABLE {
            let [_, away @ ..] = candidates(self.lines, hash);
            for candidate in away {
                let (fewer, free) = room(self.lines.get(candidate)?);
                (held, lane, number) =
                    select_unpredictable(fewer < held, (fewer, free, candidate), (held, lane, number));
            }
        }
        if held < COMFORTABLE {
            return Some((Vacancy { slot: Slot::unread(self.lines.get(number)?, number, lane), since: 0 }, None));
        }

        let mut best: Option<Census> = None;
        for (rank, number) in candidates(self.lines, hash).into_iter().enumerate() {
            let census = self.census(number, now)?;
            if best.is_none_or(|best| census.busy < best.busy) {
                best = Some(census);
            }
            if rank == 0 && census.busy < COMFORTABLE {
                break;
            }
        }
        let mut best = best?;
        let vacancy = self.pick(&mut best)?;
        Some((vacancy, if best.free == 0 { self.pick(&mut best) } else { None }))
    }

    /// Makes a pending slot for the key; `None` if it lost a race.
    #[cfg_attr(target_has_atomic = "64", inline(always))]
    fn claim(&self, hash: u64, now: u64) -> Result<Option<Slot<'a>>, Error> {
        let Some((vacancy, surplus)) = self.vacancy(hash, now) else {
            // The last room may have gone to this very key.
            return self.locate(hash).map(|_| None).ok_or(Error::Full);
        };
        if let Some(surplus) = surplus {
            self.evict(surplus, FREE);
        }
        if !self.evict(vacancy, CLAIMED) {
            return Ok(None);
        }
        let slot = vacancy.slot;
        // Relaxed: only a claimer writes the tag, and the swap above has acquired the last one's write.
        let tag = next_tag(hash, slot.tag_word.load(Ordering::Relaxed));
        // Release, both: they pair with `Slot::again` and `fits`.
        slot.tag_word.store(tag, Ordering::Release);
        slot.word.store(pending(tag), Ordering::Release);
        Ok(Some(Slot { tag, state: pending(tag), ..slot }))
    }
}

/// One call's attempts to give a key a slot. Dropping it frees a slot that it claimed in vain.
#[derive(Default)]
pub(super) struct Insertion<'a> {
    claimed: Option<Slot<'a>>,
}

impl<'a> Insertion<'a> {
    /// A pending slot that may go live, given the one that `locate` found, if any. `None` means start over.
    #[cfg_attr(all(target_has_atomic = "64", not(any(debug_assertions, loom))), inline(always))]
    pub(super) fn elect(
        &mut self,
        slots: &Slots<'a>,
        hash: u64,
        found: Option<Slot<'a>>,
        now: u64,
    ) -> Result<Option<Slot<'a>>, Error> {
        if found.is_none() {
            *self = Self { claimed: slots.claim(hash, now)? };
        }
        let Some(slot) = found.or(self.claimed) else { return Ok(None) };
        Ok(slots.elect(hash, slot).then_some(slot))
    }
}

impl Drop for Insertion<'_> {
    #[inline]
    fn drop(&mut self) {
        // Relaxed: it only saves the swap when the slot has gone live.
        if let Some(slot) = self.claimed.filter(|slot| slot.word.load(Ordering::Relaxed) == slot.state) {
            slot.replace(FREE);
        }
    }
}
