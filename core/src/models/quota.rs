//! Changes of quota that race with decisions, and with each other.
//!
//! It takes two changes to overwrite the quota that a stalled call is reading.

use super::harness::{MEDIUM, SHALLOW, check, check_every_step, race, spawn, stop_at};
use super::{full, one_per, tokens};
use crate::{Error, Limiter, Quota};
use loom::sync::atomic::{AtomicBool, Ordering};
use std::sync::Arc;

fn change_twice(quotas: [Quota; 2]) -> impl FnOnce(&Limiter) {
    move |limiter| quotas.into_iter().for_each(|quota| limiter.set_quota(quota, 0).unwrap())
}

#[test]
fn change_keeps_a_racing_grant() {
    check(MEDIUM, || {
        let limiter = full(one_per(10, 2));
        let results = race(&limiter, |limiter| limiter.set_quota(one_per(30, 3), 0), |limiter| limiter.allow(1, 0));
        assert_eq!(results, (Ok(()), true));
        assert_eq!(tokens(&limiter), 1);
    });
}

/// The bucket is full before and after, so only the salt tells the two words apart.
#[test]
fn two_changes_against_a_grant() {
    check(SHALLOW, || {
        let limiter = full(one_per(10, 2));
        let ((), granted) = race(&limiter, change_twice([one_per(20, 2), one_per(70, 2)]), |l| l.allow(1, 0));
        assert!(granted);
        assert_eq!(tokens(&limiter), 1);
    });
}

/// Each quota admits the call. The last one's price against the first one's capacity would refuse it.
#[test]
fn two_changes_cause_no_false_refusal() {
    check(SHALLOW, || {
        let limiter = full(one_per(10, 1));
        let ((), granted) = race(&limiter, change_twice([one_per(20, 1), one_per(70, 1)]), |l| l.allow(1, 0));
        assert!(granted);
    });
}

/// The C ABI's refusal is an answer that writes nothing, and so is checked in another place than Rust's.
#[test]
fn two_changes_cause_no_false_status() {
    check(SHALLOW, || {
        let changes = change_twice([one_per(20, 1), one_per(70, 1)]);
        let ((), status) = race(&full(one_per(10, 1)), changes, |l| crate::abi::try_acquire(l, 1, 0, None));
        assert_eq!(status, 0);
    });
}

#[test]
fn two_changes_against_a_refusal() {
    check(SHALLOW, || {
        let limiter = full(one_per(10, 1));
        assert!(limiter.allow(1, 0));
        let ((), granted) = race(&limiter, change_twice([one_per(20, 1), one_per(70, 1)]), |l| l.allow(1, 0));
        assert!(!granted);
        assert_eq!(tokens(&limiter), 0);
    });
}

#[test]
fn two_changes_against_a_reader() {
    check(SHALLOW, || {
        let quotas = [1, 2, 3].map(|i| Quota::token_bucket(i, 100 + i).with_burst(10 + i).with_queue(20 + i));
        let ((), seen) = race(&full(quotas[0]), change_twice([quotas[1], quotas[2]]), |l| l.quota().unwrap());
        assert!(quotas.contains(&seen), "a mixture: {seen:?}");
    });
}

#[test]
fn two_setters() {
    check(MEDIUM, || {
        let limiter = full(one_per(10, 2));
        assert!(limiter.allow(1, 0));
        let (a, b) = (one_per(20, 3), one_per(70, 4));
        let results = race(&limiter, |limiter| limiter.set_quota(a, 0), move |limiter| limiter.set_quota(b, 0));
        let quota = limiter.quota().unwrap();
        match results {
            (Ok(()), Ok(())) => assert!(quota == a || quota == b, "a mixture: {quota:?}"),
            (Ok(()), Err(Error::Busy)) => assert_eq!(quota, a),
            (Err(Error::Busy), Ok(())) => assert_eq!(quota, b),
            neither => panic!("{neither:?}"),
        }
        assert_eq!(tokens(&limiter), 1);
    });
}

/// The bucket is empty, so a grant can only come after the reset, and must be counted.
#[test]
fn reset_against_a_grant() {
    check(MEDIUM, || {
        let limiter = full(one_per(10, 2));
        assert!(limiter.allow(2, 0));
        let ((), granted) = race(&limiter, |limiter| limiter.reset(0).unwrap(), |limiter| limiter.allow(1, 0));
        assert_eq!(tokens(&limiter), 2 - i64::from(granted));
    });
}

#[test]
fn setter_dies_at_any_step() {
    check_every_step(SHALLOW, |step| {
        let [old, unfinished, next] = [one_per(10, 2), one_per(20, 3), one_per(70, 4)];
        let limiter = full(old);
        let decider = spawn(&limiter, |limiter| limiter.allow(1, 0));
        let survivor = Arc::clone(&limiter);
        let aftermath = move || {
            assert!(decider.join().unwrap());
            assert!([old, unfinished].contains(&survivor.quota().unwrap()));
            survivor.recover().unwrap();
            survivor.set_quota(next, 0).unwrap();
            assert_eq!((survivor.quota(), tokens(&survivor)), (Ok(next), 1));
        };
        stop_at(step, || limiter.set_quota(unfinished, 0).unwrap(), aftermath)
    });
}

/// The setter was taken for dead, but had finished. Nothing but its lock orders its change before the next.
#[test]
fn recovery_follows_a_setter_that_finished() {
    check(SHALLOW, || {
        let [old, last, next] = [one_per(10, 2), one_per(20, 3), one_per(70, 4)];
        let shared = Arc::new((Limiter::new(old), AtomicBool::new(false)));
        // Relaxed, both: the news of its end orders nothing.
        let ((), recovered) = race(
            &shared,
            |(limiter, gone)| {
                limiter.set_quota(last, 0).unwrap();
                gone.store(true, Ordering::Relaxed);
            },
            move |(limiter, gone)| {
                gone.load(Ordering::Relaxed)
                    .then(|| limiter.recover().and_then(|()| limiter.set_quota(next, 0)).unwrap())
            },
        );
        assert_eq!((shared.0.quota(), tokens(&shared.0)), (Ok(recovered.map_or(last, |()| next)), 2));
    });
}
