//! A table's memory, seen as slots. Each is a *tag*, which says whose it is, and a state word.
//!
//! ```text
//! tag     48 bits of the key's hash | 16 bits that count the slot's tenants
//! state   ...1x   live: the word of `live.rs`, further salted by the tag
//!         ...01   rule: a record's number and a serial
//!         ..100   pending: the tag, offered as this key's slot
//!          1000   claimed: its tag is being written
//!             0   free
//! ```

use super::config::*;
use crate::atomic::{Ordering, Word};
use crate::layout::{self, Kind, fixed};
use crate::live::{Live, Plans, split_plans};
use crate::log::{Log, ring_words};
use crate::meter::Meter;
use crate::{Algorithm, Error};

pub(super) const FREE: u64 = 0;
pub(super) const CLAIMED: u64 = 0b1000;
const TENANCY_BITS: u32 = 16;
/// An odd multiplier that spreads every bit upwards.
pub(super) const SPREAD: u64 = 0x9E37_79B9_7F4A_7C15;

pub(super) type Line = [Word; LINE_WORDS];

/// The next tag of a slot whose tag was `old`.
#[inline]
pub(super) fn next_tag(hash: u64, old: u64) -> u64 {
    hash << TENANCY_BITS | u64::from((old as u16).wrapping_add(1))
}

#[inline(always)]
pub(super) fn is_tag_of(hash: u64, tag: u64) -> bool {
    (tag ^ hash << TENANCY_BITS) >> TENANCY_BITS == 0
}

#[inline]
pub(super) fn pending(tag: u64) -> u64 {
    tag << 3 | 0b100
}

pub(super) fn rule(record: usize, serial: u64) -> u64 {
    serial << 34 | (record as u64) << 2 | 0b01
}

/// Salt that differs for every `identity`, so that a stalled call cannot charge a word's next tenant.
#[inline(always)]
pub(super) fn tenant(identity: u64) -> u64 {
    identity.wrapping_mul(SPREAD << 2)
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Use {
    /// Free, or claimed and not yet tagged.
    Keyless,
    Pending,
    Live,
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
    #[cfg_attr(target_has_atomic = "64", inline(always))]
    pub(super) fn read(line: &'a Line, number: usize, lane: usize) -> Self {
        Self::unread(line, number, lane).again()
    }

    /// A slot that is taken to be free.
    #[inline(always)]
    pub(super) fn unread(line: &'a Line, number: usize, lane: usize) -> Self {
        let lane = lane % LANES;
        Self { index: number * LANES + lane, tag_word: &line[lane], word: &line[LANES + lane], tag: 0, state: FREE }
    }

    #[inline(always)]
    pub(super) fn is_tagged(self, hash: u64) -> bool {
        is_tag_of(hash, self.tag)
    }

    /// What the slot holds now.
    #[cfg_attr(target_has_atomic = "64", inline(always))]
    pub(super) fn again(self) -> Self {
        loop {
            // Acquire, both: they pair with the stores in `claim`, so a state between two equal tags is theirs.
            let tag = self.tag_word.load(Ordering::Acquire);
            let state = self.word.load(Ordering::Acquire);
            // Relaxed: the load above keeps it after, and an equal tag has been acquired already.
            if self.tag_word.load(Ordering::Relaxed) == tag {
                return Self { tag, state, ..self };
            }
        }
    }

    #[cfg_attr(target_has_atomic = "64", inline(always))]
    pub(super) fn usage(self) -> Use {
        match self.state {
            state if state & 0b10 != 0 => Use::Live,
            state if state & 0b01 != 0 => Use::Rule,
            state if state == pending(self.tag) => Use::Pending,
            _ => Use::Keyless,
        }
    }

    /// Whether it is live or a rule.
    #[inline(always)]
    pub(super) fn is_settled(self) -> bool {
        self.state & 0b11 != 0
    }

    /// The number of a rule's record.
    #[inline(always)]
    pub(super) fn record(self) -> usize {
        (self.state >> 2) as u32 as usize
    }

    /// Moves the state on from what was read.
    #[inline]
    pub(super) fn replace(self, next: u64) -> bool {
        // Release: publishes a rule's record, and the horizon. Acquire: carries on the last tenant's release of permits.
        self.word.replace(self.state, next, Ordering::AcqRel)
    }
}

/// A table's parts.
#[derive(Clone, Copy)]
pub(super) struct Slots<'a> {
    pub(super) header: &'a [Word; HEADER_WORDS],
    pub(super) plans: &'a Plans,
    pub(super) lines: &'a [Line],
    /// The records, and then the rings.
    pub(super) rest: &'a [Word],
    pub(super) algorithm: Algorithm,
}

