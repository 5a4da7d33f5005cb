//! The script, and the bytes that it takes and returns. Its large numbers travel as billions and a rest.

use crate::algorithm::{MAX_COUNT, Step};
use crate::math::divide;
use crate::types::{Error, FOREVER, MILLISECOND};

/// The script, and a NUL.
pub const SCRIPT: &str = concat!(include_str!("script.lua"), "\0");
/// Four large numbers, and two times to live.
pub const REQUEST_SIZE: usize = 4 * 12 + 2 * 8;

/// How long a value outlives its use. The script takes no request over a second old, so none that is in flight can
/// miss a value that still counted at its time.
const SPARE_MILLISECONDS: u64 = 1100;
const BILLION: u64 = 1_000_000_000;

/// A step for the script to take on the server's own count. With a cost of 0 it only reads.
#[derive(Default)]
pub(super) struct Request {
    pub(super) now: u64,
    pub(super) step: Step,
    /// The value is needed for this long,
    pub(super) needed_for: u64,
    /// and for as much of this too as it is on the way from the step's floor to its ceiling.
    pub(super) refill_time: u64,
}

impl Request {
    pub(super) fn encode(&self) -> [u8; REQUEST_SIZE] {
        let milliseconds = |ns: u64| divide(ns.into(), MILLISECOND.into()).0 as u64 + 1;
        // Zeros mean that the value never expires.
        let times = if self.step.cost == 0 || self.needed_for == FOREVER || self.refill_time == FOREVER {
            [0, 0]
        } else {
            [milliseconds(self.needed_for) + SPARE_MILLISECONDS, milliseconds(self.refill_time)]
        };
        let mut request = [0; REQUEST_SIZE];
        let mut bytes = request.iter_mut();
        let mut put = |field: &[u8]| field.iter().zip(&mut bytes).for_each(|(from, to)| *to = *from);
        for number in [self.now, self.step.floor, self.step.cost, self.step.ceiling] {
            let (billions, rest) = divide(number.into(), BILLION.into());
            put(&(billions as u64).to_le_bytes());
            put(&(rest as u32).to_le_bytes());
        }
        times.iter().for_each(|time| put(&time.to_le_bytes()));
        request
    }
}

/// What the script answered.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Reply {
    /// 0 if it stored, 1 if it had nothing to store or no room, 2 if the request's time was off.
    pub result: u8,
    /// The count before the call.
    pub count: u64,
    /// The server's time.
    pub now: u64,
}

impl Reply {
    /// Reads the script's bytes. A value on the server that is not a count is [`Error::Damaged`].
    pub fn read(bytes: &[u8]) -> Result<Self, Error> {
        let number = |bytes: &[u8]| {
            let (billions, rest) = bytes.split_first_chunk()?;
            u64::from_le_bytes(*billions)
                .checked_mul(BILLION)?
                .checked_add(u32::from_le_bytes(rest.try_into().ok()?).into())
        };
        let reply = bytes.split_first().and_then(|(&result, rest)| {
            let (count, now) = rest.split_at_checked(12)?;
            Some(Self { result, count: number(count)?, now: number(now)? })
        });
        reply.filter(|reply| reply.result <= 2 && reply.count <= MAX_COUNT).ok_or(Error::Damaged)
    }
}
