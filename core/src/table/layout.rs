//! Where each part of a table lies.
//!
//! ```text
//! header | two prepared quotas | padding | lines of 4 tags and 4 state words | rule records | a ring for each slot
//!        | in a file, each slot's whole hash | the overflow: its header, eviction times and cells
//! ```

use crate::algorithm::QUOTA_WORDS;
use crate::sync::Word;

// The header. Every decision reads its first cache line, and only setters and evictions write its second.
pub(super) const MAGIC: usize = 0;
pub(super) const SEED: usize = 1;
/// The lines, and in the upper half the overflow cells.
pub(super) const LINE_COUNT: usize = 3;
/// The words before the first line, plus [`KEEPS_HASHES`] if the table does.
pub(super) const PADDING: usize = 4;
pub(super) const EXTENT: usize = 5;
pub(super) const LOG_LENGTH: usize = 6;
// Buckets and fixed windows have no log.
pub(super) const ID: usize = LOG_LENGTH;
pub(super) const DATE: usize = LOG_LENGTH;
pub(super) const KEYS: usize = 7;
pub(super) const RULES: usize = 8;
/// A state word that names the quota for new keys. Its count is what the running sweep keeps, and otherwise 0.
pub(super) const DEFAULT_STATE: usize = 9;
pub(super) const LOCK: usize = 10;
/// No evicted key was busy after this time.
pub(super) const EVICTED_UNTIL: usize = 11;
pub(super) const RULES_IN_USE: usize = 12;
/// How many records have ever been used. The rest are untouched memory.
pub(super) const RECORDS_TOUCHED: usize = 13;
/// The first free record's number plus 1, or 0.
pub(super) const FREE_RECORD: usize = 14;
/// How many rules were ever made.
pub(super) const RULE_SERIAL: usize = 15;
pub(super) const HEADER_WORDS: usize = 16;

/// A tag holds too little of a hash to find the key's lines in a table of another size.
pub(super) const KEEPS_HASHES: u64 = LINE_WORDS as u64;

// The overflow's header.
/// 0 until a cell is first used, and then 1 + the calls that were decided on one.
pub(super) const CALLS: usize = 0;
pub(super) const DISPLACEMENTS: usize = 1;
pub(super) const OVERFLOW_HEADER_WORDS: usize = 2;

/// The eviction times in an overflow of so many cells.
pub(super) const fn eviction_groups(cells: u64) -> u64 {
    cells / 128 + 1
}

/// The words that every table starts with.
pub(super) const TABLE_START_WORDS: usize = HEADER_WORDS + 2 * QUOTA_WORDS;
/// The slots in a line.
pub(super) const LANES: usize = 4;
pub(super) const LINE_WORDS: usize = 2 * LANES;
/// A state word, a link and two prepared quotas.
pub(super) const RECORD_WORDS: usize = 2 + 2 * QUOTA_WORDS;

/// One cache line of slots.
pub(super) type Line = [Word; LINE_WORDS];
