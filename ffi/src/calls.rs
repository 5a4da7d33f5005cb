//! Each operation's outputs, written once for every kind of limiter.
//!
//! Outputs are checked before the call, so that a bad pointer changes nothing. Every function here is unsafe for
//! one reason: its pointers must meet the crate's promise.

use crate::pointers::{input, optional_output, output};
use crate::status::{done, of_verdict, status};
use crate::{pawl_balance, pawl_decision, pawl_quota, pawl_reservation, pawl_status};
use pawl_core::raw::{Call, Op, Outcome, Receipt, Store, Verdict};
use pawl_core::{Balance, Error, Limiter};

/// A limiter, or what was wrong with the pointers to it.
pub(crate) type Target<S> = Result<Limiter<S>, Error>;

#[inline(always)]
unsafe fn run<S: Store>(
    target: Target<S>,
    call: Call,
    out: *mut pawl_decision,
    run: impl FnOnce(&S, Call) -> Outcome,
) -> Result<Outcome, Error> {
    let limiter = target?;
    // SAFETY: the crate's promise.
    let out = unsafe { optional_output(out) }?;
    let outcome = run(limiter.store(), Call { detailed: out.is_some(), ..call });
    if let Verdict::Failed(error) = outcome.verdict {
        return Err(error);
    }
    if let Some(out) = out {
        out.write(outcome.decision.into());
    }
    Ok(outcome)
}

#[inline(always)]
pub(crate) unsafe fn try_acquire<S: Store>(
    target: Target<S>,
    n: u64,
    now: u64,
    out: *mut pawl_decision,
) -> pawl_status {
    let call = Call::quiet(Op::TryAcquire, n, now);
    // SAFETY: the crate's promise.
    status(|| Ok(of_verdict(unsafe { run(target, call, out, S::run_hot) }?.verdict)))
}

pub(crate) unsafe fn peek<S: Store>(target: Target<S>, n: u64, now: u64, out: *mut pawl_decision) -> pawl_status {
    let call = Call::quiet(Op::Peek, n, now);
    // SAFETY: the crate's promise.
    status(|| Ok(of_verdict(unsafe { run(target, call, out, S::run) }?.verdict)))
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
        let (granted, outcome) = unsafe { (output(granted)?, run(target, call, out, S::run)?) };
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
        let (reservation, outcome) = unsafe { (output(reservation)?, run(target, call, out, S::run)?) };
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
        let outcome = unsafe { run(target, booked.receipt().cancellation(now), core::ptr::null_mut(), S::run) }?;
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
