//! Text into the caller's bytes. `core::fmt` would bring the C library panics and tables of addresses.

use crate::math::divide;
use crate::types::Error;

/// Each write fails with [`Error::TooSmall`] once the bytes run out.
pub(crate) struct Writer<'a> {
    bytes: &'a mut [u8],
    length: usize,
}

impl<'a> Writer<'a> {
    pub(crate) fn new(bytes: &'a mut [u8]) -> Self {
        Self { bytes, length: 0 }
    }

    /// How many bytes have been written.
    pub(crate) fn length(&self) -> usize {
        self.length
    }

    pub(crate) fn put(&mut self, part: &[u8]) -> Result<(), Error> {
        for &byte in part {
            *self.bytes.get_mut(self.length).ok_or(Error::TooSmall)? = byte;
            self.length += 1;
        }
        Ok(())
    }

    /// Writes `value` in decimal.
    pub(crate) fn digits(&mut self, mut value: u64) -> Result<(), Error> {
        let start = self.length;
        loop {
            let (rest, digit) = divide(value.into(), 10);
            self.put(&[b'0' + digit as u8])?;
            value = rest as u64;
            if value == 0 {
                self.bytes.get_mut(start..self.length).unwrap_or_default().reverse();
                return Ok(());
            }
        }
    }
}
