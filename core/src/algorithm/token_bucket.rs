//! The token bucket, in the form known as GCRA: the generic cell rate algorithm.
//!
//! The count is the tick at which the bucket is full again, which GCRA calls the theoretical arrival time. A grant
//! moves it on by its cost, and is refused if that would put it more than one burst after the present tick.

use super::fields::{Fields, Image, put_ratio, record};
use super::scale::{Scale, TICK_IS_NANOSECOND, prepare_scale};
use super::write::{Change, Keep, MAX_COUNT, Step, Time, Write};
use crate::math::{Ratio, divide, min, saturate, times};
use crate::types::{Algorithm, Balance, Decision, Error, FOREVER, MAX_LIMIT, Quota, Refusal, Retry};

/// The burst, in ticks.
const CAPACITY: usize = 4;
/// The tick at the end of the quota's life.
const LAST_TICK: usize = 9;
/// Just under the true ratio, so that its floor plus 1 is the true ceiling.
const NANOSECONDS_PER_TICK: usize = 10;

/// The ticks in a token when the limit is 0: enough to keep fractions of a token through a pause.
const PAUSED_UNIT: u64 = 1 << 30;

pub(crate) const fn prepare_bucket(image: &mut Image, quota: &Quota, since: u64) {
    let quota = &quota.as_counted();
    let (limit, period) = (quota.limit as u128, quota.period_ns as u128);
    let burst = if quota.burst == 0 { quota.limit } else { quota.burst };
    // A tick is at most a nanosecond of refill, unless the burst would then overflow.
    let fine_unit = if limit == 0 { PAUSED_UNIT } else { divide(period + limit - 1, limit).0 as u64 };
    let unit = match fine_unit.checked_mul(burst) {
        Some(..=MAX_LIMIT) => min(fine_unit, MAX_LIMIT),
        _ => divide(MAX_LIMIT as u128, burst as u128).0 as u64,
    };
    let capacity = burst * unit;
    let ticks_per_period = limit * unit as u128;
    let (to_ticks, to_nanoseconds) = if ticks_per_period == period {
        (Ratio::ONE, Ratio::ONE)
    } else {
        (Ratio::new(ticks_per_period, period), Ratio::new(period, ticks_per_period))
    };

    let mut life = u64::MAX - since;
    if limit != 0 {
        let spare_ticks = (MAX_COUNT - capacity) as u128;
        life = min(life, saturate(divide((spare_ticks + 1) * period - 1, ticks_per_period).0));
    }

    record(image, quota, since);
    prepare_scale(image, life, unit, to_ticks);
    image[CAPACITY] = capacity;
    image[TICK_IS_NANOSECOND] = (ticks_per_period == period) as u64;
    image[LAST_TICK] = to_ticks.floor(life) as u64;
    put_ratio::<NANOSECONDS_PER_TICK>(image, to_nanoseconds.just_under());
}

/// A bucket's prepared quota.
#[derive(Clone, Copy)]
pub(crate) struct TokenBucket<F>(pub(crate) F);

impl<F: Fields> TokenBucket<F> {
    pub(crate) fn capacity(self) -> u64 {
        self.0.word(CAPACITY)
    }

    #[inline(always)]
    pub(crate) fn at(self, full_at: u64, time: Time) -> Result<Bucket<F>, Error> {
        let tick = self.0.tick_at(time.date)?;
        Ok(Bucket { quota: self, unit: self.0.unit(), capacity: self.capacity(), full_at, tick, now: time.now })
    }

    /// The wait from `now` until `tick`, which is still to come; [`FOREVER`] if time ends first.
    #[cfg_attr(target_pointer_width = "64", inline(always))]
    pub(crate) fn wait_for(self, tick: u64, now: u64) -> u64 {
        let (origin, is_nanosecond) = (self.0.origin(), self.0.tick_is_nanosecond());
        // With a limit of 0 the ratio is so large that this overflows, as it should.
        let elapsed = if is_nanosecond { tick.into() } else { self.0.ratio(NANOSECONDS_PER_TICK).floor(tick) + 1 };
        let time = u64::try_from(elapsed).ok().and_then(|elapsed| elapsed.checked_add(origin));
        time.map_or(FOREVER, |time| time.saturating_sub(now))
    }

    /// The step of a reservation, for a server that holds the count and knows no algorithm.
    pub(crate) fn step(self, n: u64, max_wait: u64, now: u64) -> Step {
        let (scale, queue) = (self.0, self.0.queue());
        let floor = scale.saturating_tick_at(now);
        let queue_end = if queue == 0 { u64::MAX } else { floor.saturating_add(times(queue, scale.unit())) };
        let latest = scale.saturating_tick_at(now.saturating_add(max_wait)).min(queue_end).min(self.0.word(LAST_TICK));
        Step { floor, cost: times(n, scale.unit()), ceiling: latest.saturating_add(self.capacity()) }
    }

