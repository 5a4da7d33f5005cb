//! Memory that shows a stray access: it ends where unmapped pages begin, and follows a canary.

use std::ptr::null_mut;

/// Wide enough for a wild index, and a multiple of every page size.
const GUARD: usize = 1 << 24;
const CANARY: [u8; 256] = [0xA5; 256];

pub struct Memory {
    mapping: *mut u8,
    start: *mut u8,
    pub size: usize,
}

impl Memory {
    /// A copy of `bytes`. It is 8-aligned if its size is.
    pub fn holding(bytes: &[u8]) -> Self {
        let (size, flags) = (bytes.len(), libc::MAP_PRIVATE | libc::MAP_ANON);
        let open = (size + CANARY.len()).next_multiple_of(1 << 16);
        assert!(open < GUARD);
        // SAFETY: a new mapping, of which only the `open` bytes before its middle are touched.
        unsafe {
            let mapping = libc::mmap(null_mut(), 2 * GUARD, libc::PROT_NONE, flags, -1, 0);
            assert_ne!(mapping, libc::MAP_FAILED);
            assert_eq!(libc::mprotect(mapping.byte_add(GUARD - open), open, libc::PROT_READ | libc::PROT_WRITE), 0);
            let start = mapping.cast::<u8>().add(GUARD - size);
            start.sub(CANARY.len()).copy_from(CANARY.as_ptr(), CANARY.len());
            start.copy_from(bytes.as_ptr(), size);
            Self { mapping: mapping.cast(), start, size }
        }
    }

    pub fn at<T>(&self) -> *mut T {
        self.start.cast()
    }

    /// What it holds now. This checks the canary.
    pub fn bytes(&self) -> Vec<u8> {
        // SAFETY: all of it is mapped, and no call is running.
        let all = unsafe { std::slice::from_raw_parts(self.start.sub(CANARY.len()), CANARY.len() + self.size) };
        all.strip_prefix(&CANARY).expect("a stray write").to_vec()
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        // SAFETY: it is this value's own mapping.
        unsafe { libc::munmap(self.mapping.cast(), 2 * GUARD) };
    }
}

/// Room for an output of plain numbers, between two more that must stay as they are.
pub struct Out<T>([T; 3]);

impl<T: Copy + PartialEq> Out<T> {
    fn poison() -> T {
        let mut value = std::mem::MaybeUninit::<T>::uninit();
        // SAFETY: any bits are valid numbers.
        unsafe {
            value.as_mut_ptr().write_bytes(CANARY[0], 1);
            value.assume_init()
        }
    }

    pub fn new() -> Self {
        Self([Self::poison(); 3])
    }

    pub fn at(&mut self) -> *mut T {
        self.0.as_mut_ptr().wrapping_add(1)
    }

    /// What was written, if anything.
    pub fn get(&self) -> Option<T> {
        let [before, value, after] = self.0;
        assert!([before, after] == [Self::poison(); 2], "a stray write");
        Some(value).filter(|&value| value != Self::poison())
    }
}
