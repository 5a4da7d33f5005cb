//! `pawl_file_*`.

use crate::pointers::{input, memory, output};
use crate::status::done;
use crate::table::checked;
use crate::{pawl_status, pawl_table_config};
use core::ffi::{c_char, c_void};
use pawl_core::abi::{Clocks, MAX_MISMATCH_LEN, Opening, Wanted, describe_mismatch, open_file};
use pawl_core::{Algorithm, Error, Quota, Word};

/// The format of the shared files that this release creates.
pub const PAWL_FILE_FORMAT: u32 = 2;
const _: () = assert!(PAWL_FILE_FORMAT == pawl_core::FILE_FORMAT as u32);

/// The most bytes that pawl_file_mismatch writes.
pub const PAWL_MAX_MISMATCH_LEN: usize = 1024;
const _: () = assert!(PAWL_MAX_MISMATCH_LEN == MAX_MISMATCH_LEN);

/// What an opener wants of a shared file. These calls are for bindings: C programs call pawl_limiter_shared and its like.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct pawl_file_request {
    /// For a limiter or permits, only its quota and `max_log` count.
    pub config: pawl_table_config,
    /// The clock that decisions will go by. Read all three together, before waiting for the file's lock.
    pub now_ns: u64,
    /// The wall clock.
    pub unix_ns: u64,
    /// CLOCK_MONOTONIC.
    pub uptime_ns: u64,
    /// 1 for a table. Otherwise it is permits if the quota is, or else a limiter.
    pub is_table: u32,
    /// 1 if the opener holds the file's flock exclusively, and 0 if it holds it shared.
    pub alone: u32,
}

/// Where the state lies in a shared file, in bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(C)]
pub struct pawl_file_extent {
    /// It is 0 in a file of format 1, on which no lock may be kept.
    pub start: u64,
    /// If this is past the end of the file, lengthen that with zeros and ask again. An opener that is alone may cut a file
    /// of format 2 off here.
    pub end: u64,
}

unsafe fn arguments<'a>(
    file: *const c_void,
    size: usize,
    request: &pawl_file_request,
) -> Result<(&'a [Word], Wanted), Error> {
    let quota = Quota::try_from(&request.config.quota)?;
    let wanted = match quota.algorithm {
        // SAFETY: the configuration is behind a reference.
        _ if request.is_table != 0 => Wanted::Table(unsafe { checked(&request.config) }?.0),
        Algorithm::Permits => Wanted::Permits(quota.limit.try_into().or(Err(Error::Limit))?),
        _ => Wanted::Limiter(quota, request.config.max_log),
    };
    // SAFETY: `file` spans `size` bytes.
    Ok((if size == 0 { &[] } else { unsafe { memory(file, size) }? }, wanted))
}

/// Opens the file of `size` bytes that is mapped at `file`, which may be null if it is empty. Its time grows with the file.
///
/// Try for the exclusive lock, and if you get it, call this and unlock. Then try for the shared lock, map the file anew
/// and call it again. Keep that lock while the file is mapped. If it is refused, or after PAWL_ERR_BUSY, unlock, pause
/// and start again. If you got only the shared lock, unlock and try both once more: a lone opener may just have died.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pawl_file_open(
    file: *mut c_void,
    size: usize,
    request: *const pawl_file_request,
    out: *mut pawl_file_extent,
) -> pawl_status {
    done(|| {
        // SAFETY: `request` outlives the call; `out` is ours to write.
        let (request, out) = unsafe { (input(request)?, output(out)?) };
        // SAFETY: `file` spans `size` bytes.
        let (memory, wanted) = unsafe { arguments(file, size, request) }?;
        let clocks = Clocks { now: request.now_ns, unix: request.unix_ns, uptime: request.uptime_ns };
        let [start, end] = match open_file(memory, size, wanted, clocks, request.alone != 0)? {
            Opening::Grow(end) => [0, end],
            Opening::Ready { start, end } => [start, end],
        }
        .map(|words| (words as u64).saturating_mul(size_of::<Word>() as u64));
        out.write(pawl_file_extent { start, end });
        Ok(())
    })
}

/// After PAWL_ERR_MISMATCH, writes what the file holds and what was asked for, with no NUL. `text` has
/// PAWL_MAX_MISMATCH_LEN bytes, and `*len` becomes the length.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pawl_file_mismatch(
    file: *const c_void,
    size: usize,
    request: *const pawl_file_request,
    text: *mut c_char,
    len: *mut usize,
) -> pawl_status {
    done(|| {
        // SAFETY: `request` outlives the call; `file` spans `size` bytes; `text` and `len` are ours to write.
        let ((memory, wanted), text, len) = unsafe {
            (arguments(file, size, input(request)?)?, output(text.cast::<[u8; MAX_MISMATCH_LEN]>())?, output(len)?)
        };
        len.write(describe_mismatch(memory, &wanted, text.write([0; MAX_MISMATCH_LEN]))?);
        Ok(())
    })
}
