//! How much: a limit, a burst or a queue.

use super::reader::{Fraction, Reader};
use crate::types::Error;

// Lists of words are strings, not arrays of them, so that the library holds no addresses.
const NOUNS: &[u8] = b"permit r req request call op operation event message msg token hit query queries attempt \
    time x connection conn packet";
const BYTES: &[u8] = b"b byte kb kilobyte mb megabyte gb gigabyte tb terabyte";
const BINARY_BYTES: &[u8] = b"kib kibibyte mib mebibyte gib gibibyte tib tebibyte";
const BITS: &[u8] = b"bit bps kbit kbps mbit mbps gbit gbps kibit mibit gibit kilobit megabit gigabit";

#[derive(Clone, Copy)]
pub(super) struct Amount {
    pub(super) number: Fraction,
    /// Whether what it counts is called permits.
    pub(super) of_permits: bool,
}

/// A number, its scale and what it counts: `10`, `1.5k requests`, `10 MiB`.
pub(super) fn read_amount(reader: &mut Reader<'_>, too_large: Error) -> Result<Amount, Error> {
    let number = reader.take_number(too_large)?.ok_or(Error::Text)?;
    let mut of_permits = false;
    match reader.word() {
        [] => return Ok(Amount { number, of_permits }),
        // By convention these spellings are bits, though many mean bytes by them.
        [b'K' | b'M' | b'G' | b'T', b'b'] | [b'K' | b'M' | b'G' | b'T', b'i', b'b'] => return Err(Error::TextBits),
        _ if reader.take_word(BITS).is_some() => return Err(Error::TextBits),
        _ => {}
    }
    let scale = if let Some(position) = reader.take_word(BYTES) {
        1000u64.wrapping_pow(position / 2)
    } else if let Some(position) = reader.take_word(BINARY_BYTES) {
        1024u64.wrapping_pow(position / 2 + 1)
    } else {
        let scale =
            reader.take_word(b"k thousand m million g billion").map_or(1, |at| 1000u64.wrapping_pow(at / 2 + 1));
        of_permits = take_noun(reader);
        scale
    };
    Ok(Amount { number: number.times(scale).ok_or(too_large)?, of_permits })
}

/// Reads what is counted, if that is next, and tells whether it is permits.
pub(super) fn take_noun(reader: &mut Reader<'_>) -> bool {
    reader.take_word(NOUNS) == Some(0)
}

/// Reads `unlimited` or another way to say it, if one is next. `none` and `off` could also mean that nothing passes.
pub(super) fn take_unlimited(reader: &mut Reader<'_>) -> Result<bool, Error> {
    match reader.take_word(b"no unlimited nolimit inf infinite infinity") {
        None => Ok(reader.take_sign("\u{221e}".as_bytes())),
        Some(0) => {
            let start = reader.blame();
            reader.skip_hyphens();
            let is_limit = reader.take_word(b"limit").is_some();
            reader.set_blame(start);
            if is_limit { Ok(true) } else { Err(Error::Text) }
        }
        Some(_) => Ok(true),
    }
}
