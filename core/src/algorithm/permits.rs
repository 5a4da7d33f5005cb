//! Permits. The count is how many are held. Time frees none, so every wait is endless.

use super::fields::Fields;
use super::interface::{Log, Prepared, Refused, Standing, Time, Write};
use crate::types::{Algorithm, Decision, Error, FOREVER};

/// The prepared quota of a key's permits.
#[derive(Clone, Copy)]
pub(crate) struct KeyPermits<F>(pub(crate) F);

impl<F: Fields> Prepared<F> for KeyPermits<F> {
    const ALGORITHM: Algorithm = Algorithm::Permits;

    fn new(fields: F) -> Self {
        Self(fields)
    }

    fn standing(self, _: impl Log, held: u64, _: Time) -> Result<impl Standing, Error> {
        Ok(Held { limit: self.0.limit(), held })
    }

    fn since(self) -> u64 {
        self.0.origin()
    }

    fn idle_since(self, _: impl Log, held: u64) -> u64 {
        if held == 0 { 0 } else { FOREVER }
    }

    fn convert(self, held: u64, _new: Self, _now: u64) -> u64 {
        held
    }
}

/// Permits at one instant.
pub(crate) struct Held {
    pub(crate) limit: u64,
    pub(crate) held: u64,
}

impl Standing for Held {
    fn count(&self) -> u64 {
        self.held
    }

    #[inline]
    fn take(&self, n: u64) -> Option<Write> {
        (n <= self.limit.saturating_sub(self.held)).then(|| Write::Count(self.held.wrapping_add(n)))
    }

    #[inline]
    fn why_refused(&self, n: u64) -> Refused {
        if n > self.limit { Refused::Never } else { Refused::Limited(FOREVER) }
    }

    #[inline]
    fn describe(&self, write: Write) -> Decision {
        let held = write.count(self.held);
        let reset_after_ns = if held == 0 { 0 } else { FOREVER };
        Decision { remaining: self.limit.saturating_sub(held), retry_after_ns: 0, reset_after_ns }
    }

    /// Permits go back whatever has happened since.
    fn undo(&self, n: u64, _left: Option<u64>) -> Write {
        self.release(n).unwrap_or(Write::Nothing)
    }

    #[inline]
    fn release(&self, n: u64) -> Result<Write, Error> {
        if n == 0 { Ok(Write::Nothing) } else { self.held.checked_sub(n).map(Write::Count).ok_or(Error::NotHeld) }
    }
}
