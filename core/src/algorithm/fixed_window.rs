//! The fixed window. The count is `number × stride + used`: the newest window's number, and what is used in it.

use super::calendar::{Date, lead, month_start};
use super::fields::{Fields, Image, record};
use super::scale::{Scale, prepare_scale};
use super::write::{MAX_COUNT, Refund, Step, Time, Write};
use crate::math::{Ratio, divide, min, saturate};
use crate::types::{Decision, Error, FOREVER, Quota, Retry, WEEK};

const WINDOW_ORIGIN: usize = 4;
const SINCE: usize = 9;
/// The origin is the start of window 0. If that was before time 0, the origin is 0, and this is how long before.
const OFFSET: usize = 10;
/// 0 if the windows are not aligned, or else 1 + the months in each. The origin of aligned ones is in Unix time.
const CALENDAR: usize = 12;

pub(crate) const fn prepare_window(image: &mut Image, quota: &Quota, since: u64, window_origin: u64) {
    let quota = &quota.as_counted();
    let (period, is_aligned, months) =
        (quota.period_ns as u128, quota.is_aligned() && !quota.unlimited, quota.months());
    // Room for the limit, and for as much debt as the limiter's life allows.
    let stride = if quota.limit < quota.period_ns / 4 { quota.period_ns / 4 } else { quota.limit + 1 };
    let windows = divide(MAX_COUNT as u128 + 1, stride as u128).0;
    // A month can start some days before the multiple of its mean length.
    let life = saturate(windows * period - 1).saturating_sub(if months == 0 { 0 } else { WEEK });
    let phase = divide(since.wrapping_sub(window_origin) as u128, period).1 as u64;
    let (origin, offset) =
        if is_aligned { (0, lead(quota)) } else { (since.saturating_sub(phase), phase.saturating_sub(since)) };
    record(image, quota, origin);
    prepare_scale(image, min(life, u64::MAX - origin), stride, Ratio::new(1, period));
    image[WINDOW_ORIGIN] = window_origin;
    image[SINCE] = since;
    image[OFFSET] = offset;
    image[CALENDAR] = if is_aligned { 1 + months } else { 0 };
}

/// A fixed window's prepared quota, and its limiter's date.
#[derive(Clone, Copy)]
pub(crate) struct FixedWindow<F>(pub(crate) F, pub(crate) Date);

impl<F: Fields> FixedWindow<F> {
    /// `used`, or as much of it as a window's count can hold.
    fn clamp(self, used: u64) -> u64 {
        used.min(self.0.unit().wrapping_sub(1))
    }

    pub(crate) fn is_aligned(self) -> bool {
        self.0.word(CALENDAR) != 0
    }

    fn months(self) -> u64 {
        self.0.word(CALENDAR).saturating_sub(1)
    }

    /// `now`, on the scale that the origin and the windows are on.
    #[cfg_attr(target_pointer_width = "64", inline)]
    #[cfg_attr(not(target_pointer_width = "64"), inline(never))]
    fn shifted(self, now: u64) -> u64 {
        let now = if self.is_aligned() { now.saturating_add_signed(self.1.to_unix()) } else { now };
        now.saturating_add(self.0.word(OFFSET))
    }

    #[cfg_attr(target_pointer_width = "64", inline)]
    #[cfg_attr(not(target_pointer_width = "64"), inline(never))]
    fn shifted_start(self, number: u64) -> u64 {
        match self.months() {
            0 => number.saturating_mul(self.0.period()).saturating_add(self.0.origin()),
            months => month_start(number.saturating_mul(months)),
        }
    }

    /// The number of the window that holds `shifted`, given the periods until then. Months stray from their mean.
    #[inline]
    fn number_near(self, periods: u64, shifted: u64) -> u64 {
        match periods {
            _ if self.months() == 0 => periods,
            _ if shifted < self.shifted_start(periods) => periods.saturating_sub(1),
            _ => periods.saturating_add((shifted >= self.shifted_start(periods.saturating_add(1))).into()),
        }
    }

    /// Out of line, which keeps the date out of other windows' registers.
    #[inline(never)]
    fn aligned_number(self, now: u64) -> Result<u64, Error> {
        let shifted = self.1.check(now).map(|()| self.shifted(now))?;
        Ok(self.number_near(self.0.tick_at(shifted)?, shifted))
    }

    /// The number of the window that holds `now`, even past the quota's life.
    fn number_at(self, now: u64) -> u64 {
        self.number_near(self.0.saturating_tick_at(self.shifted(now)), self.shifted(now))
    }

    /// When window `number` starts; [`FOREVER`] if time ends first.
    #[cfg_attr(target_pointer_width = "64", inline(always))]
    #[cfg_attr(not(target_pointer_width = "64"), inline(never))]
    fn start(self, number: u64) -> u64 {
        match self.shifted_start(number) {
            FOREVER => FOREVER,
            start if self.is_aligned() => {
                start.saturating_sub(self.0.word(OFFSET)).saturating_sub_signed(self.1.to_unix())
            }
            start => start.saturating_sub(self.0.word(OFFSET)),
        }
    }

    /// Window `number`, or the count's own if that is later: a call with a stale time is charged to the newest window.
    #[inline(always)]
    fn newest(self, count: u64, mut number: u64, now: u64) -> Window<F> {
        let stride = self.0.unit();
        if count.saturating_sub(number.saturating_mul(stride)) >= stride {
            number = self.0.units_in(count);
        }
        Window { quota: self, count, number, empty: number.saturating_mul(stride), now }
    }

