//! Real threads and real clocks.

use pawl_core::{BareBucket, BareQuota, Clock, Error, FOREVER, HOUR, Limiter, MILLISECOND, Monotonic, Permits};
use pawl_core::{LIMITER_WORDS, Quota, Refusal, SECOND, Store, Table, TableConfig, Word};
use std::cell::Cell;
use std::sync::Barrier;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};
use std::thread;
use std::time::{Duration, Instant};

/// Releases `threads` threads together, each with its index, and adds up their results.
pub fn race(threads: usize, work: impl Fn(usize) -> usize + Sync) -> usize {
    let (start, work) = (&Barrier::new(threads), &work);
    thread::scope(|scope| {
        let spawn = |index| {
            scope.spawn(move || {
                start.wait();
                work(index)
            })
        };
        (0..threads).map(spawn).collect::<Vec<_>>().into_iter().map(|thread| thread.join().unwrap()).sum()
    })
}

#[test]
fn racing_grants_are_counted_exactly() {
    let quota = Quota::token_bucket(997, SECOND).with_burst(400_000);
    let (limiter, bare, prepared) = (Limiter::new(quota), BareBucket::new(), BareQuota::new(quota));
    for allow in [&(|| limiter.allow(1, 0)) as &(dyn Fn() -> bool + Sync), &|| bare.under(&prepared).allow(1, 0)] {
        assert_eq!(race(4, |_| (0..100_000).filter(|_| allow()).count()), 400_000, "a lost race was refused");
        assert!(!allow(), "a grant was not counted");
    }
}

#[test]
fn racing_setters_neither_mint_nor_lose_tokens() {
    let quotas = [997, 13, 600_000_000].map(|limit| Quota::token_bucket(limit, SECOND).with_burst(400_000));
    let limiter = Limiter::new(quotas[0]);
    let granted = race(4, |index| {
        if index < 2 {
            return (0..200_000).filter(|_| limiter.allow(1, 0)).count();
        }
        for &quota in quotas.iter().cycle().take(20_000) {
            assert!(matches!(limiter.set_quota(quota, 0), Ok(()) | Err(Error::Busy)));
            assert!(quotas.contains(&limiter.quota().unwrap()), "a mixture of two quotas");
        }
        0
    });
    assert_eq!((granted, limiter.balance(0).unwrap().ticks), (400_000, 0));
}

#[test]
fn a_setter_finishes_under_a_flood() {
    let quota = Quota::token_bucket(1, SECOND).with_burst(1 << 50);
    let (limiter, done) = (Limiter::new(quota), AtomicBool::new(false));
    let deadline = Instant::now() + Duration::from_secs(60);
    race(4, |index| {
        if index == 0 {
            while limiter.peek(0, 0).unwrap().remaining == quota.burst {
                thread::yield_now();
            }
            (0..2_000).for_each(|_| limiter.set_quota(quota, 0).unwrap());
            done.store(true, SeqCst);
        }
        while !done.load(SeqCst) {
            assert!((0..1_000).all(|_| limiter.allow(1, 0)));
            assert!(Instant::now() < deadline, "the setter starved");
        }
        0
    });
}

#[test]
fn permits_are_never_over_held() {
    let (permits, inside) = (Permits::new(1), AtomicU64::new(0));
    let enter = |_permit| {
        assert_eq!(inside.fetch_add(1, SeqCst), 0);
        inside.fetch_sub(1, SeqCst);
    };
    assert!(race(4, |_| (0..100_000).filter(|_| permits.try_acquire(1).map(enter).is_ok()).count()) > 0);
    assert_eq!(permits.usage().held, 0);
}

#[test]
fn threads_released_together_on_a_full_bucket_all_pass() {
    for _ in 0..100 {
        let first = AtomicBool::new(true);
        // The first reader dawdles, so that it is likely to decide last, with the oldest reading.
        let clock = || {
            let now = Monotonic.now_ns();
            if first.swap(false, SeqCst) {
                thread::sleep(Duration::from_millis(3));
            }
            now
        };
        let clocked = Limiter::new(Quota::token_bucket(1, HOUR).with_burst(8)).with_clock(clock);
        let pass = |index| if index % 2 == 0 { clocked.allow(1) } else { clocked.try_acquire(1).is_ok() };
        assert_eq!(race(8, |index| pass(index).into()), 8);
        assert!(!clocked.allow(1));
    }
}

#[test]
fn a_stale_reading_is_not_a_refusal() {
    fn check(limiter: Limiter<impl Store + Copy>, call: u8) {
        let overtaken = Cell::new(false);
        // Between the first reading and its decision, somebody else takes a token at a later time.
        let clocked = limiter.with_clock(|| {
            if overtaken.replace(true) {
                return 20;
            }
            assert!(limiter.allow(1, 20));
            10
        });
        let passed = match call {
            0 => clocked.allow(1),
            1 => clocked.try_acquire(1).is_ok(),
            2 => clocked.peek(1).is_ok(),
            3 => clocked.acquire_up_to(5) == Ok(1),
            _ => clocked.reserve(1, 0).is_ok(),
        };
        assert!(passed, "call {call}");
        assert!(!clocked.allow(2));
    }
    let quota = Quota::token_bucket(1, SECOND).with_burst(2);
    for call in 0..5 {
        check(BareBucket::new().under(&BareQuota::new(quota)), call);
        check(Limiter::init(&[const { Word::new() }; LIMITER_WORDS], quota, 0).unwrap(), call);
        check(Table::allocate(TableConfig::new(quota, 8), 0).unwrap().key("ada"), call);
    }
}

#[test]
fn waiters_are_paced() {
    let pacer = Limiter::new(Quota::pacer(1, 5 * MILLISECOND, 0)).with_clock(Monotonic);
    let start = Monotonic.now_ns();
    assert_eq!(race(3, |_| (0..4).filter(|_| pacer.wait(1, FOREVER).is_ok()).count()), 12);
    assert!(Monotonic.now_ns() - start >= 11 * 5 * MILLISECOND);
}

#[test]
fn a_wait_that_is_too_long_takes_nothing() {
    let clocked = Limiter::new(Quota::token_bucket(1, HOUR)).with_clock(|| 0);
    assert_eq!(clocked.wait(1, 0), Ok(()));
    assert!(matches!(clocked.wait(1, SECOND), Err(Refusal::Limited(_))));
    assert!(matches!(clocked.wait(2, FOREVER), Err(Refusal::Never(_))));
    assert_eq!(clocked.limiter().balance(0).unwrap().ticks, 0);
}
