//! Memory from `mmap`.

use crate::sync::Word;

/// Memory that the system has mapped: a private table, or a file that processes share.
///
/// Put a file where a reboot clears it, such as `/dev/shm`, because the monotonic clock starts again then.
/// Every process that can write to it is trusted: one that truncates it crashes the others.
#[derive(Debug)]
pub struct Mapping(pub(super) memmap2::MmapRaw);

impl AsRef<[Word]> for Mapping {
    #[inline]
    #[expect(unsafe_code)]
    fn as_ref(&self) -> &[Word] {
        // SAFETY: the mapping is page-aligned and lives as long as `self`. Any bits are a valid `Word`, and atomics
        // allow others to write.
        unsafe { core::slice::from_raw_parts(self.0.as_ptr().cast(), self.0.len() / size_of::<Word>()) }
    }
}
