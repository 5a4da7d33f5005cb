//! The arithmetic of a grant that a bucket and a fixed window share, and that the Redis script repeats.

/// Raises a count to `floor`, adds `cost`, and admits if the sum is within `ceiling`.
#[derive(Clone, Copy, Default)]
pub(crate) struct Step {
    pub(crate) floor: u64,
    pub(crate) cost: u64,
    pub(crate) ceiling: u64,
}

impl Step {
    /// The count after the step, if it admits.
    #[inline]
    pub(super) fn apply(self, count: u64) -> Option<u64> {
        count.max(self.floor).checked_add(self.cost).filter(|&next| next <= self.ceiling)
    }
}
