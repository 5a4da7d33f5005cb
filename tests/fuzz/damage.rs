//! Attaching to a damaged mapping, and then using it.
//!
//! Usage has no checksum, so a damaged count is just another count. What must hold is that calls return and stay
//! inside their memory, and that whatever is accepted still keeps to the quota that it reports.

use crate::call::Op;
use crate::inputs::{self, LOG, Time, capacity, few};
use crate::memory::Memory;
use crate::random::{Pick, origin, skewed, steps, weighted};
use crate::runner::{fuzz, note};
use crate::subject::{Kind, Subject, status_text, try_acquire_all};
use pawl_ffi::*;
use proptest::{array::uniform, collection::vec, prelude::*, sample::select};
use std::rc::Rc;

weighted!(Harm: Zero 1, FlipBit 3, FlipFlag 3, CopyWord 2, Wild 5, Fill 1, Truncate 1);
type Damage = (Harm, [Pick; 4]);

fn damage(bytes: &mut Vec<u8>, (harm, [region, place, value, length]): Damage) {
    let words = bytes.as_chunks_mut::<8>().0;
    let used: Vec<usize> = (0..words.len()).filter(|&i| words[i] != [0; 8]).chain([0]).collect();
    // The header, a word in use or its neighbour, or any word.
    let (in_use, anywhere) = (place.one_of(&used), place.evenly(u64::MAX) as usize);
    let Some(at) = region.one_of(&[place.evenly(15) as usize, in_use, in_use + 1, anywhere]).checked_rem(words.len())
    else {
        return;
    };
    let old = u64::from_ne_bytes(words[at]);
    let new = match harm {
        Harm::Truncate => {
            note(format_args!("only the first {at} words are left"));
            return bytes.truncate(at * 8);
        }
        Harm::Fill => {
            let (count, byte) = (1 + length.evenly(62) as usize, value.one_of(&[0, 0xFF]));
            note(format_args!("{count} words from {at} are filled with {byte}"));
            return words[at..].iter_mut().take(count).for_each(|word| *word = [byte; 8]);
        }
        Harm::FlipBit => old ^ 1 << value.evenly(63),
        Harm::FlipFlag => old ^ 1 << value.one_of(&[0, 1, 2, 3, 56, 57]),
        Harm::CopyWord => u64::from_ne_bytes(words[value.one_of(&used)]),
        Harm::Zero => 0,
        Harm::Wild => value.wild(),
    };
    note(format_args!("word {at} goes from {old:#x} to {new:#x}"));
    words[at] = new.to_ne_bytes();
}

/// Attaches or opens. Either only reads, unless the memory is blank.
fn attach(subject: &Subject, config: &pawl_table_config, open: bool, now: u64) -> pawl_status {
    let (memory, before) = (&subject.memory, subject.memory.bytes());
    note(format_args!("{}", if open { "open" } else { "attach" }));
    // SAFETY: the pointers are valid, and so is the size.
    let status = unsafe {
        match (&subject.kind, open) {
            (Kind::Limiter, false) => pawl_limiter_attach(memory.at(), memory.size),
            (Kind::Limiter, true) => pawl_limiter_open(memory.at(), memory.size, &config.quota, now),
            (Kind::Key(_), false) => pawl_table_attach(memory.at(), memory.size),
            (Kind::Key(_), true) => pawl_table_open(memory.at(), memory.size, config, now),
            // These take no size, so the caller checks it.
            _ if memory.size < size_of::<pawl_permits>() => PAWL_ERR_TOO_SMALL,
            (_, false) => subject.call(Op::Usage, now).0,
            (_, true) => pawl_permits_open(memory.at(), config.quota.limit as u32),
        }
    };
    note(format_args!("    {}", status_text(status)));
    assert!(memory.bytes() == before || open && status == PAWL_OK && before.starts_with(&[0; 8]), "it wrote");
    status
}

fn any_key(subject: &Subject, key: Vec<u8>) -> Subject {
    if matches!(subject.kind, Kind::Key(_)) { subject.key(key) } else { subject.clone() }
}

#[derive(Clone, Debug)]
pub enum Call {
    One(Vec<u8>, Op),
    All(Vec<(Vec<u8>, u64)>),
}
pub type Calls = Vec<(Time, Call)>;

/// About `count` calls of any kind.
pub fn calls(algorithm: u32, count: usize) -> BoxedStrategy<Calls> {
    let one = (inputs::key(), inputs::op(inputs::plan(algorithm))).prop_map(|(key, op)| Call::One(key, op));
    let all = vec((inputs::key(), 0..3u64), 0..5).prop_map(Call::All);
    steps(count, (inputs::time(), prop_oneof![15 => one, 1 => all])).boxed()
}

