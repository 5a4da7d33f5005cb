//! Creating state in the caller's memory, and finding it there again.

use pawl_core::{Error, HOUR, LIMITER_WORDS, Limiter, PERMITS_WORDS, Permits, Quota, Table, TableConfig, Word};

/// The first word of state that somebody is still creating: "pawl", and layout version 1.
pub const CREATING: u64 = 0x1_6c77_6170;

const BUCKET: Quota = Quota::token_bucket(5, HOUR);
const LOG: Quota = Quota::sliding_window(5, HOUR);
const TABLE: TableConfig = TableConfig::new(LOG, 8).with_rules(1).with_seed([1, 2]);

pub fn words(values: impl IntoIterator<Item = u64>) -> Vec<Word> {
    // SAFETY: any 64 bits are a valid `Word`.
    values.into_iter().map(|value| unsafe { std::mem::transmute::<u64, Word>(value) }).collect()
}

pub fn values(memory: &[Word]) -> Vec<u64> {
    // SAFETY: a `Word` is 64 bits, and no other thread has these.
    memory.iter().map(|word| unsafe { std::ptr::from_ref(word).cast::<u64>().read() }).collect()
}

type Call = fn(&[Word]) -> Result<(), Error>;

/// For each kind of state: its words, and `init`, `open` and `attach`.
const KINDS: [(usize, [Call; 3]); 3] = [
    (
        LOG.words(),
        [
            |m| Limiter::init(m, LOG, 0).map(drop),
            |m| Limiter::open(m, LOG, 0).map(drop),
            |m| Limiter::attach(m).map(drop),
        ],
    ),
    (
        PERMITS_WORDS,
        [|m| Permits::init(m, 5).map(drop), |m| Permits::open(m, 5).map(drop), |m| Permits::attach(m).map(drop)],
    ),
    (
        TABLE.words(),
        [
            |m| Table::init(m, TABLE, 0).map(drop),
            |m| Table::open(m, TABLE, 0).map(drop),
            |m| Table::attach(m).map(drop),
        ],
    ),
];

#[test]
fn memory_that_holds_something_else_names_the_cause_and_stays_as_it_was() {
    for (size, [init, open, attach]) in KINDS {
        let memory = words(vec![0; size]);
        assert_eq!(attach(&memory), Err(Error::Uninitialized));
        assert_eq!([init, open].map(|call| call(&memory[1..])), [Err(Error::TooSmall); 2]);
        assert_eq!([open, open, attach].map(|call| call(&memory)), [Ok(()); 3]);
        assert_eq!([open, attach].map(|call| call(&memory[..size - 1])), [Err(Error::TooSmall); 2]);
        let good = values(&memory);
        for (first, opened, attached) in [
            (0, Error::Uninitialized, Error::Uninitialized),
            (good[0] ^ 1, Error::Uninitialized, Error::Uninitialized),
            (CREATING, Error::Busy, Error::Uninitialized),
            (good[0] + (1 << 32), Error::Version, Error::Version),
            (good[0] ^ 0xf << 48, Error::Mismatch, Error::Mismatch),
        ] {
            let bad = [&[first], &good[1..]].concat();
            let memory = words(bad.clone());
            assert_eq!((open(&memory), attach(&memory), values(&memory)), (Err(opened), Err(attached), bad));
            assert_eq!([init, attach].map(|call| call(&memory)), [Ok(()); 2]);
        }
    }
}

#[test]
fn init_forgets_what_the_memory_held_and_writes_nothing_past_its_state() {
    for (size, [init, ..]) in KINDS {
        let memory = words(vec![0; size + 1]);
        init(&memory).unwrap();
        let dirty = words(vec![u64::MAX; size + 1]);
        init(&dirty).unwrap();
        let untouched = |memory| values(memory).iter().map(|&value| value == u64::MAX).collect::<Vec<_>>();
        assert_eq!(untouched(&dirty), [&untouched(&memory)[..size], &[true]].concat());
    }
}

#[test]
fn open_takes_any_quota_that_admits_the_same() {
    let (window, permits) = (Quota::fixed_window(5, HOUR), Quota::permits(5));
    for (created, asked, agrees) in [
        (BUCKET, BUCKET.with_burst(5), true),
        (BUCKET, BUCKET.with_burst(4), false),
        (BUCKET, BUCKET.with_queue(1), false),
        (BUCKET, window, false),
        (window, window.with_burst(1).with_queue(1), true),
        (window, Quota::fixed_window(5, 1), false),
        (permits, Quota { period_ns: HOUR, ..permits }, true),
        (permits, Quota::permits(4), false),
    ] {
        let config = |quota| TableConfig { quota, ..TABLE };
        let memory = words(vec![0; config(created).words()]);
        let expected = (!agrees).then_some(Error::Mismatch);
        Table::init(&memory, config(created), 0).unwrap();
        assert_eq!(Table::open(&memory, config(asked), 0).err(), expected, "{asked:?}");
        if Limiter::init(&memory, created, 0).is_ok() {
            assert_eq!(Limiter::open(&memory, asked, 0).err(), expected, "{asked:?}");
        }
    }
}

#[test]
fn a_table_opens_under_its_own_sizes_and_any_seed() {
    let created = TABLE.with_max_log(6);
    let table = words(vec![0; created.words()]);
    Table::init(&table, created, 0).unwrap();
    for same in [created, created.with_seed([3, 3]), created.with_overflow(0), TABLE] {
        assert!(Table::open(&table, same, 0).is_ok(), "{same:?}");
    }
    for other in [
        TABLE.with_max_log(5),
        TABLE.with_max_log(7),
        created.with_rules(0),
        created.with_overflow(1),
        TableConfig { keys: 7, ..created },
    ] {
        assert_eq!(Table::open(&table, other, 0).err(), Some(Error::Mismatch), "{other:?}");
    }
}

#[test]
fn spare_memory_is_room_to_raise_a_logs_limit() {
    let limiter = Limiter::init(words(vec![0; LIMITER_WORDS + 2 * 9 + 1]), LOG, 0).unwrap();
    let raise = |limit| limiter.set_quota(Quota::sliding_window(limit, HOUR), 0);
    assert_eq!([9, 10].map(raise), [Ok(()), Err(Error::TooSmall)]);
}
