//! A limiter's usage as a few bytes, to carry it across a reboot.
//!
//! ```text
//! version: u16 | algorithm: u16 | quota's CRC-32: u32 | used: u64 | phase: u64 | CRC-32 of all that: u32
//! ```
//!
//! Numbers are little-endian. A bucket's `used` is in ticks, and it has no phase. A fixed window's `used` is its
//! count, and its phase is the nanoseconds since its window began.

use crate::plan::{Field, Plan};
use crate::{Algorithm, Error, window};

/// The bytes in a saved limiter.
pub const SAVED_SIZE: usize = 28;

const VERSION: [u8; 2] = [1, 0];

#[inline(never)]
fn checksum(bytes: &[u8]) -> u32 {
    const CRC: crc::Crc<u32, crc::NoTable> = crc::Crc::<u32, crc::NoTable>::new(&crc::CRC_32_ISO_HDLC);
    CRC.checksum(bytes)
}

/// Stands for all that gives `used` its meaning.
fn fingerprint(algorithm: Algorithm, plan: Plan<'_, impl Field>) -> [u8; 4] {
    let capacity = if algorithm == Algorithm::TokenBucket { plan.capacity() } else { 0 };
    checksum([plan.limit(), plan.period(), capacity].map(u64::to_le_bytes).as_flattened()).to_le_bytes()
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

    fn encode(self, algorithm: Algorithm, fingerprint: [u8; 4]) -> [u8; SAVED_SIZE] {
        let halves = |value: u64| [(value as u32).to_le_bytes(), ((value >> 32) as u32).to_le_bytes()];
        let ([a, b], [c, d]) = (halves(self.used), halves(self.phase));
        let body = [[VERSION[0], VERSION[1], algorithm as u8, 0], fingerprint, a, b, c, d];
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

    fn decode(bytes: &[u8; SAVED_SIZE], algorithm: Algorithm, fingerprint: [u8; 4]) -> Result<Self, Error> {
        let [body @ .., a, b, c, d] = bytes;
        let [v0, v1, a0, a1, f0, f1, f2, f3, numbers @ ..] = *body;
        let numbers = u128::from_le_bytes(numbers);
        if checksum(body) != u32::from_le_bytes([*a, *b, *c, *d]) {
            Err(Error::Damaged)
        } else if [v0, v1] != VERSION {
            Err(Error::Version)
        } else if ([a0, a1], [f0, f1, f2, f3]) != ([algorithm as u8, 0], fingerprint) {
            Err(Error::Mismatch)
        } else {
            Ok(Self { used: numbers as u64, phase: (numbers >> 64) as u64 })
        }
    }
}
