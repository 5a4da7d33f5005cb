//! The name of a key on the server.

use super::quota::Remote;
use crate::algorithm::Fields;
use crate::math::divide;
use crate::table::MAX_KEY_LEN;
use crate::text::Writer;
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
        let mut name = Writer::new(name);
        name.put(prefix)?;
        name.put(&[b'|', FORMAT, if is_bucket { b'b' } else { b'w' }])?;
        put_number(&mut name, quota.limit)?;
        name.put(b"/")?;
        put_number(&mut name, quota.period_ns)?;
        if quota.is_aligned() {
            name.put(if quota.utc_offset_s < 0 { b"@-" } else { b"@" })?;
            name.digits(divide(quota.utc_offset_s.unsigned_abs().into(), 60).0 as u64)?;
        }
        if is_bucket && quota.burst != 0 && quota.burst != quota.limit {
            name.put(b"+")?;
            put_number(&mut name, quota.burst)?;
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
        Ok(name.length())
    }
}

/// In decimal, with trailing zeros as an exponent, since every key on the server carries these bytes.
fn put_number(name: &mut Writer<'_>, mut value: u64) -> Result<(), Error> {
    let mut zeros = 0;
    while let (shorter @ 1.., 0) = divide(value.into(), 10) {
        (value, zeros) = (shorter as u64, zeros + 1);
    }
    name.digits(value)?;
    if zeros != 0 {
        name.put(b"e")?;
        name.digits(zeros)?;
    }
    Ok(())
}
