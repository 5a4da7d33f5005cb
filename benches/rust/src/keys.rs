//! A token bucket for each key, with the time supplied, as `keys/SUBJECT/int|str/KEYS/CASE/THREADS`.

use crate::bucket::{Case, NOW, Supplied, governor_quota};
use crate::rig::Rig;
use governor::middleware::NoOpMiddleware;
use governor::nanos::Nanos;
use governor::state::keyed::DefaultKeyedStateStore;
use pawl_core::{Error, MILLISECOND, Mapping, Quota, Refusal, SECOND, Table, TableConfig};
use std::hash::Hash;
use std::hint::black_box;

const RATE: u32 = 997;
const MILLION: u64 = 1_000_000;
/// Up to this many keys stay in the cache, and a fixed cycle of them could be learnt by the branch predictor.
const FEW: u64 = 1000;

/// A number below `bound` that looks random.
#[inline(always)]
fn pick(index: u64, bound: u64) -> u64 {
    let mixed = index.wrapping_mul(0x9e37_79b9_7f4a_7c15);
    (((mixed ^ mixed >> 32).wrapping_mul(0xd6e8_feb8_6659_fd93) >> 32) * bound) >> 32
}

/// Keys of one type, numbered from 0.
trait Keys: Sync {
    type Key: Hash + Eq + Clone + Send + Sync;
    const NAME: &str;
    fn new(count: u64) -> Self;
    fn with<R>(&self, number: u64, call: impl FnOnce(&Self::Key) -> R) -> R;
    /// The number of the key that a call visits.
    fn visit(index: u64, count: u64) -> u64;
    fn bytes(key: &Self::Key) -> impl AsRef<[u8]>;
}

struct Integers;

impl Keys for Integers {
    type Key = u64;
    const NAME: &str = "int";

    fn new(_: u64) -> Self {
        Self
    }

    #[inline(always)]
    fn with<R>(&self, number: u64, call: impl FnOnce(&u64) -> R) -> R {
        call(&number)
    }

    #[inline(always)]
    fn visit(index: u64, count: u64) -> u64 {
        pick(index, count)
    }

    #[inline(always)]
    fn bytes(key: &u64) -> impl AsRef<[u8]> {
        key.to_le_bytes()
    }
}

/// Distinct IPv4 addresses as text, of 7 to 15 bytes.
struct Addresses(Vec<String>);

impl Keys for Addresses {
    type Key = String;
    const NAME: &str = "str";

    fn new(count: u64) -> Self {
        let address = |number: u32| std::net::Ipv4Addr::from(number.wrapping_mul(0x9e37_79b1)).to_string();
        Self((0..count as u32).map(address).collect())
    }

    #[inline(always)]
    fn with<R>(&self, number: u64, call: impl FnOnce(&String) -> R) -> R {
        call(&self.0[number as usize])
    }

    /// Many strings are read in turn, so that fetching the key is no cache miss. Their hashes scatter them.
    #[inline(always)]
    fn visit(index: u64, count: u64) -> u64 {
        if count <= FEW { pick(index, count) } else { u64::from(index as u32 % count as u32) }
    }

    #[inline(always)]
    fn bytes(key: &String) -> impl AsRef<[u8]> {
        key
    }
}

trait Subject<K: Keys>: Sync {
    const NAME: &str;
    fn new(keys: u64, burst: u32) -> Self;
    fn allow(&self, key: &K::Key, now: u64) -> bool;
    /// Leaves no room for a new key at time 0, using the keys in `spare`, and says whether one is admitted anyway.
    fn overfill(&self, keys: &K, spare: std::ops::Range<u64>) -> bool;
}

type Pawl = Table<Mapping>;

impl<K: Keys> Subject<K> for Pawl {
    const NAME: &str = "pawl";

    fn new(keys: u64, burst: u32) -> Self {
        let quota = Quota::token_bucket(RATE.into(), SECOND).with_burst(burst.into());
        Self::allocate(black_box(TableConfig::new(quota, keys)), 0).expect("cannot make a table")
    }

    #[inline(always)]
    fn allow(&self, key: &K::Key, now: u64) -> bool {
        self.key(K::bytes(key)).allow(1, now)
    }

    fn overfill(&self, keys: &K, spare: std::ops::Range<u64>) -> bool {
        for number in spare {
            let answer = keys.with(number, |key| self.key(K::bytes(key)).try_acquire(1, 0));
            assert!(matches!(answer, Ok(_) | Err(Refusal::Error(Error::Full))), "a new key got {answer:?}");
        }
        false
    }
}

type Governor<K> = governor::RateLimiter<K, DefaultKeyedStateStore<K>, Supplied, NoOpMiddleware<Nanos>>;

impl<K: Keys> Subject<K> for Governor<K::Key> {
    const NAME: &str = "governor";

