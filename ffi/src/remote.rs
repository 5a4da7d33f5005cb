//! `pawl_remote_*`.

use crate::operations::decide;
use crate::pointers::{input, items, output};
use crate::status::{done, status};
use crate::{PAWL_OK, pawl_decision, pawl_quota, pawl_status};
use core::ffi::{c_char, c_void};
use pawl_core::abi::{EPOCH, Proposal, REQUEST_SIZE, Remote, Reply, SCRIPT};
use pawl_core::{Error, MAX_KEY_LEN, Refusal, SECOND};

/// The quota of a bucket or fixed window whose count is kept in Redis or Valkey. It can be copied.
///
/// These calls keep no state and do no I/O. Times are the server's: the time in a reply, plus the monotonic time since
/// it arrived. Never send a request twice, unless the server has said that it did not run it.
#[repr(C, align(8))]
pub struct pawl_remote {
    /// Private.
    pub opaque: [u64; 20],
}
const _: () = assert!(size_of::<pawl_remote>() == size_of::<Remote>());

/// 2027-01-01, from which a remote limiter's life counts. An earlier time is PAWL_ERR_RANGE.
pub const PAWL_REMOTE_EPOCH_SECONDS: u32 = 1798761600;
const _: () = assert!(PAWL_REMOTE_EPOCH_SECONDS as u64 * SECOND == EPOCH);

/// The bytes in a request. That many zeros read the count and the server's time.
pub const PAWL_REMOTE_REQUEST_SIZE: usize = 64;
const _: () = assert!(PAWL_REMOTE_REQUEST_SIZE == REQUEST_SIZE);
/// A name needs at most this, plus the prefix, plus three times the key.
pub const PAWL_REMOTE_NAME_SIZE: usize = 96;

/// Granted. For the numbers, decide on the reply's count, with the same cost, wait and time.
pub const PAWL_REMOTE_STORED: u32 = 0;
/// Nothing was stored. Decide on the reply's count with a new time, and send again if that admits.
pub const PAWL_REMOTE_UNCHANGED: u32 = 1;
/// The time was over 5 ms ahead of the server's, or over 1 s behind. Go on as for PAWL_REMOTE_UNCHANGED.
pub const PAWL_REMOTE_CLOCK: u32 = 2;

/// A decision on a known count, and the request that asks the server for the same.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct pawl_remote_step {
    /// Where the limiter then stands.
    pub decision: pawl_decision,
    /// How long to wait before acting.
    pub delay_ns: u64,
    /// The count that the call leaves.
    pub count: u64,
    /// The script's one argument.
    pub request: [u8; 64],
}

/// What the script answered.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct pawl_remote_reply {
    /// The count before the call.
    pub count: u64,
    /// The server's time.
    pub server_now_ns: u64,
    /// PAWL_REMOTE_STORED, PAWL_REMOTE_UNCHANGED or PAWL_REMOTE_CLOCK.
    pub result: u32,
}

unsafe fn target<'a>(remote: *const pawl_remote) -> Result<&'a Remote, Error> {
    // SAFETY: `remote` outlives the call. A `pawl_remote` has the layout of a `Remote`, in which any bits are valid.
    unsafe { input(remote.cast()) }
}

/// The server's Lua script. It takes a name as its one key and a request as its one argument, and returns a reply.
#[unsafe(no_mangle)]
pub extern "C" fn pawl_remote_script() -> *const c_char {
    SCRIPT.as_ptr().cast()
}

/// Prepares the quota of a bucket or a fixed window. Windows start at multiples of the period in Unix time.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pawl_remote_init(remote: *mut pawl_remote, quota: *const pawl_quota) -> pawl_status {
    // SAFETY: `quota` outlives the call; `remote` is ours to write. A `pawl_remote` has the layout of a `Remote`.
    done(|| unsafe { Ok(_ = output(remote.cast())?.write(Remote::new(input(quota)?.try_into()?)?)) })
}

