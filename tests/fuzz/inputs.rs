//! Inputs that more than one target draws.

use crate::call::{Op, Saved};
use crate::random::{MAX_LIMIT, Pick, bucket_quota, skewed, weighted};
use pawl_core::{MONTH, SECOND};
use pawl_ffi::*;
use proptest::{collection::vec, prelude::*};

/// The largest limit of a sliding window.
pub const LOG: u64 = 6;

pub fn wild() -> impl Strategy<Value = u64> + Clone {
    any::<Pick>().prop_map(Pick::wild)
}

/// One `item`, and on average as many others as `more` draws.
pub fn few<T: std::fmt::Debug>(
    more: impl Strategy<Value = u64>,
    item: BoxedStrategy<T>,
) -> impl Strategy<Value = Vec<T>> {
    more.prop_ind_flat_map(move |more| vec(item.clone(), 1..=1 + 2 * more as usize))
}

/// One of few short keys, or a long one that differs from the others only at its end.
pub fn key() -> impl Strategy<Value = Vec<u8>> {
    (0..200u8, 0..95usize, any::<[u64; 3]>()).prop_map(|(kind, length, bytes)| match kind {
        ..130 => vec![0; length % 5],
        199 => [vec![0; PAWL_MAX_KEY_LEN - 1], vec![bytes[0] as u8 % 2]].concat(),
        _ => bytes.map(u64::to_le_bytes).as_flattened()[..=length % 19].into(),
    })
}

/// A valid quota: a small one, or one from the whole range.
pub fn quota(algorithm: u32) -> impl Strategy<Value = pawl_quota> {
    (any::<bool>(), 0..=LOG, 1..100u64, bucket_quota()).prop_map(move |(is_wide, limit, period_ns, wide)| {
        let small = pawl_quota { algorithm, limit, period_ns, ..Default::default() };
        match algorithm {
            _ if !is_wide => small,
            PAWL_SLIDING_WINDOW => pawl_quota { period_ns: wide.period_ns, ..small },
            _ => pawl_quota { algorithm, ..wide.into() },
        }
    })
}

/// The same, or at times an unlimited one, or one that follows the calendar.
pub fn plan(algorithm: u32) -> impl Strategy<Value = pawl_quota> {
    (quota(algorithm), 0..12, -18 * 60..=18 * 60, 1..=12u64).prop_map(|(quota, kind, minutes, months)| match kind {
        0 => pawl_quota { flags: PAWL_FLAG_UNLIMITED, ..quota },
        _ if quota.algorithm != PAWL_FIXED_WINDOW => quota,
        1 | 2 if quota.limit <= quota.period_ns => {
            pawl_quota { flags: PAWL_FLAG_ALIGNED, utc_offset_s: 60 * minutes, ..quota }
        }
        3 => pawl_quota { limit: quota.limit % MONTH, period_ns: months * MONTH, ..quota },
        _ => quota,
    })
}

/// The largest cost that `quota` admits at once.
pub fn capacity(quota: pawl_quota) -> u64 {
    if quota.algorithm == PAWL_TOKEN_BUCKET && quota.burst != 0 { quota.burst } else { quota.limit }
}