    fn new(_: u64, burst: u32) -> Self {
        Self::dashmap_with_clock(governor_quota(RATE, burst), Supplied)
    }

    #[inline(always)]
    fn allow(&self, key: &K::Key, now: u64) -> bool {
        NOW.set(now);
        self.check_key(key).is_ok()
    }

    /// It is never full: it grows.
    fn overfill(&self, _: &K, _: std::ops::Range<u64>) -> bool {
        true
    }
}

/// The process's memory that is in use and is no file's.
fn resident_bytes() -> i64 {
    let status = std::fs::read_to_string("/proc/self/smaps_rollup").expect("cannot read the memory in use");
    let kibibytes = status.split_whitespace().skip_while(|&word| word != "Anonymous:").nth(1);
    1024 * kibibytes.and_then(|word| word.parse::<i64>().ok()).expect("no anonymous memory is listed")
}

/// A subject in which each of `count` keys has taken one token at time 0. It prints the memory for each.
fn filled<K: Keys, S: Subject<K>>(keys: &K, count: u64, burst: u32) -> S {
    let before = resident_bytes();
    let subject = S::new(count, burst);
    // The stride is a prime, so that a peer's copies of the keys do not lie in the order of the visits.
    let admits = |number| keys.with(number * 7919 % count, |key| subject.allow(key, 0));
    assert!((0..count).all(admits), "a new key was refused");
    println!("{:.1} bytes", (resident_bytes() - before) as f64 / count as f64);
    subject
}

/// Visits keys that the subject holds already.
fn known<K: Keys, S: Subject<K>>(rig: &Rig, count: u64, admits: bool, threads: u64) {
    let Case { burst, step_ns, .. } = Case::new(RATE, admits, threads);
    let name = format!("keys/{}/{}/{count}/{}", S::NAME, K::NAME, if admits { "admit" } else { "refuse" });
    let make = || {
        let keys = K::new(count);
        (filled::<K, S>(&keys, count, burst), keys)
    };
    let calls = if count <= FEW { 4 * MILLION } else { MILLION };
    rig.once(&name, threads, calls, make, |(subject, keys): &(S, K), index| {
        let now = black_box((index + 1) * step_ns);
        keys.with(K::visit(index, count), |key| black_box(subject).allow(key, now)) == admits
    });
}

/// Brings a million keys that the subject has never seen.
fn unknown<K: Keys, S: Subject<K>>(rig: &Rig) {
    let name = |case: &str| format!("keys/{}/{}/{MILLION}/{case}", S::NAME, K::NAME);
    let make = || (S::new(MILLION, 1), K::new(MILLION));
    rig.once(&name("new"), 1, MILLION, make, |(subject, keys): &(S, K), index| {
        keys.with(index, |key| black_box(subject).allow(key, black_box(0)))
    });

    // The old keys have gone idle. pawl reuses their room; governor grows, and is not charged for a sweep.
    let make = || {
        let keys = K::new(2 * MILLION);
        (filled::<K, S>(&keys, MILLION, 1), keys)
    };
    rig.once(&name("churn"), 1, MILLION, make, |(subject, keys): &(S, K), index| {
        keys.with(MILLION + index, |key| black_box(subject).allow(key, black_box(10 * MILLISECOND)))
    });
}

/// Brings new keys when every key is busy and there is no room.
fn full<K: Keys, S: Subject<K>>(rig: &Rig) {
    // A table has two slots for each key. The odds that so many keys leave one free are negligible.
    const KEYS: u64 = MILLION / 10;
    const OFFERED: u64 = 20 * KEYS;
    let make = || {
        let keys = K::new(OFFERED + MILLION);
        let subject = filled::<K, S>(&keys, KEYS, 1);
        (subject.overfill(&keys, KEYS..OFFERED), subject, keys)
    };
    let name = format!("keys/{}/{}/{KEYS}/full", S::NAME, K::NAME);
    rig.once(&name, 1, MILLION, make, |(admits, subject, keys): &(bool, S, K), index| {
        keys.with(OFFERED + index, |key| black_box(subject).allow(key, black_box(0))) == *admits
    });
}

fn register_subject<K: Keys, S: Subject<K>>(rig: &Rig) {
    for (count, threads) in [(FEW, 1), (FEW, 2), (MILLION, 1), (10 * MILLION, 1)] {
        known::<K, S>(rig, count, true, threads);
        known::<K, S>(rig, count, false, threads);
    }
    unknown::<K, S>(rig);
    full::<K, S>(rig);
}

pub fn register(rig: &Rig) {
    register_subject::<Integers, Pawl>(rig);
    register_subject::<Addresses, Pawl>(rig);
    register_subject::<Integers, Governor<u64>>(rig);
    register_subject::<Addresses, Governor<String>>(rig);
}