/// Writes the server's name for `key`, with no NUL. `*len` is the room in `name`, and then the name's length.
/// The name holds the format's version and the quota, and no key can reach another prefix or choose a cluster slot.
/// After an error `name` holds nothing useful.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pawl_remote_name(
    remote: *const pawl_remote,
    prefix: *const c_char,
    prefix_len: usize,
    key: *const c_void,
    key_len: usize,
    name: *mut c_char,
    len: *mut usize,
) -> pawl_status {
    done(|| {
        // SAFETY: `remote` outlives the call; `name` and `len` are ours to write.
        let (remote, room, name) = unsafe { (target(remote)?, *input(len)?, output(name)?.as_mut_ptr().cast::<u8>()) };
        // SAFETY: `prefix` spans `prefix_len`; `key` spans `key_len`.
        let (prefix, key) = unsafe {
            (
                items(prefix.cast(), prefix_len, MAX_KEY_LEN, Error::Prefix)?,
                items(key.cast(), key_len, MAX_KEY_LEN, Error::KeyTooLong)?,
            )
        };
        let room = room.min(PAWL_REMOTE_NAME_SIZE + prefix_len + 3 * key_len);
        // SAFETY: the caller gave at least `room` bytes, and they are initialised before they are borrowed.
        let name = unsafe {
            name.write_bytes(0, room);
            core::slice::from_raw_parts_mut(name, room)
        };
        let length = remote.name(prefix, key, name)?;
        // SAFETY: `len` is ours to write; the shared reference above has ended.
        unsafe { output(len) }?.write(length);
        Ok(())
    })
}

/// Decides on the last `count` that is known for a key, or 0. Counts only rise, so a refusal stands with no round trip.
/// On PAWL_OK, send `out->request`. With a `max_wait_ns` a bucket books, as reserve does.
/// With an `n` of 0 it only reads.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pawl_remote_decide(
    remote: *const pawl_remote,
    count: u64,
    n: u64,
    max_wait_ns: u64,
    now_ns: u64,
    out: *mut pawl_remote_step,
) -> pawl_status {
    status(|| {
        // SAFETY: `remote` outlives the call; `out` is ours to write.
        let (remote, out) = unsafe { (target(remote)?, output(out)?) };
        let (status, Proposal { decision, delay, count, request }) = match remote.propose(count, n, max_wait_ns, now_ns)
        {
            Ok(proposal) => (PAWL_OK, proposal),
            Err(refusal @ (Refusal::Limited(decision) | Refusal::Never(decision))) => {
                (refusal.status(), Proposal { decision, delay: 0, count, request: [0; REQUEST_SIZE] })
            }
            Err(Refusal::Error(error)) => return Err(error),
        };
        out.write(pawl_remote_step { decision: decision.into(), delay_ns: delay, count, request });
        Ok(status)
    })
}

/// See pawl_limiter_peek.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pawl_remote_peek(
    remote: *const pawl_remote,
    count: u64,
    n: u64,
    now_ns: u64,
    out_or_null: *mut pawl_decision,
) -> pawl_status {
    // SAFETY: `remote` outlives the call; `out_or_null` is ours to write.
    unsafe { decide(target(remote), out_or_null, |remote| remote.peek(count, n, now_ns)) }
}

/// Reads the script's reply. A value on the server that is not a count is PAWL_ERR_DAMAGED.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pawl_remote_read(
    bytes: *const c_void,
    len: usize,
    out: *mut pawl_remote_reply,
) -> pawl_status {
    done(|| {
        // SAFETY: `bytes` spans `size`; `out` is ours to write.
        let (bytes, out) = unsafe { (items(bytes.cast(), len, REQUEST_SIZE, Error::Damaged)?, output(out)?) };
        let Reply { result, count, now } = Reply::read(bytes)?;
        out.write(pawl_remote_reply { count, server_now_ns: now, result: result.into() });
        Ok(())
    })
}
