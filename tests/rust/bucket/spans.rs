//! Never too much in any span, whatever the order of the times, and never a grant past the end of life.

use super::model::{Model, exact};
use crate::random::{self, for_each_seed, up_to};
use fastrand::Rng;
use pawl_core::Store;
use pawl_core::{BareBucket, BareQuota, Error, FOREVER, Limiter, Refusal};

/// Floods `limiter` around `start`, with times that often go back, and checks every span between two grants.
fn flood(rng: &mut Rng, limiter: &Limiter<impl Store>, model: &Model, start: u64, cancels: bool) {
    let quota = model.quota;
    let stride = (quota.period_ns / quota.limit.max(1)).saturating_mul(up_to(rng, quota.burst)).max(2);
    let remaining = |time| limiter.peek(0, time).map(|decision| decision.remaining);
    let (mut clock, mut newest_grant) = (start, model.origin);
    let (mut acts, mut open) = (vec![], vec![]);
    for _ in 0..40 {
        clock = clock.saturating_add(if rng.bool() { 0 } else { up_to(rng, stride) });
        let now = if rng.u8(..3) == 0 { clock.saturating_sub(up_to(rng, stride.saturating_mul(4))) } else { clock };
        if let Ok(at_clock) = remaining(clock) {
            assert!(remaining(now).unwrap() <= at_clock, "an older time created capacity");
        }
        let n = up_to(rng, quota.burst);
        let (ready_at, reservation) = match rng.u8(..4) {
            0 if cancels && !open.is_empty() => {
                let (index, reservation) = open.remove(open.len() - 1 - up_to(rng, open.len() as u64 - 1) as usize);
                if limiter.cancel(reservation, now) == Ok(true) {
                    acts[index] = (0, 0);
                }
                continue;
            }
            1 => match limiter.reserve(n, FOREVER, now) {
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

fn check_life(rng: &mut Rng, limiter: &Limiter<impl Store>, model: &Model, cancels: bool) {
    let last = last_moment(limiter, model.origin);
    assert!(last >= model.end_of_life(), "{:?} died young", model.quota);
    let age = up_to(rng, last - model.origin);
    let start = if rng.bool() { model.origin + age } else { last - age };
    flood(rng, limiter, model, start, cancels);
    if last < u64::MAX {
        let late = last + 1 + up_to(rng, u64::MAX - last - 1);
        assert_eq!(limiter.try_acquire(1, late), Err(Refusal::Error(Error::Range)));
    }
}

#[test]
fn a_changeable_bucket_never_admits_too_much() {
    for_each_seed(500, |rng| {
        let model = Model::full(random::bucket_quota(rng), random::origin(rng));
        let limiter = Limiter::try_new(model.quota, model.origin).unwrap();
        check_life(rng, &limiter, &model, true);
        limiter.reset(u64::MAX).unwrap();
        assert!(limiter.allow(model.quota.burst, u64::MAX), "reset renews the life");
    });
}

#[test]
fn a_bare_bucket_never_admits_too_much() {
    for_each_seed(300, |rng| {
        let model = Model::full(random::bucket_quota(rng), random::origin(rng));
        let prepared = BareQuota::try_new(model.quota, model.origin).unwrap();
        check_life(rng, &BareBucket::new().under(&prepared), &model, false);
    });
}
