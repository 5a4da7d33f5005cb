//! Calls that read a clock, on one that the test controls. `threads.rs` races them.

use pawl_core::{BareBucket, BareQuota, Decision, FOREVER, HOUR, LIMITER_WORDS, Limiter, Quota, Refusal, SECOND};
use pawl_core::{Store, Table, TableConfig, Word};
use std::cell::Cell;

/// Reads `next`, which then moves on by `step`.
fn ticking(next: &Cell<u64>, step: u64) -> impl Fn() -> u64 {
    move || next.replace(next.get() + step)
}

#[test]
fn each_call_acts_at_the_clocks_time() {
    let now = Cell::new(1000);
    let clocked = Limiter::new(Quota::token_bucket(10, 1000)).with_clock(|| now.get());
    let remaining = || clocked.peek(0).unwrap().remaining;
    assert_eq!((clocked.charge(7), remaining()), (Ok(()), 3));
    assert_eq!((clocked.refund(2, 1000), remaining()), (Ok(()), 5));
    for (cancelled_at, given_back, left) in [(1300, true, 8), (1301, false, 0)] {
        let booked = clocked.reserve(8, FOREVER).unwrap();
        now.set(cancelled_at);
        assert_eq!((clocked.cancel(booked), remaining()), (Ok(given_back), left));
    }
    assert_eq!((clocked.reset(), clocked.acquire_up_to(11)), (Ok(()), Ok(10)));
    // Real debt does not hold up a change.
    clocked.charge(1).unwrap();
    clocked.set_quota(Quota::token_bucket(1, 1000)).unwrap();
    assert_eq!(clocked.limiter().peek(1, 3301).map(|decision| decision.remaining), Ok(1));
}

#[test]
fn a_refusal_that_met_no_race_reads_the_clock_once() {
    fn readings(limiter: Limiter<impl Store>) -> u64 {
        let next = Cell::new(0);
        let clocked = limiter.with_clock(ticking(&next, 1));
        assert!(clocked.allow(1) && !clocked.allow(1) && clocked.try_acquire(1).is_err());
        next.get()
    }
    let quota = Quota::token_bucket(1, 100);
    assert_eq!([readings(Limiter::new(quota)), readings(BareBucket::new().under(&BareQuota::new(quota)))], [3, 3]);
    assert_eq!(readings(Table::allocate(TableConfig::new(Quota::fixed_window(1, 100), 8), 0).unwrap().key("ada")), 3);
}

#[test]
fn a_refusal_that_may_be_stale_counts_from_a_second_reading() {
    let limited = |retry_after_ns, reset_after_ns| {
        Err(Refusal::Limited(Decision { remaining: 0, retry_after_ns, reset_after_ns }))
    };
    for (quota, step, expected) in [
        (Quota::token_bucket(1, 100), 30, limited(70, 70)),
        (Quota::token_bucket(1, 100), 100, Ok(())),
        (Quota::token_bucket(1, 1 << 63).with_burst(2), 30, limited((1 << 63) - 30, FOREVER)),
    ] {
        // The time passes while somebody else takes the last token.
        let (table, next) = (Table::allocate(TableConfig::new(quota, 8), 0).unwrap(), Cell::new(0));
        let clocked = table.key("ada").with_clock(|| {
            assert!(next.get() != 0 || table.key("ada").acquire_up_to(2, 0).is_ok());
            ticking(&next, step)()
        });
        assert_eq!((clocked.try_acquire(1).map(drop), next.get()), (expected, 2 * step));
    }
}

#[test]
fn a_wait_ends_by_the_clock_and_only_if_it_fits() {
    for quota in [Quota::token_bucket(1, 100), Quota::fixed_window(1, 100)] {
        // It stands still for a while, as a coarse clock does, and then jumps.
        let readings = Cell::new(0);
        let clocked = Limiter::new(quota).with_clock(|| ticking(&readings, 1)() / 20 * 100);
        assert_eq!(clocked.wait(1, 0), Ok(()));
        assert!(matches!(clocked.wait(1, 99), Err(Refusal::Limited(_))));
        assert_eq!((clocked.wait(1, 100), clocked.now_ns()), (Ok(()), 100));
    }
    let table = Table::allocate(TableConfig::new(Quota::permits(1), 8), 0).unwrap();
    let permits = table.key("ada").with_clock(|| 0);
    assert!(permits.allow(1) && matches!(permits.wait(1, FOREVER), Err(Refusal::Limited(_))));
    assert_eq!((permits.release(1), permits.wait(1, 0)), (Ok(()), Ok(())));
}

