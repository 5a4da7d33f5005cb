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

    #[cfg_attr(target_has_atomic = "64", cold, inline(never))]
    pub(crate) fn pause_if(&mut self, lost: bool) {
        // A microcontroller loses only to an interrupt, which has finished by now.
        if lost && cfg!(all(target_has_atomic = "64", not(loom))) {
            for _ in 0..self.spins {
                core::hint::spin_loop();
            }
            self.spins = (self.spins * 2).min(Self::MOST_SPINS);
        }
    }
}
