//! Saved state: damaged bytes are refused, and forged ones with a right checksum mean just what they say.

use crate::call::{Op, Saved};
use crate::damage::{Calls, calls, exercise};
use crate::inputs::{self, capacity};
use crate::model::{Model, exact};
use crate::random::{Pick, origin, skewed, steps, weighted};
use crate::rates::balance;
use crate::runner::fuzz;
use crate::subject::Subject;
use pawl_ffi::*;
use proptest::{collection::vec, prelude::*};

/// Where the fields start, after the version.
const ALGORITHM: usize = 2;
const USED: usize = 8;
const PHASE: usize = 16;
const CHECKSUM: usize = 24;

weighted!(Edit: Forge 2, Relabel 1, Damage 1);
/// An edit, a byte to XOR and up to three to write after it, and the picks for its places, numbers and sleep.
type Step = (Edit, u8, Vec<u8>, [Pick; 7]);
/// Whether a bucket is bare, when it is created, and how long it waits before it is saved or restored.
type Boot = (bool, u64, u64);

fn seal(mut bytes: Saved) -> Saved {
    let sum = const { crc::Crc::<u32>::new(&crc::CRC_32_ISO_HDLC) }.checksum(&bytes[..CHECKSUM]);
    bytes[CHECKSUM..].copy_from_slice(&sum.to_le_bytes());
    bytes
}

fn number(bytes: &Saved, at: usize) -> u64 {
    u64::from_le_bytes(*bytes[at..].first_chunk().unwrap())
}

fn create(quota: pawl_quota, bare: bool, now: u64) -> Subject {
    if bare && quota.algorithm == PAWL_TOKEN_BUCKET {
        Subject::bare(quota, now)
    } else {
        Subject::limiter(quota, 0, now)
    }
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

fn case((quota, used, before, after, steps, calls): (pawl_quota, Pick, Boot, Boot, Vec<Step>, Calls)) {
    let (bare, created, age) = before;
    let created = created.min(u64::MAX - 1);
    let source = create(quota, bare, created);
    source.ok(Op::Charge(used.up_to(capacity(quota) + 1)), created);
    let saved_at = created.saturating_add(age).min(u64::MAX - 1);
    let good = source.ok(Op::Save, saved_at).saved.unwrap();
    assert_eq!(seal(good), good);

    let (bare, rebooted, age) = after;
    let rebooted = rebooted.min(u64::MAX - 1000);
    let (subject, mut now) = (create(quota, bare, rebooted), rebooted + age);
    restore(&subject, quota, good, 0, now);
    let [old, new] = [(&source, saved_at), (&subject, now)].map(|(it, at)| it.ok(Op::Peek(0), at).decision.unwrap());
    assert!(new.remaining <= old.remaining, "a reboot made capacity");

    for (edit, mask, junk, [sleep, length, place, numbers @ ..]) in steps {
        let (mut bytes, slept) = (good, sleep.one_of(&[length.up_to(quota.period_ns), length.wild()]));
        let error = match edit {
            Edit::Damage => {
                // CRC-32 sees all damage that lies within four bytes.
                let at = place.evenly(bytes.len() as u64 - 1) as usize;
                bytes[at] ^= mask;
                bytes[at + 1..].iter_mut().zip(junk).for_each(|(byte, new)| *byte = new);
                PAWL_ERR_DAMAGED
            }
            Edit::Relabel => {
                let at = place.evenly(USED as u64 - 1) as usize;
                bytes[at] ^= mask;
                bytes = seal(bytes);
                if at < ALGORITHM { PAWL_ERR_VERSION } else { PAWL_ERR_MISMATCH }
            }
            Edit::Forge => {
                for (at, sound, picks) in
                    [(USED, capacity(quota), &numbers[..2]), (PHASE, quota.period_ns, &numbers[2..])]
                {
                    let choices = [number(&good, at), picks[0].up_to(sound), picks[0].wild()];
                    bytes[at..at + 8].copy_from_slice(&picks[1].one_of(&choices).to_le_bytes());
                }
                restore(&subject, quota, seal(bytes), slept, now);
                continue;
            }
        };
        assert_eq!(subject.call(Op::Restore { bytes, slept }, now).0, error);
    }
    exercise(&subject, &mut now, calls);
}

#[test]
fn damaged_and_forged_saves() {
    let cases = |algorithm| {
        let (before, after) = ((any::<bool>(), origin(), skewed(99, 7)), (any::<bool>(), origin(), 0..100u64));
        let step = (any::<Edit>(), 1u8.., vec(any::<u8>(), 0..4), any::<[Pick; 7]>());
        (inputs::quota(algorithm), any::<Pick>(), before, after, steps(12, step), calls(algorithm, 10))
    };
    fuzz(600, prop::sample::select(&[PAWL_TOKEN_BUCKET, PAWL_FIXED_WINDOW]).prop_ind_flat_map(cases), case);
}
