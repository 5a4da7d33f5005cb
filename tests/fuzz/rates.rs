//! Buckets of every rate, burst and age, against the model in exact fractions. Times also run backwards.

use crate::call::Op;
use crate::inputs::{one_of, wild};
use crate::model::{Exact, Model, exact};
use crate::random::{bucket_quota, origin, up_to};
use crate::runner::fuzz;
use crate::subject::Subject;
use fastrand::Rng;
use pawl_core::{FOREVER, Quota};
use pawl_ffi::*;

/// A bucket's tokens, and their resolution.
pub fn balance(subject: &Subject, now: u64) -> (Exact, Exact) {
    let pawl_balance { ticks, ticks_per_token } = subject.ok(Op::Balance, now).balance.unwrap();
    (exact(ticks) / exact(ticks_per_token), exact(1) / exact(ticks_per_token))
}

/// A limiter, a bare bucket, a key, or a key with a rule.
fn create(rng: &mut Rng, quota: Quota, now: u64) -> Subject {
    let config = pawl_table_config { quota: quota.into(), keys: 1, rules: 1, max_log: 0, seed: [rng.u64(1..), 0] };
    match rng.u8(..4) {
        0 => Subject::limiter(quota.into(), 0, now),
        1 => Subject::bare(quota.into(), now),
        2 => Subject::table(config, now),
        _ => {
            let key = Subject::table(pawl_table_config { quota: bucket_quota(rng).into(), ..config }, now);
            key.ok(Op::Set(quota.into()), now);
            key
        }
    }
}

fn pass_time(rng: &mut Rng, model: &mut Model) {
    let Model { quota, now, .. } = *model;
    let later = match rng.u8(..16) {
        0 => now.saturating_add(wild(rng)),
        1..5 => model.time_of(exact(up_to(rng, quota.burst))).unwrap_or(now).saturating_sub(rng.u64(..2)),
        5..9 => now.saturating_add(up_to(rng, quota.period_ns / quota.limit.max(1))),
        _ => now,
    };
    // The clock's last instant stands for "never".
    model.advance(later.clamp(now, model.end_of_life().min(FOREVER - 1)));
}

/// One call that asks for `n`. What it is granted is taken from the model.
fn acquire(rng: &mut Rng, subject: &Subject, model: &mut Model, n: u64) {
    let (now, burst, max_wait) = (model.now, model.quota.burst, wild(rng));
    let op = one_of(rng, &[Op::TryAcquire(n), Op::Allow(n), Op::AcquireUpTo(n), Op::Reserve { n, max_wait }]);
    let due = model.time_of(exact(if matches!(op, Op::AcquireUpTo(_)) { n.min(1) } else { n }));
    let (status, outputs) = subject.call(op, now);
    assert!(status == PAWL_OK || n > 0 && due != Some(now), "too little");
    let retry_after = outputs.decision.map(|decision| decision.retry_after_ns);
    match status {
        PAWL_OK => {
            let (granted, delay) = (outputs.granted.unwrap_or(n), outputs.reservation.map_or(0, |it| it.delay_ns));
            let by_then = &model.tokens + model.rate() * exact(delay) + model.slack();
            assert!(granted <= n.min(burst) && (granted == 0 || exact(granted) <= by_then), "too much");
            assert!(granted == n || exact(granted + 1) > model.tokens, "too little");
            assert!(delay <= max_wait && due.is_none_or(|due| delay <= due - now), "too late");
            model.add(-exact(granted));
        }
        PAWL_LIMITED => {
            let Some(retry_at) = retry_after.map(|wait| now + wait) else { return };
            assert!(retry_at > now && due.is_none_or(|due| retry_at <= due), "the wait is too long");
            if matches!(op, Op::TryAcquire(_)) {
                assert_eq!([retry_at - 1, retry_at].map(|at| subject.call(Op::Peek(n), at).0), [PAWL_LIMITED, PAWL_OK]);
            }
        }
        PAWL_NEVER => assert!(due.is_none() && retry_after.is_none_or(|wait| wait == FOREVER)),
        _ => assert!(status == PAWL_ERR_RANGE && due.is_none_or(|due| due > model.end_of_life())),
    }
    if let Some(pawl_decision { remaining, .. }) = outputs.decision {
        assert_eq!(exact(remaining), balance(subject, now).0.floor().max(exact(0)));
    }
}

/// A call with an older time is admitted only if it would be now, and costs no more than it would now.
fn acquire_late(rng: &mut Rng, subject: &Subject, model: &mut Model, n: u64) {
    let before = balance(subject, model.now).0;
    let stale = model.now - up_to(rng, model.now);
    if subject.call(Op::Allow(n), stale).0 == PAWL_OK && n > 0 {
        let after = balance(subject, model.now).0;
        assert!(exact(n) <= before && after <= before && after >= &before - exact(n));
        model.tokens = if after == exact(model.quota.burst) { after } else { &model.tokens - (before - after) };
    }
}

fn set_quota(rng: &mut Rng, subject: &Subject, model: &mut Model) {
    let (quota, now, old) = (bucket_quota(rng), model.now, balance(subject, model.now).0);
    let Some((status, _)) = subject.try_call(Op::SetQuota(quota.into()), now) else { return };
    assert_eq!(status, PAWL_OK);
    // An idle key equals an absent one.
    let idle = subject.try_call(Op::TableQuota, now).is_some() && old == exact(model.quota.burst);
    let kept = if idle { exact(quota.burst) } else { old.min(exact(quota.burst)) };
    *model = Model::full(quota, now);
    let (new, tick) = balance(subject, now);
    if &kept / &tick < exact(-1i64 << 61) {
        assert!(new / tick <= exact(-1i64 << 61), "a debt that may saturate was forgiven");
        subject.ok(Op::Reset, now);
    } else {
        assert!(new <= kept && &new + tick > kept, "{kept} became {new}");
        model.tokens = new;
    }
}

fn case(rng: &mut Rng) {
    let (quota, created) = (bucket_quota(rng), origin(rng).min(FOREVER - 1));
    let (subject, mut model) = (create(rng, quota, created), Model::full(quota, created));
    for _ in 0..30 {
        pass_time(rng, &mut model);
        let (now, n) = (model.now, if rng.u8(..8) == 0 { wild(rng) } else { up_to(rng, model.quota.burst + 1) });
        match rng.u8(..16) {
            0 => set_quota(rng, &subject, &mut model),
            1 | 2 => acquire_late(rng, &subject, &mut model, n),
            3 => {
                subject.ok(Op::Refund { n, granted_at: wild(rng) }, now);
                model.add(exact(n));
            }
            // A deeper debt may saturate.
            4 if (&model.tokens - exact(n)) / balance(&subject, now).1 > exact(-1i64 << 57) => {
                subject.ok(Op::Charge(n), now);
                model.add(-exact(n));
            }
            _ => acquire(rng, &subject, &mut model, n),
        }
        let (error, slack) = (balance(&subject, now).0 - &model.tokens, model.slack());
        assert!(-&slack <= error && error <= slack, "the balance is off by {error}");
    }
}

#[test]
fn buckets_follow_exact_fractions() {
    fuzz(200, case);
}
