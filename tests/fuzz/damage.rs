//! Attaching to a damaged mapping, and then using it.
//!
//! Usage has no checksum, so a damaged count is just another count. What must hold is that calls return and stay
//! inside their memory, and that whatever is accepted still keeps to the quota that it reports.

use crate::call::Op;
use crate::inputs::{self, LOG, capacity, one_of, wild};
use crate::memory::Memory;
use crate::random::origin;
use crate::runner::{fuzz, note};
use crate::subject::{Kind, Subject, status_text, try_acquire_all};
use fastrand::Rng;
use pawl_ffi::*;
use std::rc::Rc;

/// Flipped bits, wild or moved words, a wiped stretch, or a lost end.
fn damage(rng: &mut Rng, bytes: &mut Vec<u8>) {
    let words = bytes.as_chunks_mut::<8>().0;
    let used: Vec<usize> = (0..words.len()).filter(|&i| words[i] != [0; 8]).chain([0]).collect();
    // The header, a word in use or its neighbour, or any word.
    let places = [rng.usize(..16), one_of(rng, &used), one_of(rng, &used) + 1, rng.usize(..)];
    let Some(at) = one_of(rng, &places).checked_rem(words.len()) else { return };
    let old = u64::from_ne_bytes(words[at]);
    let new = match rng.u8(..16) {
        0 => {
            note(format_args!("only the first {at} words are left"));
            return bytes.truncate(at * 8);
        }
        1 => {
            let (count, byte) = (rng.usize(1..64), one_of(rng, &[0, 0xFF]));
            note(format_args!("{count} words from {at} are filled with {byte}"));
            return words[at..].iter_mut().take(count).for_each(|word| *word = [byte; 8]);
        }
        2..5 => old ^ 1 << rng.u32(..64),
        5..8 => old ^ 1 << one_of(rng, &[0, 1, 2, 3, 56, 57]),
        8..10 => u64::from_ne_bytes(words[one_of(rng, &used)]),
        10 => 0,
        _ => wild(rng),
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

fn any_key(rng: &mut Rng, subject: &Subject) -> Subject {
    if matches!(subject.kind, Kind::Key(_)) { subject.key(inputs::key(rng)) } else { subject.clone() }
}

/// Makes `calls` calls of any kind.
pub fn exercise(rng: &mut Rng, subject: &Subject, algorithm: u32, clock: &mut u64, calls: usize) {
    for _ in 0..calls {
        let now = inputs::time(rng, clock);
        if rng.u8(..16) == 0 {
            let costs: Vec<_> = (0..rng.usize(..5)).map(|_| (any_key(rng, subject), rng.u64(..3))).collect();
            try_acquire_all(&costs, now);
        } else {
            any_key(rng, subject).try_call(inputs::op(rng, algorithm), now);
        }
    }
}

fn assert_keeps_its_quota(subject: &Subject, now: u64) {
    let Some((PAWL_OK, outputs)) = subject.try_call(Op::Quota, now) else { return };
    let (quota, balance) = (outputs.quota.unwrap(), subject.call(Op::Balance, now).1.balance);
    assert!(balance.is_none_or(|balance| balance.ticks_per_token != 0));
    assert_ne!(subject.call(Op::Allow(capacity(quota) + 1), now).0, PAWL_OK);
    // Each damaged time in a log can look like a period passing.
    let most = if quota.algorithm == PAWL_SLIDING_WINDOW { 1 + 2 * LOG } else { 1 };
    assert!((0..=most).any(|_| subject.call(Op::Allow(capacity(quota).max(1)), now).0 != PAWL_OK), "too much");
}

/// Attaching vouches for a limiter and for a table's new keys, and recovering for the rest of a table.
fn check_answers(rng: &mut Rng, subject: &Subject, now: u64) {
    if !matches!(subject.kind, Kind::Key(_)) {
        return assert_keeps_its_quota(subject, now);
    }
    assert_keeps_its_quota(&subject.key(vec![1; 20]), now);
    if subject.call(Op::Recover, now).0 == PAWL_OK {
        (0..5).for_each(|_| assert_keeps_its_quota(&any_key(rng, subject), now));
    }
}

fn case(rng: &mut Rng) {
    let (algorithm, mut clock) = (rng.u32(..4), origin(rng));
    let (keys, rules, seed) = (one_of(rng, &[0, 1, 8]), rng.u64(..5), [rng.u64(1..), rng.u64(..)]);
    let mut config = pawl_table_config { quota: inputs::quota(rng, algorithm), keys, rules, max_log: LOG, seed };
    let sound = match algorithm {
        _ if rng.u8(..3) > 0 => Subject::table(config, clock),
        PAWL_PERMITS => Subject::permits(config.quota.limit as u32),
        _ => Subject::limiter(config.quota, LOG, clock),
    };
    let calls = rng.usize(..60);
    exercise(rng, &sound, algorithm, &mut clock, calls);
    let op = if matches!(sound.kind, Kind::Key(_)) { Op::TableQuota } else { Op::Quota };
    match sound.try_call(op, clock) {
        Some((_, outputs)) => config.quota = outputs.quota.unwrap(),
        None => config.quota.limit = sound.ok(Op::Usage, clock).usage.unwrap().limit.into(),
    }
    assert_eq!([false, true].map(|open| attach(&sound, &config, open, clock)), [PAWL_OK; 2]);

    let image = sound.memory.bytes();
    for _ in 0..8 {
        let mut bytes = image.clone();
        note(format_args!("== a copy of the sound memory"));
        (0..=rng.u8(..8) >> rng.u32(..4)).for_each(|_| damage(rng, &mut bytes));
        let subject = Subject { memory: Rc::new(Memory::holding(&bytes)), damaged: true, ..sound.clone() };
        if attach(&subject, &config, rng.bool(), clock) == PAWL_OK {
            if rng.bool() {
                check_answers(rng, &subject, clock);
            }
            exercise(rng, &subject, algorithm, &mut clock.clone(), 40);
        }
    }
}

#[test]
fn a_damaged_mapping() {
    fuzz(1000, case);
}
