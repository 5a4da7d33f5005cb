//! The keyed hash that stands for a key in a table.

use core::hash::Hasher;
use core::hint::select_unpredictable;
use siphasher::sip::SipHasher13;

/// An odd multiplier that spreads every bit upwards: 2^64 divided by the golden ratio.
pub(crate) const SPREAD: u64 = 0x9E37_79B9_7F4A_7C15;

/// SipHash-1-3 of `key`. It is fed to the hasher as integers, which lets the compiler keep the hasher in registers.
#[inline(always)]
pub(crate) fn hash(first_seed: u64, second_seed: u64, key: &[u8]) -> u64 {
    let mut hasher = SipHasher13::new_with_keys(first_seed, second_seed);
    if !cfg!(all(target_pointer_width = "64", target_endian = "little")) {
        return hasher.hash(key);
    }
    let (words, tail) = key.as_chunks();
    for &word in words {
        hasher.write_u64(u64::from_le_bytes(word));
    }
    let mut bytes = match key.last_chunk() {
        _ if tail.is_empty() => return hasher.finish(),
        Some(&last) => u64::from_le_bytes(last) >> (64 - 8 * tail.len()),
        None => tail.iter().rfold(0, |bytes, &byte| bytes << 8 | u64::from(byte)),
    };
    // Lengths vary from key to key, so a branch for each part would be mispredicted.
    let mut longer = hasher;
    longer.write_u32(bytes as u32);
    (hasher, bytes) = select_unpredictable(tail.len() & 4 != 0, (longer, bytes >> 32), (hasher, bytes));
    longer = hasher;
    longer.write_u16(bytes as u16);
    (hasher, bytes) = select_unpredictable(tail.len() & 2 != 0, (longer, bytes >> 16), (hasher, bytes));
    longer = hasher;
    longer.write_u8(bytes as u8);
    hasher = select_unpredictable(tail.len() & 1 != 0, longer, hasher);
    hasher.finish()
}

#[cfg(all(test, not(loom)))]
#[test]
fn hash_is_siphash_1_3() {
    let bytes: [u8; 40] = core::array::from_fn(|i| (i * 37 + 1) as u8);
    for len in 0..bytes.len() {
        assert_eq!(hash(3, 5, &bytes[..len]), SipHasher13::new_with_keys(3, 5).hash(&bytes[..len]));
    }
}
