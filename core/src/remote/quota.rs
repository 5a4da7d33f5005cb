//! Deciding on a count that a server holds.

use super::wire::{REQUEST_SIZE, Request};
use crate::algorithm::fixed_window::FixedWindow;
use crate::algorithm::token_bucket::TokenBucket;
use crate::algorithm::{self, Image, LABEL, MAX_COUNT, QUOTA_WORDS, Standing, Time, Write};
use crate::state::header::{self, Kind};
use crate::state::operations::{Peek, take};
use crate::state::{NO_SALT, Operation};
use crate::types::{Algorithm, Decision, Error, Quota, Refusal, SECOND, const_try};

/// 2027-01-01, from which every remote limiter's life counts.
pub const EPOCH: u64 = 1_798_761_600 * SECOND;

/// The quota of a remote bucket or fixed window, prepared.
#[derive(Clone, Debug)]
#[repr(transparent)]
pub struct Remote(pub(super) Image);

/// A grant on the last known count, which the server has yet to confirm.
#[derive(Clone, Copy, Debug)]
pub struct Proposal {
    /// Where the limiter then stands.
    pub decision: Decision,
    /// How long to wait before acting.
    pub delay: u64,
    /// The count that it leaves.
    pub count: u64,
    /// The script's argument, which repeats it on the server's own count.
    pub request: [u8; REQUEST_SIZE],
}

const fn is_remote(algorithm: Algorithm) -> bool {
    match algorithm {
        Algorithm::TokenBucket | Algorithm::FixedWindow => true,
        Algorithm::SlidingWindow | Algorithm::Permits => false,
    }
}

impl Remote {
    /// Prepares `quota`. Windows start at multiples of the period in Unix time.
    pub const fn new(quota: Quota) -> Result<Self, Error> {
        if !is_remote(quota.algorithm) {
            return Err(Error::Algorithm);
        }
        let mut image = [0; QUOTA_WORDS];
        algorithm::prepare(&mut image, &const_try!(quota.checked()), EPOCH, 0);
        image[LABEL] = header::magic(Kind::Remote, quota.algorithm as u8);
        Ok(Self(image))
    }

    pub(super) fn algorithm(&self) -> Result<Algorithm, Error> {
        let algorithm = header::algorithm(self.0[LABEL], Kind::Remote).ok().filter(|&algorithm| is_remote(algorithm));
        algorithm.ok_or_else(|| header::mismatch(self.0[LABEL]))
    }

    /// Whether this is a bucket, given a count and a time that can be decided on.
    fn is_bucket(&self, count: u64, now: u64) -> Result<bool, Error> {
        match self.algorithm()? {
            // A server's clock that is this far out would never refill anything.
            _ if now < EPOCH => Err(Error::Range),
            _ if count > MAX_COUNT => Err(Error::Damaged),
            algorithm => Ok(algorithm == Algorithm::TokenBucket),
        }
    }

    /// What [`Limiter::peek`](crate::Limiter::peek) answers at `count`.
    pub fn peek(&self, count: u64, n: u64, now: u64) -> Result<Decision, Refusal> {
        let (_, decision) = if self.is_bucket(count, now)? {
            Peek(n).apply(&TokenBucket(&self.0).at(count, Time::at(now))?, NO_SALT)?
        } else {
            Peek(n).apply(&FixedWindow(&self.0).at(count, Time::at(now))?, NO_SALT)?
        };
        Ok(decision)
    }

    /// Takes `n` at `count`. With a `max_wait`, a bucket books it as `reserve` does.
    pub fn propose(&self, count: u64, n: u64, max_wait: u64, now: u64) -> Result<Proposal, Refusal> {
        let proposal = |write: Write, decision, delay, request: Request| {
            let request = if n == 0 { Request { now, ..Request::default() } } else { request };
            Ok(Proposal { decision, delay, count: write.count(count), request: request.encode() })
        };
        if self.is_bucket(count, now)? {
            let (quota, bucket) = (TokenBucket(&self.0), TokenBucket(&self.0).at(count, Time::at(now))?);
            let (write, delay) = bucket.reserve(n, max_wait).map_err(|refused| bucket.explain(refused))?;
            let step = quota.step(n, max_wait, now);
            let request = Request { now, step, needed_for: 0, refill_time: quota.wait_for(step.ceiling, now) };
            proposal(write, bucket.describe(write), delay, request)
        } else {
            let window = FixedWindow(&self.0).at(count, Time::at(now))?;
            let write =
                if max_wait == 0 { take::<Refusal>(&window, n)? } else { return Err(Error::Unsupported.into()) };
            let decision = window.describe(write);
            let request = Request { now, step: window.step(n), needed_for: decision.reset_after_ns, refill_time: 0 };
            proposal(write, decision, 0, request)
        }
    }
}