#[test]
fn the_time_that_a_decision_takes_counts_as_waiting() {
    let (memory, next) = ([const { Word::new() }; LIMITER_WORDS], Cell::new(0));
    let limiter = Limiter::init(&memory, Quota::fixed_window(1, 100), 0).unwrap();
    // The wait starts at 10. A rival wins just before the decision at 20, so the clock is read again at 30.
    let clock = || {
        assert!(next.get() != 20 || limiter.allow(1, 20));
        ticking(&next, 10)()
    };
    assert!(matches!(limiter.with_clock(clock).wait(1, 85), Err(Refusal::Limited(_))));
    assert_eq!(next.get(), 40, "it slept although it knew");
}

/// Calls `set` with a clock whose first `stalls` readings are each overtaken by a grant a second later.
fn assert_no_false_debt(limiter: Limiter<impl Store>, stalls: u64, set: impl Fn(Quota, &dyn Fn() -> u64)) {
    let (slow, now) = (Quota::token_bucket(10, HOUR), Cell::new(0));
    set(slow, &|| {
        let reading = now.replace((now.get() + SECOND).min(stalls * SECOND));
        assert!(reading == now.get() || limiter.allow(1, now.get()));
        reading
    });
    assert_eq!((limiter.quota(), limiter.acquire_up_to(10, now.get())), (Ok(slow), Ok(10 - stalls.min(1))));
}

#[test]
fn a_stale_setter_makes_no_debt() {
    let fast = Quota::token_bucket(1, 100).with_burst(10);
    for stalls in 0..3 {
        let memory = [const { Word::new() }; LIMITER_WORDS];
        let limiter = Limiter::init(&memory, fast, 0).unwrap();
        assert_no_false_debt(limiter, stalls, |quota, clock| limiter.with_clock(clock).set_quota(quota).unwrap());
        let config = TableConfig::new(fast, 8).with_rules(2).with_seed([1, 2]);
        let memory = crate::opening::words(vec![0; config.words()]);
        let table = Table::init(&memory, config, 0).unwrap();
        table.add("ruled", fast, 0).unwrap();
        for key in ["ruled", "plain"] {
            assert_no_false_debt(table.key(key), stalls, |quota, clock| {
                table.with_clock(clock).add(key, quota).unwrap()
            });
        }
    }
}

#[cfg(unix)]
#[test]
fn the_systems_clock_is_the_one_that_c_reads() {
    let from_c = || {
        let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
        // SAFETY: the pointer is valid.
        assert_eq!(unsafe { libc::clock_gettime(libc::CLOCK_MONOTONIC, &mut time) }, 0);
        time.tv_sec as u64 * SECOND + time.tv_nsec as u64
    };
    assert!([from_c(), pawl_core::Clock::now_ns(&pawl_core::Monotonic), from_c()].is_sorted());
}

#[test]
fn a_clock_that_panics_drops_a_change_that_has_not_begun() {
    let (fast, memory) = (Quota::token_bucket(1, 10), [const { Word::new() }; LIMITER_WORDS]);
    let (limiter, next) = (Limiter::init(&memory, fast, 0).unwrap(), Cell::new(0));
    assert!(limiter.allow(1, 50));
    // The first reading is stale, and there is no second.
    let clocked = limiter.with_clock(|| if ticking(&next, 1)() == 0 { 0 } else { panic!("no clock") });
    let setter = std::panic::AssertUnwindSafe(|| clocked.set_quota(Quota::token_bucket(1, 1000)));
    assert!(std::panic::catch_unwind(setter).is_err());
    assert_eq!((limiter.quota(), limiter.allow(1, 60), limiter.reset(60)), (Ok(fast), true, Ok(())));
}
