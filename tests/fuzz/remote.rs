//! The calls for a limit on a server, with any reply, count and key.

use crate::inputs::{self, Time, capacity, wild};
use crate::memory::{Memory, Out};
use crate::random::{Pick, steps, up_to};
use crate::runner::{fuzz, note};
use pawl_core::SECOND;
use pawl_ffi::*;
use proptest::{collection::vec, prelude::*, sample::select};

const COUNTS: u64 = 1 << 62;

/// A prefix, a key, and the room for their name if it is less than the most that they can need.
type Name = (Vec<u8>, Vec<u8>, Option<Pick>);
type Step = (Time, [usize; 3], [Pick; 3]);

/// A number on the wire: 8 bytes of billions, and 4 of the rest.
fn number(bytes: &[u8]) -> u128 {
    let (billions, rest) = (bytes[..8].try_into().unwrap(), bytes[8..12].try_into().unwrap());
    u128::from(u64::from_le_bytes(billions)) * 1_000_000_000 + u128::from(u32::from_le_bytes(rest))
}

/// A result and two numbers, and at times cut short or padded.
fn reply() -> impl Strategy<Value = Vec<u8>> {
    let number = || {
        (wild(), select(&[0u32, 29, 32]), wild()).prop_map(|(billions, shift, rest)| {
            [&(billions >> shift).to_le_bytes()[..], &(rest as u32).to_le_bytes()].concat()
        })
    };
    (0..4u8, number(), number(), prop_oneof![3 => Just(25), 1 => 0..40usize])
        .prop_map(|(result, count, time, length)| [vec![result], count, time, vec![0; 15]].concat()[..length].into())
}

fn read(bytes: Vec<u8>) {
    let sound = |bytes: &[u8]| {
        let (count, server_now_ns) = (number(&bytes[1..]).try_into().ok()?, number(&bytes[13..]).try_into().ok()?);
        (bytes[0] <= 2 && count < COUNTS).then_some((PAWL_OK, count, server_now_ns, bytes[0].into()))
    };
    let (memory, mut reply) = (Memory::holding(&bytes), pawl_remote_reply { count: 7, server_now_ns: 7, result: 7 });
    // SAFETY: the pointers are valid.
    let status = unsafe { pawl_remote_read(memory.at(), memory.size, &mut reply) };
    let expected = (bytes.len() == 25).then(|| sound(&bytes)).flatten();
    assert_eq!(
        (status, reply.count, reply.server_now_ns, reply.result),
        expected.unwrap_or((PAWL_ERR_DAMAGED, 7, 7, 7))
    );
}

fn name(remote: *const pawl_remote, (prefix, key, room): Name) {
    let enough = PAWL_REMOTE_NAME_SIZE + prefix.len() + 3 * key.len();
    let room = room.map_or(enough, |room| room.evenly(enough as u64 - 1) as usize);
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
fn decide(remote: *const pawl_remote, quota: pawl_quota, count: u64, n: u64, max_wait: u64, now: u64) -> u64 {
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

fn case((quota, reply, key, age, steps): (pawl_quota, Vec<u8>, Name, u64, Vec<Step>)) {
    let remote = Memory::holding(&[0xDB; size_of::<pawl_remote>()]);
    // SAFETY: the pointers are valid.
    assert_eq!(unsafe { pawl_remote_init(remote.at(), &quota) }, PAWL_OK);
    read(reply);
    name(remote.at(), key);
    let (mut count, mut clock) = (0, u64::from(PAWL_REMOTE_EPOCH_SECONDS) * SECOND + age);
    for (time, kinds, [known, cost, wait]) in steps {
        let known = [count, count, known.wild(), COUNTS - known.up_to(1 << 61)][kinds[0]];
        let n = if kinds[1] == 3 { cost.wild() } else { cost.up_to(capacity(quota)) };
        count = decide(remote.at(), quota, known, n, [0, wait.wild()][kinds[2]], time.read(&mut clock));
    }
}

#[test]
fn any_reply_from_a_server() {
    let quota = prop_oneof![inputs::quota(PAWL_TOKEN_BUCKET), inputs::plan(PAWL_FIXED_WINDOW)]
        .prop_map(|quota| pawl_quota { flags: quota.flags & PAWL_FLAG_ALIGNED, ..quota });
    let name = (vec(select(b"abcdefg%\0|{}"), 0..8), vec(select(b"a7B%\0|{}"), 0..8), any::<Option<Pick>>());
    fuzz(
        3000,
        (
            quota,
            reply(),
            name,
            up_to(1 << 60),
            steps(30, (inputs::time(), [0..4usize, 0..4, 0..2], any::<[Pick; 3]>())),
        ),
        case,
    );
}
