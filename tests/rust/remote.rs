//! The C calls of a fleet's limiter, against a stand-in for the server's script. `tests/fleet` runs the real one.

use crate::calendar::{PERIODS, next_window};
use crate::random::{Pick, check, skewed, steps};
use pawl_core::{DAY, FOREVER, HOUR, Limiter, MAX_KEY_LEN, MILLISECOND, MONTH, Quota, Refusal, SECOND};
use pawl_ffi::*;
use proptest::prelude::*;
use std::ffi::CStr;
use std::mem::zeroed;

const UNWRITTEN: u64 = 7;
const EPOCH: u64 = PAWL_REMOTE_EPOCH_SECONDS as u64 * SECOND;
const LARGEST_WORD: u64 = (1 << 62) - 1;

pub fn prepare(quota: Quota) -> Result<pawl_remote, pawl_status> {
    let mut remote = pawl_remote { opaque: [0; 20] };
    // SAFETY: both pointers are valid.
    match unsafe { pawl_remote_init(&mut remote, &quota.into()) } {
        PAWL_OK => Ok(remote),
        error => Err(error),
    }
}

pub fn decide(remote: &pawl_remote, count: u64, n: u64, max_wait: u64, now: u64) -> (pawl_status, pawl_remote_step) {
    // SAFETY: a step is plain numbers, and both pointers are valid.
    unsafe {
        let mut step = pawl_remote_step { delay_ns: UNWRITTEN, ..zeroed() };
        (pawl_remote_decide(remote, count, n, max_wait, now, &mut step), step)
    }
}

fn read(bytes: &[u8]) -> Result<(u32, u64, u64), pawl_status> {
    let mut reply = pawl_remote_reply { count: 0, server_now_ns: 0, result: 0 };
    // SAFETY: both pointers are valid.
    match unsafe { pawl_remote_read(bytes.as_ptr().cast(), bytes.len(), &mut reply) } {
        PAWL_OK => Ok((reply.result, reply.count, reply.server_now_ns)),
        error => Err(error),
    }
}

pub fn name(quota: Quota, prefix: &str, key: &str, mut room: usize) -> Result<String, pawl_status> {
    let (remote, mut name) = (prepare(quota)?, vec![0_u8; room]);
    let (prefix_at, key_at, name_at) = (prefix.as_ptr().cast(), key.as_ptr().cast(), name.as_mut_ptr().cast());
    // SAFETY: each pointer comes with its length.
    match unsafe { pawl_remote_name(&remote, prefix_at, prefix.len(), key_at, key.len(), name_at, &mut room) } {
        PAWL_OK => Ok(String::from_utf8(name[..room].to_vec()).unwrap()),
        error => Err(error),
    }
}

fn reply(result: u8, count: u64, now: u64) -> Vec<u8> {
    let split = |number: u64| [&(number / SECOND).to_le_bytes()[..], &(number % SECOND).to_le_bytes()[..4]].concat();
    [vec![result], split(count), split(now)].concat()
}

/// One key on the server.
#[derive(Default)]
struct Server {
    count: u64,
    expires: u64,
}

impl Server {
    fn run(&mut self, request: &[u8], now: u64) -> Vec<u8> {
        let field = |at: usize, len: usize| request[at..at + len].iter().rfold(0, |sum, &b| sum << 8 | u64::from(b));
        let [time, floor, cost, ceiling] = [0, 12, 24, 36].map(|at| field(at, 8) * SECOND + field(at + 8, 4));
        let (life, span) = (field(48, 8), field(56, 8));
        assert_eq!(time, now);
        let before = if now < self.expires { self.count } else { 0 };
        let count = before.max(floor) + cost;
        if cost == 0 || count > ceiling {
            return reply(1, before, now);
        }
        let share = (u128::from(span) * u128::from(count - floor) / u128::from(ceiling - floor)) as u64;
        *self = Self { count, expires: if life == 0 { FOREVER } else { now + (life + share) * MILLISECOND } };
        reply(0, before, now)
    }
}

