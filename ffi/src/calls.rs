//! Each operation's outputs, written once for every kind of limiter.
//!
//! Outputs are checked before the call, so that a bad pointer changes nothing. Every function here is unsafe for
//! one reason: its pointers must meet the crate's promise.

use crate::pointers::{input, optional_output, output};
use crate::status::{done, of_verdict, status};
use crate::{pawl_balance, pawl_decision, pawl_quota, pawl_reservation, pawl_status};
use core::mem::MaybeUninit;
use pawl_core::raw::{Call, Detail, Op, Outcome, Receipt, Retry, Verdict, run_again, run_hot};
use pawl_core::{Algorithm, Balance, Decision, Error, Limiter, Store};

/// A limiter, or what was wrong with the pointers to it.
pub(crate) type Target<S> = Result<Limiter<S>, Error>;

type Room = MaybeUninit<pawl_decision>;
type Out<'a> = Option<&'a mut Room>;

#[inline(always)]
fn detail(out: &Out<'_>) -> Detail {
    if out.is_some() { Detail::Decision } else { Detail::Verdict }
}

#[inline(always)]
pub(crate) fn answer(verdict: Verdict, decision: Decision, out: Out<'_>) -> pawl_status {
    if let (Some(out), false) = (out, matches!(verdict, Verdict::Failed(_))) {
        out.write(decision.into());
    }
    of_verdict(verdict)
}

#[inline(always)]
pub(crate) fn report(outcome: &Outcome, out: Out<'_>) -> pawl_status {
    answer(outcome.verdict, outcome.decision, out)
}

/// Carries out `call`, in as much detail as `out` asks for.
#[inline(always)]
unsafe fn run<S: Store>(target: Target<S>, call: impl Fn() -> Call, out: *mut pawl_decision) -> Result<Outcome, Error> {
    let limiter = target?;
    // SAFETY: the crate's promise.
    let out = unsafe { optional_output(out) }?;
    let detail = detail(&out);
    let outcome = run_hot(limiter.store(), move || Call { detail, ..call() }, Outcome::clone);
    report(&outcome, out);
    if let Verdict::Failed(error) = outcome.verdict { Err(error) } else { Ok(outcome) }
}

/// Split up, so that the common call, on a bucket with no output and no race, saves few registers.
#[inline(always)]
pub(crate) unsafe fn try_acquire<S: Store>(
    target: Target<S>,
    n: u64,
    now: u64,
    out: *mut pawl_decision,
) -> pawl_status {
    #[inline(always)]
    fn first<S: Store>(limiter: Limiter<S>, n: u64, now: u64, out: Out<'_>) -> pawl_status {
        let call = Call { op: Op::TryAcquire, n, now, detail: detail(&out) };
        match (limiter.store().attempt(Algorithm::TokenBucket, call), out) {
            (Ok(outcome), out) => report(&outcome, out),
            (Err(retry), None) => again(limiter, n, now, retry),
            (Err(retry), Some(out)) => again_in_detail(limiter, n, now, retry, out),
        }
    }

    #[inline(never)]
    fn first_in_detail<S: Store>(limiter: Limiter<S>, n: u64, now: u64, out: &mut Room) -> pawl_status {
        first(limiter, n, now, Some(out))
    }

    #[inline(never)]
    fn again<S: Store>(limiter: Limiter<S>, n: u64, now: u64, retry: Retry) -> pawl_status {
        run_again(limiter.store(), || Call::quiet(Op::TryAcquire, n, now), retry, |outcome| of_verdict(outcome.verdict))
    }

    #[inline(never)]
    fn again_in_detail<S: Store>(limiter: Limiter<S>, n: u64, now: u64, retry: Retry, out: &mut Room) -> pawl_status {
        report(&run_again(limiter.store(), || Call::detailed(Op::TryAcquire, n, now), retry, Outcome::clone), Some(out))
    }

    // SAFETY: the crate's promise.
    match (target, unsafe { optional_output(out) }) {
        (Ok(limiter), Ok(out)) if !cfg!(target_has_atomic = "64") => first(limiter, n, now, out),
        (Ok(limiter), Ok(None)) => first(limiter, n, now, None),
        (Ok(limiter), Ok(Some(out))) => first_in_detail(limiter, n, now, out),
        (Err(error), _) | (_, Err(error)) => error as pawl_status,
    }
}

#[inline(always)]
pub(crate) unsafe fn peek<S: Store>(target: Target<S>, n: u64, now: u64, out: *mut pawl_decision) -> pawl_status {
    // SAFETY: the crate's promise.
    let outcome = unsafe { run(target, move || Call::quiet(Op::Peek, n, now), out) };
    status(|| Ok(of_verdict(outcome?.verdict)))
}

#[inline(always)]
pub(crate) unsafe fn acquire_up_to<S: Store>(
    target: Target<S>,
    n: u64,
    now: u64,
    granted: *mut u64,
    out: *mut pawl_decision,
) -> pawl_status {
    let call = move || Call::quiet(Op::AcquireUpTo, n, now);
    status(|| {
        // SAFETY: the crate's promise.
        let (granted, outcome) = unsafe { (output(granted)?, run(target, call, out)?) };
        granted.write(outcome.value);
        Ok(of_verdict(outcome.verdict))
    })
}

#[inline(always)]
pub(crate) unsafe fn reserve<S: Store>(
    target: Target<S>,
    n: u64,
    max_wait: u64,
    now: u64,
    reservation: *mut pawl_reservation,
    out: *mut pawl_decision,
) -> pawl_status {
    let call = move || Call::quiet(Op::Reserve { max_wait }, n, now);
    status(|| {
        // SAFETY: the crate's promise.
        let (reservation, outcome) = unsafe { (output(reservation)?, run(target, call, out)?) };
        reservation.write(match outcome.verdict {
            Verdict::Admitted => pawl_reservation::new(Receipt::new(&call(), &outcome), outcome.value),
            // A caller that forgets the status waits for ever, rather than acting at once.
            _ => pawl_reservation { delay_ns: u64::MAX, ready_at_ns: u64::MAX, ..Default::default() },
        });
        Ok(of_verdict(outcome.verdict))
    })
}

#[inline(always)]
pub(crate) unsafe fn cancel<S: Store>(target: Target<S>, reservation: *mut pawl_reservation, now: u64) -> pawl_status {
    status(|| {
        // SAFETY: the crate's promise.
        let receipt = unsafe { input(reservation) }?.receipt();
        // SAFETY: there is no output.
        let outcome = unsafe { run(target, move || receipt.cancellation(now), core::ptr::null_mut()) }?;
        // SAFETY: `input` checked the pointer, and its shared reference has ended.
        unsafe { (*reservation).n = 0 };
        Ok(of_verdict(outcome.verdict))
    })
}

pub(crate) unsafe fn balance<S: Store>(target: Target<S>, now: u64, out: *mut pawl_balance) -> pawl_status {
    done(|| {
        let Balance { ticks, ticks_per_token } = target?.balance(now)?;
        // SAFETY: the crate's promise.
        unsafe { output(out) }?.write(pawl_balance { ticks, ticks_per_token });
        Ok(())
    })
}

pub(crate) unsafe fn quota<S: Store>(target: Target<S>, out: *mut pawl_quota) -> pawl_status {
    done(|| {
        let quota = target?.quota()?;
        // SAFETY: the crate's promise.
        unsafe { output(out) }?.write(quota.into());
        Ok(())
    })
}
