//! Never too much in any span, whatever the order of the times, and never a grant past the end of life.

use super::model::{Model, exact};
use crate::random::{Pick, bucket_quota, check, origin, steps, weighted};
use pawl_core::{BareBucket, BareQuota, Error, FOREVER, Limiter, Refusal, Store};
use proptest::prelude::*;

weighted!(Time: Same 1, Later 1);
weighted!(Reading: Current 2, Stale 1);
weighted!(Op: Allow 2, Reserve 1, Cancel 1);
type Step = (Time, Reading, Op, [Pick; 3]);

/// Floods `limiter` around `start`, with times that often go back, and checks every span between two grants.
fn flood(limiter: &Limiter<impl Store>, model: &Model, start: u64, cancels: bool, pace: Pick, steps: Vec<Step>) {
    let quota = model.quota;
    let stride = (quota.period_ns / quota.limit.max(1)).saturating_mul(pace.up_to(quota.burst)).max(2);
    let remaining = |time| limiter.peek(0, time).map(|decision| decision.remaining);
    let (mut clock, mut newest_grant) = (start, model.origin);
    let (mut acts, mut open) = (vec![], vec![]);
    for (time, reading, op, [gap, lag, cost]) in steps {
        clock = clock.saturating_add(if time == Time::Same { 0 } else { gap.up_to(stride) });
        let now = clock.saturating_sub(if reading == Reading::Stale { lag.up_to(stride.saturating_mul(4)) } else { 0 });
        if let Ok(at_clock) = remaining(clock) {
            assert!(remaining(now).unwrap() <= at_clock, "an older time created capacity");
        }
        let n = cost.up_to(quota.burst);
        let (ready_at, reservation) = match op {
            Op::Cancel if cancels && !open.is_empty() => {
                let (index, reservation) = open.remove(open.len() - 1 - cost.up_to(open.len() as u64 - 1) as usize);
                if limiter.cancel(reservation, now) == Ok(true) {
                    acts[index] = (0, 0);
                }
                continue;
            }
            Op::Reserve => match limiter.reserve(n, FOREVER, now) {
                Ok(booked) => (booked.ready_at_ns(), Some(booked)),
                Err(_) => continue,
            },
            _ if limiter.allow(n, now) => (now, None),
            _ => continue,
        };
        if n > 0 {
            // A caller with an old reading really acts no earlier than those granted before it.
            newest_grant = newest_grant.max(now);
            open.extend(reservation.map(|booked| (acts.len(), booked)));
            acts.push((ready_at.max(newest_grant), n));
        }
    }
    acts.sort_unstable();
    let (rate, allowance) = (model.rate(), exact(quota.burst) + model.slack());
    for (first, &(from, _)) in acts.iter().enumerate() {
        let mut total = 0;
        for &(to, n) in &acts[first..] {
            total += u128::from(n);
            assert!(exact(total) <= &allowance + &rate * exact(to - from), "{total} in {from}..={to} under {quota:?}");
        }
    }
}

/// The last time at which `limiter` answers.
fn last_moment(limiter: &Limiter<impl Store>, origin: u64) -> u64 {
    let (mut low, mut high) = (origin, u64::MAX);
    while low < high {
        let middle = low + (high - low).div_ceil(2);
        if limiter.peek(0, middle).is_ok() { low = middle } else { high = middle - 1 }
    }
    low
}

fn check_life(limiter: &Limiter<impl Store>, model: &Model, cancels: bool, picks: [Pick; 4], steps: Vec<Step>) {
    let ([age, end, pace, lateness], last) = (picks, last_moment(limiter, model.origin));
    assert!(last >= model.end_of_life(), "{:?} died young", model.quota);
    let age = age.up_to(last - model.origin);
    flood(limiter, model, end.one_of(&[model.origin + age, last - age]), cancels, pace, steps);
    if last < u64::MAX {
        let late = last + 1 + lateness.up_to(u64::MAX - last - 1);
        assert_eq!(limiter.try_acquire(1, late), Err(Refusal::Error(Error::Range)));
    }
}

#[test]
fn a_changeable_bucket_never_admits_too_much() {
    check(
        500,
        (bucket_quota(), origin(), any::<[Pick; 4]>(), steps(40, any::<Step>())),
        |(quota, at, picks, steps)| {
            let model = Model::full(quota, at);
            let limiter = Limiter::try_new(model.quota, model.origin).unwrap();
            check_life(&limiter, &model, true, picks, steps);
            limiter.reset(u64::MAX).unwrap();
            assert!(limiter.allow(model.quota.burst, u64::MAX), "reset renews the life");
        },
    );
}

#[test]
fn a_bare_bucket_never_admits_too_much() {
    check(
        300,
        (bucket_quota(), origin(), any::<[Pick; 4]>(), steps(40, any::<Step>())),
        |(quota, at, picks, steps)| {
            let model = Model::full(quota, at);
            let prepared = BareQuota::try_new(model.quota, model.origin).unwrap();
            check_life(&BareBucket::new().under(&prepared), &model, false, picks, steps);
        },
    );
}
