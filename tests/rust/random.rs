//! Seeded inputs that reach every corner of the valid range.

use fastrand::Rng;
use pawl_core::{HOUR, Quota, SECOND};

pub const MAX_LIMIT: u64 = 1 << 60;

/// Runs `check` on `PAWL_SEEDS` seeds, or on `default` many, and names the one that fails.
pub fn for_each_seed(default: u64, mut check: impl FnMut(&mut Rng)) {
    let seeds = std::env::var("PAWL_SEEDS").map_or(default, |text| text.parse().expect("PAWL_SEEDS is a number"));
    for seed in 0..seeds {
        let result = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| check(&mut Rng::with_seed(seed))));
        assert!(result.is_ok(), "seed {seed} failed");
    }
}

/// A number up to `max`, of any magnitude, and often at an end.
pub fn up_to(rng: &mut Rng, max: u64) -> u64 {
    match rng.u8(..8) {
        0 => max,
        1 => rng.u64(..3).min(max),
        2 | 3 => rng.u64(..=max),
        _ => rng.u64(..=max) >> rng.u32(..=max.max(1).ilog2()),
    }
}

/// Any valid bucket quota, with its burst filled in.
pub fn bucket_quota(rng: &mut Rng) -> Quota {
    let period = [SECOND, 24 * HOUR, up_to(rng, u64::MAX), up_to(rng, u64::MAX)][rng.usize(..4)].max(1);
    let limit = up_to(rng, period.saturating_mul(100).min(MAX_LIMIT));
    let burst = [limit, rng.u64(1..10), up_to(rng, MAX_LIMIT).max(1)][rng.usize(..3)];
    let queue = if rng.bool() { 0 } else { up_to(rng, burst * 4) };
    Quota::token_bucket(limit, period).with_burst(burst).with_queue(queue)
}

/// A creation time: zero, a Unix time, or near the clock's end.
pub fn origin(rng: &mut Rng) -> u64 {
    [0, 1_700_000_000 * SECOND + rng.u64(..SECOND), u64::MAX - up_to(rng, 1 << 62)][rng.usize(..3)]
}
