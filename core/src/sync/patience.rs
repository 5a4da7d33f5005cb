//! Waiting for another thread or process, which only setters and openers do, and only under an operating system.

/// One caller's wait.
#[derive(Default)]
pub(crate) struct Patience {
    progress: u64,
    tries: u32,
}

impl Patience {
    /// Most holders are done within microseconds.
    const YIELDS: u32 = 100;
    const MILLISECONDS: u32 = 1000;

    /// Pauses, and says whether to try again: not once the other's `progress` has stood still for about a second.
    pub(crate) fn wait(&mut self, progress: u64) -> bool {
        self.tries = if progress == self.progress { self.tries + 1 } else { self.tries.min(Self::YIELDS) };
        self.progress = progress;
        #[cfg(all(feature = "std", not(loom)))]
        match self.tries {
            ..Self::YIELDS => std::thread::yield_now(),
            _ => std::thread::sleep(core::time::Duration::from_millis(1)),
        }
        cfg!(all(feature = "std", not(loom))) && self.tries < Self::YIELDS + Self::MILLISECONDS
    }
}
