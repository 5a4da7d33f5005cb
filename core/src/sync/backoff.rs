//! A bounded pause after a lost compare-and-swap, so that the winner keeps the cache line for a while.

/// It spins, and never waits for another thread.
pub(crate) struct Backoff {
    spins: u32,
}

impl Backoff {
    const FIRST_SPINS: u32 = 64;
    const MOST_SPINS: u32 = 256;

    pub(crate) const fn new() -> Self {
        Self { spins: Self::FIRST_SPINS }
    }

    /// Inlined, since a call would cost every decision its registers.
    #[inline]
    pub(crate) fn pause_if(&mut self, lost: bool) {
        // A microcontroller loses only to an interrupt, which has finished by now.
        // It multiplies by `lost`, since a branch would be merged into a switch with the caller's: see `until_done`.
        if cfg!(all(target_has_atomic = "64", not(loom))) {
            core::hint::cold_path();
            for _ in 0..self.spins * u32::from(lost) {
                core::hint::spin_loop();
            }
            self.spins = (self.spins << u32::from(lost)).min(Self::MOST_SPINS);
        }
    }
}
