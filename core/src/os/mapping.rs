//! Memory from `mmap`.

use crate::sync::Word;
use core::ops::Range;
use memmap2::MmapRaw;
use std::fs::File;

/// Memory that the system has mapped: a private table, or the state in a file that processes share.
///
/// Every process that can write to such a file is trusted: one that truncates it crashes the others.
#[derive(Debug)]
pub struct Mapping {
    map: MmapRaw,
    /// In words, and within the map.
    range: Range<usize>,
    /// Its lock tells other openers that this process is alive.
    pub(super) file: Option<File>,
}

impl Mapping {
    pub(super) fn new(map: MmapRaw) -> Self {
        Self { range: 0..map.len() / size_of::<Word>(), map, file: None }
    }

    /// Only these words of it.
    pub(super) fn narrowed(self, words: Range<usize>) -> Self {
        assert!(words.start <= words.end && words.end <= self.range.end);
        Self { range: words, ..self }
    }
}

impl AsRef<[Word]> for Mapping {
    #[inline]
    #[expect(unsafe_code)]
    fn as_ref(&self) -> &[Word] {
        let Range { start, end } = self.range;
        // SAFETY: the map is page-aligned, holds the range, and lives as long as `self`. Any bits are a valid `Word`, and
        // atomics allow others to write.
        unsafe { core::slice::from_raw_parts(self.map.as_ptr().cast::<Word>().add(start), end - start) }
    }
}
