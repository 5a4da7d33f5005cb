//! The calls for a limit on a server, with any reply, count and key.

use crate::inputs::{self, capacity, one_of, wild};
use crate::memory::{Memory, Out};
use crate::random::up_to;
use crate::runner::{fuzz, note};
use fastrand::Rng;
use pawl_core::SECOND;
use pawl_ffi::*;

const COUNTS: u64 = 1 << 62;

/// A number on the wire: 8 bytes of billions, and 4 of the rest.
fn number(bytes: &[u8]) -> u128 {
    let (billions, rest) = (bytes[..8].try_into().unwrap(), bytes[8..12].try_into().unwrap());
    u128::from(u64::from_le_bytes(billions)) * 1_000_000_000 + u128::from(u32::from_le_bytes(rest))
}

fn read(rng: &mut Rng) {
    let mut bytes = vec![rng.u8(..4)];
    for _ in 0..2 {
        bytes.extend((wild(rng) >> one_of(rng, &[0, 29, 32])).to_le_bytes());
        bytes.extend((wild(rng) as u32).to_le_bytes());
    }
    let sound = |bytes: &[u8]| {
        let (count, server_now_ns) = (number(&bytes[1..]).try_into().ok()?, number(&bytes[13..]).try_into().ok()?);
        (bytes[0] <= 2 && count < COUNTS).then_some((PAWL_OK, count, server_now_ns, bytes[0].into()))
    };
    bytes.resize(if rng.u8(..4) == 0 { rng.usize(..40) } else { 25 }, 0);
    note(format_args!("reply {bytes:?}"));
    let (memory, mut reply) = (Memory::holding(&bytes), pawl_remote_reply { count: 7, server_now_ns: 7, result: 7 });
    // SAFETY: the pointers are valid.
    let status = unsafe { pawl_remote_read(memory.at(), memory.size, &mut reply) };
    let expected = (bytes.len() == 25).then(|| sound(&bytes)).flatten();
    assert_eq!(
        (status, reply.count, reply.server_now_ns, reply.result),
        expected.unwrap_or((PAWL_ERR_DAMAGED, 7, 7, 7))
    );
}

fn name(rng: &mut Rng, remote: *const pawl_remote) {
    let mut text = |alphabet: &[u8]| (0..rng.usize(..8)).map(|_| one_of(rng, alphabet)).collect::<Vec<_>>();
    let (prefix, key) = (text(b"abcdefg%\0|{}"), text(b"a7B%\0|{}"));
    let enough = PAWL_REMOTE_NAME_SIZE + prefix.len() + 3 * key.len();
    let room = if rng.bool() { enough } else { rng.usize(..enough) };
    note(format_args!("the name of {prefix:?} and {key:?}, in {room} bytes"));
    let (memory, mut len) = (Memory::holding(&vec![0; room]), room);
    // SAFETY: the pointers are valid.
    let status = unsafe {
        pawl_remote_name(
            remote,
            prefix.as_ptr().cast(),
            prefix.len(),
            key.as_ptr().cast(),
            key.len(),
            memory.at(),
            &mut len,
        )
    };
    let name = &memory.bytes()[..len];
    match status {
        _ if prefix.iter().any(|byte| b"|{}".contains(byte)) => assert_eq!(status, PAWL_ERR_PREFIX),
        PAWL_OK => assert!(name.starts_with(&[&prefix[..], b"|"].concat()) && !name.contains(&b'{')),
        _ => assert!(status == PAWL_ERR_TOO_SMALL && room < enough),
    }
}

/// A decision on any count. A server that holds that count must come to the same one. It returns the next count.
fn decide(rng: &mut Rng, remote: *const pawl_remote, quota: pawl_quota, count: u64, now: u64) -> u64 {
    let n = if rng.u8(..4) == 0 { wild(rng) } else { up_to(rng, capacity(quota)) };
    let max_wait = if rng.bool() { 0 } else { wild(rng) };
    note(format_args!("{n} on count {count} at {now}, waiting {max_wait}"));
    let mut step = pawl_remote_step { decision: Default::default(), delay_ns: 0, count: u64::MAX, request: [0; _] };
    let mut peeked = Out::new();
    // SAFETY: the pointers are valid.
    let (status, peek) = unsafe {
        (
            pawl_remote_decide(remote, count, n, max_wait, now, &mut step),
            pawl_remote_peek(remote, count, n, now, peeked.at()),
        )
    };
    assert!(max_wait != 0 || status == peek);
    assert!(status < 0 || count < COUNTS && now / SECOND >= PAWL_REMOTE_EPOCH_SECONDS.into());
    assert_eq!((step.count == u64::MAX, peeked.get().is_none()), (status < 0, peek < 0));
    if status < 0 {
        return 0;
    }
    let [time, floor, cost, ceiling] = [0, 12, 24, 36].map(|at| number(&step.request[at..]));
    assert!((time == now.into() || status != PAWL_OK) && step.decision.remaining <= capacity(quota));
    if status == PAWL_OK && n > 0 {
        assert!(n <= capacity(quota) && step.delay_ns <= max_wait && step.count < COUNTS);
        assert!(floor.max(count.into()) + cost == step.count.into() && ceiling >= step.count.into());
    } else {
        assert_eq!((step.count, cost), (count, 0));
    }
    step.count
}

fn case(rng: &mut Rng) {
    let algorithm = one_of(rng, &[PAWL_TOKEN_BUCKET, PAWL_FIXED_WINDOW]);
    let (quota, remote) = (inputs::quota(rng, algorithm), Memory::holding(&[0xDB; size_of::<pawl_remote>()]));
    note(format_args!("remote: {quota:?}"));
    // SAFETY: the pointers are valid.
    assert_eq!(unsafe { pawl_remote_init(remote.at(), &quota) }, PAWL_OK);
    read(rng);
    name(rng, remote.at());
    let (mut count, mut clock) = (0, u64::from(PAWL_REMOTE_EPOCH_SECONDS) * SECOND + up_to(rng, 1 << 60));
    for _ in 0..30 {
        let choices = [count, count, wild(rng), COUNTS - up_to(rng, 1 << 61)];
        let (known, now) = (one_of(rng, &choices), inputs::time(rng, &mut clock));
        count = decide(rng, remote.at(), quota, known, now);
    }
}

#[test]
fn any_reply_from_a_server() {
    fuzz(3000, case);
}