    /// The ticks that are missing from a full bucket at `now`.
    pub(crate) fn used(self, full_at: u64, now: u64) -> u64 {
        full_at.saturating_sub(self.0.saturating_tick_at(now))
    }

    /// The count of a bucket that had `used` ticks missing `elapsed` before `now`.
    pub(crate) fn count_for(self, used: u64, elapsed: u64, now: u64) -> u64 {
        let (scale, used) = (self.0, used.saturating_sub(self.0.ticks_in(elapsed)));
        // After the origin, `now` may lie part of the way through a tick.
        let partial_tick = u64::from(used != 0 && now > self.0.origin() && !scale.tick_is_nanosecond());
        scale.saturating_tick_at(now).saturating_add(used).saturating_add(partial_tick).min(MAX_COUNT)
    }

    /// The count under `new` that keeps the balance or the usage at `now`. Rounding goes against the caller.
    pub(super) fn convert(self, full_at: u64, new: Self, change: Change, now: u64) -> Option<u64> {
        if self.0.is_unlimited() || new.0.is_unlimited() {
            return Some(0);
        }
        let used = self.used(full_at, now);
        let (spent, debt) = (used.min(self.capacity()), used.saturating_sub(self.capacity()));
        if debt != 0 && !change.debt_is_real {
            return None;
        }
        let rescale = |ticks, round_up| {
            let (ticks, rest) = divide(u128::from(ticks) * u128::from(new.0.unit()), self.0.unit().into());
            saturate(ticks + u128::from(round_up && rest != 0))
        };
        let spent = match change.keep {
            Keep::Balance => new.capacity().saturating_sub(rescale(self.capacity().wrapping_sub(spent), false)),
            _ => rescale(spent, true).min(new.capacity()),
        };
        let debt = if change.keep == Keep::UsageWithoutDebt { 0 } else { rescale(debt, true) };
        Some(new.count_for(spent.saturating_add(debt), 0, now))
    }
}

/// A bucket at one time.
pub struct Bucket<F> {
    pub(super) quota: TokenBucket<F>,
    /// The ticks in a token.
    unit: u64,
    capacity: u64,
    full_at: u64,
    /// The present tick.
    tick: u64,
    now: u64,
}

/// A bucket as positions on its line of ticks. What lies before `tick` has spilled.
#[derive(Clone, Copy)]
pub(crate) struct Line {
    pub(crate) tick: u64,
    /// All after it is free. It is the count, or `tick` if that is later.
    pub(crate) frontier: u64,
    pub(crate) capacity: u64,
    pub(crate) unit: u64,
}

impl Line {
    /// Whether the tokens up to `end` have come in.
    pub(crate) fn has_come(&self, end: u64) -> bool {
        end <= self.tick.saturating_add(self.capacity)
    }
}

impl<F: Fields> Bucket<F> {
    /// The tick at which the bucket would be full again if it gave `n` more.
    fn full_after(&self, n: u64) -> u64 {
        self.full_at.max(self.tick).saturating_add(times(n, self.unit))
    }

    /// The tick at which `n` tokens are there.
    fn due(&self, n: u64) -> u64 {
        self.full_after(n).saturating_sub(self.capacity)
    }

    #[inline(always)]
    fn wait_for(&self, tick: u64) -> u64 {
        if tick <= self.tick { 0 } else { self.quota.wait_for(tick, self.now) }
    }

    #[inline(always)]
    pub(super) fn take(&self, n: u64) -> Option<Write> {
        let ceiling = self.tick.wrapping_add(self.capacity);
        Step { floor: self.tick, cost: times(n, self.unit), ceiling }.apply(self.full_at)
    }

    #[inline(always)]
    pub(super) fn retry_after(&self, n: u64, wanted: bool) -> Retry {
        let due = self.due(n);
        if times(n, self.unit) > self.capacity {
            Retry::Never
        } else if due > self.quota.0.word(LAST_TICK) {
            core::hint::cold_path();
            if self.quota.wait_for(due, self.now) == FOREVER { Retry::Never } else { Retry::PastLife }
        } else {
            Retry::After(if wanted { self.quota.wait_for(due, self.now) } else { 0 })
        }
    }

    #[inline(always)]
    pub(super) fn describe(&self, write: Write) -> Decision {
        let full_at = write.count(self.full_at);
        let credit = self.capacity.saturating_sub(full_at.saturating_sub(self.tick));
        Decision::admit(self.quota.0.units_in(credit), self.wait_for(full_at))
    }

    /// Only the latest grant can go back. An earlier one's time is before that of a caller who is still waiting.
    pub(crate) fn undo(&self, n: u64, left: Option<u64>) -> Write {
        let is_latest = left == Some(self.full_at);
        if is_latest { Write::Count(self.full_at.saturating_sub(times(n, self.unit))) } else { Write::Nothing }
    }

    pub(super) fn charge(&self, n: u64) -> Write {
        Write::Count(self.full_after(n).min(MAX_COUNT))
    }

