//! A limiter's usage as a few bytes, to carry it across a reboot.
//!
//! ```text
//! version: u16 | algorithm: u16 | quota's CRC-32: u32 | used: u64 | phase: u64 | CRC-32 of all that: u32
//! ```
//!
//! Numbers are little-endian. A bucket's `used` is in ticks, and it has no phase. A fixed window's `used` is in
//! units of cost, and its phase is the nanoseconds since its window began.

use crate::algorithm::{Counted, Field, Fields, FixedWindow, TokenBucket};
use crate::types::{Algorithm, Error};

/// The bytes in a saved limiter.
pub const SAVED_SIZE: usize = 28;

const VERSION: [u8; 2] = [1, 0];

#[inline(never)]
fn checksum(bytes: &[u8]) -> u32 {
    const CRC: crc::Crc<u32, crc::NoTable> = crc::Crc::<u32, crc::NoTable>::new(&crc::CRC_32_ISO_HDLC);
    CRC.checksum(bytes)
}

/// Stands for all that gives `used` its meaning.
fn fingerprint(quota: impl Fields, capacity_or_alignment: u64) -> [u8; 4] {
    checksum([quota.limit(), quota.period(), capacity_or_alignment].map(u64::to_le_bytes).as_flattened()).to_le_bytes()
}

/// Usage, apart from any clock.
#[derive(Clone, Copy)]
pub(super) struct Saved {
    algorithm: Algorithm,
    fingerprint: [u8; 4],
    pub(super) used: u64,
    pub(super) phase: u64,
}

impl Saved {
    pub(super) fn of(counted: Counted<'_, impl Field>, now: u64) -> Result<Self, Error> {
        let Counted { algorithm, quota, count, date, .. } = counted;
        match algorithm {
            Algorithm::TokenBucket => Ok(Self::of_bucket(TokenBucket(quota), count, now)),
            Algorithm::FixedWindow => {
                let (window, stated) = (FixedWindow(quota, date), quota.quota(algorithm));
                let (used, phase) = window.used_and_phase(count, now);
                let alignment =
                    if window.is_aligned() { date.check(now).map(|()| stated.utc_offset_s | 1)? } else { 0 };
                Ok(Self { algorithm, fingerprint: fingerprint(quota, alignment as u64), used, phase })
            }
            Algorithm::SlidingWindow | Algorithm::SlidingCounter | Algorithm::Permits => Err(Error::Unsupported),
        }
    }

    pub(super) fn of_bucket(quota: TokenBucket<impl Fields>, count: u64, now: u64) -> Self {
        let fingerprint = fingerprint(quota.0, quota.capacity());
        Self { algorithm: Algorithm::TokenBucket, fingerprint, used: quota.used(count, now), phase: 0 }
    }

    pub(super) fn encode(self) -> [u8; SAVED_SIZE] {
        let halves = |value: u64| [(value as u32).to_le_bytes(), ((value >> 32) as u32).to_le_bytes()];
        let ([a, b], [c, d]) = (halves(self.used), halves(self.phase));
        let body = [[VERSION[0], VERSION[1], self.algorithm as u8, 0], self.fingerprint, a, b, c, d];
        let sum = checksum(body.as_flattened()).to_le_bytes();
        core::array::from_fn(|i| body.get(i / 4).unwrap_or(&sum)[i % 4])
    }

    /// The usage in `bytes`, which must have been saved under the same quota as this.
    pub(super) fn decode_like(self, bytes: &[u8; SAVED_SIZE]) -> Result<Self, Error> {
        let [body @ .., a, b, c, d] = bytes;
        let [v0, v1, a0, a1, f0, f1, f2, f3, numbers @ ..] = *body;
        let numbers = u128::from_le_bytes(numbers);
        if checksum(body) != u32::from_le_bytes([*a, *b, *c, *d]) {
            Err(Error::Damaged)
        } else if [v0, v1] != VERSION {
            Err(Error::Version)
        } else if ([a0, a1], [f0, f1, f2, f3]) != ([self.algorithm as u8, 0], self.fingerprint) {
            Err(Error::Mismatch)
        } else {
            Ok(Self { used: numbers as u64, phase: (numbers >> 64) as u64, ..self })
        }
    }
}
