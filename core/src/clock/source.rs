//! Where the time comes from.

/// A source of nanoseconds that does not go back. Any `Fn() -> u64` is one.
pub trait Clock {
    /// The time, from any origin.
    fn now_ns(&self) -> u64;

    /// The present Unix time, if this clock knows it. It is asked once, by a fixed window that has not been told the date.
    fn unix_ns(&self) -> Option<u64> {
        None
    }
}

impl<F: Fn() -> u64> Clock for F {
    #[inline]
    fn now_ns(&self) -> u64 {
        self()
    }
}

/// The system's monotonic clock. On Unix it is `CLOCK_MONOTONIC`, which all processes share.
#[cfg(feature = "std")]
#[derive(Clone, Copy, Debug, Default)]
pub struct Monotonic;

#[cfg(feature = "std")]
impl Clock for Monotonic {
    fn unix_ns(&self) -> Option<u64> {
        Some(std::time::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos() as u64)
    }

    #[cfg(unix)]
    #[inline]
    fn now_ns(&self) -> u64 {
        let time = rustix::time::clock_gettime(rustix::time::ClockId::Monotonic);
        time.tv_sec as u64 * crate::types::SECOND + time.tv_nsec as u64
    }

    #[cfg(not(unix))]
    fn now_ns(&self) -> u64 {
        static ORIGIN: std::sync::LazyLock<std::time::Instant> = std::sync::LazyLock::new(std::time::Instant::now);
        ORIGIN.elapsed().as_nanos() as u64
    }
}
