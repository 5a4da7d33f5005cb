//! Saved state: damaged bytes are refused, and forged ones with a right checksum mean just what they say.

use crate::call::{Op, Saved};
use crate::damage::exercise;
use crate::inputs::{self, capacity, one_of, wild};
use crate::model::{Model, exact};
use crate::random::{origin, up_to};
use crate::rates::balance;
use crate::runner::fuzz;
use crate::subject::Subject;
use fastrand::Rng;
use pawl_ffi::*;

/// Where the fields start, after the version.
const ALGORITHM: usize = 2;
const USED: usize = 8;
const PHASE: usize = 16;
const CHECKSUM: usize = 24;

fn seal(mut bytes: Saved) -> Saved {
    let sum = const { crc::Crc::<u32>::new(&crc::CRC_32_ISO_HDLC) }.checksum(&bytes[..CHECKSUM]);
    bytes[CHECKSUM..].copy_from_slice(&sum.to_le_bytes());
    bytes
}

fn number(bytes: &Saved, at: usize) -> u64 {
    u64::from_le_bytes(*bytes[at..].first_chunk().unwrap())
}

fn create(rng: &mut Rng, quota: pawl_quota, now: u64) -> Subject {
    let bare = quota.algorithm == PAWL_TOKEN_BUCKET && rng.bool();
    if bare { Subject::bare(quota, now) } else { Subject::limiter(quota, 0, now) }
}

/// Restores sound `bytes`, and checks the usage against their numbers.
fn restore(subject: &Subject, quota: pawl_quota, bytes: Saved, slept: u64, now: u64) {
    subject.ok(Op::Restore { bytes, slept }, now);
    let used = number(&bytes, USED);
    if quota.algorithm == PAWL_FIXED_WINDOW {
        let left = quota.period_ns.saturating_sub(number(&bytes, PHASE)).saturating_sub(slept);
        let decision = subject.ok(Op::Peek(0), now).decision.unwrap();
        assert_eq!(decision.remaining, quota.limit.saturating_sub(if left > 0 { used } else { 0 }));
        // The longest period is the wait that never ends.
        if decision.remaining < quota.limit && quota.period_ns != u64::MAX {
            assert_eq!(now.saturating_add(decision.reset_after_ns), now.saturating_add(left));
        }
    } else {
        let (tokens, tick) = balance(subject, now);
        let mut model = Model::full((&pawl_quota { burst: capacity(quota), ..quota }).try_into().unwrap(), 0);
        model.add(-exact(used) * &tick);
        model.advance(slept);
        // Rounding goes against the caller, and a debt may saturate.
        let most = model.tokens.clone().max(exact(-1i64 << 60) * &tick);
        assert!(tokens <= most && tokens + exact(2) * tick >= model.tokens, "the model has {}", model.tokens);
    }
}

fn case(rng: &mut Rng) {
    let algorithm = one_of(rng, &[PAWL_TOKEN_BUCKET, PAWL_FIXED_WINDOW]);
    let (quota, created) = (inputs::quota(rng, algorithm), origin(rng).min(u64::MAX - 1));
    let source = create(rng, quota, created);
    source.ok(Op::Charge(up_to(rng, capacity(quota) + 1)), created);
    let saved_at = created.saturating_add(rng.u64(..100) >> rng.u32(..8)).min(u64::MAX - 1);
    let good = source.ok(Op::Save, saved_at).saved.unwrap();
    assert_eq!(seal(good), good);

    let rebooted = origin(rng).min(u64::MAX - 1000);
    let (subject, mut now) = (create(rng, quota, rebooted), rebooted + rng.u64(..100));
    restore(&subject, quota, good, 0, now);
    let [old, new] = [(&source, saved_at), (&subject, now)].map(|(it, at)| it.ok(Op::Peek(0), at).decision.unwrap());
    assert!(new.remaining <= old.remaining, "a reboot made capacity");

    for _ in 0..12 {
        let (mut bytes, slept) = (good, if rng.bool() { up_to(rng, quota.period_ns) } else { wild(rng) });
        let error = match rng.u8(..4) {
            0 => {
                // CRC-32 sees all damage that lies within four bytes.
                let at = rng.usize(..bytes.len());
                bytes[at] ^= rng.u8(1..);
                bytes[at + 1..].iter_mut().take(rng.usize(..4)).for_each(|byte| *byte = rng.u8(..));
                PAWL_ERR_DAMAGED
            }
            1 => {
                let at = rng.usize(..USED);
                bytes[at] ^= rng.u8(1..);
                bytes = seal(bytes);
                if at < ALGORITHM { PAWL_ERR_VERSION } else { PAWL_ERR_MISMATCH }
            }
            _ => {
                for (at, sound) in [(USED, capacity(quota)), (PHASE, quota.period_ns)] {
                    let choices = [number(&good, at), up_to(rng, sound), wild(rng)];
                    bytes[at..at + 8].copy_from_slice(&one_of(rng, &choices).to_le_bytes());
                }
                restore(&subject, quota, seal(bytes), slept, now);
                continue;
            }
        };
        assert_eq!(subject.call(Op::Restore { bytes, slept }, now).0, error);
    }
    exercise(rng, &subject, algorithm, &mut now, 10);
}

#[test]
fn damaged_and_forged_saves() {
    fuzz(600, case);
}
