//! Quotas to and from text.

use crate::pointers::{input, items, optional_output, output};
use crate::status::done;
use crate::{pawl_quota, pawl_status};
use core::ffi::c_char;
use pawl_core::{Algorithm, Error, MAX_TEXT_LEN, ParseError, Quota};

/// The longest text of a quota, in bytes.
pub const PAWL_MAX_TEXT_LEN: usize = 256;
const _: () = assert!(PAWL_MAX_TEXT_LEN == MAX_TEXT_LEN);

/// For pawl_quota_parse: the algorithm that the text names, as "5/15m sliding window" and "8 permits" do. If it names
/// none, a fixed window if it has months or an alignment, and else a token bucket.
pub const PAWL_ANY_ALGORITHM: u32 = 0xFFFF_FFFF;

/// Reads a quota such as "100/s", "5 per 15m", "10MiB/s burst 1MiB", "1000/day UTC" or "unlimited".
/// The text gives the numbers, and you name the algorithm, or pass PAWL_ANY_ALGORITHM. Permits are just a number.
/// Letter case, spaces and the spelling of units do not matter.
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
        let given = (algorithm != PAWL_ANY_ALGORITHM).then(|| Algorithm::from_number(algorithm)).transpose();
        let parsed = match (given, text) {
            (Err(error), _) | (_, Err(error)) => Err(ParseError { error, at: 0 }),
            (Ok(Some(algorithm)), Ok(text)) => Quota::parse(algorithm, text),
            (Ok(None), Ok(text)) => Quota::parse_any(text),
        };
        match parsed {
            Ok(quota) => _ = out.write(quota.into()),
            Err(ParseError { error, at }) => {
                error_at.map(|error_at| error_at.write(at));
                return Err(error);
            }
        }
        Ok(())
    })
}

/// Writes a quota as text, such as "10/s burst 20", and then a NUL. `*len` is the room in `text`, and then the text's
/// length without the NUL. PAWL_MAX_TEXT_LEN bytes always suffice. After an error nothing has been written.
/// Unless `named` is 0, the text names every algorithm but the token bucket, so PAWL_ANY_ALGORITHM reads it back.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pawl_quota_format(
    quota: *const pawl_quota,
    named: u32,
    text: *mut c_char,
    len: *mut usize,
) -> pawl_status {
    done(|| {
        // SAFETY: `quota` and `len` are ours to read, and `text` to write.
        let (quota, room, _) = unsafe { (Quota::try_from(input(quota)?)?, *input(len)?, output(text)?) };
        let mut draft = [0; MAX_TEXT_LEN];
        let length = quota.format_into(named != 0, &mut draft)?;
        let with_nul = draft.get(..=length).filter(|_| length < room).ok_or(Error::TooSmall)?;
        // SAFETY: `text` spans `room`, which holds `with_nul`; `len` is ours to write.
        unsafe {
            text.copy_from_nonoverlapping(with_nul.as_ptr().cast(), with_nul.len());
            output(len)?.write(length);
        }
        Ok(())
    })
}
