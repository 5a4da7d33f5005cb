//! Buckets of every rate, burst and age, against the model in exact fractions. Times also run backwards.

use crate::call::Op;
use crate::model::{Exact, Model, exact};
use crate::random::{Pick, bucket_quota, origin, steps, weighted};
use crate::runner::fuzz;
use crate::subject::{Kind, Subject};
use pawl_core::{FOREVER, Quota};
use pawl_ffi::*;
use proptest::prelude::*;

weighted!(Home: Limiter 1, Bare 1, Key 1, KeyWithRule 1);
weighted!(Time: Same 7, WithinAToken 4, WhenDue 2, JustBeforeDue 2, Wild 1);
weighted!(Cost: NearTheBurst 7, Wild 1);
weighted!(Action: Acquire 11, AcquireLate 2, Refund 1, Charge 1, SetQuota 1);
/// Where the bucket lives, and for a key, the seed and the quota of its table.
type Place = (Home, u64, Quota);
type Step = (Time, Cost, Action, [Pick; 4]);

/// A bucket's tokens, and their resolution.
pub fn balance(subject: &Subject, now: u64) -> (Exact, Exact) {
    let pawl_balance { ticks, ticks_per_token } = subject.ok(Op::Balance, now).balance.unwrap();
    (exact(ticks) / exact(ticks_per_token), exact(1) / exact(ticks_per_token))
}

fn create((home, seed, default): Place, quota: Quota, now: u64) -> Subject {
    let config = pawl_table_config { quota: quota.into(), keys: 1, rules: 1, max_log: 0, seed: [seed, 0], overflow: 0 };
    match home {
        Home::Limiter => Subject::limiter(quota.into(), 0, now),
        Home::Bare => Subject::bare(quota.into(), now),
        Home::Key => Subject::table(config, now),
        Home::KeyWithRule => {
            let key = Subject::table(pawl_table_config { quota: default.into(), ..config }, now);
            key.ok(Op::Set(quota.into()), now);
            key
        }
    }
}

fn pass_time(model: &mut Model, time: Time, gap: Pick) {
    let Model { quota, now, .. } = *model;
    let due = || model.time_of(exact(gap.up_to(quota.burst))).unwrap_or(now);
    let later = match time {
        Time::Same => now,
        Time::WithinAToken => now.saturating_add(gap.up_to(quota.period_ns / quota.limit.max(1))),
        Time::WhenDue => due(),
        Time::JustBeforeDue => due().saturating_sub(1),
        Time::Wild => now.saturating_add(gap.wild()),
    };
    // The clock's last instant stands for "never".
    model.advance(later.clamp(now, model.end_of_life().min(FOREVER - 1)));
}

/// One call that asks for `n`. What it is granted is taken from the model.
fn acquire(subject: &Subject, model: &mut Model, call: Pick, n: u64, max_wait: u64) {
    let (now, burst) = (model.now, model.quota.burst);
    let op = call.one_of(&[Op::TryAcquire(n), Op::Allow(n), Op::AcquireUpTo(n), Op::Reserve { n, max_wait }]);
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
fn acquire_late(subject: &Subject, model: &mut Model, n: u64, lag: Pick) {
    let before = balance(subject, model.now).0;
    let stale = model.now - lag.up_to(model.now);
    if subject.call(Op::Allow(n), stale).0 == PAWL_OK && n > 0 {
        let after = balance(subject, model.now).0;
        assert!(exact(n) <= before && after <= before && after >= &before - exact(n));
        model.tokens = if after == exact(model.quota.burst) { after } else { &model.tokens - (before - after) };
    }
}

fn set_quota(subject: &Subject, model: &mut Model, quota: Quota) {
    let (now, old) = (model.now, balance(subject, model.now).0);
    let Some((status, _)) = subject.try_call(Op::SetQuota(quota.into()), now) else { return };
    assert_eq!(status, PAWL_OK);
    let kept = if matches!(subject.kind, Kind::Key(_)) {
        // A key keeps what it has used, as far as the new burst goes, and its debt.
        let used = exact(model.quota.burst) - old.clone().max(exact(0));
        (exact(quota.burst) - used).max(exact(0)) + old.min(exact(0))
    } else {
        old.min(exact(quota.burst))
    };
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

fn case((home, quota, created, steps): (Place, Quota, u64, Vec<(Step, Quota)>)) {
    let created = created.min(FOREVER - 1);
    let (subject, mut model) = (create(home, quota, created), Model::full(quota, created));
    for ((time, size, action, [gap, cost, call, other]), quota) in steps {
        pass_time(&mut model, time, gap);
        let (now, n) = (model.now, if size == Cost::Wild { cost.wild() } else { cost.up_to(model.quota.burst + 1) });
        match action {
            Action::SetQuota => set_quota(&subject, &mut model, quota),
            Action::AcquireLate => acquire_late(&subject, &mut model, n, other),
            Action::Refund => {
                subject.ok(Op::Refund { n, granted_at: other.wild() }, now);
                model.add(exact(n));
            }
            // A deeper debt may saturate.
            Action::Charge if (&model.tokens - exact(n)) / balance(&subject, now).1 > exact(-1i64 << 57) => {
                subject.ok(Op::Charge(n), now);
                model.add(-exact(n));
            }
            _ => acquire(&subject, &mut model, call, n, other.wild()),
        }
        let (error, slack) = (balance(&subject, now).0 - &model.tokens, model.slack());
        assert!(-&slack <= error && error <= slack, "the balance is off by {error}");
    }
}

#[test]
fn buckets_follow_exact_fractions() {
    let home = (any::<Home>(), 1u64.., bucket_quota());
    fuzz(200, (home, bucket_quota(), origin(), steps(30, (any::<Step>(), bucket_quota()))), case);
}
