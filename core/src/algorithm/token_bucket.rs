//! The token bucket, in the form known as GCRA: the generic cell rate algorithm.
//!
//! The count is the tick at which the bucket is full again, which GCRA calls the theoretical arrival time. A grant
//! moves it on by its cost, and is refused if that would put it more than one burst after the present tick.

use super::fields::{self, Fields, Image, put_ratio};
use super::interface::{Log, MAX_COUNT, Prepared, Refused, Standing, Time, Write};
use super::scale::{self, Scale, TICK_IS_NANOSECOND};
use super::step::Step;
use crate::math::{Ratio, divide, min, rarely, saturate, times};
use crate::types::{Algorithm, Balance, Decision, Error, FOREVER, MAX_LIMIT, Quota};

const CAPACITY: usize = 4;
const LAST_TICK: usize = 9;
/// Just under the true ratio, so that its floor plus 1 is the true ceiling.
const NANOSECONDS_PER_TICK: usize = 10;

/// The ticks in a token when the limit is 0: enough to keep fractions of a token through a pause.
const PAUSED_UNIT: u64 = 1 << 30;

pub(crate) const fn prepare(image: &mut Image, quota: &Quota, since: u64) {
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

    fields::record(image, quota, since);
    scale::prepare(image, life, unit, to_ticks);
    image[CAPACITY] = capacity;
    image[TICK_IS_NANOSECOND] = (ticks_per_period == period) as u64;
    image[LAST_TICK] = to_ticks.floor(life) as u64;
    put_ratio::<NANOSECONDS_PER_TICK>(image, to_nanoseconds.just_under());
}

/// A bucket's prepared quota.
#[derive(Clone, Copy)]
pub(crate) struct TokenBucket<F>(pub(crate) F);

impl<F: Fields> TokenBucket<F> {
    fn scale(self) -> Scale<F> {
        Scale(self.0)
    }

    /// The burst, in ticks.
    pub(crate) fn capacity(self) -> u64 {
        self.0.word(CAPACITY)
    }

    /// The tick at the end of the quota's life.
    fn last_tick(self) -> u64 {
        self.0.word(LAST_TICK)
    }

    #[inline(always)]
    pub(crate) fn at(self, full_at: u64, time: Time) -> Result<Bucket<F>, Error> {
        let tick = self.scale().tick_at(time.date)?;
        Ok(Bucket { quota: self, unit: self.scale().unit(), capacity: self.capacity(), full_at, tick, now: time.now })
    }

    /// The wait from `now` until `tick`, which is still to come.
    #[cfg_attr(target_pointer_width = "64", inline(always))]
    #[cfg_attr(not(target_pointer_width = "64"), inline(never))]
    pub(crate) fn wait_for(self, tick: u64, now: u64) -> u64 {
        if tick > self.last_tick() {
            return self.wait_past_life(tick, now);
        }
        // Within the quota's life nothing overflows.
        let elapsed = if self.scale().tick_is_nanosecond() {
            tick
        } else {
            self.0.ratio(NANOSECONDS_PER_TICK).short_floor(tick).wrapping_add(1)
        };
        elapsed.wrapping_add(self.0.origin()).saturating_sub(now)
    }

    #[cold]
    fn wait_past_life(self, tick: u64, now: u64) -> u64 {
        if self.0.limit() == 0 {
            return FOREVER;
        }
        let elapsed = u64::try_from(self.0.ratio(NANOSECONDS_PER_TICK).floor(tick) + 1).ok();
        elapsed.and_then(|elapsed| elapsed.checked_add(self.0.origin())).map_or(FOREVER, |at| at.saturating_sub(now))
    }

    /// The step of a reservation, for a server that holds the count and knows no algorithm.
    pub(crate) fn step(self, n: u64, max_wait: u64, now: u64) -> Step {
        let (scale, queue) = (self.scale(), self.0.queue());
        let floor = scale.saturating_tick_at(now);
        let queue_end = if queue == 0 { u64::MAX } else { floor.saturating_add(times(queue, scale.unit())) };
        let latest = scale.saturating_tick_at(now.saturating_add(max_wait)).min(queue_end).min(self.last_tick());
        Step { floor, cost: times(n, scale.unit()), ceiling: latest.saturating_add(self.capacity()) }
    }

    /// The ticks that are missing from a full bucket at `now`.
    pub(crate) fn used(self, full_at: u64, now: u64) -> u64 {
        full_at.saturating_sub(self.scale().saturating_tick_at(now))
    }

    /// The count of a bucket that had `used` ticks missing `elapsed` before `now`.
    pub(crate) fn count_for(self, used: u64, elapsed: u64, now: u64) -> u64 {
        let (scale, used) = (self.scale(), used.saturating_sub(self.scale().ticks_in(elapsed)));
        // After the origin, `now` may lie part of the way through a tick.
        let partial_tick = u64::from(used != 0 && now > self.0.origin() && !scale.tick_is_nanosecond());
        scale.saturating_tick_at(now).saturating_add(used).saturating_add(partial_tick).min(MAX_COUNT)
    }
}

impl<F: Fields> Prepared<F> for TokenBucket<F> {
    const ALGORITHM: Algorithm = Algorithm::TokenBucket;

    fn new(fields: F) -> Self {
        Self(fields)
    }

    #[inline(always)]
    fn standing(self, _: impl Log, full_at: u64, time: Time) -> Result<impl Standing, Error> {
        self.at(full_at, time)
    }

