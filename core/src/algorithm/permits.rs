//! Permits. The count is how many are held. Time frees none, so every wait is endless.

use super::write::Write;
use crate::types::{Decision, Error, FOREVER, Retry};

pub struct Held {
    pub(crate) limit: u64,
    pub(crate) held: u64,
}

impl Held {
    #[inline]
    pub(super) fn take(&self, n: u64) -> Option<Write> {
        (n <= self.limit.saturating_sub(self.held)).then_some(Write::Count(self.held.wrapping_add(n)))
    }

    pub(super) fn retry_after(&self, n: u64, _: bool) -> Retry {
        if n <= self.limit { Retry::After(FOREVER) } else { Retry::Never }
    }

    #[inline]
    pub(super) fn describe(&self, write: Write) -> Decision {
        let held = write.count(self.held);
        Decision::admit(self.limit.saturating_sub(held), if held == 0 { 0 } else { FOREVER })
    }

    /// Permits go back whatever has happened since.
    pub(super) fn undo(&self, n: u64) -> Write {
        self.release(n).unwrap_or(Write::Nothing)
    }

    #[inline]
    pub(super) fn release(&self, n: u64) -> Result<Write, Error> {
        if n == 0 { Ok(Write::Nothing) } else { self.held.checked_sub(n).map(Write::Count).ok_or(Error::NotHeld) }
    }
}
