//! Exact multiplication by a fraction and division by a number, with no division after they are prepared.

/// `a / b` as `ceil(a × 2^128 / b)`, most significant word first.
///
/// With 128 fraction bits the error of a 64-bit product stays under `1 / b`, so its floor is exact.
#[derive(Clone, Copy)]
pub(crate) struct Ratio(pub(crate) [u64; 3]);

impl Ratio {
    pub(crate) const ONE: Self = Self([1, 0, 0]);

    /// `a / b` must be under 2^64, and `b` under 2^96. Dividing by zero gives zero.
    #[cfg_attr(not(target_has_atomic = "64"), inline(never))]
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
    #[cfg_attr(target_has_atomic = "64", inline(always))]
    #[cfg_attr(not(target_has_atomic = "64"), inline(never))]
    pub(crate) const fn floor(self, x: u64) -> u128 {
        let [whole, high, low] = self.0;
        let fraction = multiply(x, high) + (multiply(x, low) >> 64);
        multiply(x, whole) + (fraction >> 64)
    }

    /// The low word of [`floor`](Self::floor), which mostly needs one wide multiply of the three.
    #[inline(always)]
    pub(crate) const fn short_floor(self, x: u64) -> u64 {
        let [whole, high, _] = self.0;
        let fraction = multiply(x, high);
        // The lowest word adds less than `x` to this, so it matters only where that could carry.
        if (fraction as u64).checked_add(x).is_none() || whole > 1 && !cfg!(target_pointer_width = "64") {
            rarely();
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

    #[inline(always)]
    pub(crate) const fn quotient(self, x: u64) -> u64 {
        ((multiply(x << 2, self.0[0]) >> 64) as u64).wrapping_shr(self.0[1] as u32)
    }
}

/// Tells the compiler that a branch is seldom taken.
#[cold]
#[inline(always)]
pub(crate) const fn rarely() {}

#[inline(always)]
const fn multiply(a: u64, b: u64) -> u128 {
    // Of Arm's chips, those with no compare-and-swap also have no widening multiply.
    if cfg!(all(target_arch = "arm", not(target_has_atomic = "32"))) {
        multiply_by_halves(a, b)
    } else {
        a as u128 * b as u128
    }
}

/// On a Cortex-M0 this takes a third of the time of the compiler's routine, which multiplies 128 bits by 128.
#[inline(never)]
const fn multiply_by_halves(a: u64, b: u64) -> u128 {
    #[inline(always)]
    const fn widen(a: u32, b: u32) -> u64 {
        let ([a0, a1], [b0, b1]) = ([a & 0xFFFF, a >> 16], [b & 0xFFFF, b >> 16]);
        let low = a0 * b0;
        let middle = a1 * b0 + (low >> 16);
        let other = a0 * b1 + (middle & 0xFFFF);
        ((a1 * b1 + (middle >> 16) + (other >> 16)) as u64) << 32 | (other << 16 | low & 0xFFFF) as u64
    }
    let ([a0, a1], [b0, b1]) = ([a as u32, (a >> 32) as u32], [b as u32, (b >> 32) as u32]);
    let low = widen(a0, b0);
    let middle = widen(a1, b0) + (low >> 32);
    let other = widen(a0, b1) + (middle as u32 as u64);
    ((widen(a1, b1) + (middle >> 32) + (other >> 32)) as u128) << 64 | (other << 32 | low as u32 as u64) as u128
}

/// Quotient and remainder; zeros if `b` is zero. `b` must be under 2^127.
pub(crate) const fn divide(a: u128, b: u128) -> (u128, u128) {
    // A narrow division is one instruction, where a wide one is a call.
    if cfg!(target_pointer_width = "64") && (a | b) >> 64 == 0 && b != 0 {
        return ((a as u64 / b as u64) as u128, (a as u64 % b as u64) as u128);
    }
    match a.checked_div(if cfg!(target_pointer_width = "64") { b } else { 0 }) {
        Some(quotient) => (quotient, a - quotient * b),
        None if b == 0 => (0, 0),
        None => divide_by_bits(a, b),
    }
}

/// On a microcontroller this takes a tenth of the flash of the compiler's routine.
#[inline(never)]
const fn divide_by_bits(a: u128, b: u128) -> (u128, u128) {
    let (mut quotient, mut remainder, mut bits) = (a, 0u128, u128::BITS);
    while bits > 8 && quotient >> 120 == 0 {
        (quotient, bits) = (quotient << 8, bits - 8);
    }
    while bits > 0 {
        (remainder, quotient) = (remainder << 1 | quotient >> 127, quotient << 1);
        if remainder >= b {
            (remainder, quotient) = (remainder - b, quotient | 1);
        }
        bits -= 1;
    }
    (quotient, remainder)
}

#[inline(always)]
pub(crate) const fn saturate(wide: u128) -> u64 {
    if wide > u64::MAX as u128 { u64::MAX } else { wide as u64 }
}

/// `Ord::min`, for `const` functions.
pub(crate) const fn min(a: u64, b: u64) -> u64 {
    if a < b { a } else { b }
}

#[cfg(all(test, not(loom)))]
mod tests {
    use super::*;

    fn values() -> impl Iterator<Item = u128> + Clone {
        (0..128).flat_map(|bit| [1 << bit, (1 << bit) - 1, (u128::MAX / 0x9E37_79B9) >> bit, u128::MAX >> bit])
    }

    #[test]
    fn dividing_by_bits_and_multiplying_by_halves() {
        for (a, b) in values().flat_map(|a| values().map(move |b| (a, b))) {
            assert_eq!(multiply_by_halves(a as u64, b as u64), multiply(a as u64, b as u64));
            if (1..1 << 127).contains(&b) {
                assert_eq!(divide_by_bits(a, b), (a / b, a % b));
            }
        }
    }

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
