//! From time to whole *ticks*, exactly and with no division. A bucket's tick is a fraction of a token, and a fixed
//! window's is one window.

use super::fields::{Fields, Image, put_ratio};
use crate::math::{Divisor, Ratio, saturate};
use crate::types::Error;

const LIFE: usize = 2;
const UNIT: usize = 3;
pub(super) const TICK_IS_NANOSECOND: usize = 5;
const TICKS_PER_NANOSECOND: usize = 6;
const UNIT_DIVISOR: usize = 13;

/// Writes a scale that holds for `life` nanoseconds after the origin.
pub(super) const fn prepare_scale(image: &mut Image, life: u64, unit: u64, ticks_per_nanosecond: Ratio) {
    image[LIFE] = life;
    image[UNIT] = unit;
    put_ratio::<TICKS_PER_NANOSECOND>(image, ticks_per_nanosecond);
    [image[UNIT_DIVISOR], image[UNIT_DIVISOR + 1]] = Divisor::new(unit).0;
}

impl<F: Fields> Scale for F {}

pub(super) trait Scale: Fields {
    /// How far the count moves for one token, or for one window.
    fn unit(self) -> u64 {
        self.word(UNIT)
    }

    /// The whole units in `count`, which is under 2^62.
    #[cfg_attr(not(target_pointer_width = "64"), inline(never))]
    fn units_in(self, count: u64) -> u64 {
        Divisor([self.word(UNIT_DIVISOR), self.word(UNIT_DIVISOR + 1)]).quotient(count)
    }

    fn tick_is_nanosecond(self) -> bool {
        self.word(TICK_IS_NANOSECOND) != 0
    }

    /// The tick at `now`, or an error past the quota's life.
    #[cfg_attr(target_pointer_width = "64", inline(always))]
    fn tick_at(self, now: u64) -> Result<u64, Error> {
        let origin = self.origin();
        let elapsed = now.wrapping_sub(origin);
        // No life runs past the end of time, so a time before the origin wraps to beyond it.
        if elapsed > self.word(LIFE) {
            core::hint::cold_path();
            if now < origin { Ok(0) } else { Err(Error::Range) }
        } else if self.tick_is_nanosecond() {
            Ok(elapsed)
        } else {
            Ok(self.ratio(TICKS_PER_NANOSECOND).short_floor(elapsed))
        }
    }

    /// The tick at `now`, even past the quota's life.
    fn saturating_tick_at(self, now: u64) -> u64 {
        self.ticks_in(now.saturating_sub(self.origin()))
    }

    fn ticks_in(self, nanoseconds: u64) -> u64 {
        saturate(self.ratio(TICKS_PER_NANOSECOND).floor(nanoseconds))
    }
}
