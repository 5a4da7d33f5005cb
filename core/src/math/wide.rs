//! 128-bit arithmetic that never panics, and is small and quick on 32-bit chips too.

#[inline]
pub(super) const fn multiply(a: u64, b: u64) -> u128 {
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

/// `n × unit`, saturating. That is slow and large on a 32-bit chip, so there it is out of line but for a cost of 1.
#[inline]
pub(crate) const fn times(n: u64, unit: u64) -> u64 {
    #[inline(never)]
    const fn product(n: u64, unit: u64) -> u64 {
        n.saturating_mul(unit)
    }
    match n {
        _ if cfg!(target_pointer_width = "64") => n.saturating_mul(unit),
        1 => unit,
        _ => product(n, unit),
    }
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

/// `number` modulo `places`, or 0 if there are none.
#[inline]
pub(crate) fn remainder(number: u64, places: usize) -> usize {
    match usize::try_from(number) {
        Ok(number) => number.checked_rem(places).unwrap_or(0),
        Err(_) => divide(number.into(), places as u128).1 as usize,
    }
}

pub(crate) const fn saturate(wide: u128) -> u64 {
    if wide > u64::MAX as u128 { u64::MAX } else { wide as u64 }
}

/// `Ord::min`, for `const` functions.
pub(crate) const fn min(a: u64, b: u64) -> u64 {
    if a < b { a } else { b }
}

#[cfg(all(test, not(loom)))]
pub(super) mod tests {
    use super::*;

    pub(crate) fn values() -> impl Iterator<Item = u128> + Clone {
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
}