impl<'a> Slots<'a> {
    #[cfg_attr(target_has_atomic = "64", inline(always))]
    pub(super) fn new(memory: &'a [Word]) -> Result<Self, Error> {
        Self::of(memory, layout::algorithm(memory.first().ok_or(Error::TooSmall)?, Kind::Table)?)
    }

    /// The parts of a whole table of this `algorithm`.
    #[inline(always)]
    pub(super) fn at(memory: &'a [Word], algorithm: Algorithm) -> Option<Self> {
        let magic = &memory.first_chunk::<TABLE_START_WORDS>()?[MAGIC];
        if layout::is(magic, Kind::Table, algorithm) { Self::of(memory, algorithm).ok() } else { None }
    }

    #[inline(always)]
    fn of(memory: &'a [Word], algorithm: Algorithm) -> Result<Self, Error> {
        let (header, plans, rest) = split_plans(memory).ok_or(Error::TooSmall)?;
        let rest = rest.get(fixed(&header[PADDING]) as usize % LINE_WORDS..).ok_or(Error::TooSmall)?;
        let line_words = (fixed(&header[LINE_COUNT]) as u32 as usize).saturating_mul(LINE_WORDS);
        let (lines, rest) = rest.split_at_checked(line_words).ok_or(Error::TooSmall)?;
        Ok(Self { header, plans, lines: lines.as_chunks().0, rest, algorithm })
    }

    #[cfg_attr(target_has_atomic = "64", inline(always))]
    pub(super) fn setting(&self, index: usize) -> u64 {
        self.header.get(index).map_or(0, fixed)
    }

    /// Every slot of line `number`.
    #[cfg_attr(target_has_atomic = "64", inline(always))]
    pub(super) fn line(&self, number: usize) -> impl Iterator<Item = Slot<'a>> + use<'a> {
        self.lines
            .get(number)
            .into_iter()
            .flat_map(move |line| (0..LANES).map(move |lane| Slot::read(line, number, lane)))
    }

    /// The algorithm, with the ring of slot `index`.
    #[cfg_attr(target_has_atomic = "64", inline(always))]
    pub(super) fn meter(&self, index: usize) -> Meter<'a> {
        let mut meter = Meter::without_log(self.algorithm);
        if self.algorithm == Algorithm::SlidingWindow {
            let words = ring_words(self.setting(LOG_LENGTH)) as usize;
            let start =
                (self.setting(RULES) as usize).wrapping_mul(RECORD_WORDS).wrapping_add(index.wrapping_mul(words));
            let ring = self.rest.get(start..).and_then(|rest| rest.get(..words));
            meter.log = Log { ring: ring.unwrap_or_default(), pardon: None };
        }
        meter
    }

    /// A slot as a limiter under the table's quota.
    #[cfg_attr(target_has_atomic = "64", inline(always))]
    pub(super) fn live(&self, slot: Slot<'a>) -> Live<'a> {
        Live { word: slot.word, plans: self.plans, tenant: tenant(slot.tag), meter: self.meter(slot.index) }
    }

    /// The table's quota, as a limiter that is never used.
    #[cfg_attr(target_has_atomic = "64", inline(always))]
    pub(super) fn default(&self) -> Live<'a> {
        Live { word: &self.header[DEFAULT], plans: self.plans, tenant: 0, meter: Meter::without_log(self.algorithm) }
    }
}
