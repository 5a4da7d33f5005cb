//! One limit across machines, with the count kept in Redis or Valkey.
//!
//! The server's script knows no algorithm. This module works out the numbers to send it and reads its reply; it keeps
//! no state and does no I/O. Times are the server's, in Unix nanoseconds.

use crate::bucket::{self, Step};
use crate::error::const_try;
use crate::layout::{self, Kind};
use crate::plan::{self, LABEL, PLAN_WORDS, Plan, TOP};
use crate::ratio::divide;
use crate::raw::{Call, Effect, Op, Outcome};
use crate::{Algorithm, Error, FOREVER, MAX_KEY_LEN, MILLISECOND, Quota, SECOND, window};

/// The script, and a NUL.
pub const SCRIPT: &str = concat!(include_str!("remote.lua"), "\0");
/// Four numbers in billions and a rest, and two times to live.
pub const REQUEST_SIZE: usize = 4 * 12 + 2 * 8;

/// The version of the names and values on the server. It covers the epoch and the size of a tick.
const FORMAT: u8 = b'1';
/// 2027-01-01, from which every remote limiter's life counts.
pub const EPOCH: u64 = 1_798_761_600 * SECOND;
/// How long a value outlives its use. The script takes no request over a second old, so none that is in flight can
/// miss a value that still counted at its time.
const SPARE_MILLISECONDS: u64 = 1100;
const BILLION: u64 = 1_000_000_000;

const BUCKET: u64 = layout::magic(Kind::Remote, Algorithm::TokenBucket as u8);
const WINDOW: u64 = layout::magic(Kind::Remote, Algorithm::FixedWindow as u8);

/// The quota of a remote bucket or fixed window, prepared.
#[derive(Clone, Debug)]
#[repr(transparent)]
pub struct Remote([u64; PLAN_WORDS]);

impl Remote {
    /// Prepares `quota`. Windows start at multiples of the period in Unix time.
    pub const fn new(quota: Quota) -> Result<Self, Error> {
        let magic = match quota.algorithm {
            Algorithm::TokenBucket => BUCKET,
            Algorithm::FixedWindow => WINDOW,
            _ => return Err(Error::Algorithm),
        };
        let mut plan = plan::prepare(&const_try!(quota.checked()), EPOCH, 0);
        plan[LABEL] = magic;
        Ok(Self(plan))
    }

    fn plan(&self) -> Result<(Algorithm, Plan<'_, u64>), Error> {
        match self.0[LABEL] {
            BUCKET => Ok((Algorithm::TokenBucket, Plan(&self.0))),
            WINDOW => Ok((Algorithm::FixedWindow, Plan(&self.0))),
            other => Err(layout::mismatch(other)),
        }
    }

    /// Writes the server's name for `key` into `name`, and returns its length.
    ///
    /// Two quotas would read one count differently, so the name holds all that gives it its meaning.
    pub fn name(&self, prefix: &[u8], key: &[u8], name: &mut [u8]) -> Result<usize, Error> {
        let (algorithm, plan) = self.plan()?;
        if key.len() > MAX_KEY_LEN {
            return Err(Error::KeyTooLong);
        }
        if prefix.iter().any(|byte| matches!(byte, b'|' | b'{' | b'}')) {
            return Err(Error::Prefix);
        }
        let mut name = Name { bytes: name, length: 0 };
        name.put(prefix)?;
        name.put(&[b'|', FORMAT, if algorithm == Algorithm::TokenBucket { b'b' } else { b'w' }])?;
        name.number(plan.limit())?;
        name.put(b"/")?;
        name.number(plan.period())?;
        if algorithm == Algorithm::TokenBucket && plan.burst() != 0 && plan.burst() != plan.limit() {
            name.put(b"+")?;
            name.number(plan.burst())?;
        }
        name.put(b"|")?;
        for &byte in key {
            // Braces would choose the key's slot in a cluster.
            match byte {
                b'{' => name.put(b"%7B"),
                b'}' => name.put(b"%7D"),
                b'%' => name.put(b"%25"),
                _ => name.put(&[byte]),
            }?;
        }
        Ok(name.length)
    }

