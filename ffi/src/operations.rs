//! Each operation's outputs, written once for every kind of limiter.
//!
//! Outputs are checked before the call, so that a bad pointer changes nothing. Every function here is unsafe for one
//! reason: each pointer must be null, misaligned, or valid for reading and writing its type.

use crate::pointers::{input, optional_output, output};
use crate::status::{done, status};
use crate::{PAWL_LIMITED, PAWL_OK, pawl_balance, pawl_decision, pawl_quota, pawl_reservation, pawl_status};
use core::cell::Cell;
use core::mem::MaybeUninit;
use pawl_core::{Balance, Decision, Error, Limiter, Refusal, Store, abi};

/// A limiter, or what was wrong with the pointers to it.
pub(crate) type Target<S> = Result<Limiter<S>, Error>;

/// Writes the decision in `answer`, if there is one and it is wanted, and returns its status.
#[inline(always)]
pub(crate) fn report(
    answer: Result<Decision, Refusal>,
    out: Option<&mut MaybeUninit<pawl_decision>>,
) -> Result<pawl_status, Error> {
    let decision = match answer {
        Ok(decision) | Err(Refusal::Limited(decision) | Refusal::Never(decision)) => decision,
        Err(Refusal::Error(error)) => return Err(error),
    };
    out.map(|out| out.write(decision.into()));
    Ok(answer.map_or_else(|refusal| refusal.status(), |_| PAWL_OK))
}

/// For an operation whose only output is its decision.
#[inline(always)]
pub(crate) unsafe fn decide<T>(
    target: Result<T, Error>,
    out_or_null: *mut pawl_decision,
    operation: impl FnOnce(T) -> Result<Decision, Refusal>,
) -> pawl_status {
    status(|| {
        // SAFETY: `out_or_null` is null or ours to write.
        let (target, out) = (target?, unsafe { optional_output(out_or_null) }?);
        report(operation(target), out)
    })
}

/// Split in two, so that the common call, with no output, saves few registers. A microcontroller shares the rest.
#[inline(always)]
pub(crate) unsafe fn try_acquire<S: Store>(
    target: Target<S>,
    n: u64,
    now: u64,
    out_or_null: *mut pawl_decision,
) -> pawl_status {
    #[cfg_attr(target_pointer_width = "64", inline(always))]
    fn either(limiter: &Limiter<impl Store>, n: u64, now: u64, decision: Option<&Cell<Decision>>) -> pawl_status {
        abi::try_acquire(limiter, n, now, decision)
    }

    #[cfg_attr(target_pointer_width = "64", inline(never))]
    #[cfg_attr(pawl_portable, optimize(speed))]
    fn with_output(
        limiter: Limiter<impl Store>,
        n: u64,
        now: u64,
        out: &mut MaybeUninit<pawl_decision>,
    ) -> pawl_status {
        let decision = Cell::default();
        let status = either(&limiter, n, now, Some(&decision));
        if status >= PAWL_OK {
            out.write(decision.get().into());
        }
        status
    }

    // SAFETY: `out_or_null` is null or ours to write.
    match (target, unsafe { optional_output(out_or_null) }) {
        (Ok(limiter), Ok(None)) => either(&limiter, n, now, None),
        (Ok(limiter), Ok(Some(out))) => with_output(limiter, n, now, out),
        (Err(error), _) | (_, Err(error)) => error as pawl_status,
    }
}

/// For an operation that also gives a `number`, which after a refusal is `otherwise`.
pub(crate) unsafe fn measure<S: Store>(
    target: Target<S>,
    (number, otherwise): (*mut u64, u64),
    out_or_null: *mut pawl_decision,
    operation: impl FnOnce(Limiter<S>) -> Result<(u64, Decision), Refusal>,
) -> pawl_status {
    status(|| {
        // SAFETY: `number` is ours to write, and so is `out_or_null` unless it is null.
        let (number, limiter, out) = unsafe { (output(number)?, target?, optional_output(out_or_null)?) };
        let answer = operation(limiter);
        let status = report(answer.map(|(_, decision)| decision), out)?;
        number.write(answer.map_or(otherwise, |(number, _)| number));
        Ok(status)
    })
}

pub(crate) unsafe fn acquire_up_to(
    target: Target<impl Store>,
    n: u64,
    now: u64,
    granted: *mut u64,
    out: *mut pawl_decision,
) -> pawl_status {
    // SAFETY: `granted` and `out` are passed on as they came.
    unsafe { measure(target, (granted, 0), out, |limiter| limiter.acquire_up_to_in_detail(n, now)) }
}

pub(crate) unsafe fn reserve<S: Store>(
    target: Target<S>,
    n: u64,
    max_wait: u64,
    now: u64,
    reservation: *mut pawl_reservation,
    out_or_null: *mut pawl_decision,
) -> pawl_status {
    status(|| {
        // SAFETY: `reservation` is ours to write, and so is `out_or_null` unless it is null.
        let (reservation, limiter, out) = unsafe { (output(reservation)?, target?, optional_output(out_or_null)?) };
        let answer = limiter.reserve(n, max_wait, now).map(|booked| (booked.decision(), (&booked).into()));
        let status = report(answer.map(|(decision, _)| decision), out)?;
        reservation.write(answer.map_or(pawl_reservation::REFUSED, |(_, booked)| booked));
        Ok(status)
    })
}

pub(crate) unsafe fn cancel<S: Store>(target: Target<S>, reservation: *mut pawl_reservation, now: u64) -> pawl_status {
    status(|| {
        // SAFETY: `reservation` is ours to read.
        let given_back = unsafe { input(reservation) }?.receipt().cancel(&target?, now)?;
        // SAFETY: `input` checked the pointer, and its shared reference has ended.
        unsafe { (*reservation).n = 0 };
        Ok(if given_back { PAWL_OK } else { PAWL_LIMITED })
    })
}

pub(crate) unsafe fn balance<S: Store>(target: Target<S>, now: u64, out: *mut pawl_balance) -> pawl_status {
    done(|| {
        let Balance { ticks, ticks_per_token } = target?.balance(now)?;
        // SAFETY: `out` is ours to write.
        unsafe { output(out) }?.write(pawl_balance { ticks, ticks_per_token });
        Ok(())
    })
}

pub(crate) unsafe fn quota<S: Store>(target: Target<S>, out: *mut pawl_quota) -> pawl_status {
    done(|| {
        let quota = target?.quota()?;
        // SAFETY: `out` is ours to write.
        unsafe { output(out) }?.write(quota.into());
        Ok(())
    })
}

/// Runs one `slice` of a setter from `*progress`, and leaves the next progress there.
pub(crate) unsafe fn advance(
    progress: *mut usize,
    slice: impl FnOnce(usize) -> Result<usize, Error>,
) -> Result<(), Error> {
    // SAFETY: `progress` is ours to read.
    let next = slice(*unsafe { input(progress) }?)?;
    // SAFETY: `progress` is ours to write, and the shared reference above has ended.
    unsafe { output(progress) }?.write(next);
    Ok(())
}
