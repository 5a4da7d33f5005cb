//! `pawl_permits_*`.

use crate::pointers::{input, output};
use crate::status::{done, status};
use crate::{PAWL_OK, pawl_status};
use pawl_core::{Error, PERMITS_WORDS, Permits, Word};

/// At most `limit` permits held at once. What a holder did before releasing is visible to the next one to acquire.
#[repr(C, align(8))]
pub struct pawl_permits {
    /// Private.
    pub opaque: [u64; 2],
}
const _: () = assert!(size_of::<pawl_permits>() == size_of::<[Word; PERMITS_WORDS]>());

pub(crate) unsafe fn words<'a>(permits: *const pawl_permits) -> Result<&'a [Word; PERMITS_WORDS], Error> {
    // SAFETY: `permits` outlives the call. A `pawl_permits` has the layout of these words, and only atomics touch it.
    unsafe { input(permits.cast()) }
}

unsafe fn target<'a>(permits: *const pawl_permits) -> Result<Permits<&'a [Word; PERMITS_WORDS]>, Error> {
    // SAFETY: `permits` outlives the call.
    Permits::attach(unsafe { words(permits) }?)
}

/// Creates `limit` permits, none held, in memory that nobody else is using.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pawl_permits_init(permits: *mut pawl_permits, limit: u32) -> pawl_status {
    // SAFETY: `permits` outlives the call.
    done(|| Permits::init(unsafe { words(permits) }?, limit).map(drop))
}

/// Creates or checks, as pawl_limiter_open does. To attach whatever the limit, see whether pawl_permits_usage succeeds.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pawl_permits_open(permits: *mut pawl_permits, limit: u32) -> pawl_status {
    // SAFETY: `permits` outlives the call.
    done(|| Permits::open(unsafe { words(permits) }?, limit).map(drop))
}

/// Takes `n` permits: PAWL_OK, PAWL_LIMITED, or PAWL_NEVER if `n` is over the limit.
#[cfg_attr(pawl_portable, optimize(speed))]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pawl_permits_try_acquire(permits: *mut pawl_permits, n: u32) -> pawl_status {
    // SAFETY: `permits` outlives the call.
    status(|| match unsafe { target(permits) }?.try_acquire(n) {
        Ok(permit) => {
            permit.forget();
            Ok(PAWL_OK)
        }
        Err(refusal) => Ok(refusal.status()),
    })
}

/// Gives back `n` permits. More than are held is PAWL_ERR_NOT_HELD.
#[cfg_attr(pawl_portable, optimize(speed))]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pawl_permits_release(permits: *mut pawl_permits, n: u32) -> pawl_status {
    // SAFETY: `permits` outlives the call.
    done(|| unsafe { target(permits) }?.release(n))
}

/// Changes the limit. Below what is held, it admits nobody until enough are released.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pawl_permits_set_limit(permits: *mut pawl_permits, limit: u32) -> pawl_status {
    // SAFETY: `permits` outlives the call.
    done(|| unsafe { target(permits) }.map(|permits| permits.set_limit(limit)))
}

/// Where permits stand.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(C)]
pub struct pawl_usage {
    /// How many may be held at once.
    pub limit: u32,
    /// How many are held. It is over `limit` until a lowered limit has drained.
    pub held: u32,
    /// The largest `n` that would be admitted.
    pub remaining: u32,
}

/// Reads the limit and what is held, at one instant.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pawl_permits_usage(permits: *const pawl_permits, out: *mut pawl_usage) -> pawl_status {
    done(|| {
        // SAFETY: `permits` outlives the call; `out` is ours to write.
        let (usage, out) = unsafe { (target(permits)?.usage(), output(out)?) };
        out.write(pawl_usage { limit: usage.limit, held: usage.held, remaining: usage.remaining() });
        Ok(())
    })
}
