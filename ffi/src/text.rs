//! `pawl_quota_parse`.

use crate::pointers::{items, optional_output, output};
use crate::status::done;
use crate::{pawl_quota, pawl_status};
use core::ffi::c_char;
use pawl_core::{Algorithm, Error, MAX_TEXT_LEN, ParseError, Quota};

/// The longest text of a quota, in bytes.
pub const PAWL_MAX_TEXT_LEN: usize = 256;
const _: () = assert!(PAWL_MAX_TEXT_LEN == MAX_TEXT_LEN);

/// Reads a quota such as "100/s", "5 per 15m" or "10MiB/s burst 1MiB". Permits are just a number.
/// The text gives the numbers, and you name the algorithm. Letter case, spaces and the spelling of units do not matter.
/// Text that could mean two things, such as "1.000/s" or "10Mb/s", is an error. So is text that names another
/// algorithm, as "5/15m sliding window" can.
/// After an error, `*error_at_or_null` is the byte at which the trouble starts.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pawl_quota_parse(
    algorithm: u32,
    text: *const c_char,
    text_len: usize,
    out: *mut pawl_quota,
    error_at_or_null: *mut usize,
) -> pawl_status {
    done(|| {
        // SAFETY: `out` and `error_at_or_null` are ours to write.
        let (out, error_at) = unsafe { (output(out)?, optional_output(error_at_or_null)?) };
        // SAFETY: `text` spans `text_len`.
        let text = unsafe { items(text.cast::<u8>(), text_len, MAX_TEXT_LEN, Error::TextTooLong) };
        let input = Algorithm::from_number(algorithm).and_then(|algorithm| Ok((algorithm, text?)));
        match input
            .map_err(|error| ParseError { error, at: 0 })
            .and_then(|(algorithm, text)| Quota::parse(algorithm, text))
        {
            Ok(quota) => _ = out.write(quota.into()),
            Err(ParseError { error, at }) => {
                error_at.map(|error_at| error_at.write(at));
                return Err(error);
            }
        }
        Ok(())
    })
}
