//! Both windows, against a plain list of grants.

use crate::ledger::Ledger;
use crate::random::{MAX_LIMIT, Pick, check, origin, steps, weighted};
use pawl_core::{Algorithm, Clock, Error, FOREVER, HOUR, Limiter, MILLISECOND, MINUTE, Monotonic, Quota};
use pawl_core::{Refusal, SECOND, Word};
use proptest::prelude::*;
use std::cell::Cell;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

const YEAR: u64 = 8766 * HOUR;
const LOG: u64 = 24;

weighted!(Time: Soon 3, Later 1);
weighted!(Reading: Current 4, Stale 1);
weighted!(Cost: One 1, Small 1, NearTheLimit 1, Any 1);
weighted!(Op: TryAcquire 15, Charge 1, Refund 2, SetQuota 1, Reset 1);
type Step = (Time, Reading, Op, Cost, [Pick; 4]);

fn zeros(words: usize) -> Vec<Word> {
    (0..words).map(|_| Word::new()).collect()
}

fn snapshot(memory: &[Word]) -> Vec<u64> {
    const { assert!(size_of::<Word>() == 8 && align_of::<Word>() == 8) };
    // SAFETY: a `Word` is one 64-bit atomic.
    memory.iter().map(|word| unsafe { &*std::ptr::from_ref(word).cast::<AtomicU64>() }.load(Relaxed)).collect()
}

fn any_quota(algorithm: Algorithm, small: bool, [limit, period]: [Pick; 2]) -> Quota {
    let period = if small { 1 + period.evenly(198) } else { period.up_to(u64::MAX).max(1) };
    let most = if small || algorithm == Algorithm::SlidingWindow { LOG } else { MAX_LIMIT };
    Quota { algorithm, ..Quota::fixed_window(limit.up_to(most.min(period.saturating_mul(100))), period) }
}

/// The last time at which a limiter promises to be right.
fn end_of_life(quota: Quota, created: u64, since: u64) -> u64 {
    let years = match quota.limit.div_ceil(quota.period_ns) {
        ..=1 => 50,
        2..=10 => 10,
        _ => 1,
    };
    // With so large a limit a count has room for few windows, and the part of the first before `since` is lost.
    let lost = if quota.limit > 1 << 59 { (since - created) % quota.period_ns } else { 0 };
    since.saturating_add((years * YEAR).saturating_sub(lost)).min(u64::MAX - 1)
}

fn follow_the_ledger(algorithm: Algorithm, ((small, first), created, steps): ((bool, [Pick; 2]), u64, Vec<Step>)) {
    let (quota, created) = (any_quota(algorithm, small, first), created.min(u64::MAX - 1));
    let memory = zeros(Quota::sliding_window(LOG, 1).words());
    let limiter = Limiter::init(&memory[..], quota, created).unwrap();
    let mut ledger = Ledger::new(quota, LOG, created);
    let (mut clock, mut since) = (created, created);
    for (time, reading, op, size, [gap, lag, cost, other]) in steps {
        let Quota { limit, period_ns, .. } = ledger.quota;
        let end = end_of_life(ledger.quota, ledger.grid, since);
        let step = if time == Time::Later { gap.up_to(period_ns.saturating_mul(2).min(YEAR)) } else { gap.evenly(2) };
        clock = clock.saturating_add(step).min(end);
        let now = if reading == Reading::Stale { clock.saturating_sub(lag.up_to(period_ns)) } else { clock };
        let n = [1, cost.up_to(limit / 3), cost.up_to(limit + 1), cost.up_to(u64::MAX)][size as usize];
        match op {
            Op::Charge => {
                limiter.charge(n, now).unwrap();
                ledger.charge(n, now);
            }
            Op::Refund => {
                let granted_at = now.saturating_sub(other.up_to(period_ns)).max(ledger.grid);
                limiter.refund(n, granted_at, now).unwrap();
                ledger.refund(n, granted_at, now);
            }
            Op::SetQuota => {
                let quota = any_quota(algorithm, small, [cost, other]);
                limiter.set_quota(quota, now).unwrap();
                since = since.max(now);
                ledger.set_quota(quota, ledger.grid, since);
                assert_eq!(limiter.quota(), Ok(quota));
            }
            Op::Reset => {
                limiter.reset(now).unwrap();
                since = now;
                ledger.reset(now);
            }
            Op::TryAcquire => {
                let before = snapshot(&memory);
                assert_eq!(limiter.peek(n, now), ledger.peek(n, now), "{n} at {now}: {ledger:?}");
                let answer = limiter.try_acquire(n, now);
                assert_eq!(answer, ledger.try_acquire(n, now), "{n} at {now}: {ledger:?}");
                assert!(answer.is_ok() && n > 0 || snapshot(&memory) == before, "it wrote");
                if let Err(Refusal::Limited(decision)) = answer
                    && let ready = now + decision.retry_after_ns
                    && ready <= end
                {
                    assert!(limiter.peek(n, ready - 1).is_err() && limiter.peek(n, ready).is_ok());
                }
            }
        }
    }
}

