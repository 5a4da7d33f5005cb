//! Deciding on a count that a server holds.

use super::wire::{REQUEST_SIZE, Request};
use crate::algorithm::{
    Counted, Date, Image, LABEL, Log, MAX_COUNT, QUOTA_WORDS, Standing, Time, TokenBucket, Write, prepare,
};
use crate::state::{Kind, algorithm_in, magic, mismatch};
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
        Algorithm::SlidingWindow | Algorithm::SlidingCounter | Algorithm::Permits => false,
    }
}

impl Remote {
    /// Prepares `quota`. Windows that are not aligned start at multiples of the period in Unix time.
    pub const fn new(quota: Quota) -> Result<Self, Error> {
        if !is_remote(quota.algorithm) || quota.unlimited {
            return Err(Error::Algorithm);
        }
        let mut image = [0; QUOTA_WORDS];
        prepare(&mut image, &const_try!(quota.checked()), EPOCH, 0);
        image[LABEL] = magic(Kind::Remote, quota.algorithm as u8);
        Ok(Self(image))
    }

    pub(super) fn algorithm(&self) -> Result<Algorithm, Error> {
        let algorithm = algorithm_in(self.0[LABEL], Kind::Remote).ok().filter(|&algorithm| is_remote(algorithm));
        algorithm.ok_or_else(|| mismatch(self.0[LABEL]))
    }

    fn at(&self, count: u64, now: u64) -> Result<Standing<'_, u64>, Error> {
        match self.algorithm()? {
            // A server's clock that is this far out would never refill anything.
            _ if now < EPOCH => Err(Error::Range),
            _ if count > MAX_COUNT => Err(Error::Damaged),
            algorithm => {
                Counted { algorithm, quota: &self.0, count, log: Log::EMPTY, date: Date::UNSET }.at(Time::at(now))
            }
        }
    }

    /// What [`Limiter::peek`](crate::Limiter::peek) answers at `count`.
    pub fn peek(&self, count: u64, n: u64, now: u64) -> Result<Decision, Refusal> {
        let standing = self.at(count, now)?;
        standing.acquire(n).map(|_| standing.describe(Write::Nothing))
    }

    /// Takes `n` at `count`. With a `max_wait`, a bucket books it as `reserve` does.
    pub fn propose(&self, count: u64, n: u64, max_wait: u64, now: u64) -> Result<Proposal, Refusal> {
        let standing = self.at(count, now)?;
        let (write, delay) =
            if max_wait == 0 { (standing.acquire(n)?, 0) } else { standing.bucket()?.reserve(n, max_wait)? };
        let (decision, mut request) = (standing.describe(write), Request { now, ..Request::default() });
        match standing {
            _ if n == 0 => {}
            Standing::Window(window) => (request.step, request.needed_for) = (window.step(n), decision.reset_after_ns),
            _ => {
                request.step = TokenBucket(&self.0).step(n, max_wait, now);
                request.refill_time = TokenBucket(&self.0).wait_for(request.step.ceiling, now);
            }
        }
        Ok(Proposal { decision, delay, count: write.count(count), request: request.encode() })
    }
}
