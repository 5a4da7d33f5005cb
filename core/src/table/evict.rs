//! Finding room for a new key, and evicting idle keys to make it.
//!
//! An idle key equals one that is absent, but only from the time at which it became idle. So an eviction raises
//! `EVICTED_UNTIL` to that time, and no new key is dated earlier: one that comes back with a stale time gains nothing.

use super::layout::{EVICTED_UNTIL, LANES, Line};
use super::lookup::{candidates, home};
use super::slot::{FREE, Slot, Status, TAGGING, hash_in};
use super::slots::Slots;
use crate::sync::{Ordering, Word};
use core::hint::select_unpredictable;

/// A line takes a fourth key only as a last resort, which is what keeps room for all in the other three.
const PREFERRED_LOAD: usize = LANES - 1;

/// A slot that can be taken: a free one, or one whose key has been idle since this time.
#[derive(Clone, Copy)]
pub(super) struct Vacancy<'a> {
    pub(super) slot: Slot<'a>,
    pub(super) idle_since: u64,
}

/// What one line holds, as plain numbers, so that choosing among its lanes needs no branches.
#[derive(Clone, Copy)]
struct LineUsage {
    number: usize,
    busy: usize,
    free: usize,
    tags: [u64; LANES],
    states: [u64; LANES],
    /// Lower for the lanes to take first: when a key became idle, or else [`FREE_RANK`] or [`BUSY_RANK`].
    ranks: [u64; LANES],
}

const BUSY_RANK: u64 = u64::MAX;
const FREE_RANK: u64 = u64::MAX - 1;

/// How many slots of `line` are not free, and a lane that is.
fn load_of(line: &Line) -> (usize, usize) {
    let (mut load, mut free_lane) = (0, 0);
    for lane in 0..LANES {
        // Relaxed: only a hint. Taking the slot is a swap from `FREE`.
        let free = line[LANES + lane].load(Ordering::Relaxed) == FREE;
        (load, free_lane) = (load + usize::from(!free), select_unpredictable(free, lane, free_lane));
    }
    (load, free_lane)
}