/// `good` with one fault, and the error that names it.
pub fn bad_quota(good: pawl_quota, [fault, size]: [Pick; 2]) -> (pawl_quota, pawl_status) {
    let over = MAX_LIMIT + 1 + size.up_to(u64::MAX - MAX_LIMIT - 1);
    let timed = good.algorithm != PAWL_PERMITS;
    match fault.evenly(8) {
        0 => (pawl_quota { limit: over, ..good }, PAWL_ERR_LIMIT),
        1 => (pawl_quota { burst: over, ..good }, PAWL_ERR_BURST),
        2 if timed => (pawl_quota { period_ns: 0, ..good }, PAWL_ERR_PERIOD),
        3 if timed => (pawl_quota { limit: good.period_ns * 100 + 1, ..good }, PAWL_ERR_RATE),
        4 if good.algorithm == PAWL_SLIDING_WINDOW => (pawl_quota { limit: LOG + 1, ..good }, PAWL_ERR_TOO_SMALL),
        5 => (pawl_quota { algorithm: (good.algorithm + size.one_of(&[1, 2, 3, 4])) % 5, ..good }, PAWL_ERR_ALGORITHM),
        6 if good.algorithm == PAWL_FIXED_WINDOW => {
            let utc_offset_s = size.one_of(&[1, -59, 18 * 3600 + 60, -18 * 3600 - 60, i32::MIN]);
            (pawl_quota { utc_offset_s, ..good }, PAWL_ERR_ALIGNMENT)
        }
        7 => (pawl_quota { flags: 4 + size.up_to(u64::from(u32::MAX) - 4) as u32, ..good }, PAWL_ERR_ALGORITHM),
        _ => (pawl_quota { algorithm: 5 + size.evenly(u64::from(u32::MAX) - 5) as u32, ..good }, PAWL_ERR_ALGORITHM),
    }
}

/// Any call, with any arguments, and one of these `quotas`.
pub fn op(quotas: impl Strategy<Value = pawl_quota>) -> impl Strategy<Value = Op> {
    let n = any::<(bool, Pick)>().prop_map(|(wild, n)| if wild { n.wild() } else { n.evenly(2) });
    let bytes = any::<[u64; 4]>()
        .prop_map(|words| -> Saved { *words.map(u64::to_le_bytes).as_flattened().first_chunk().unwrap() });
    (0..35u8, n, quotas, [wild(), wild(), wild()], bytes).prop_map(|(kind, n, new, [time, opaque @ ..], bytes)| {
        match kind {
            0 => Op::AcquireUpTo(n),
            1 => Op::Peek(n),
            2 => Op::Reserve { n, max_wait: time },
            3 => Op::Cancel(pawl_reservation { delay_ns: 0, ready_at_ns: time, n, opaque }),
            4 => Op::Refund { n, granted_at: time },
            5 => Op::Charge(n),
            6 => Op::Release(n),
            7 => Op::Balance,
            8 => Op::Quota,
            9..12 => Op::SetQuota(new),
            12 => Op::SetQuotaUnlessInDebt(new),
            13 => Op::Reset,
            14 => Op::Recover,
            15 => Op::Save,
            16 => Op::Restore { bytes, slept: n },
            17 => Op::Set(new),
            18 => Op::Del,
            19 => Op::TableQuota,
            20 => Op::SetTableQuota(new),
            21 => Op::SetTableQuotaSlice(new, if bytes[0] < 128 { 0 } else { n as usize }),
            22 => Op::Usage,
            23 => Op::RemoveRule,
            24 => Op::ResetAll,
            25 => Op::SetTableQuotaKeepingUsage(new),
            26 => Op::SetDate(time),
            27 => Op::SetDate(1_800_000_000 * SECOND + time / 64),
            28..31 => Op::Allow(n),
            _ => Op::TryAcquire(n),
        }
    })
}

weighted!(Reading: Current 22, Stale 1, Wild 1);

/// How far the clock moves before a call, and what time the call gives.
#[derive(Clone, Copy, Debug)]
pub struct Time(u64, Reading, Pick);

pub fn time() -> impl Strategy<Value = Time> {
    (skewed(29, 5), any::<(Reading, Pick)>()).prop_map(|(gap, (reading, pick))| Time(gap, reading, pick))
}

impl Time {
    pub fn read(self, clock: &mut u64) -> u64 {
        let Self(gap, reading, pick) = self;
        *clock = clock.saturating_add(gap);
        match reading {
            Reading::Current => *clock,
            Reading::Stale => clock.saturating_sub(pick.evenly(199)),
            Reading::Wild => pick.wild(),
        }
    }
}
