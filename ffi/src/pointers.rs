//! From C's pointers to Rust's references.

use core::mem::MaybeUninit;
use pawl_core::{Error, Word};

fn check<T>(pointer: *const T) -> Result<(), Error> {
    if pointer.is_null() {
        Err(Error::Null)
    } else if pointer.is_aligned() {
        Ok(())
    } else {
        Err(Error::Misaligned)
    }
}

/// # Safety
///
/// If `pointer` is aligned and not null, it points to a `T` that lives for `'a` and changes only through atomics.
pub(crate) unsafe fn input<'a, T>(pointer: *const T) -> Result<&'a T, Error> {
    check(pointer)?;
    // SAFETY: checked above, and promised by the caller.
    Ok(unsafe { &*pointer })
}

/// # Safety
///
/// If `pointer` is aligned and not null, it points to room for a `T` that nobody else touches for `'a`.
pub(crate) unsafe fn output<'a, T>(pointer: *mut T) -> Result<&'a mut MaybeUninit<T>, Error> {
    check(pointer)?;
    // SAFETY: checked above, and promised by the caller. `MaybeUninit` has the layout of `T`.
    Ok(unsafe { &mut *pointer.cast() })
}

/// # Safety
///
/// As for [`output`].
pub(crate) unsafe fn optional_output<'a, T>(pointer: *mut T) -> Result<Option<&'a mut MaybeUninit<T>>, Error> {
    // SAFETY: the caller's promise, passed on.
    if pointer.is_null() { Ok(None) } else { unsafe { output(pointer) }.map(Some) }
}

/// The whole words in `size` bytes.
///
/// # Safety
///
/// As for [`input`], for `size` bytes.
pub(crate) unsafe fn memory<'a, T>(pointer: *const T, size: usize) -> Result<&'a [Word], Error> {
    let pointer = pointer.cast::<Word>();
    check(pointer)?;
    // SAFETY: checked above, and promised by the caller. Any bits are a valid `Word`.
    Ok(unsafe { core::slice::from_raw_parts(pointer, size.min(isize::MAX as usize) / size_of::<Word>()) })
}

/// `len` items, which may be at null if there are none. More than `most` is `too_many`, before any is read.
///
/// # Safety
///
/// As for [`input`], for `len` items.
pub(crate) unsafe fn items<'a, T>(
    pointer: *const T,
    len: usize,
    most: usize,
    too_many: Error,
) -> Result<&'a [T], Error> {
    if len > most {
        return Err(too_many);
    }
    let pointer = if len == 0 { core::ptr::dangling() } else { pointer };
    check(pointer)?;
    // SAFETY: checked above, and promised by the caller.
    Ok(unsafe { core::slice::from_raw_parts(pointer, len) })
}
