//! State in files that processes share.

use super::errors::{failure, set_mismatch};
use crate::pointers::{input, output};
use crate::status::done;
use crate::table::checked;
use crate::{PAWL_OK, pawl_limiter, pawl_permits, pawl_quota, pawl_status, pawl_table, pawl_table_config};
use core::ffi::{CStr, c_char, c_void};
use core::ptr::null_mut;
use pawl_core::{Clock, Error, Limiter, Mapping, Monotonic, Permits, Table, abi};
use std::boxed::Box;
use std::ffi::OsStr;
use std::io;
use std::os::unix::ffi::OsStrExt;

/// A file that processes share, mapped into memory. Of the first three, the one that was opened is not null.
/// You may copy it, but unmap only one of the copies.
#[derive(Debug)]
#[repr(C)]
pub struct pawl_mapping {
    /// From pawl_limiter_shared.
    pub limiter: *mut pawl_limiter,
    /// From pawl_permits_shared.
    pub permits: *mut pawl_permits,
    /// From pawl_table_shared.
    pub table: *mut pawl_table,
    /// The state, whatever its kind. It need not be the start of the file, so do not give it to munmap.
    pub memory: *mut c_void,
    /// The bytes of the state.
    pub size: usize,
    /// Private.
    pub opaque: *mut c_void,
}

/// What `pawl_mapping::opaque` points to. It keeps the file mapped.
enum Owner {
    Limiter(Limiter<Mapping>),
    Permits(Permits<Mapping>),
    Table(Table<Mapping>),
}

impl pawl_mapping {
    /// cbindgen:ignore
    const NONE: Self = Self {
        limiter: null_mut(),
        permits: null_mut(),
        table: null_mut(),
        memory: null_mut(),
        size: 0,
        opaque: null_mut(),
    };

    fn new(owner: Owner) -> Self {
        let words = match &owner {
            Owner::Limiter(limiter) => abi::limiter_words(limiter),
            Owner::Permits(permits) => abi::permits_words(permits),
            Owner::Table(table) => abi::table_words(table),
        };
        let (memory, size) = (words.as_ptr().cast_mut().cast::<c_void>(), size_of_val(words));
        let state = match owner {
            Owner::Limiter(_) => Self { limiter: memory.cast(), ..Self::NONE },
            Owner::Permits(_) => Self { permits: memory.cast(), ..Self::NONE },
            Owner::Table(_) => Self { table: memory.cast(), ..Self::NONE },
        };
        Self { memory, size, opaque: Box::into_raw(Box::new(owner)).cast(), ..state }
    }
}

/// Creates the limiter in the file at `path`, or opens the one there and applies `quota`, keeping its usage.
/// The file outlives its processes and a reboot. It is safe when they race, and when one dies half way.
///
/// The mapping keeps a file descriptor, whose lock says that this process is alive: do not close it.
/// Every process that can write to it is trusted: one that truncates it crashes the others.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pawl_limiter_shared(
    out: *mut pawl_mapping,
    path: *const c_char,
    quota: *const pawl_quota,
) -> pawl_status {
    // SAFETY: `out` is ours to write; `path` and `quota` outlive the call.
    unsafe {
        share(out, path, |path| {
            Limiter::shared(path, input(quota)?.try_into()?, Monotonic.now_ns()).map(Owner::Limiter)
        })
    }
}

/// Creates or opens, as pawl_limiter_shared does. An opener that is alone frees the permits of dead processes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pawl_permits_shared(out: *mut pawl_mapping, path: *const c_char, limit: u32) -> pawl_status {
    // SAFETY: `out` is ours to write; `path` outlives the call.
    unsafe { share(out, path, |path| Permits::shared(path, limit).map(Owner::Permits)) }
}

/// Creates or opens, as pawl_limiter_shared does. An opener that is alone applies the sizes in `config` too.
/// With a zero seed in `config` the creator draws a random one.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pawl_table_shared(
    out: *mut pawl_mapping,
    path: *const c_char,
    config: *const pawl_table_config,
) -> pawl_status {
    // SAFETY: `out` is ours to write; `path` and `config` outlive the call.
    unsafe { share(out, path, |path| Table::shared(path, checked(config)?.0, Monotonic.now_ns()).map(Owner::Table)) }
}

/// Ends this process's use of a mapping, and clears it. The file and its state stay.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pawl_unmap(mapping: *mut pawl_mapping) -> pawl_status {
    done(|| {
        // SAFETY: `mapping` is ours to read.
        let &pawl_mapping { memory, opaque, .. } = unsafe { input(mapping) }?;
        if memory.is_null() || opaque.is_null() {
            return Err(Error::Null);
        }
        // SAFETY: `input` checked the pointer, and its shared reference has ended.
        unsafe { mapping.write(pawl_mapping::NONE) };
        // SAFETY: `pawl_mapping::new` made this box, and the caller unmaps only one copy.
        drop(unsafe { Box::from_raw(opaque.cast::<Owner>()) });
        Ok(())
    })
}

/// # Safety
///
/// `out` is as for [`output`], and `path` is null or a C string.
unsafe fn share(
    out: *mut pawl_mapping,
    path: *const c_char,
    open: impl FnOnce(&OsStr) -> io::Result<Owner>,
) -> pawl_status {
    let attempt = || -> io::Result<()> {
        // SAFETY: `out` is ours to write; `path` is a C string once `input` has found that it is not null.
        let (out, path) = unsafe { (output(out)?, input(path).map(|_| CStr::from_ptr(path))?) };
        out.write(pawl_mapping::new(open(OsStr::from_bytes(path.to_bytes()))?));
        Ok(())
    };
    set_mismatch(None);
    attempt().map_or_else(failure, |()| PAWL_OK)
}
