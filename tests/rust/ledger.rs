//! Every algorithm as a plain list of grants.

use pawl_core::{Algorithm, Decision, FOREVER, Quota, Refusal};

pub type Answer = Result<Decision, Refusal>;

/// Buckets here all gain a token in this time. `bucket::model` has every other rate.
pub const TOKEN_NS: u64 = 10;

#[derive(Clone, Debug)]
pub struct Ledger {
    pub quota: Quota,
    /// The start of the first fixed window.
    pub grid: u64,
    /// The latest time that was stored, which older times count as.
    newest: u64,
    /// Times and costs, oldest first. A sliding window lists each unit, and a bucket the time at which it is paid off.
    grants: Vec<(u64, u64)>,
    /// The units that a sliding window has room for.
    log: u64,
}

impl Ledger {
    pub fn new(quota: Quota, log: u64, now: u64) -> Self {
        Self { quota, grid: now, newest: now, grants: Vec::new(), log }
    }

    pub fn window_start(&self, now: u64) -> u64 {
        let time = now.max(self.newest);
        time - (time - self.grid) % self.quota.period_ns
    }

    /// When a grant stops counting, which can be after the clock ends.
    fn expiry(&self, time: u64) -> u128 {
        let (time, period) = (u128::from(time), u128::from(self.quota.period_ns));
        match self.quota.algorithm {
            Algorithm::TokenBucket => time,
            Algorithm::FixedWindow => time - (time - u128::from(self.grid)) % period + period,
            Algorithm::SlidingWindow => time + period,
            _ => u128::MAX,
        }
    }

    /// The expiries and costs of what still counts.
    fn live(&self, now: u64) -> impl Iterator<Item = (u128, u64)> {
        let grants = self.grants.iter().map(|&(time, n)| (self.expiry(time), n));
        grants.filter(move |&(expiry, n)| n > 0 && expiry > now.max(self.newest).into())
    }

    pub fn used(&self, now: u64) -> u64 {
        self.live(now).map(|(_, n)| n).sum()
    }

    fn capacity(&self) -> u64 {
        if self.quota.algorithm == Algorithm::TokenBucket { self.quota.burst } else { self.quota.limit }
    }

    /// The wait until at most `most` is used.
    fn wait(&self, most: u64, now: u64) -> u64 {
        let (mut used, mut until) = (self.used(now), 0);
        for (expiry, n) in self.live(now) {
            if used > most {
                (used, until) = (used - n, expiry);
            }
        }
        // A fixed window that would start at the clock's last instant never does.
        let last = FOREVER - u64::from(self.quota.algorithm == Algorithm::FixedWindow);
        if until > last.into() { FOREVER } else { (until as u64).saturating_sub(now) }
    }

    pub fn peek(&self, n: u64, now: u64) -> Answer {
        let remaining = self.capacity().saturating_sub(self.used(now));
        let decision = |retry_after_ns| Decision { remaining, retry_after_ns, reset_after_ns: self.wait(0, now) };
        match self.capacity().checked_sub(n).map(|most| self.wait(most, now)) {
            _ if n <= remaining => Ok(decision(0)),
            Some(wait) if wait != FOREVER || self.quota.algorithm == Algorithm::Permits => {
                Err(Refusal::Limited(decision(wait)))
            }
            _ => Err(Refusal::Never(decision(FOREVER))),
        }
    }

    pub fn try_acquire(&mut self, n: u64, now: u64) -> Answer {
        self.peek(n, now)?;
        self.charge(n, now);
        self.peek(0, now)
    }

    /// The most that a fixed window can count.
    fn ceiling(&self) -> u64 {
        self.quota.limit.max((self.quota.period_ns / 4).saturating_sub(1))
    }

    pub fn charge(&mut self, n: u64, now: u64) {
        if n == 0 {
            return;
        }
        let time = now.max(self.newest);
        match self.quota.algorithm {
            Algorithm::TokenBucket => {
                let paid = self.grants.last().map_or(time, |&(paid, _)| time.max(paid));
                self.grants.extend((1..=n).map(|unit| (paid + unit * TOKEN_NS, 1)));
            }
            Algorithm::FixedWindow => self.grants.push((time, n.min(self.ceiling() - self.used(now)))),
            Algorithm::SlidingWindow => {
                self.grants.extend((0..n.min(self.log)).map(|_| (time, 1)));
                self.grants.drain(..self.grants.len().saturating_sub(self.log as usize));
            }
            _ => self.grants.push((time, n)),
        }
        self.newest = time;
    }

    /// A refund, or a release of permits.
    pub fn refund(&mut self, n: u64, granted_at: u64, now: u64) {
        let (used, time) = (self.used(now), now.max(self.newest));
        match self.quota.algorithm {
            _ if n == 0 => {}
            Algorithm::TokenBucket => self.grants.truncate(self.grants.len() - n.min(used) as usize),
            _ if self.expiry(granted_at.max(self.grid)) <= time.into() => {}
            // The oldest go first, so that nothing stops counting early.
            Algorithm::SlidingWindow if !self.grants.is_empty() => {
                self.grants.drain(..self.grants.len() - used.saturating_sub(n) as usize);
                self.newest = time;
            }
            _ if used == 0 => {}
            _ => self.grants = vec![(self.grants.last().unwrap().0, used.saturating_sub(n))],
        }
    }

    pub fn set_quota(&mut self, quota: Quota, grid: u64, now: u64) {
        let (old, used) = (self.clone(), self.used(now));
        (self.quota, self.grid) = (quota, grid);
        match quota.algorithm {
            Algorithm::TokenBucket => {
                let owed_ns = (old.wait(0, now) + quota.burst * TOKEN_NS).saturating_sub(old.quota.burst * TOKEN_NS);
                let units = (0..owed_ns.div_ceil(TOKEN_NS)).rev();
                self.grants = units.map(|unit| (now + owed_ns - unit * TOKEN_NS, 1)).collect();
            }
            Algorithm::FixedWindow => {
                self.newest = now.max(old.window_start(now));
                self.grants = vec![(self.newest, used.min(self.ceiling()))];
            }
            _ => self.newest = self.newest.max(now),
        }
    }

    pub fn reset(&mut self, now: u64) {
        self.grants.clear();
        self.newest = if self.quota.algorithm == Algorithm::FixedWindow { now } else { now.max(self.newest) };
    }
}