#[test]
fn clients_with_stale_words_answer_as_one_local_limiter() {
    let numbers = (skewed(8, 1), MILLISECOND..9 * SECOND, 0..9u64, 0..9u64);
    let steps = steps(100, (0..3usize, 0..4u64, any::<(bool, [Pick; 2])>()));
    check(300, (numbers, 0..2usize, 0..2u64, steps), |((limit, period, burst, queue), algorithm, hours, steps)| {
        let bucket = Quota::token_bucket(limit, period).with_burst(burst).with_queue(queue);
        let (quota, origin) =
            [(bucket, EPOCH), (Quota::fixed_window(limit, period), EPOCH / period * period)][algorithm];
        let (remote, local) = (prepare(quota).unwrap(), Limiter::try_new(quota, origin).unwrap());
        let (mut server, mut known, mut now) = (Server::default(), [0; 3], EPOCH + hours * HOUR);
        for (client, n, (waits, [wait, gap])) in steps {
            let known = &mut known[client];
            let max_wait = if quota == bucket && waits { 1 + wait.evenly(2 * period - 2) } else { 0 };
            let (mut status, mut step) = decide(&remote, *known, n, max_wait, now);
            let asked = status == PAWL_OK;
            if asked {
                let (result, count, time) = read(&server.run(&step.request, now)).unwrap();
                (status, step) = decide(&remote, count, n, max_wait, time);
                assert_eq!(result == PAWL_REMOTE_STORED, status == PAWL_OK && n != 0);
                *known = step.count;
            }
            let expected = match max_wait {
                0 => local.try_acquire(n, now).map(|decision| (decision, 0)),
                _ => local.reserve(n, max_wait, now).map(|booked| (booked.decision(), booked.delay_ns())),
            };
            match expected {
                Ok((decision, delay)) => {
                    assert_eq!((status, step.decision, step.delay_ns), (PAWL_OK, decision.into(), delay));
                    let as_new = now.saturating_add(decision.reset_after_ns);
                    let lifetime =
                        as_new.saturating_add(1099 * MILLISECOND)..=as_new.saturating_add(1103 * MILLISECOND);
                    assert!(n == 0 || lifetime.contains(&server.expires), "{quota:?}");
                }
                Err(refusal @ (Refusal::Limited(decision) | Refusal::Never(decision))) => {
                    assert_eq!((status, step.request), (refusal.status(), [0; PAWL_REMOTE_REQUEST_SIZE]));
                    assert!(!asked || step.decision == decision.into());
                }
                Err(error) => panic!("{error}"),
            }
            let mut seen = pawl_decision::default();
            // SAFETY: both pointers are valid.
            assert_eq!(unsafe { pawl_remote_peek(&remote, server.count, 0, now, &mut seen) }, PAWL_OK);
            assert_eq!(seen, local.peek(0, now).unwrap().into());
            now += gap.skewed(period - 1, 5);
        }
    });
}

#[test]
fn aligned_windows_follow_the_calendar() {
    let quota = (prop::sample::select(&PERIODS), -18 * 60..=18 * 60);
    check(500, (quota, EPOCH..EPOCH + 36_500 * DAY), |((period, minutes), mut now)| {
        let remote = prepare(Quota::fixed_window(5, period).with_alignment(60 * minutes)).unwrap();
        let mut server = Server::default();
        for _ in 0..3 {
            let (end, (status, step)) =
                (next_window(now, period, 60 * minutes), decide(&remote, server.count, 5, 0, now));
            assert_eq!((status, step.decision.reset_after_ns), (PAWL_OK, end - now));
            assert_eq!(read(&server.run(&step.request, now)).unwrap().0, PAWL_REMOTE_STORED);
            assert!((end..end + 2 * SECOND).contains(&server.expires));
            let (status, step) = decide(&remote, server.count, 1, 0, end - 1);
            assert_eq!((status, step.decision.retry_after_ns), (PAWL_LIMITED, 1));
            now = end;
        }
    });
}