    #[cfg_attr(target_pointer_width = "64", inline(always))]
    #[cfg_attr(not(target_pointer_width = "64"), inline(never))]
    pub(super) fn at(self, count: u64, time: Time) -> Result<Window<F>, Error> {
        let current = if self.is_aligned() {
            self.aligned_number(time.date)?
        } else {
            self.0.tick_at(time.date.saturating_add(self.0.word(OFFSET)))?
        };
        let window = self.newest(count, current, time.now);
        // The count's own window can lie past the quota's life, where a grant would overflow the count.
        let overflows = window.number != current && window.empty.saturating_add(self.0.unit()) > MAX_COUNT + 1;
        if overflows { Err(Error::Range) } else { Ok(window) }
    }

    /// What is used in the newest window, and its *phase*: how long before `now` it began.
    pub(crate) fn used_and_phase(self, count: u64, now: u64) -> (u64, u64) {
        let window = self.newest(count, self.number_at(now), now);
        (window.used(), self.shifted(now).saturating_sub(self.shifted_start(window.number)))
    }

    /// The count at `now` of an aligned window, which had `used` so much `elapsed` before.
    pub(crate) fn aligned_count(self, used: u64, elapsed: u64, now: u64) -> u64 {
        let is_same_window = elapsed <= self.used_and_phase(0, now).1;
        self.count_of(self.number_at(now), if is_same_window { used } else { 0 })
    }

    fn count_of(self, number: u64, used: u64) -> u64 {
        number.saturating_mul(self.0.unit()).saturating_add(self.clamp(used)).min(MAX_COUNT)
    }

    /// A usage and its phase, after `elapsed` more. The phase counts from the window before, so that the result is not taken for
    /// a limiter's first window, which accepts refunds of any earlier time.
    pub(crate) fn age(self, (used, phase): (u64, u64), elapsed: u64) -> (u64, u64) {
        let (windows, phase) = divide(u128::from(phase) + u128::from(elapsed), self.0.period().into());
        let used = if windows == 0 { self.clamp(used) } else { 0 };
        (used, (phase as u64).checked_add(self.0.period()).unwrap_or(phase as u64))
    }

    pub(super) fn origins(self) -> (u64, u64) {
        (self.0.word(SINCE), self.0.word(WINDOW_ORIGIN))
    }

    pub(super) fn idle_since(self, count: u64) -> u64 {
        let window = self.newest(count, 0, 0);
        self.start(window.number.wrapping_add((window.used() != 0).into()))
    }

    pub(super) fn last_seen(self, count: u64) -> u64 {
        if self.is_aligned() { 0 } else { self.start(self.newest(count, 0, 0).number) }
    }

    /// The count under `new` that keeps what is used in the newest window.
    pub(super) fn convert(self, count: u64, new: Self, now: u64) -> u64 {
        let window = self.newest(count, self.number_at(now), now);
        new.count_of(new.number_at(now.max(self.start(window.number))), window.used())
    }
}

/// The window that a call is charged to.
pub struct Window<F> {
    pub(super) quota: FixedWindow<F>,
    count: u64,
    number: u64,
    /// The count with nothing used in this window.
    empty: u64,
    now: u64,
}

impl<F: Fields> Window<F> {
    #[inline(always)]
    pub(crate) fn step(&self, n: u64) -> Step {
        Step { floor: self.empty, cost: n, ceiling: self.empty.wrapping_add(self.quota.0.limit()) }
    }

    fn used(&self) -> u64 {
        self.count.saturating_sub(self.empty)
    }

    #[inline(always)]
    fn until_end(&self) -> u64 {
        match self.quota.start(self.number.wrapping_add(1)) {
            FOREVER => FOREVER,
            end => end.saturating_sub(self.now),
        }
    }

    #[inline(always)]
    pub(super) fn take(&self, n: u64) -> Option<Write> {
        self.step(n).apply(self.count)
    }

    #[inline(always)]
    pub(super) fn retry_after(&self, n: u64, _: bool) -> Retry {
        let wait = self.until_end();
        if wait != FOREVER && n <= self.quota.0.limit() { Retry::After(wait) } else { Retry::Never }
    }

    #[inline(always)]
    pub(super) fn describe(&self, write: Write) -> Decision {
        let used = write.count(self.count).saturating_sub(self.empty);
        Decision::admit(self.quota.0.limit().saturating_sub(used), if used == 0 { 0 } else { self.until_end() })
    }

    pub(super) fn undo(&self, n: u64, left: Option<u64>) -> Write {
        if left == Some(self.count) { Write::Count(self.count.saturating_sub(n)) } else { Write::Nothing }
    }

    pub(super) fn charge(&self, n: u64) -> Write {
        Write::Count(self.empty.wrapping_add(self.quota.clamp(self.used().saturating_add(n))))
    }

    pub(super) fn refund(&self, Refund { n, granted_at, .. }: Refund) -> Write {
        // A time before the limiter's creation counts as its creation.
        let is_first = self.number == 0 && self.quota.0.origin() == self.quota.0.word(WINDOW_ORIGIN);
        let owed = if is_first || granted_at >= self.quota.start(self.number) { n.min(self.used()) } else { 0 };
        if owed == 0 { Write::Nothing } else { Write::Count(self.count.wrapping_sub(owed)) }
    }
}
