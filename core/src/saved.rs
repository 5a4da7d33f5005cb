//! A limiter's usage as a few bytes, to carry it across a reboot.
//!
//! ```text
//! version: u8 | algorithm: u8 | quota's CRC-32, low half: u16 | used: u64 | phase: u64 | CRC-32 of all that: u32
//! ```
//!
//! Numbers are little-endian. A bucket's `used` is in ticks, and it has no phase. A fixed window's `used` is its
//! count, and its phase is the nanoseconds since its window began.

use crate::plan::{Field, Plan};
use crate::{Algorithm, Error, window};

/// The bytes in a saved limiter.
pub const SAVED_SIZE: usize = 24;

const VERSION: u8 = 1;

#[inline(never)]
fn checksum(bytes: &[u8]) -> u32 {
    const CRC: crc::Crc<u32, crc::NoTable> = crc::Crc::<u32, crc::NoTable>::new(&crc::CRC_32_ISO_HDLC);
    CRC.checksum(bytes)
}

/// Stands for all that gives `used` its meaning.
fn fingerprint(algorithm: Algorithm, plan: Plan<'_, impl Field>) -> [u8; 2] {
    let capacity = if algorithm == Algorithm::TokenBucket { plan.capacity() } else { 0 };
    (checksum([plan.limit(), plan.period(), capacity].map(u64::to_le_bytes).as_flattened()) as u16).to_le_bytes()
}

/// Usage, apart from any clock.
#[derive(Clone, Copy)]
pub(crate) struct Saved {
    pub(crate) used: u64,
    pub(crate) phase: u64,
}

impl Saved {
    /// The bytes for a limiter at `count`.
    #[cfg_attr(target_has_atomic = "64", inline(always))]
    pub(crate) fn capture(
        algorithm: Algorithm,
        plan: Plan<'_, impl Field>,
        count: u64,
        now: u64,
    ) -> Result<[u8; SAVED_SIZE], Error> {
        let saved = match algorithm {
            Algorithm::TokenBucket => Self { used: count.saturating_sub(plan.saturating_tick_at(now)), phase: 0 },
            Algorithm::FixedWindow => window::capture(plan, count, now),
            _ => return Err(Error::Unsupported),
        };
        Ok(saved.encode(algorithm, fingerprint(algorithm, plan)))
    }

    fn encode(self, algorithm: Algorithm, [low, high]: [u8; 2]) -> [u8; SAVED_SIZE] {
        let halves = |value: u64| [(value as u32).to_le_bytes(), ((value >> 32) as u32).to_le_bytes()];
        let ([a, b], [c, d]) = (halves(self.used), halves(self.phase));
        let body = [[VERSION, algorithm as u8, low, high], a, b, c, d];
        let sum = checksum(body.as_flattened()).to_le_bytes();
        core::array::from_fn(|i| body.get(i / 4).unwrap_or(&sum)[i % 4])
    }

    /// What was saved under this very quota.
    #[cfg_attr(target_has_atomic = "64", inline(always))]
    pub(crate) fn read(
        algorithm: Algorithm,
        plan: Plan<'_, impl Field>,
        bytes: &[u8; SAVED_SIZE],
    ) -> Result<Self, Error> {
        match algorithm {
            Algorithm::TokenBucket | Algorithm::FixedWindow => {
                Self::decode(bytes, algorithm, fingerprint(algorithm, plan))
            }
            _ => Err(Error::Unsupported),
        }
    }

    fn decode(bytes: &[u8; SAVED_SIZE], algorithm: Algorithm, [low, high]: [u8; 2]) -> Result<Self, Error> {
        let [body @ .., a, b, c, d] = bytes;
        let [version, saved_algorithm, saved_low, saved_high, numbers @ ..] = *body;
        let numbers = u128::from_le_bytes(numbers);
        if checksum(body) != u32::from_le_bytes([*a, *b, *c, *d]) {
            Err(Error::Damaged)
        } else if version != VERSION {
            Err(Error::Version)
        } else if (saved_algorithm, saved_low, saved_high) != (algorithm as u8, low, high) {
            Err(Error::Mismatch)
        } else {
            Ok(Self { used: numbers as u64, phase: (numbers >> 64) as u64 })
        }
    }
}
