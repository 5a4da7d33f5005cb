//! Exact multiplication by a fraction, with no division after it is prepared.

/// `a / b` as `ceil(a × 2^128 / b)`, most significant word first.
///
/// With 128 fraction bits the error of a 64-bit product stays under `1 / b`, so its floor is exact.
#[derive(Clone, Copy)]
pub(crate) struct Ratio(pub(crate) [u64; 3]);

impl Ratio {
    /// `a / b` must be under 2^64, and `b` under 2^96. Dividing by zero gives zero.
    pub(crate) const fn new(a: u128, b: u128) -> Self {
        let (whole, mut rest) = divide(a, b);
        let mut fraction = 0u128;
        // 32 bits at a time, because `b` can need 65 bits.
        let mut digits = 0;
        while digits < 4 {
            let (digit, remainder) = divide(rest << 32, b);
            fraction = fraction << 32 | digit;
            rest = remainder;
            digits += 1;
        }
        // No carry into `whole`: the fraction is at most 1 - 1/b.
        fraction += (rest != 0) as u128;
        Self([whole as u64, (fraction >> 64) as u64, fraction as u64])
    }

    /// `floor(x × a / b)`.
    #[cfg_attr(target_has_atomic = "64", inline(always))]
    #[cfg_attr(not(target_has_atomic = "64"), inline(never))]
    pub(crate) const fn floor(self, x: u64) -> u128 {
        let [whole, high, low] = self.0;
        let fraction = multiply(x, high) + (multiply(x, low) >> 64);
        multiply(x, whole) + (fraction >> 64)
    }

    /// `ceil(x × a / b)`, for `a` > 0 and 1 ≤ `x` < 2^62.
    #[cfg_attr(target_has_atomic = "64", inline(always))]
    pub(crate) const fn ceil(self, x: u64) -> u128 {
        let [whole, high, low] = self.0;
        let (low, borrow) = low.overflowing_sub(1);
        let (high, borrow) = high.overflowing_sub(borrow as u64);
        Self([whole.wrapping_sub(borrow as u64), high, low]).floor(x) + 1
    }
}

#[inline(always)]
const fn multiply(a: u64, b: u64) -> u128 {
    a as u128 * b as u128
}

/// Quotient and remainder; zeros if `b` is zero. `b` must be under 2^127.
pub(crate) const fn divide(a: u128, b: u128) -> (u128, u128) {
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
#[test]
fn dividing_by_bits_is_dividing() {
    let values =
        (0..128).flat_map(|bit| [1 << bit, (1 << bit) - 1, (u128::MAX / 0x9E37_79B9) >> bit, u128::MAX >> bit]);
    for a in values.clone() {
        for b in values.clone().filter(|b| (1..1 << 127).contains(b)) {
            assert_eq!(divide_by_bits(a, b), (a / b, a % b));
        }
    }
}
