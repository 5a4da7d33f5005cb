//! Windows at a cost of 1, as `window/sliding-LIMIT|fixed-LIMIT/admit|refuse/1`.

use crate::rig::Rig;
use pawl_core::{Limiter, Quota, Word};
use std::hint::black_box;

/// The period is this for each unit of the limit, so calls this far apart keep a window exactly full.
const STEP_NS: u64 = 997;
const CALLS: u64 = 4_000_000;

pub fn register(rig: &Rig) {
    for limit in [10, 1000, 100_000] {
        add(rig, "sliding", Quota::sliding_window(limit, limit * STEP_NS));
    }
    add(rig, "fixed", Quota::fixed_window(1000, 1000 * STEP_NS));
}

fn add(rig: &Rig, algorithm: &str, quota: Quota) {
    let limit = quota.limit;
    let make = || {
        let limiter = Limiter::allocate(black_box(quota), 0).expect("cannot make a window");
        assert!((0..limit).all(|index| limiter.allow(1, index * STEP_NS)), "a new window refused");
        limiter
    };
    for (answer, admits, step_ns) in [("admit", true, STEP_NS), ("refuse", false, 0)] {
        let name = format!("window/{algorithm}-{limit}/{answer}");
        rig.once(&name, 1, CALLS, make, |limiter: &Limiter<Box<[Word]>>, index| {
            black_box(limiter).allow(1, black_box((limit - 1) * STEP_NS + (index + 1) * step_ns)) == admits
        });
    }
}