    fn since(self) -> u64 {
        self.0.origin()
    }

    fn idle_since(self, _: impl Log, full_at: u64) -> u64 {
        if full_at == 0 { 0 } else { self.wait_for(full_at, 0) }
    }

    fn in_debt(self, full_at: u64, now: u64) -> bool {
        self.used(full_at, now) > self.capacity()
    }

    /// Keeps the balance. Rounding goes against the caller.
    fn convert(self, full_at: u64, new: Self, now: u64) -> u64 {
        let used = self.used(full_at, now);
        let rescale = |ticks| divide(u128::from(ticks) * u128::from(new.scale().unit()), self.scale().unit().into());
        let used = match self.capacity().checked_sub(used) {
            Some(credit) => new.capacity().saturating_sub(saturate(rescale(credit).0)),
            None => {
                let (debt, rest) = rescale(used.wrapping_sub(self.capacity()));
                new.capacity().saturating_add(saturate(debt + u128::from(rest != 0)))
            }
        };
        new.count_for(used, 0, now)
    }
}

/// A bucket at one time.
pub(crate) struct Bucket<F> {
    quota: TokenBucket<F>,
    /// The ticks in a token.
    unit: u64,
    capacity: u64,
    full_at: u64,
    /// The present tick.
    tick: u64,
    now: u64,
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

    /// The wait until `n`, which is due after `delay`, is within `max_wait` and fits the queue.
    fn until_bookable(&self, n: u64, delay: u64, max_wait: u64) -> u64 {
        let until_queue_has_room = match self.quota.0.queue() {
            0 => 0,
            queue => self.wait_for(self.due(n).saturating_sub(times(queue, self.unit))),
        };
        delay.saturating_sub(max_wait).max(until_queue_has_room)
    }

    fn tokens(&self, full_at: u64) -> u64 {
        self.quota.scale().units_in(self.capacity.saturating_sub(full_at.saturating_sub(self.tick)))
    }
}

impl<F: Fields> Standing for Bucket<F> {
    fn count(&self) -> u64 {
        self.full_at
    }

    #[inline(always)]
    fn take(&self, n: u64) -> Option<Write> {
        let step = Step { floor: self.tick, cost: times(n, self.unit), ceiling: self.tick.wrapping_add(self.capacity) };
        step.apply(self.full_at).map(Write::Count)
    }

    #[inline(always)]
    fn why_refused(&self, n: u64) -> Refused {
        let due = self.due(n);
        if times(n, self.unit) > self.capacity {
            Refused::Never
        } else if due <= self.quota.last_tick() {
            Refused::Limited(self.quota.wait_for(due, self.now))
        } else {
            rarely();
            if self.quota.wait_past_life(due, self.now) == FOREVER { Refused::Never } else { Error::Range.into() }
        }
    }

    #[inline(always)]
    fn describe(&self, write: Write) -> Decision {
        let full_at = write.count(self.full_at);
        Decision { remaining: self.tokens(full_at), retry_after_ns: 0, reset_after_ns: self.wait_for(full_at) }
    }

    /// Only the latest grant can go back. An earlier one's slot lies before that of a caller who is still waiting.
    fn undo(&self, n: u64, left: Option<u64>) -> Write {
        let is_latest = left == Some(self.full_at);
        if is_latest { Write::Count(self.full_at.saturating_sub(times(n, self.unit))) } else { Write::Nothing }
    }

    fn charge(&self, n: u64) -> Result<Write, Error> {
        Ok(if n == 0 { Write::Nothing } else { Write::Count(self.full_after(n).min(MAX_COUNT)) })
    }

    fn refund(&self, n: u64, _granted_at: u64) -> Result<Write, Error> {
        // It stops at the present tick, so that a call with an older time finds no surplus.
        let full_at = self.full_at.saturating_sub(times(n, self.unit)).max(self.tick);
        Ok(if full_at < self.full_at { Write::Count(full_at) } else { Write::Nothing })
    }

    fn available(&self) -> Result<u64, Error> {
        Ok(self.tokens(self.full_at))
    }

    #[inline]
    fn reserve(&self, n: u64, max_wait: u64) -> Result<(Write, u64), Refused> {
        if let Some(write) = if n == 0 { Some(Write::Nothing) } else { self.take(n) } {
            return Ok((write, 0));
        }
        let delay = match self.why_refused(n) {
            Refused::Limited(delay) => delay,
            hopeless => return Err(hopeless),
        };
        match self.until_bookable(n, delay, max_wait) {
            0 => Ok((Write::Count(self.full_after(n)), delay)),
            wait => Err(Refused::Limited(wait)),
        }
    }

    fn forecast(&self, n: u64, max_wait: u64) -> Result<(), Refused> {
        // A sum that saturated lies centuries ahead.
        let delay = if self.full_after(n) == u64::MAX { FOREVER } else { self.wait_for(self.due(n)) };
        match self.until_bookable(n, delay, max_wait) {
            wait if n == 0 || wait == 0 => Ok(()),
            _ if delay == FOREVER => Err(Refused::Never),
            wait => Err(Refused::Limited(wait)),
        }
    }

    fn balance(&self) -> Result<Balance, Error> {
        let ticks = self.capacity.wrapping_sub(self.full_at.saturating_sub(self.tick));
        Ok(Balance { ticks: ticks as i64, ticks_per_token: self.unit })
    }
}
