//! A *slot* is the room for one key: a *tag*, which says whose it is, and a state word.
//!
//! ```text
//! tag          48 bits of the key's hash | 16 bits that count the keys which the slot has had
//!
//! state word   ...1x   occupied: a count under the table's quota, with more salt from the tag
//!              ...01   rule: the number of the key's record, and the rule's serial
//!              ..100   pending: a copy of the tag, offered as this key's slot
//!               1000   tagging: one caller has the slot, and is clearing its ring or writing its tag
//!                  0   free
//! ```

use super::layout::{LANES, Line};
use crate::math::SPREAD;
use crate::sync::{Ordering, Word};

pub(super) const FREE: u64 = 0;
pub(super) const TAGGING: u64 = 0b1000;
const REUSE_BITS: u32 = 16;

/// The tag for `hash`, in a slot whose tag was `old`.
pub(super) fn next_tag(hash: u64, old: u64) -> u64 {
    hash << REUSE_BITS | u64::from((old as u16).wrapping_add(1))
}

pub(super) fn is_tag_of(hash: u64, tag: u64) -> bool {
    (tag ^ hash << REUSE_BITS) >> REUSE_BITS == 0
}

/// The low 48 bits of the hash that a tag is for.
pub(super) fn hash_in(tag: u64) -> u64 {
    tag >> REUSE_BITS
}

/// The state word of a pending slot.
pub(super) fn offered(tag: u64) -> u64 {
    tag << 3 | 0b100
}

/// The number of the record that a rule's state word names.
pub(super) fn record_in(state: u64) -> usize {
    (state >> 2) as u32 as usize
}

pub(super) fn rule(record: usize, serial: u64) -> u64 {
    serial << 34 | (record as u64) << 2 | 0b01
}

/// Salt that differs for every `user` of a word, so that a stalled call cannot charge the next one.
pub(super) fn slot_salt(user: u64) -> u64 {
    user.wrapping_mul(SPREAD << 2)
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Status {
    /// Free, or being tagged.
    Keyless,
    Pending,
    Occupied,
    Rule,
}

/// A slot, and what it held at one instant.
#[derive(Clone, Copy)]
pub(super) struct Slot<'a> {
    pub(super) index: usize,
    pub(super) tag_word: &'a Word,
    pub(super) word: &'a Word,
    pub(super) tag: u64,
    pub(super) state: u64,
}

impl<'a> Slot<'a> {
    /// The slot at `lane` of `line`, which is line `number`.
    #[inline]
    pub(super) fn load(line: &'a Line, number: usize, lane: usize) -> Self {
        Self::assumed(line, number, lane, FREE).reload()
    }

    /// That slot, taken to hold `state`.
    #[inline]
    pub(super) fn assumed(line: &'a Line, number: usize, lane: usize, state: u64) -> Self {
        let lane = lane % LANES;
        Self { index: number * LANES + lane, tag_word: &line[lane], word: &line[LANES + lane], tag: 0, state }
    }

    /// What the slot holds now.
    #[inline]
    pub(super) fn reload(self) -> Self {
        loop {
            // Acquire, both: they pair with the stores in `offer`, so a state between two equal tags belongs to them.
            let tag = self.tag_word.load(Ordering::Acquire);
            let state = self.word.load(Ordering::Acquire);
            // Relaxed: the load above keeps it after, and an equal tag has been acquired already.
            if self.tag_word.load(Ordering::Relaxed) == tag {
                return Self { tag, state, ..self };
            }
        }
    }

    #[inline]
    pub(super) fn status(self) -> Status {
        match self.state {
            state if state & 0b10 != 0 => Status::Occupied,
            state if state & 0b01 != 0 => Status::Rule,
            state if state == offered(self.tag) => Status::Pending,
            _ => Status::Keyless,
        }
    }

    /// Whether it is occupied or a rule.
    pub(super) fn is_settled(self) -> bool {
        self.state & 0b11 != 0
    }

    #[inline]
    pub(super) fn is_tagged(self, hash: u64) -> bool {
        is_tag_of(hash, self.tag)
    }

    /// Whether it is the settled slot of the key with this `hash`.
    #[inline]
    pub(super) fn holds(self, hash: u64) -> bool {
        self.is_tagged(hash) && self.is_settled()
    }

    /// The number of a rule's record.
    pub(super) fn record(self) -> usize {
        record_in(self.state)
    }

    /// Stores `next`, unless the state word has changed.
    pub(super) fn replace(self, next: u64) -> bool {
        // Release: publishes a rule's record, and `EVICTED_UNTIL`. Acquire: passes on the last key's release of permits.
        self.word.replace(self.state, next, Ordering::AcqRel)
    }
}
