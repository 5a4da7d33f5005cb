//! Exact multiplication by a fraction and division by a number, with no division after they are prepared.

use super::wide::{divide, multiply};

/// `a / b` as `ceil(a × 2^128 / b)`, most significant word first.
///
/// With 128 fraction bits the error of a 64-bit product stays under `1 / b`, so its floor is exact.
#[derive(Clone, Copy)]
pub struct Ratio(pub(crate) [u64; 3]);

impl Ratio {
    pub(crate) const ONE: Self = Self([1, 0, 0]);

    /// `a / b` must be under 2^64, and `b` under 2^96. Dividing by zero gives zero.
    #[cfg_attr(not(target_pointer_width = "64"), inline(never))]
    pub(crate) const fn new(a: u128, b: u128) -> Self {
        let (whole, mut rest) = divide(a, b);
        let (mut fraction, mut bits) = (0u128, 0);
        // `b` can need 65 bits, and a remainder then has no room for a whole word more.
        let width = if b >> 64 == 0 && cfg!(target_pointer_width = "64") { 64 } else { 32 };
        while bits < 128 {
            let (digit, remainder) = divide(rest << width, b);
            (fraction, rest, bits) = (fraction << width | digit, remainder, bits + width);
        }
        // No carry into `whole`: the fraction is at most 1 - 1/b.
        fraction += (rest != 0) as u128;
        Self([whole as u64, (fraction >> 64) as u64, fraction as u64])
    }

    /// The next smaller ratio. Its floor is `ceil(x × a / b) - 1`, for `a` > 0 and 1 ≤ `x` < 2^62.
    pub(crate) const fn just_under(self) -> Self {
        let [whole, high, low] = self.0;
        let (low, borrow) = low.overflowing_sub(1);
        let (high, borrow) = high.overflowing_sub(borrow as u64);
        Self([whole.wrapping_sub(borrow as u64), high, low])
    }

    /// `floor(x × a / b)`.
    #[cfg_attr(target_pointer_width = "64", inline)]
    #[cfg_attr(not(target_pointer_width = "64"), inline(never))]
    pub(crate) const fn floor(self, x: u64) -> u128 {
        let [whole, high, low] = self.0;
        let fraction = multiply(x, high) + (multiply(x, low) >> 64);
        multiply(x, whole) + (fraction >> 64)
    }

    /// The low word of [`floor`](Self::floor), which mostly needs one wide multiply of the three.
    #[cfg_attr(target_pointer_width = "64", inline(always))]
    pub(crate) const fn short_floor(self, x: u64) -> u64 {
        let [whole, high, _] = self.0;
        let fraction = multiply(x, high);
        // The lowest word adds less than `x` to this, so it matters only where that could carry.
        if (fraction as u64).checked_add(x).is_none() || whole > 1 && !cfg!(target_pointer_width = "64") {
            core::hint::cold_path();
            return self.floor(x) as u64;
        }
        // On a microcontroller even a narrow multiply is dear.
        let whole = if cfg!(target_pointer_width = "64") { x.wrapping_mul(whole) } else { x & whole.wrapping_neg() };
        whole.wrapping_add((fraction >> 64) as u64)
    }
}

/// Division by a number from 1 to 2^62, as a multiplier and a shift. It is exact for dividends under 2^62.
#[derive(Clone, Copy)]
pub(crate) struct Divisor(pub(crate) [u64; 2]);

impl Divisor {
    pub(crate) const fn new(divisor: u64) -> Self {
        // With 2^shift ≥ divisor, rounding the multiplier up adds under 1 / divisor to a quotient.
        let shift = u64::BITS - divisor.wrapping_sub(1).leading_zeros();
        let (multiplier, rest) = divide((1u64.wrapping_shl(shift) as u128) << 62, divisor as u128);
        Self([multiplier as u64 + (rest != 0) as u64, shift as u64])
    }

    #[inline]
    pub(crate) const fn quotient(self, x: u64) -> u64 {
        ((multiply(x << 2, self.0[0]) >> 64) as u64).wrapping_shr(self.0[1] as u32)
    }
}

#[cfg(all(test, not(loom)))]
mod tests {
    use super::*;
    use crate::math::wide::tests::values;

    #[test]
    fn floors_and_quotients_are_exact_at_whole_numbers_too() {
        let counts = || values().filter(|&x| x < 1 << 62);
        for b in values().filter(|b| (1..=1 << 62).contains(b)) {
            let divisor = Divisor::new(b as u64);
            let last_multiple = ((1 << 62) - 1) / b * b;
            for x in counts().chain([b - 1, b, last_multiple, last_multiple.max(1) - 1]).filter(|&x| x < 1 << 62) {
                assert_eq!(u128::from(divisor.quotient(x as u64)), x / b);
                for a in [1, b / 3 + 1, b, b + 1, 2 * b - 1, 3 * b + 1] {
                    let ratio = Ratio::new(a, b);
                    assert_eq!(ratio.short_floor(x as u64), (x * a / b) as u64);
                    assert!(x == 0 || ratio.just_under().floor(x as u64) + 1 == (x * a).div_ceil(b));
                }
            }
        }
    }
}
