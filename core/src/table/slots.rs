//! A table's memory, cut into its parts. The other modules add the protocols that use them.

use super::layout::*;
use super::slot::{Slot, slot_salt};
use crate::state::{
    Kind, QuotaCell, Quotas, Ring, Setter, View, algorithm_in, load_const, load_date, load_magic, magic,
};
use crate::state::{own_time, ring_words, split_quotas};
use crate::sync::Word;
use crate::types::{Algorithm, Error, Quota};

#[derive(Clone, Copy)]
pub(super) struct Slots<'a> {
    pub(super) algorithm: Algorithm,
    pub(super) header: &'a [Word; HEADER_WORDS],
    quotas: &'a Quotas,
    pub(super) lines: &'a [Line],
    /// The records, and all that follows them.
    pub(super) rest: &'a [Word],
}

impl<'a> Slots<'a> {
    #[inline]
    pub(super) fn new(memory: &'a [Word]) -> Result<Self, Error> {
        let found = load_magic(memory.first().ok_or(Error::TooSmall)?);
        Self::split(memory, algorithm_in(found, Kind::Table)?).ok_or(Error::TooSmall)
    }

    /// The parts of a table of this `algorithm`, if `memory` holds one.
    #[inline]
    pub(super) fn of(algorithm: Algorithm, memory: &'a [Word]) -> Option<Self> {
        let found = load_magic(&memory.first_chunk::<TABLE_START_WORDS>()?[MAGIC]);
        if found == magic(Kind::Table, algorithm as u8) { Self::split(memory, algorithm) } else { None }
    }

    #[inline]
    fn split(memory: &'a [Word], algorithm: Algorithm) -> Option<Self> {
        let (header, quotas, rest) = split_quotas(memory)?;
        let rest = rest.get(load_const(&header[PADDING]) as usize % LINE_WORDS..)?;
        let line_words = (load_const(&header[LINE_COUNT]) as u32 as usize).saturating_mul(LINE_WORDS);
        let (lines, rest) = rest.split_at_checked(line_words)?;
        Some(Self { algorithm, header, quotas, lines: lines.as_chunks().0, rest })
    }

    /// A word of the header that never changes.
    #[inline]
    pub(super) fn setting(&self, index: usize) -> u64 {
        self.header.get(index).map_or(0, load_const)
    }

    #[inline]
    pub(super) fn log_length(&self) -> u64 {
        if self.algorithm.has_log() { self.setting(LOG_LENGTH) } else { 0 }
    }

    #[inline]
    pub(super) fn overflow_cells(&self) -> u64 {
        self.setting(LINE_COUNT) >> 32
    }

    /// A caller's `time`, as the table's own.
    #[inline]
    pub(super) fn own_time(&self, time: u64) -> u64 {
        own_time(self.quotas, time)
    }

    /// An error in a table of rules alone.
    #[inline]
    pub(super) fn admits_any_key(&self) -> Result<(), Error> {
        if self.setting(KEYS) == 0 { Err(Error::NoKey) } else { Ok(()) }
    }

    /// `quota`, if this table can take it.
    pub(super) fn checked(&self, quota: Quota) -> Result<Quota, Error> {
        quota.checked_for(self.algorithm, self.log_length())
    }

    /// One lock covers all of a table's setters.
    pub(super) fn lock(&self) -> Result<Setter<'a>, Error> {
        Setter::try_lock(&self.header[LOCK])
    }

    pub(super) fn len(&self) -> usize {
        self.lines.len() * LANES
    }

    pub(super) fn load(&self, index: usize) -> Option<Slot<'a>> {
        Some(Slot::load(self.lines.get(index / LANES)?, index / LANES, index))
    }

    /// The ring of slot `index`.
    #[inline]
    pub(super) fn ring(&self, index: usize) -> Ring<'a> {
        if !self.algorithm.has_log() {
            return Ring::NONE;
        }
        let stamps = self.rest.get(self.ring_start(index)..).and_then(|rest| rest.get(..self.ring_places()));
        Ring { stamps: stamps.unwrap_or_default(), ..Ring::NONE }
    }

    #[inline]
    fn ring_places(&self) -> usize {
        ring_words(self.log_length()) as usize
    }

    #[inline]
    fn ring_start(&self, index: usize) -> usize {
        (self.setting(RULES) as usize).wrapping_mul(RECORD_WORDS).wrapping_add(index.wrapping_mul(self.ring_places()))
    }

    #[inline]
    pub(super) fn hashes_start(&self) -> usize {
        self.ring_start(self.len())
    }

    #[inline]
    pub(super) fn hashes_len(&self) -> usize {
        if self.setting(PADDING) & KEEPS_HASHES == 0 { 0 } else { self.len() }
    }

    /// The whole hash of each slot's key, if the table keeps those.
    #[inline]
    pub(super) fn hashes(&self) -> Option<&'a [Word]> {
        let count = Some(self.hashes_len()).filter(|&count| count != 0)?;
        self.rest.get(self.hashes_start()..)?.get(..count)
    }

    /// The table's quota, as a cell.
    #[inline]
    pub(super) fn default_cell(&self) -> QuotaCell<'a> {
        let (word, date) = (&self.header[DEFAULT_STATE], load_date(self.algorithm, &self.header[DATE]));
        QuotaCell { algorithm: self.algorithm, word, quotas: self.quotas, slot_salt: 0, ring: Ring::NONE, date }
    }

    /// The view of a key that has used nothing.
    #[inline]
    pub(super) fn default_view(&self) -> View<'a> {
        let mut view = self.default_cell().load();
        view.snapshot.state.count = 0;
        view
    }

    /// A slot, as a cell under the table's quota.
    #[inline]
    pub(super) fn cell(&self, slot: Slot<'a>) -> QuotaCell<'a> {
        QuotaCell {
            word: slot.word,
            slot_salt: slot_salt(slot.tag),
            ring: self.ring(slot.index),
            ..self.default_cell()
        }
    }
}