    pub(super) fn refund(&self, n: u64) -> Write {
        // It stops at the present tick, so that a call with an older time finds no surplus.
        let full_at = self.full_at.saturating_sub(times(n, self.unit)).max(self.tick);
        if full_at < self.full_at { Write::Count(full_at) } else { Write::Nothing }
    }

    /// Books `n` for the earliest time, and gives the delay until then.
    #[cfg_attr(target_pointer_width = "64", inline)]
    pub(crate) fn reserve(&self, n: u64, max_wait: u64) -> Result<(Write, u64), Refusal> {
        if n == 0 {
            Ok((Write::Nothing, 0))
        } else if let Some(write) = self.take(n) {
            Ok((write, 0))
        } else if self.quota.0.is_unlimited() {
            Ok((Write::Nothing, 0))
        } else if let retry @ (Retry::Never | Retry::PastLife) = self.retry_after(n, false) {
            Err(self.describe(Write::Nothing).refuse(retry))
        } else {
            self.forecast(n, max_wait).map(|delay| (self.charge(n), delay))
        }
    }

    /// The delay until `n` has come in, if that is within `max_wait` and fits the queue. `n` may be over the burst.
    #[cfg_attr(target_pointer_width = "64", inline)]
    pub(crate) fn forecast(&self, n: u64, max_wait: u64) -> Result<u64, Refusal> {
        let (delay, retry_after) = self.delay_and_excess(n, max_wait);
        if self.quota.0.is_unlimited() {
            return Ok(0);
        } else if retry_after == 0 {
            return Ok(delay);
        }
        // Waiting fills the bucket and no more, so it helps only if a full one would do.
        let helps = delay != FOREVER && Self { full_at: 0, ..*self }.delay_and_excess(n, max_wait).1 == 0;
        Err(self.describe(Write::Nothing).refuse(if helps { Retry::After(retry_after) } else { Retry::Never }))
    }

    /// The delay of `n`, and by how much it is too long for `max_wait` or for the queue.
    fn delay_and_excess(&self, n: u64, max_wait: u64) -> (u64, u64) {
        let delay = self.delay(n);
        let until_queue_has_room = match self.quota.0.queue() {
            0 => 0,
            queue => self.wait_for(self.due(n).saturating_sub(times(queue, self.unit))),
        };
        (delay, delay.saturating_sub(max_wait).max(until_queue_has_room))
    }

    /// The delay until `n` has come in. It may be over the burst.
    pub(crate) fn delay(&self, n: u64) -> u64 {
        // A sum that saturated lies far past the quota's life.
        if self.full_after(n) == u64::MAX { FOREVER } else { self.wait_for(self.due(n)) }
    }

    pub(crate) fn line(&self) -> Line {
        Line { tick: self.tick, frontier: self.full_after(0), capacity: self.capacity, unit: self.unit }
    }

    pub(crate) fn ticks_in(&self, nanoseconds: u64) -> u64 {
        self.quota.0.ticks_in(nanoseconds)
    }

    /// The delay until the tokens up to `end` on the line have come in, if they ever do.
    pub(crate) fn delay_until(&self, end: u64) -> Result<u64, Retry> {
        let booked = Self { full_at: end, ..*self };
        match booked.retry_after(0, false) {
            Retry::After(_) => Ok(booked.delay(0)),
            retry => Err(retry),
        }
    }

    /// See [`Limiter::retime`](crate::Limiter::retime).
    pub(crate) fn retime(&self, ready_at: u64, old: &Quota) -> (u64, Quota) {
        let new = self.quota.0.quota(Algorithm::TokenBucket);
        let (origin, is_same_rate) = (self.quota.0.origin(), (old.limit, old.period_ns) == (new.limit, new.period_ns));
        let ready_at = if is_same_rate || ready_at <= origin {
            ready_at
        } else if old.limit == 0 || old.period_ns == 0 || ready_at == FOREVER {
            FOREVER // Nothing says how much was owed.
        } else {
            // The new quota counts its ticks from the change.
            let owed = u128::from(ready_at - origin) * u128::from(old.limit);
            let (tokens, rest) = divide(owed, old.period_ns.into());
            let (fraction, rest) = divide(rest * u128::from(self.unit), old.period_ns.into());
            let ticks = times(saturate(tokens), self.unit).saturating_add(fraction as u64 + u64::from(rest != 0));
            self.quota.wait_for(ticks, 0)
        };
        let paid = if new.unlimited { 0 } else { self.delay(0) };
        (ready_at.min(self.now.saturating_add(paid)), new)
    }

    pub(crate) fn balance(&self) -> Balance {
        if self.quota.0.is_unlimited() {
            return Balance { ticks: i64::MAX, ticks_per_token: 1 };
        }
        let ticks = self.capacity.wrapping_sub(self.full_at.saturating_sub(self.tick));
        Balance { ticks: ticks as i64, ticks_per_token: self.unit }
    }
}