#[test]
fn a_fixed_window_follows_the_ledger() {
    check(2000, (any::<(bool, [Pick; 2])>(), origin(), steps(200, any::<Step>())), |case| {
        follow_the_ledger(Algorithm::FixedWindow, case)
    });
}

#[test]
fn a_sliding_window_follows_the_ledger() {
    check(2000, (any::<(bool, [Pick; 2])>(), origin(), steps(200, any::<Step>())), |case| {
        follow_the_ledger(Algorithm::SlidingWindow, case)
    });
}

#[test]
fn a_fixed_window_lasts_its_life_and_then_fails_until_reset() {
    let ended = Cell::new(false);
    check(5000, any::<[Pick; 2]>().prop_map(|picks| any_quota(Algorithm::FixedWindow, false, picks)), |quota| {
        let limiter = Limiter::new(quota);
        assert!(limiter.allow(quota.limit, end_of_life(quota, 0, 0)), "{quota:?}");
        let late = u64::MAX - 1;
        if limiter.peek(0, late) == Err(Refusal::Error(Error::Range)) {
            ended.set(true);
            assert!(!limiter.allow(1, late));
            limiter.reset(late).unwrap();
            assert!(limiter.allow(quota.limit, late));
        }
        limiter.charge(quota.limit, late).unwrap();
        assert!(!limiter.allow(1, late), "{quota:?}");
    });
    assert!(ended.get());
}

#[test]
fn the_largest_fixed_window_counts_its_life_from_the_start_of_a_window() {
    let quota = Quota::fixed_window(MAX_LIMIT, MAX_LIMIT.div_ceil(100));
    let (limiter, since) = (Limiter::new(quota), quota.period_ns - 1);
    limiter.reset(since).unwrap();
    assert!(limiter.allow(1, end_of_life(quota, 0, since)));
    assert_eq!(limiter.try_acquire(1, since + YEAR), Err(Refusal::Error(Error::Range)));
}

#[test]
fn a_bucket_where_a_window_was_meant() {
    const QUOTA: Quota = Quota::sliding_window(60, MINUTE);
    static LIMITER: Limiter<[Word; QUOTA.words()]> = Limiter::with_log(QUOTA);
    assert!(LIMITER.allow(60, 0));
    assert_eq!((1..).find(|second| LIMITER.allow(1, second * SECOND)), Some(60));
}

#[test]
fn retry_time_is_not_the_whole_window() {
    let limiter = Limiter::new(Quota::fixed_window(2, 20 * SECOND));
    assert!(limiter.allow(2, 0));
    assert!(matches!(limiter.try_acquire(1, 19 * SECOND), Err(Refusal::Limited(d)) if d.retry_after_ns == SECOND));
}

#[test]
fn a_refund_after_a_charge_mints_nothing() {
    for window in [Quota::fixed_window, Quota::sliding_window, Quota::sliding_counter] {
        let limiter = Limiter::allocate(window(100, MINUTE), 0).unwrap();
        assert!(limiter.allow(100, 0));
        limiter.charge(500, 0).unwrap();
        for (refund, remaining) in [(40, 0), (460, 0), (40, 40)] {
            limiter.refund(refund, 0, 0).unwrap();
            assert_eq!(
                (limiter.peek(0, 0).unwrap().remaining, limiter.peek(40, 0).is_ok()),
                (remaining, remaining != 0)
            );
        }
    }
}

#[test]
fn reset_undoes_a_wrong_time() {
    let (now, wrong) = (HOUR, 57 * YEAR);
    for quota in [Quota::token_bucket, Quota::fixed_window, Quota::sliding_window, Quota::sliding_counter] {
        let limiter = Limiter::allocate(quota(5, SECOND), 0).unwrap();
        limiter.set_quota(quota(5, 2 * SECOND), wrong).unwrap();
        assert!(limiter.allow(5, wrong) && limiter.refund(1, wrong, wrong).is_ok());
        limiter.reset(now).unwrap();
        assert!(limiter.allow(5, now) && !limiter.allow(1, now) && limiter.allow(5, now + 3 * SECOND));
    }
}

#[test]
fn a_log_that_does_not_fit_is_an_error() {
    assert_eq!(Limiter::try_new(Quota::sliding_window(1, 1), 0).err(), Some(Error::TooSmall));
    assert_eq!(Limiter::allocate(Quota::sliding_window(MAX_LIMIT, u64::MAX), 0).err(), Some(Error::TooLarge));
}

#[test]
fn waiting_on_a_window_keeps_to_its_limit() {
    for window in [Quota::fixed_window, Quota::sliding_window, Quota::sliding_counter] {
        let start = Monotonic.now_ns();
        let limiter = Limiter::allocate(window(2, 10 * MILLISECOND), start).unwrap().with_clock(Monotonic);
        (0..7).for_each(|_| limiter.wait(1, FOREVER).unwrap());
        assert!(Monotonic.now_ns() - start >= 30 * MILLISECOND);
        assert!(matches!(limiter.wait(3, FOREVER), Err(Refusal::Never(_))));

        let slow = Limiter::allocate(window(1, HOUR), start).unwrap().with_clock(Monotonic);
        slow.wait(1, 0).unwrap();
        assert!(matches!(slow.wait(1, MINUTE), Err(Refusal::Limited(_))));
    }
}
