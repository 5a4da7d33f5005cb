//! A sliding quota in one word, for an overflow cell. It counts this fixed window and the last one, both whole, which
//! covers every span of one period that ends now.
//!
//! ```text
//! count = the window's number | used in the last window | used in this one
//! ```
//!
//! The number takes the bits that it needs to the end of time. A limit too large for the rest is counted in *units* of a
//! power of two, to which costs are rounded up.

use super::fields::Fields;
use super::write::{Time, Write};
use crate::math::divide;
use crate::types::{Decision, FOREVER, Retry};

/// A shorter window would leave each usage under 5 bits.
const SHORTEST_WINDOW: u64 = 4096;

/// A cell at one time.
#[derive(Clone, Copy)]
pub struct TwoWindows {
    limit: u64,
    length: u64,
    pub(super) unlimited: bool,
    /// The bits of each usage, and of a unit.
    bits: u32,
    unit_bits: u32,
    number: u64,
    last: u64,
    this: u64,
    now: u64,
}

impl TwoWindows {
    #[inline(never)]
    pub(crate) fn new(quota: impl Fields, count: u64, time: Time) -> Self {
        let (limit, length) = (quota.limit(), quota.period().max(SHORTEST_WINDOW));
        let bits = (length.ilog2() - 2) / 2;
        let unit_bits = (u64::BITS - limit.leading_zeros()).saturating_sub(bits);
        let (unlimited, number) = (quota.is_unlimited(), divide(time.date.into(), length.into()).0 as u64);
        Self { limit, length, unlimited, bits, unit_bits, number, last: 0, this: 0, now: time.now }.holding(count)
    }

    /// A stale call is charged to the newest window.
    #[cfg_attr(not(target_pointer_width = "64"), inline(never))]
    fn holding(self, count: u64) -> Self {
        let (number, last, this) = (count >> (2 * self.bits), count >> self.bits & self.most(), count & self.most());
        match self.number.saturating_sub(number) {
            0 => Self { number, last, this, ..self },
            1 => Self { last: this, this: 0, ..self },
            _ => Self { last: 0, this: 0, ..self },
        }
    }

    fn most(&self) -> u64 {
        (1 << self.bits) - 1
    }

    #[cfg_attr(not(target_pointer_width = "64"), inline(never))]
    fn count(&self) -> u64 {
        (self.number << self.bits | self.last.min(self.most())) << self.bits | self.this.min(self.most())
    }

    #[cfg_attr(not(target_pointer_width = "64"), inline(never))]
    fn limit_in_units(&self) -> u64 {
        self.limit >> self.unit_bits
    }

    /// The limit is rounded down, so a cost that is within it can take every unit.
    #[cfg_attr(not(target_pointer_width = "64"), inline(never))]
    fn units_in(&self, n: u64) -> u64 {
        let units = (n >> self.unit_bits) + u64::from(n.trailing_zeros() < self.unit_bits);
        if n <= self.limit { units.min(self.limit_in_units()) } else { units }
    }

    /// The most cost that `units` can stand for.
    #[cfg_attr(not(target_pointer_width = "64"), inline(never))]
    fn cost_of(&self, units: u64) -> u64 {
        let cost = units.min(u64::MAX >> self.unit_bits) << self.unit_bits;
        if units >= self.limit_in_units() && units != 0 { cost.max(self.limit) } else { cost }
    }

    /// When the window `later` after this one starts; [`FOREVER`] if time ends first.
    #[cfg_attr(not(target_pointer_width = "64"), inline(never))]
    pub(crate) fn start(&self, later: u64) -> u64 {
        self.number.saturating_add(later).saturating_mul(self.length)
    }

    fn until_start(&self, later: u64) -> u64 {
        match self.start(later) {
            FOREVER => FOREVER,
            start => start.saturating_sub(self.now),
        }
    }

    /// What is used, and a time that none of it was granted after. That lies within its window, so that usage which goes
    /// to a slot and is poured back does not move the cell on.
    pub(crate) fn usage(&self) -> (u64, u64) {
        (self.cost_of(self.last + self.this), self.start((self.this != 0).into()).saturating_sub(1))
    }

    /// The count that covers a usage of `n` in this window, as well as what it covers already.
    pub(crate) fn covering(&self, n: u64) -> u64 {
        Self { this: self.this.max(self.units_in(n)), ..*self }.count()
    }

    /// The count of the empty cell `new` that keeps this usage.
    pub(super) fn convert(&self, new: Self) -> u64 {
        if new.length != self.length {
            return new.covering(self.usage().0);
        }
        let (last, this) = (new.units_in(self.cost_of(self.last)), new.units_in(self.cost_of(self.this)));
        Self { number: self.number, last, this, ..new }.count()
    }

    pub(super) fn idle_since(&self) -> u64 {
        self.start(1 + u64::from(self.this != 0))
    }

    pub(super) fn take(&self, n: u64) -> Option<Write> {
        (n <= self.limit && self.last + self.this + self.units_in(n) <= self.limit_in_units()).then(|| self.charge(n))
    }

    pub(super) fn retry_after(&self, n: u64, _: bool) -> Retry {
        let fits_next_window = self.this.saturating_add(self.units_in(n)) <= self.limit_in_units();
        let wait = self.until_start(if fits_next_window { 1 } else { 2 });
        if wait != FOREVER && n <= self.limit { Retry::After(wait) } else { Retry::Never }
    }

    pub(super) fn describe(&self, write: Write) -> Decision {
        let Self { last, this, .. } = self.holding(write.count(self.count()));
        if last + this == 0 {
            return Decision::admit(self.limit, 0);
        }
        let remaining = self.limit_in_units().saturating_sub(last + this) << self.unit_bits;
        Decision::admit(remaining, self.until_start(1 + u64::from(this != 0)))
    }

    pub(super) fn charge(&self, n: u64) -> Write {
        Write::Count(Self { this: self.this.saturating_add(self.units_in(n)), ..*self }.count())
    }
}
