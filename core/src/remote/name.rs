//! The name of a key on the server.

use super::quota::Remote;
use crate::algorithm::Fields;
use crate::math::divide;
use crate::table::MAX_KEY_LEN;
use crate::types::{Algorithm, Error};

/// The version of the names and values on the server. It covers the epoch and the size of a tick.
const FORMAT: u8 = b'1';

impl Remote {
    /// Writes the server's name for `key` into `name`, and returns its length.
    ///
    /// Two quotas would read one count differently, so the name holds all that gives it its meaning.
    pub fn name(&self, prefix: &[u8], key: &[u8], name: &mut [u8]) -> Result<usize, Error> {
        let quota = self.0.quota(self.algorithm()?);
        let is_bucket = quota.algorithm == Algorithm::TokenBucket;
        if key.len() > MAX_KEY_LEN {
            return Err(Error::KeyTooLong);
        }
        if prefix.iter().any(|byte| matches!(byte, b'|' | b'{' | b'}')) {
            return Err(Error::Prefix);
        }
        let mut name = Name { bytes: name, length: 0 };
        name.put(prefix)?;
        name.put(&[b'|', FORMAT, if is_bucket { b'b' } else { b'w' }])?;
        name.number(quota.limit)?;
        name.put(b"/")?;
        name.number(quota.period_ns)?;
        if is_bucket && quota.burst != 0 && quota.burst != quota.limit {
            name.put(b"+")?;
            name.number(quota.burst)?;
        }
        name.put(b"|")?;
        for &byte in key {
            // Braces would choose the key's slot in a cluster.
            match byte {
                b'{' => name.put(b"%7B"),
                b'}' => name.put(b"%7D"),
                b'%' => name.put(b"%25"),
                _ => name.put(&[byte]),
            }?;
        }
        Ok(name.length)
    }
}

struct Name<'a> {
    bytes: &'a mut [u8],
    length: usize,
}

impl Name<'_> {
    fn put(&mut self, part: &[u8]) -> Result<(), Error> {
        for &byte in part {
            *self.bytes.get_mut(self.length).ok_or(Error::TooSmall)? = byte;
            self.length += 1;
        }
        Ok(())
    }

    /// In decimal, with trailing zeros as an exponent, since every key on the server carries these bytes.
    fn number(&mut self, mut value: u64) -> Result<(), Error> {
        let mut zeros = 0;
        while let (shorter @ 1.., 0) = divide(value.into(), 10) {
            (value, zeros) = (shorter as u64, zeros + 1);
        }
        self.digits(value)?;
        if zeros != 0 {
            self.put(b"e")?;
            self.digits(zeros)?;
        }
        Ok(())
    }

    fn digits(&mut self, mut value: u64) -> Result<(), Error> {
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
