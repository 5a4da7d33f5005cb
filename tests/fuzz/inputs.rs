//! Inputs that more than one target draws.

use crate::call::Op;
use crate::random::{MAX_LIMIT, bucket_quota, up_to};
use fastrand::Rng;
use pawl_ffi::*;

/// The largest limit of a sliding window.
pub const LOG: u64 = 6;

pub fn one_of<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}

/// Any number, and often one beside a power of two.
pub fn wild(rng: &mut Rng) -> u64 {
    match rng.u8(..4) {
        0 => rng.u64(..=LOG + 1),
        1 => (1u64 << rng.u32(..64)).wrapping_add_signed(rng.i64(-1..=1)),
        _ => up_to(rng, u64::MAX),
    }
}

/// One of few short keys, or a long one that differs from the others only at its end.
pub fn key(rng: &mut Rng) -> Vec<u8> {
    match rng.u8(..200) {
        0 => [vec![0; PAWL_MAX_KEY_LEN - 1], vec![rng.u8(..2)]].concat(),
        1..70 => (0..rng.usize(1..20)).map(|_| rng.u8(..)).collect(),
        _ => vec![0; rng.usize(..5)],
    }
}

/// A valid quota: a small one, or one from the whole range.
pub fn quota(rng: &mut Rng, algorithm: u32) -> pawl_quota {
    let small = pawl_quota { algorithm, limit: rng.u64(..=LOG), period_ns: rng.u64(1..100), ..Default::default() };
    let wide = pawl_quota { algorithm, ..bucket_quota(rng).into() };
    match algorithm {
        _ if rng.bool() => small,
        PAWL_SLIDING_WINDOW => pawl_quota { period_ns: wide.period_ns, ..small },
        _ => wide,
    }
}

/// The largest cost that `quota` admits at once.
pub fn capacity(quota: pawl_quota) -> u64 {
    if quota.algorithm == PAWL_TOKEN_BUCKET && quota.burst != 0 { quota.burst } else { quota.limit }
}

/// `good` with one fault, and the error that names it.
pub fn bad_quota(rng: &mut Rng, good: pawl_quota) -> (pawl_quota, pawl_status) {
    let over = MAX_LIMIT + 1 + up_to(rng, u64::MAX - MAX_LIMIT - 1);
    let timed = good.algorithm != PAWL_PERMITS;
    match rng.u8(..7) {
        0 => (pawl_quota { limit: over, ..good }, PAWL_ERR_LIMIT),
        1 => (pawl_quota { burst: over, ..good }, PAWL_ERR_BURST),
        2 if timed => (pawl_quota { period_ns: 0, ..good }, PAWL_ERR_PERIOD),
        3 if timed => (pawl_quota { limit: good.period_ns * 100 + 1, ..good }, PAWL_ERR_RATE),
        4 if good.algorithm == PAWL_SLIDING_WINDOW => (pawl_quota { limit: LOG + 1, ..good }, PAWL_ERR_TOO_SMALL),
        5 => (pawl_quota { algorithm: (good.algorithm + rng.u32(1..4)) % 4, ..good }, PAWL_ERR_ALGORITHM),
        _ => (pawl_quota { algorithm: rng.u32(4..), ..good }, PAWL_ERR_ALGORITHM),
    }
}

/// Any call, with any arguments.
pub fn op(rng: &mut Rng, algorithm: u32) -> Op {
    let (n, new) = (if rng.bool() { rng.u64(..3) } else { wild(rng) }, quota(rng, algorithm));
    match rng.u8(..30) {
        0 => Op::AcquireUpTo(n),
        1 => Op::Peek(n),
        2 => Op::Reserve { n, max_wait: wild(rng) },
        3 => Op::Cancel(pawl_reservation { delay_ns: 0, ready_at_ns: wild(rng), n, opaque: [wild(rng), wild(rng)] }),
        4 => Op::Refund { n, granted_at: wild(rng) },
        5 => Op::Charge(n),
        6 => Op::Release(n),
        7 => Op::Balance,
        8 => Op::Quota,
        9..12 => Op::SetQuota(new),
        12 => Op::SetQuotaUnlessInDebt(new),
        13 => Op::Reset,
        14 => Op::Recover,
        15 => Op::Save,
        16 => Op::Restore { bytes: std::array::from_fn(|_| rng.u8(..)), slept: n },
        17 => Op::Set(new),
        18 => Op::Del,
        19 => Op::TableQuota,
        20 => Op::SetTableQuota(new),
        21 => Op::SetTableQuotaSlice(new, if rng.bool() { 0 } else { n as usize }),
        22 => Op::Usage,
        23..26 => Op::Allow(n),
        _ => Op::TryAcquire(n),
    }
}

/// Moves `clock` on, and gives a time that is mostly that.
pub fn time(rng: &mut Rng, clock: &mut u64) -> u64 {
    *clock = clock.saturating_add(rng.u64(..30) >> rng.u32(..6));
    match rng.u8(..24) {
        0 => wild(rng),
        1 => clock.saturating_sub(rng.u64(..200)),
        _ => *clock,
    }
}