pub fn exercise(subject: &Subject, clock: &mut u64, calls: Calls) {
    for (time, call) in calls {
        match call {
            Call::One(key, op) => _ = any_key(subject, key).try_call(op, time.read(clock)),
            Call::All(costs) => {
                let costs: Vec<_> = costs.into_iter().map(|(key, n)| (any_key(subject, key), n)).collect();
                try_acquire_all(&costs, time.read(clock));
            }
        }
    }
}

fn assert_keeps_its_quota(subject: &Subject, now: u64) {
    let Some((PAWL_OK, outputs)) = subject.try_call(Op::Quota, now) else { return };
    let (quota, balance) = (outputs.quota.unwrap(), subject.call(Op::Balance, now).1.balance);
    assert!(balance.is_none_or(|balance| balance.ticks_per_token != 0));
    if quota.flags & PAWL_FLAG_UNLIMITED != 0 {
        return;
    }
    assert_ne!(subject.call(Op::Allow(capacity(quota) + 1), now).0, PAWL_OK);
    // Each damaged time in a log can look like a period passing.
    let most = if quota.algorithm == PAWL_SLIDING_WINDOW { 1 + 2 * LOG } else { 1 };
    assert!((0..=most).any(|_| subject.call(Op::Allow(capacity(quota).max(1)), now).0 != PAWL_OK), "too much");
}

/// Attaching vouches for a limiter and for a table's new keys, and recovering for the rest of a table.
fn check_answers(subject: &Subject, keys: [Vec<u8>; 5], now: u64) {
    if !matches!(subject.kind, Kind::Key(_)) {
        return assert_keeps_its_quota(subject, now);
    }
    assert_keeps_its_quota(&subject.key(vec![1; 20]), now);
    if subject.call(Op::Recover, now).0 == PAWL_OK {
        keys.into_iter().for_each(|key| assert_keeps_its_quota(&subject.key(key), now));
    }
}

/// A damaged copy: its damage, whether to open it or attach, the keys whose answers to check, and the calls after.
type Damaged = (Vec<Damage>, bool, Option<[Vec<u8>; 5]>, Calls);

fn case((mut config, keyed, mut clock, calls, copies): (pawl_table_config, bool, u64, Calls, Vec<Damaged>)) {
    let sound = match config.quota.algorithm {
        _ if keyed => Subject::table(config, clock),
        PAWL_PERMITS => Subject::permits(config.quota.limit as u32),
        _ => Subject::limiter(config.quota, LOG, clock),
    };
    exercise(&sound, &mut clock, calls);
    let op = if matches!(sound.kind, Kind::Key(_)) { Op::TableQuota } else { Op::Quota };
    match sound.try_call(op, clock) {
        Some((_, outputs)) => config.quota = outputs.quota.unwrap(),
        None => config.quota.limit = sound.ok(Op::Usage, clock).usage.unwrap().limit.into(),
    }
    assert_eq!([false, true].map(|open| attach(&sound, &config, open, clock)), [PAWL_OK; 2]);

    let image = sound.memory.bytes();
    for (damages, open, keys, calls) in copies {
        let mut bytes = image.clone();
        note(format_args!("== a copy of the sound memory"));
        damages.into_iter().for_each(|it| damage(&mut bytes, it));
        let subject = Subject { memory: Rc::new(Memory::holding(&bytes)), damaged: true, ..sound.clone() };
        if attach(&subject, &config, open, clock) == PAWL_OK {
            if let Some(keys) = keys {
                check_answers(&subject, keys, clock);
            }
            exercise(&subject, &mut clock.clone(), calls);
        }
    }
}

#[test]
fn a_damaged_mapping() {
    let cases = (0..5u32).prop_ind_flat_map(|algorithm| {
        let config = (inputs::plan(algorithm), select(&[0, 1, 8]), 0..5u64, [1u64.., 0..], select(&[0, 0, 1, 5]))
            .prop_map(|(quota, keys, rules, seed, overflow)| pawl_table_config {
                quota,
                keys,
                rules,
                max_log: LOG,
                seed,
                overflow,
            });
        let damages = few(skewed(7, 3), any::<Damage>().boxed());
        let copy = (damages, any::<bool>(), prop::option::of(uniform(inputs::key())), calls(algorithm, 40));
        (config, prop::bool::weighted(2.0 / 3.0), origin(), calls(algorithm, 30), steps(8, copy))
    });
    fuzz(1000, cases, case);
}
