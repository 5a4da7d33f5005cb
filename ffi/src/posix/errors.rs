//! From Rust's I/O errors to a status, `errno` and a text.

use crate::{PAWL_ERR_MISMATCH, pawl_status};
use core::cell::RefCell;
use core::ffi::c_char;
use errno::{Errno, errno, set_errno};
use pawl_core::{Error, abi};
use std::ffi::CString;
use std::io;
use std::string::ToString;

/// A system call failed, and errno says why. Nothing in pawl.h returns this.
pub const PAWL_ERR_SYSTEM: i32 = -1000;

std::thread_local! {
    /// What did not match in this thread's last `*_shared` call.
    static MISMATCH: RefCell<Option<CString>> = const { RefCell::new(None) };
}

/// pawl_status_text, with what this thread knows besides. PAWL_ERR_SYSTEM gives strerror(errno).
/// After a *_shared call that returned PAWL_ERR_MISMATCH, that status says what did not match. Like errno, this belongs
/// to the thread: the text is given, and is valid, until the thread's next *_shared call or its end.
#[unsafe(no_mangle)]
pub extern "C" fn pawl_posix_status_text(status: pawl_status) -> *const c_char {
    let detail = match status {
        // SAFETY: strerror takes any number.
        PAWL_ERR_SYSTEM => Some(unsafe { libc::strerror(errno().0) }.cast_const()),
        PAWL_ERR_MISMATCH => MISMATCH.try_with(|text| text.borrow().as_deref().map(|it| it.as_ptr())).ok().flatten(),
        _ => None,
    };
    detail.unwrap_or_else(|| abi::status_text(status).as_ptr())
}

pub(super) fn set_mismatch(text: Option<CString>) {
    // This fails while a thread ends, and the general text then has to do.
    let _ = MISMATCH.try_with(|kept| kept.replace(text));
}

/// Sets `errno`, to EIO if the system gave no `code`.
pub(super) fn system_failure(code: Option<i32>) -> pawl_status {
    set_errno(Errno(code.unwrap_or(libc::EIO)));
    PAWL_ERR_SYSTEM
}

/// The status for `error`. Its detail goes where `pawl_posix_status_text` looks.
pub(super) fn failure(error: io::Error) -> pawl_status {
    let ours = error.get_ref().and_then(|payload| payload.downcast_ref().or_else(|| payload.source()?.downcast_ref()));
    let Some(&cause): Option<&Error> = ours else {
        let code = error.raw_os_error();
        drop(error); // First, because freeing may change errno.
        return system_failure(code);
    };
    if cause == Error::Mismatch {
        set_mismatch(CString::new(error.to_string()).ok());
    }
    cause as pawl_status
}

#[cfg(test)]
mod tests {
    use super::*;
    use core::ffi::CStr;
    use std::string::String;

    #[derive(Debug)]
    struct BothSides;

    impl core::fmt::Display for BothSides {
        fn fmt(&self, formatter: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
            formatter.write_str("the file has 5/s, not 6/s")
        }
    }

    impl core::error::Error for BothSides {
        fn source(&self) -> Option<&(dyn core::error::Error + 'static)> {
            Some(&Error::Mismatch)
        }
    }

    fn mismatch_text() -> String {
        // SAFETY: the text ends in a zero, and is copied before any other call.
        unsafe { CStr::from_ptr(pawl_posix_status_text(PAWL_ERR_MISMATCH)) }.to_str().unwrap().into()
    }

    #[test]
    fn a_mismatch_keeps_its_text_for_one_thread_until_the_next_opening() {
        let general = mismatch_text();
        assert_eq!(failure(io::Error::other(BothSides)), PAWL_ERR_MISMATCH);
        assert_eq!(mismatch_text(), BothSides.to_string());
        assert_eq!(std::thread::spawn(mismatch_text).join().unwrap(), general);
        // SAFETY: null pointers are refused.
        unsafe { crate::pawl_permits_shared(core::ptr::null_mut(), core::ptr::null(), 1) };
        assert_eq!(mismatch_text(), general);
    }

    #[test]
    fn other_errors_give_their_own_status_or_errno() {
        assert_eq!(failure(Error::Version.into()), crate::PAWL_ERR_VERSION);
        assert_eq!((failure(io::Error::from_raw_os_error(libc::ENOSPC)), errno().0), (PAWL_ERR_SYSTEM, libc::ENOSPC));
        assert_eq!((failure(io::ErrorKind::WriteZero.into()), errno().0), (PAWL_ERR_SYSTEM, libc::EIO));
    }
}
