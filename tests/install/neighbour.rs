//! Somebody else's Rust library, with the standard library and its runtime symbols.

#[unsafe(no_mangle)]
pub extern "C" fn neighbour_divide(a: u64, b: u64) -> u64 {
    let wide: Vec<u128> = std::hint::black_box(vec![u128::from(a) << 64, u128::from(b) << 64]);
    (wide[0] / wide[1]) as u64
}