    /// What `call` does to a limiter whose count on the server is `count`.
    pub fn decide(&self, count: u64, call: Call) -> Outcome {
        match self.plan() {
            // A server's clock that is this far out would never refill anything.
            Ok(_) if call.now < EPOCH => Outcome::failed(Error::Range),
            Ok(_) if count > TOP => Outcome::failed(Error::Damaged),
            Ok((Algorithm::TokenBucket, plan)) => bucket::decide(plan, count, call),
            Ok((_, plan)) => window::decide(plan, count, call),
            Err(error) => Outcome::failed(error),
        }
    }

    /// The request that repeats, on the server's own count, what `call` did to `count`. If that stored nothing, it reads.
    pub fn request(&self, count: u64, call: Call, outcome: &Outcome) -> [u8; REQUEST_SIZE] {
        let (mut step, mut life, mut span) = (Step { floor: 0, cost: 0, ceiling: 0 }, 0, 0);
        if let (Effect::Store, Ok((algorithm, plan))) = (outcome.effect, self.plan()) {
            // A value is needed for `life`, and for as much of `span` as it is on the way from floor to ceiling.
            (step, life, span) = if algorithm == Algorithm::TokenBucket {
                let max_wait = if let Op::Reserve { max_wait } = call.op { max_wait } else { 0 };
                let step = bucket::step(plan, call.n, max_wait, call.now);
                (step, 0, plan.wait_for(step.ceiling, call.now))
            } else {
                (window::step(plan, count, call.n, call.now), outcome.decision.reset_after_ns, 0)
            };
            let milliseconds = |ns: u64| divide(ns.into(), MILLISECOND.into()).0 as u64 + 1;
            let endless = life == FOREVER || span == FOREVER;
            (life, span) = if endless { (0, 0) } else { (milliseconds(life) + SPARE_MILLISECONDS, milliseconds(span)) };
        }
        let mut request = [0; REQUEST_SIZE];
        let mut bytes = request.iter_mut();
        let mut put = |field: &[u8]| field.iter().zip(&mut bytes).for_each(|(from, to)| *to = *from);
        for number in [call.now, step.floor, step.cost, step.ceiling] {
            let (billions, rest) = divide(number.into(), BILLION.into());
            put(&(billions as u64).to_le_bytes());
            put(&(rest as u32).to_le_bytes());
        }
        put(&life.to_le_bytes());
        put(&span.to_le_bytes());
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
        reply.filter(|reply| reply.result <= 2 && reply.count <= TOP).ok_or(Error::Damaged)
    }
}

struct Name<'a> {
    bytes: &'a mut [u8],
    length: usize,
}

impl Name<'_> {
    fn put(&mut self, part: &[u8]) -> Result<(), Error> {
        for &byte in part {
            *self.bytes.get_mut(self.length).ok_or(Error::TooSmall)? = byte;
            self.length += 1;
        }
        Ok(())
    }

    /// In decimal, with trailing zeros as an exponent, since every key on the server carries these bytes.
    fn number(&mut self, mut value: u64) -> Result<(), Error> {
        let mut zeros = 0;
        while let (shorter @ 1.., 0) = divide(value.into(), 10) {
            (value, zeros) = (shorter as u64, zeros + 1);
        }
        self.digits(value)?;
        if zeros != 0 {
            self.put(b"e")?;
            self.digits(zeros)?;
        }
        Ok(())
    }

    fn digits(&mut self, mut value: u64) -> Result<(), Error> {
        let start = self.length;
        loop {
            let (rest, digit) = divide(value.into(), 10);
            self.put(&[b'0' + digit as u8])?;
            value = rest as u64;
            if value == 0 {
                self.bytes.get_mut(start..self.length).unwrap_or_default().reverse();
                return Ok(());
            }
        }
    }
}
