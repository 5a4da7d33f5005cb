//! Each operation's outputs, written once for every kind of limiter.
//!
//! Outputs are checked before the call, so that a bad pointer changes nothing. Every function here is unsafe for
//! one reason: its pointers must meet the crate's promise.

use crate::pointers::{input, optional_output, output};
use crate::status::{done, of_verdict, status};
use crate::{pawl_balance, pawl_decision, pawl_quota, pawl_reservation, pawl_status};
use core::mem::MaybeUninit;
use pawl_core::raw::{Call, Detail, Op, Outcome, Receipt, Retry, Store, Verdict, run_again};
use pawl_core::{Balance, Error, Limiter};

/// A limiter, or what was wrong with the pointers to it.
pub(crate) type Target<S> = Result<Limiter<S>, Error>;

type Out<'a> = Option<&'a mut MaybeUninit<pawl_decision>>;

#[inline(always)]
fn detail(out: &Out<'_>) -> Detail {
    if out.is_some() { Detail::Decision } else { Detail::Verdict }
}

#[inline(always)]
pub(crate) fn report(outcome: &Outcome, out: Out<'_>) -> pawl_status {
    if let (Some(out), false) = (out, matches!(outcome.verdict, Verdict::Failed(_))) {
        out.write(outcome.decision.into());
    }
    of_verdict(outcome.verdict)
}

unsafe fn run<S: Store>(target: Target<S>, call: Call, out: *mut pawl_decision) -> Result<Outcome, Error> {
    let limiter = target?;
    // SAFETY: the crate's promise.
    let out = unsafe { optional_output(out) }?;
    let outcome = limiter.store().run(Call { detail: detail(&out), ..call });
    report(&outcome, out);
    if let Verdict::Failed(error) = outcome.verdict { Err(error) } else { Ok(outcome) }
}

/// Split three ways, so that the common call, with no output and no race, saves few registers and needs no frame.
#[inline(always)]
pub(crate) unsafe fn try_acquire<S: Store>(
    target: Target<S>,
    n: u64,
    now: u64,
    out: *mut pawl_decision,
) -> pawl_status {
    #[inline(always)]
    fn first<S: Store>(limiter: Limiter<S>, n: u64, now: u64, out: Out<'_>) -> pawl_status {
        match limiter.store().first_try(Call { op: Op::TryAcquire, n, now, detail: detail(&out) }) {
            Ok(outcome) => report(&outcome, out),
            Err(retry) => again(limiter, n, now, out, retry),
        }
    }

    #[inline(never)]
    fn detailed<S: Store>(limiter: Limiter<S>, n: u64, now: u64, out: &mut MaybeUninit<pawl_decision>) -> pawl_status {
        first(limiter, n, now, Some(out))
    }

    #[cold]
    #[inline(never)]
    fn again<S: Store>(limiter: Limiter<S>, n: u64, now: u64, out: Out<'_>, retry: Retry) -> pawl_status {
        report(&run_again(limiter.store(), n, now, detail(&out), retry), out)
    }

    // SAFETY: the crate's promise.
    match (target, unsafe { optional_output(out) }) {
        (Ok(limiter), Ok(None)) => first(limiter, n, now, None),
        (Ok(limiter), Ok(Some(out))) => detailed(limiter, n, now, out),
        (Err(error), _) | (_, Err(error)) => error as pawl_status,
    }
}

pub(crate) unsafe fn peek<S: Store>(target: Target<S>, n: u64, now: u64, out: *mut pawl_decision) -> pawl_status {
    let call = Call::quiet(Op::Peek, n, now);
    // SAFETY: the crate's promise.
    status(|| Ok(of_verdict(unsafe { run(target, call, out) }?.verdict)))
}

pub(crate) unsafe fn acquire_up_to<S: Store>(
    target: Target<S>,
    n: u64,
    now: u64,
    granted: *mut u64,
    out: *mut pawl_decision,
) -> pawl_status {
    let call = Call::quiet(Op::AcquireUpTo, n, now);
    status(|| {
        // SAFETY: the crate's promise.
        let (granted, outcome) = unsafe { (output(granted)?, run(target, call, out)?) };
        granted.write(outcome.value);
        Ok(of_verdict(outcome.verdict))
    })
}

pub(crate) unsafe fn reserve<S: Store>(
    target: Target<S>,
    n: u64,
    max_wait: u64,
    now: u64,
    reservation: *mut pawl_reservation,
    out: *mut pawl_decision,
) -> pawl_status {
    let call = Call::quiet(Op::Reserve { max_wait }, n, now);
    status(|| {
        // SAFETY: the crate's promise.
        let (reservation, outcome) = unsafe { (output(reservation)?, run(target, call, out)?) };
        reservation.write(match outcome.verdict {
            Verdict::Admitted => pawl_reservation::new(Receipt::new(&call, &outcome), outcome.value),
            // A caller that forgets the status waits for ever, rather than acting at once.
            _ => pawl_reservation { delay_ns: u64::MAX, ready_at_ns: u64::MAX, ..Default::default() },
        });
        Ok(of_verdict(outcome.verdict))
    })
}

pub(crate) unsafe fn cancel<S: Store>(target: Target<S>, reservation: *mut pawl_reservation, now: u64) -> pawl_status {
    status(|| {
        // SAFETY: the crate's promise.
        let booked = *unsafe { input(reservation) }?;
        // SAFETY: there is no output.
        let outcome = unsafe { run(target, booked.receipt().cancellation(now), core::ptr::null_mut()) }?;
        // SAFETY: the crate's promise; the shared reference above has ended.
        unsafe { output(reservation) }?.write(pawl_reservation { n: 0, ..booked });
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