impl<'a> Slots<'a> {
    /// The word that records the evictions of the key with this `hash`, among others.
    #[inline]
    fn eviction_time(&self, hash: u64) -> &'a Word {
        self.overflow().and_then(|overflow| overflow.evicted_until(hash)).unwrap_or(&self.header[EVICTED_UNTIL])
    }

    /// The time before which a new key must not be dated.
    #[inline]
    pub(super) fn evicted_until(&self, hash: u64) -> u64 {
        // Relaxed: the election has acquired the slot that the key was evicted from.
        let load = |time: &Word| time.load(Ordering::Relaxed);
        load(self.eviction_time(hash)).max(load(&self.header[EVICTED_UNTIL]))
    }

    /// Takes a vacancy, and leaves `next` in its state word.
    pub(super) fn evict(&self, Vacancy { slot, idle_since }: Vacancy<'a>, next: u64) -> bool {
        if idle_since != 0 {
            // Relaxed: published by the swap below.
            self.eviction_time(hash_in(slot.tag)).raise(idle_since, Ordering::Relaxed);
        }
        self.vacate(slot, next)
    }

    /// Stores `next` in a slot, unless that has changed, and leaves nothing in its ring for the next key to inherit.
    #[inline]
    pub(super) fn vacate(&self, slot: Slot<'a>, next: u64) -> bool {
        if self.algorithm.has_log() && slot.is_settled() { self.vacate_ring(slot, next) } else { slot.replace(next) }
    }

    fn vacate_ring(&self, slot: Slot<'a>, next: u64) -> bool {
        // Read first: once the slot is tagging, a sweep passes it by, and its quota can be overwritten.
        let mut head = self.cell(slot).view(slot.state).snapshot.state.count;
        if !slot.replace(TAGGING) {
            return false;
        }
        if let (Status::Rule, Ok(cell)) = (slot.status(), self.rule_cell(slot)) {
            // A swap reads the latest count, where a load might not.
            head = cell.commit(cell.load().quota, |old| Some(old.snapshot.state.count)).unwrap_or(0);
        }
        self.ring(slot.index).clear(self.algorithm, head);
        // Release: pairs with the swap that next takes the slot.
        slot.word.store(next, Ordering::Release);
        true
    }

    /// The time from which `slot` has been occupied by an idle key, if it is at `now`.
    #[cfg_attr(target_pointer_width = "64", inline(always))]
    pub(super) fn idle_since(&self, slot: Slot<'a>, now: u64) -> Option<u64> {
        if slot.status() != Status::Occupied {
            return None;
        }
        // A torn quota can misjudge this, but then the state word has changed, and the eviction fails.
        self.cell(slot).view(slot.state).counted().idle_since(now)
    }

    /// Where a new key should go, and an idle key to evict beside it.
    ///
    /// Idle keys can all become busy again where they are. So a line's load counts them too: otherwise a table that
    /// filled while quiet would refuse keys in the next rush.
    pub(super) fn vacancy(&self, hash: u64, now: u64) -> Option<(Vacancy<'a>, Option<Vacancy<'a>>)> {
        let mut number = home(self.lines, hash);
        let (mut load, mut lane) = load_of(self.lines.get(number)?);
        if load >= PREFERRED_LOAD {
            let [_, away @ ..] = candidates(self.lines, hash);
            for other in away {
                let (less, free) = load_of(self.lines.get(other)?);
                (load, lane, number) = select_unpredictable(less < load, (less, free, other), (load, lane, number));
            }
        }
        if load < PREFERRED_LOAD {
            let slot = Slot::assumed(self.lines.get(number)?, number, lane, FREE);
            return Some((Vacancy { slot, idle_since: 0 }, None));
        }

        let mut best: Option<LineUsage> = None;
        for (choice, number) in candidates(self.lines, hash).into_iter().enumerate() {
            let usage = self.line_usage(number, now)?;
            if best.is_none_or(|best| usage.busy < best.busy) {
                best = Some(usage);
            }
            if choice == 0 && usage.busy < PREFERRED_LOAD {
                break;
            }
        }
        let mut best = best?;
        let vacancy = self.pick(&mut best)?;
        Some((vacancy, if best.free == 0 { self.pick(&mut best) } else { None }))
    }

    fn line_usage(&self, number: usize, now: u64) -> Option<LineUsage> {
        let line = self.lines.get(number)?;
        let mut usage =
            LineUsage { number, busy: 0, free: 0, tags: [0; LANES], states: [FREE; LANES], ranks: [BUSY_RANK; LANES] };
        for lane in 0..LANES {
            let slot = Slot::load(line, number, lane);
            let not_idle = if slot.state == FREE { FREE_RANK } else { BUSY_RANK };
            let rank = self.idle_since(slot, now.min(FREE_RANK - 1)).unwrap_or(not_idle);
            (usage.tags[lane], usage.states[lane], usage.ranks[lane]) = (slot.tag, slot.state, rank);
            usage.busy += usize::from(rank == BUSY_RANK);
            usage.free += usize::from(rank == FREE_RANK);
        }
        Some(usage)
    }

    /// Takes the best lane out of `usage`: the one whose key has been idle longest, or else a free one.
    #[cfg_attr(target_pointer_width = "64", inline)]
    fn pick(&self, usage: &mut LineUsage) -> Option<Vacancy<'a>> {
        let better = |a: usize, b: usize| select_unpredictable(usage.ranks[b % LANES] < usage.ranks[a % LANES], b, a);
        let lane = better(better(0, 1), better(2, 3)) % LANES;
        let rank = core::mem::replace(&mut usage.ranks[lane], BUSY_RANK);
        let slot = Slot::assumed(self.lines.get(usage.number)?, usage.number, lane, usage.states[lane]);
        let slot = Slot { tag: usage.tags[lane], ..slot };
        (rank != BUSY_RANK).then_some(Vacancy { slot, idle_since: if rank == FREE_RANK { 0 } else { rank } })
    }
}
