//! What every call returns.

use core::ffi::c_char;
use pawl_core::{Error, abi};

/// PAWL_OK, a refusal (positive), or a PAWL_ERR_* (negative).
pub type pawl_status = i32;

/// Admitted, or done.
pub const PAWL_OK: pawl_status = 0;
/// Not now. Nothing was taken.
pub const PAWL_LIMITED: pawl_status = 1;
/// No wait can satisfy this cost under this quota.
pub const PAWL_NEVER: pawl_status = 2;
/// A required pointer is null.
pub const PAWL_ERR_NULL: pawl_status = -1;
/// The memory is misaligned.
pub const PAWL_ERR_MISALIGNED: pawl_status = -2;
/// The memory or the file is too small, or a sliding quota has no room for its log.
pub const PAWL_ERR_TOO_SMALL: pawl_status = -3;
/// The memory was never initialised, or the file is not pawl's.
pub const PAWL_ERR_UNINITIALIZED: pawl_status = -4;
/// The memory holds another layout version.
pub const PAWL_ERR_VERSION: pawl_status = -5;
/// The memory holds another kind of state, or another configuration.
pub const PAWL_ERR_MISMATCH: pawl_status = -6;
/// The algorithm is unknown, or not one that this limiter can have.
pub const PAWL_ERR_ALGORITHM: pawl_status = -7;
/// The period is zero.
pub const PAWL_ERR_PERIOD: pawl_status = -8;
/// The rate is over 10^11 per second.
pub const PAWL_ERR_RATE: pawl_status = -9;
/// The burst is over 2^60.
pub const PAWL_ERR_BURST: pawl_status = -10;
/// The limit is over 2^60.
pub const PAWL_ERR_LIMIT: pawl_status = -11;
/// The time or the debt is past the limiter's range; set_quota or reset renews it.
pub const PAWL_ERR_RANGE: pawl_status = -12;
/// Another call is changing or creating this limiter; if it has died, call recover.
pub const PAWL_ERR_BUSY: pawl_status = -13;
/// This kind of limiter does not have this operation.
pub const PAWL_ERR_UNSUPPORTED: pawl_status = -14;
/// More permits were released than are held.
pub const PAWL_ERR_NOT_HELD: pawl_status = -15;
/// The table has no room for another key or rule; make it for more, or with an overflow.
pub const PAWL_ERR_FULL: pawl_status = -16;
/// The table has no rule for this key.
pub const PAWL_ERR_NO_KEY: pawl_status = -17;
/// The key is over PAWL_MAX_KEY_LEN bytes.
pub const PAWL_ERR_KEY_TOO_LONG: pawl_status = -18;
/// The table's seed is zero, or none could be drawn.
pub const PAWL_ERR_SEED: pawl_status = -19;
/// The table or the log needs more memory than can be had.
pub const PAWL_ERR_TOO_LARGE: pawl_status = -20;
/// There are over PAWL_MAX_CLAIMS claims.
pub const PAWL_ERR_TOO_MANY_CLAIMS: pawl_status = -21;
/// The memory is damaged.
pub const PAWL_ERR_DAMAGED: pawl_status = -22;
/// The text is not a quota such as 100/s, 5 per 15m or 10MiB/s burst 1MiB.
pub const PAWL_ERR_TEXT: pawl_status = -23;
/// The text needs a period that fits, such as /s or per 15m; months are for fixed windows.
pub const PAWL_ERR_TEXT_PERIOD: pawl_status = -24;
/// A point or a comma in the text could mark decimals or thousands: write 1000 or 1.5.
pub const PAWL_ERR_TEXT_NUMBER: pawl_status = -25;
/// The text could mean bits or bytes: give bytes, as MB or MiB.
pub const PAWL_ERR_TEXT_BITS: pawl_status = -26;
/// The text has a fraction where only a whole number will do.
pub const PAWL_ERR_TEXT_FRACTION: pawl_status = -27;
/// Only a bucket takes a burst or a queue, once each and not 0, only a fixed window an alignment, and permits no period.
pub const PAWL_ERR_TEXT_OPTION: pawl_status = -28;
/// The text is over 256 bytes.
pub const PAWL_ERR_TEXT_TOO_LONG: pawl_status = -29;
/// A counter has 1 to 32 bits, and at least 1 Hz.
pub const PAWL_ERR_COUNTER: pawl_status = -30;
/// A prefix has at most 65536 bytes, and no brace or vertical bar.
pub const PAWL_ERR_PREFIX: pawl_status = -31;
/// The text names another algorithm than the program uses.
pub const PAWL_ERR_TEXT_ALGORITHM: pawl_status = -32;
/// The reservation was made by another limiter or key.
pub const PAWL_ERR_OTHER_LIMITER: pawl_status = -33;
/// An aligned window is whole minutes from UTC, up to 18 hours, and admits up to 10^9 a second.
pub const PAWL_ERR_ALIGNMENT: pawl_status = -34;
/// An aligned window needs the date: give it Unix times, or call set_date.
pub const PAWL_ERR_NO_DATE: pawl_status = -35;

/// A status in words. The text is never null, and lives for ever.
#[unsafe(no_mangle)]
pub extern "C" fn pawl_status_text(status: pawl_status) -> *const c_char {
    abi::status_text(status).as_ptr()
}

/// Runs a body that may use `?`.
#[inline(always)]
pub(crate) fn status(body: impl FnOnce() -> Result<pawl_status, Error>) -> pawl_status {
    body().unwrap_or_else(|error| error as pawl_status)
}

/// [`status`], for a call that cannot be refused.
pub(crate) fn done(body: impl FnOnce() -> Result<(), Error>) -> pawl_status {
    status(|| body().map(|()| PAWL_OK))
}