#[test]
fn a_name_holds_the_quota_and_escapes_the_key() {
    let bucket = Quota::token_bucket(100, SECOND);
    for (quota, key, expected) in [
        (bucket, "alice", "api|1b1e2/1e9|alice"),
        (bucket.with_burst(100), "", "api|1b1e2/1e9|"),
        (bucket.with_burst(250), "{a|%}", "api|1b1e2/1e9+25e1|%7Ba|%25%7D"),
        (Quota::token_bucket(0, 123).with_burst(7), "k", "api|1b0/123+7|k"),
        (Quota::fixed_window(19, HOUR).with_burst(7), "k", "api|1w19/36e11|k"),
        (Quota::fixed_window(1000, DAY).with_alignment(330 * 60), "k", "api|1w1e3/864e11@330|k"),
        (Quota::fixed_window(1000, DAY).with_alignment(-8 * 3600), "k", "api|1w1e3/864e11@-480|k"),
        (Quota::fixed_window(1000, DAY).with_alignment(0), "k", "api|1w1e3/864e11@0|k"),
        (Quota::fixed_window(7, MONTH), "k", "api|1w7/2629746000000001@0|k"),
        (bucket.with_alignment(3600), "k", "api|1b1e2/1e9|k"),
    ] {
        assert_eq!(name(quota, "api", key, expected.len()).as_deref(), Ok(expected));
        assert_eq!(name(quota, "api", key, expected.len() - 1), Err(PAWL_ERR_TOO_SMALL));
    }
    let (longest, widest) = ("%".repeat(MAX_KEY_LEN), Quota::token_bucket((1 << 60) - 1, u64::MAX).with_burst(1 << 60));
    for (prefix, key) in [("", ""), (&longest, ""), ("", &longest)] {
        assert!(name(widest, prefix, key, PAWL_REMOTE_NAME_SIZE + prefix.len() + 3 * key.len()).is_ok());
    }
    let widest = Quota::fixed_window((1 << 60) - 1, u64::MAX).with_alignment(-18 * 3600);
    assert!(name(widest, "", "", PAWL_REMOTE_NAME_SIZE).is_ok());
    for prefix in ["a|b", "{", "}", &format!("{longest}p")] {
        assert_eq!(name(bucket, prefix, "k", 99), Err(PAWL_ERR_PREFIX));
    }
    assert_eq!(name(bucket, "api", &format!("{longest}k"), 99), Err(PAWL_ERR_KEY_TOO_LONG));
}

#[test]
fn bad_input_names_its_cause() {
    for quota in [Quota::sliding_window(1, SECOND), Quota::sliding_counter(1, SECOND), Quota::unlimited()] {
        assert_eq!(prepare(quota).err(), Some(PAWL_ERR_ALGORITHM));
    }
    assert_eq!(prepare(Quota::fixed_window(1, DAY).with_alignment(1)).err(), Some(PAWL_ERR_ALIGNMENT));
    assert_eq!(decide(&pawl_remote { opaque: [0; 20] }, 0, 1, 0, EPOCH).0, PAWL_ERR_UNINITIALIZED);
    let remote = prepare(Quota::token_bucket(1, SECOND)).unwrap();
    let (status, step) = decide(&remote, 0, 1, 0, EPOCH - 1);
    assert_eq!((status, step.delay_ns), (PAWL_ERR_RANGE, UNWRITTEN));
    assert_eq!(decide(&remote, LARGEST_WORD, 0, 0, EPOCH).0, PAWL_OK);
    assert_eq!(decide(&remote, LARGEST_WORD + 1, 0, 0, EPOCH).0, PAWL_ERR_DAMAGED);

    let good = reply(2, LARGEST_WORD, EPOCH + 7);
    assert_eq!(read(&good), Ok((PAWL_REMOTE_CLOCK, LARGEST_WORD, EPOCH + 7)));
    for bad in [reply(3, 0, 0), reply(0, LARGEST_WORD + 1, 0), good[..24].to_vec(), [good, vec![0]].concat(), vec![]] {
        assert_eq!(read(&bad), Err(PAWL_ERR_DAMAGED));
    }
}

#[test]
fn the_script_is_the_whole_file() {
    // SAFETY: the text is never null, and lives for ever.
    let script = unsafe { CStr::from_ptr(pawl_remote_script()) };
    assert_eq!(script.to_str(), Ok(include_str!("../../core/src/remote/script.lua")));
}
