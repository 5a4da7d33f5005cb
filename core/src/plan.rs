//! A quota prepared for deciding: everything that needs a division, worked out once.
//!
//! A limiter's usage is one 62-bit *count*. For a bucket, a plan converts between time, *ticks* and tokens.
//! For a fixed window a tick is one window, and the unit is the stretch of the count that each window owns.

use crate::atomic::{Ordering, Word};
use crate::quota::MAX_LIMIT;
use crate::ratio::{Divisor, Ratio, divide, min, rarely, saturate};
use crate::{Algorithm, Error, FOREVER, Quota};

/// The largest count.
pub(crate) const TOP: u64 = (1 << 62) - 1;

// Where each number is kept. Those that every decision reads come first.
/// Belongs to whoever stores the plan: a salt, or a magic number.
pub(crate) const LABEL: usize = 0;
const ORIGIN: usize = 1;
const LIFE: usize = 2;
const UNIT: usize = 3;
const CAPACITY: usize = 4;
const TICK_IS_NANOSECOND: usize = 5;
const TICKS_PER_NANOSECOND: usize = 6;
const LAST_TICK: usize = 9;
/// Just under the true ratio, so that a floor gives the ceiling.
const NANOSECONDS_PER_TICK: usize = 10;
const UNIT_DIVISOR: usize = 13;
// Word 15 is spare.
const LIMIT: usize = 16;
const PERIOD: usize = 17;
const BURST: usize = 18;
const QUEUE: usize = 19;
pub(crate) const PLAN_WORDS: usize = 20;
// A fixed window has no use for these three of the bucket's.
const GRID: usize = CAPACITY;
const SINCE: usize = LAST_TICK;
const LEAD: usize = NANOSECONDS_PER_TICK;

/// The ticks in a token when there is no rate to fit: enough to keep fractions through a pause.
const PAUSED_UNIT: u64 = 1 << 30;

/// Prepares a checked quota that applies from `since`. Fixed windows start at `grid` + k × period.
/// `grid` is not after `since`; after a reboot it can be before time 0, and has then wrapped around.
#[inline(always)]
pub(crate) const fn prepare(quota: &Quota, since: u64, grid: u64) -> [u64; PLAN_WORDS] {
    let mut plan = [0; PLAN_WORDS];
    prepare_at(&mut plan, 0, quota, since, grid);
    plan
}

/// [`prepare`], in place, over the zeros from word `at` of `image`.
#[inline(never)]
pub(crate) const fn prepare_at(image: &mut [u64], at: usize, quota: &Quota, since: u64, grid: u64) {
    let Some((_, rest)) = image.split_at_mut_checked(at) else { return };
    let Some(plan) = rest.first_chunk_mut() else { return };
    describe(plan, quota, since);
    match quota.algorithm {
        Algorithm::TokenBucket => prepare_bucket(plan, quota),
        Algorithm::FixedWindow => prepare_window(plan, quota, grid),
        Algorithm::SlidingWindow | Algorithm::Permits => {}
    }
}

/// [`prepare`] for a bucket, which links in no other algorithm.
pub(crate) const fn prepare_only_bucket(quota: &Quota, since: u64) -> [u64; PLAN_WORDS] {
    let mut plan = [0; PLAN_WORDS];
    describe(&mut plan, quota, since);
    prepare_bucket(&mut plan, quota);
    plan
}

const fn describe(plan: &mut [u64; PLAN_WORDS], quota: &Quota, since: u64) {
    plan[ORIGIN] = since;
    plan[LIMIT] = quota.limit;
    plan[PERIOD] = quota.period_ns;
    plan[BURST] = quota.burst;
    plan[QUEUE] = quota.queue;
}

