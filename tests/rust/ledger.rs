//! Every algorithm as a plain list of grants.

use pawl_core::{Algorithm, Decision, FOREVER, Quota, Refusal};

pub type Answer = Result<Decision, Refusal>;

/// Buckets here all gain a token in this time. `bucket::model` has every other rate.
pub const TOKEN_NS: u64 = 10;

/// The most of one charge that a sliding quota counts, unless its limit is more.
pub const MAX_CHARGE: u64 = 1 << 40;

#[derive(Clone, Debug)]
pub struct Ledger {
    pub quota: Quota,
    /// The start of the first fixed window.
    pub grid: u64,
    /// The latest time that was stored, which older times count as.
    newest: u64,
    /// Times and costs, oldest first. A bucket lists each unit, with the time at which it is paid off.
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
            // A counter's grant lasts until all of its sixteenth of a period is a period old.
            Algorithm::SlidingCounter if period > 16 => ((time * 16 / period + 17) * period).div_ceil(16),
            Algorithm::SlidingWindow | Algorithm::SlidingCounter => time + period,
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
        // A fixed window or a counter's segment that would start at the clock's last instant never does.
        let has_edges = matches!(self.quota.algorithm, Algorithm::FixedWindow | Algorithm::SlidingCounter);
        let last = FOREVER - u64::from(has_edges);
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
            Algorithm::SlidingWindow => self.grants.push((time, n.min(MAX_CHARGE))),
            Algorithm::SlidingCounter => self.grants.push((time, n.min(MAX_CHARGE.max(self.quota.limit)))),
            _ => self.grants.push((time, n)),
        }
        self.newest = time;
    }

    /// Takes up to `n` off the grants that are `chosen`, oldest first.
    fn give_back(&mut self, mut n: u64, chosen: impl Fn(&Self, u64) -> bool) {
        for index in 0..self.grants.len() {
            let (time, cost) = self.grants[index];
            let part = if chosen(self, time) { cost.min(n) } else { 0 };
            (self.grants[index].1, n) = (cost - part, n - part);
        }
    }

    /// A refund, or a release of permits.
    pub fn refund(&mut self, n: u64, granted_at: u64, now: u64) {
        let (used, time) = (self.used(now), now.max(self.newest));
        match self.quota.algorithm {
            _ if n == 0 => {}
            Algorithm::TokenBucket => self.grants.truncate(self.grants.len() - n.min(used) as usize),
            // It comes off the grants that end with its own, which was no later than the last; or if those are too few,
            // off the first later ones that are enough.
            Algorithm::SlidingCounter => {
                let Some(&(last, _)) = self.grants.last() else { return };
                let end = self.expiry(granted_at.min(last));
                let ends = || self.grants.iter().map(|&(granted, cost)| (self.expiry(granted), cost));
                let is_enough = |&end: &u128| ends().filter(|it| it.0 == end).map(|it| it.1).sum::<u64>() >= n;
                let later = ends().map(|it| it.0).filter(|&later| later >= end && end > time.into()).find(is_enough);
                let end = later.unwrap_or(end);
                self.give_back(n, |ledger, granted| end > time.into() && ledger.expiry(granted) == end);
            }
            _ if self.expiry(granted_at.max(self.grid)) <= time.into() => {}
            // The oldest go first, so that nothing stops counting early.
            Algorithm::SlidingWindow if !self.grants.is_empty() => {
                // Charges that fill the whole ring hide what has expired before them, so the refund goes to that first.
                if used < 2 * self.log {
                    self.give_back(u64::MAX, |ledger, granted| ledger.expiry(granted) <= time.into());
                }
                self.give_back(n, |_, _| true);
                self.grants.retain(|&(_, cost)| cost != 0);
                self.newest = time;
            }
            _ if used == 0 => {}
            _ => self.grants = vec![(self.grants.last().unwrap().0, used.saturating_sub(n))],
        }
    }

    /// Has a bucket owe this much time at `now`.
    fn owe(&mut self, owed_ns: u64, now: u64) {
        let units = (0..owed_ns.div_ceil(TOKEN_NS)).rev();
        self.grants = units.map(|unit| (now + owed_ns - unit * TOKEN_NS, 1)).collect();
    }

    /// A change that keeps a bucket's balance.
    pub fn set_quota(&mut self, quota: Quota, grid: u64, now: u64) {
        let (old, used) = (self.clone(), self.used(now));
        (self.quota, self.grid) = (quota, grid);
        match quota.algorithm {
            Algorithm::TokenBucket => {
                self.owe((old.wait(0, now) + quota.burst * TOKEN_NS).saturating_sub(old.quota.burst * TOKEN_NS), now);
            }
            Algorithm::FixedWindow => {
                self.newest = now.max(old.window_start(now));
                self.grants = vec![(self.newest, used.min(self.ceiling()))];
            }
            Algorithm::SlidingCounter if quota.period_ns != old.quota.period_ns => {
                self.newest = self.newest.max(now);
                self.grants = vec![(self.newest, used)];
            }
            _ => self.newest = self.newest.max(now),
        }
    }

    /// A change that keeps what a bucket has used, as far as the new burst goes, and its debt.
    pub fn set_quota_keeping_usage(&mut self, quota: Quota, grid: u64, now: u64) {
        let (owed_ns, old_burst) = (self.wait(0, now), self.quota.burst);
        self.set_quota(quota, grid, now);
        if quota.algorithm == Algorithm::TokenBucket {
            let debt_ns = owed_ns.saturating_sub(old_burst * TOKEN_NS);
            self.owe((owed_ns - debt_ns).min(quota.burst * TOKEN_NS) + debt_ns, now);
        }
    }

    /// Forgets any later time, and all but held permits.
    pub fn reset(&mut self, now: u64) {
        if self.quota.algorithm != Algorithm::Permits {
            self.grants.clear();
        }
        (self.newest, self.grid) = (now, self.grid.min(now));
    }
}