const fn prepare_window(plan: &mut [u64; PLAN_WORDS], quota: &Quota, grid: u64) {
    let (since, period) = (plan[ORIGIN], quota.period_ns as u128);
    // Room for the limit, and for as much debt as the limiter's life allows.
    let stride = if quota.limit < quota.period_ns / 4 { quota.period_ns / 4 } else { quota.limit + 1 };
    let windows = divide(TOP as u128 + 1, stride as u128).0;
    let phase = divide(since.wrapping_sub(grid) as u128, period).1 as u64;
    plan[ORIGIN] = since.saturating_sub(phase);
    plan[LEAD] = phase.saturating_sub(since);
    plan[LIFE] = min(saturate(windows * period - 1), u64::MAX - plan[ORIGIN]);
    plan[UNIT] = stride;
    plan[GRID] = grid;
    plan[SINCE] = since;
    put::<TICKS_PER_NANOSECOND>(plan, Ratio::new(1, period));
    [plan[UNIT_DIVISOR], plan[UNIT_DIVISOR + 1]] = Divisor::new(stride).0;
}

const fn prepare_bucket(plan: &mut [u64; PLAN_WORDS], quota: &Quota) {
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

    let mut life = u64::MAX - plan[ORIGIN];
    if limit != 0 {
        let spare_ticks = (TOP - capacity) as u128;
        life = min(life, saturate(divide((spare_ticks + 1) * period - 1, ticks_per_period).0));
    }

    plan[LIFE] = life;
    plan[UNIT] = unit;
    plan[CAPACITY] = capacity;
    plan[TICK_IS_NANOSECOND] = (ticks_per_period == period) as u64;
    plan[LAST_TICK] = to_ticks.floor(life) as u64;
    put::<TICKS_PER_NANOSECOND>(plan, to_ticks);
    put::<NANOSECONDS_PER_TICK>(plan, to_nanoseconds.just_under());
    [plan[UNIT_DIVISOR], plan[UNIT_DIVISOR + 1]] = Divisor::new(unit).0;
}

const fn put<const AT: usize>(plan: &mut [u64; PLAN_WORDS], ratio: Ratio) {
    [plan[AT], plan[AT + 1], plan[AT + 2]] = ratio.0;
}

/// One stored number of a plan.
pub(crate) trait Field {
    fn get(&self) -> u64;
}

impl Field for u64 {
    #[inline(always)]
    fn get(&self) -> u64 {
        *self
    }
}

impl Field for Word {
    #[inline(always)]
    fn get(&self) -> u64 {
        // Relaxed: the state word that named this plan was loaded with Acquire, and is checked afterwards.
        self.load(Ordering::Relaxed)
    }
}

/// A stored plan, read a field at a time so that a decision loads only what it needs.
///
/// A plan in [`Word`]s can be overwritten while a stalled thread reads it. That thread's result is thrown away,
/// but it must get there: no arithmetic on a plan may panic or loop, whatever the fields hold.
pub(crate) struct Plan<'a, F>(pub(crate) &'a [F; PLAN_WORDS]);

impl<F> Clone for Plan<'_, F> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<F> Copy for Plan<'_, F> {}

macro_rules! fields {
    ($($(#[$doc:meta])* $name:ident $index:ident,)*) => {$(
        $(#[$doc])*
        #[inline(always)]
        pub(crate) fn $name(self) -> u64 {
            self.0[$index].get()
        }
    )*};
}

impl<F: Field> Plan<'_, F> {
    fields! {
        label LABEL,
        /// The time of tick 0.
        origin ORIGIN,
        /// The ticks in one token.
        unit UNIT,
        burst BURST,
        /// The burst, in ticks.
        capacity CAPACITY,
        /// The tick at the end of the plan's life.
        last_tick LAST_TICK,
        limit LIMIT,
        period PERIOD,
        queue QUEUE,
        /// The start of a fixed window's very first window.
        grid GRID,
        /// How long before the origin a fixed window's window 0 began, if the origin is time 0.
        lead LEAD,
    }

    /// The time from which the plan applies.
    pub(crate) fn since(self, algorithm: Algorithm) -> u64 {
        if algorithm == Algorithm::FixedWindow { self.0[SINCE].get() } else { self.origin() }
    }

    #[cfg_attr(target_has_atomic = "64", inline(always))]
    fn ratio<const AT: usize>(self) -> Ratio {
        Ratio([self.0[AT].get(), self.0[AT + 1].get(), self.0[AT + 2].get()])
    }

    #[inline(always)]
    pub(crate) fn tick_is_nanosecond(self) -> bool {
        self.0[TICK_IS_NANOSECOND].get() != 0
    }

    pub(crate) fn quota(self, algorithm: Algorithm) -> Quota {
        Quota { algorithm, limit: self.limit(), period_ns: self.period(), burst: self.burst(), queue: self.queue() }
    }

    /// The quota, fit to be prepared again.
    pub(crate) fn checked_quota(self, algorithm: Algorithm) -> Result<Quota, Error> {
        self.quota(algorithm).checked().map_err(|_| Error::Damaged)
    }

    /// Whether this is what [`prepare`] makes of a quota that fits a log of `log_length`.
    pub(crate) fn is_sound(self, algorithm: Algorithm, log_length: u64) -> bool {
        self.quota(algorithm).checked_for(algorithm, log_length).is_ok_and(|quota| {
            let expected = prepare(&quota, self.since(algorithm), self.grid());
            self.0.iter().zip(expected).skip(LABEL + 1).all(|(field, value)| field.get() == value)
        })
    }

    /// The tick at `now`, or an error past the plan's life.
    #[inline(always)]
    pub(crate) fn tick_at(self, now: u64) -> Result<u64, Error> {
        let origin = self.origin();
        let elapsed = now.wrapping_sub(origin);
        // No life runs past the end of time, so a time before the origin wraps to beyond it.
        if elapsed > self.0[LIFE].get() {
            rarely();
            if now < origin { Ok(0) } else { Err(Error::Range) }
        } else if self.tick_is_nanosecond() {
            Ok(elapsed)
        } else {
            Ok(self.ratio::<TICKS_PER_NANOSECOND>().short_floor(elapsed))
        }
    }

    /// The tick at `now`, even past the plan's life.
    pub(crate) fn saturating_tick_at(self, now: u64) -> u64 {
        self.ticks_in(now.saturating_sub(self.origin()))
    }

    /// The whole ticks in a span of time.
    pub(crate) fn ticks_in(self, nanoseconds: u64) -> u64 {
        saturate(self.ratio::<TICKS_PER_NANOSECOND>().floor(nanoseconds))
    }

    /// The wait from `now` until `tick`, which is still to come.
    #[cfg_attr(target_has_atomic = "64", inline(always))]
    #[cfg_attr(not(target_has_atomic = "64"), inline(never))]
    pub(crate) fn wait_for(self, tick: u64, now: u64) -> u64 {
        let ratio = || self.ratio::<NANOSECONDS_PER_TICK>();
        // Within the plan's life nothing overflows. A microcontroller saves the flash of this shorter way.
        if cfg!(target_has_atomic = "64") && tick <= self.last_tick() {
            let elapsed = if self.tick_is_nanosecond() { tick } else { ratio().short_floor(tick).wrapping_add(1) };
            return elapsed.wrapping_add(self.origin()).saturating_sub(now);
        }
        rarely();
        if self.limit() == 0 {
            return FOREVER;
        }
        let elapsed = ratio().floor(tick) + 1;
        match u64::try_from(elapsed).ok().and_then(|elapsed| elapsed.checked_add(self.origin())) {
            Some(time) => time.saturating_sub(now),
            None => FOREVER,
        }
    }

    /// The whole tokens in `ticks`, which is under 2^62.
    #[cfg_attr(target_has_atomic = "64", inline(always))]
    #[cfg_attr(not(target_has_atomic = "64"), inline(never))]
    pub(crate) fn tokens_in(self, ticks: u64) -> u64 {
        Divisor([self.0[UNIT_DIVISOR].get(), self.0[UNIT_DIVISOR + 1].get()]).quotient(ticks)
    }
}
