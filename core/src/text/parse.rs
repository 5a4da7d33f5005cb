//! Quotas as people type them.

use super::reader::{Fraction, Reader};
use crate::math::divide;
use crate::types::{Algorithm, Error, HOUR, MILLISECOND, MINUTE, Quota, SECOND};
use core::fmt;

/// The longest text of a quota, in bytes.
pub const MAX_TEXT_LEN: usize = 256;

// Lists of words are strings, not arrays of them, so that the library holds no addresses.
const NOUNS: &[u8] = b"r req request call op operation event message msg token hit query queries attempt time x \
    permit connection conn packet";
const BYTES: &[u8] = b"b byte kb kilobyte mb megabyte gb gigabyte tb terabyte";
const BINARY_BYTES: &[u8] = b"kib kibibyte mib mebibyte gib gibibyte tib tebibyte";
const BITS: &[u8] = b"bit bps kbit kbps mbit mbps gbit gbps kibit mibit gibit kilobit megabit gigabit";

/// Why a text is not a quota.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ParseError {
    /// The cause.
    pub error: Error,
    /// The byte at which the trouble starts.
    pub at: usize,
}

impl fmt::Display for ParseError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} (at byte {})", self.error, self.at)
    }
}

impl core::error::Error for ParseError {}

impl Quota {
    /// Reads a quota such as `100/s`, `5 per 15m` or `10MiB/s burst 1MiB`. Permits are just a number.
    ///
    /// The text gives the numbers, and you name the algorithm. Letter case, spaces and the spelling of units do not
    /// matter. Text that could mean two things, such as `1.000/s` or `10Mb/s`, is an error. So is text that names
    /// another algorithm, as `5/15m sliding window` can.
    ///
    /// ```
    /// use pawl_core::{Algorithm, MINUTE, Quota};
    ///
    /// let quota = Quota::parse(Algorithm::SlidingWindow, "5 per 15 minutes");
    /// assert_eq!(quota, Ok(Quota::sliding_window(5, 15 * MINUTE)));
    /// ```
    pub fn parse(algorithm: Algorithm, text: impl AsRef<[u8]>) -> Result<Self, ParseError> {
        parse(algorithm, text.as_ref())
    }
}

fn parse(algorithm: Algorithm, text: &[u8]) -> Result<Quota, ParseError> {
    if text.len() > MAX_TEXT_LEN {
        return Err(ParseError { error: Error::TextTooLong, at: MAX_TEXT_LEN });
    }
    let mut reader = Reader::new(text);
    let quota = read_quota(&mut reader, algorithm).map_err(|error| ParseError { error, at: reader.blame() })?;
    quota.checked().map_err(|error| ParseError { error, at: 0 })
}

fn read_quota(reader: &mut Reader<'_>, algorithm: Algorithm) -> Result<Quota, Error> {
    let amount = read_amount(reader, Error::Limit)?;
    let mut quota = Quota { algorithm, limit: amount.numerator, period_ns: 0, burst: 0, queue: 0 };
    if amount.denominator != 1 && algorithm != Algorithm::TokenBucket {
        return Err(Error::TextFraction);
    }
    if algorithm == Algorithm::Permits {
        return if reader.at_end() { Ok(quota) } else { Err(Error::TextOption) };
    }
    // 2.5 a second is 5 in 2 seconds, exactly, but it still saves up only one second's worth.
    quota.period_ns = read_period(reader)?.checked_mul(amount.denominator).ok_or(Error::TextPeriod)?;
    let default_burst = if amount.denominator == 1 { 0 } else { amount.whole_part().max(1) };

    while !reader.at_end() {
        reader.take_word(b"with and");
        if take_algorithm(reader, algorithm)? {
            continue;
        }
        let is_burst = reader.take_word(b"burst queue").ok_or(Error::Text)? == 0;
        let field = if is_burst { &mut quota.burst } else { &mut quota.queue };
        if *field != 0 || algorithm != Algorithm::TokenBucket {
            return Err(Error::TextOption);
        }
        reader.take_word(b"of");
        reader.skip_punctuation();
        // To some, 0 would mean none at all, and to others the default.
        *field = Some(read_amount(reader, Error::Burst)?.whole()?).filter(|&n| n != 0).ok_or(Error::TextOption)?;
    }
    Ok(if quota.burst == 0 { quota.with_burst(default_burst) } else { quota })
}

/// The words that can start an algorithm's name, and the one that may follow them.
fn names(algorithm: Algorithm) -> (&'static [u8], &'static [u8]) {
    match algorithm {
        // In `5 token bucket`, the amount has taken `token` as its noun.
        Algorithm::TokenBucket => (b"token tokenbucket bucket", b"bucket"),
        Algorithm::FixedWindow => (b"fixed fixedwindow", b"window"),
        Algorithm::SlidingWindow => (b"sliding slidingwindow", b"window"),
        Algorithm::Permits => (b"", b""),
    }
}

/// Reads a name of `algorithm`, if one is next. That of another is an error.
fn take_algorithm(reader: &mut Reader<'_>, algorithm: Algorithm) -> Result<bool, Error> {
    let mut all = (0..u32::MAX).map_while(|number| Algorithm::from_number(number).ok());
    match all.find(|&named| !names(named).0.is_empty() && reader.take_word(names(named).0).is_some()) {
        None => Ok(false),
        Some(named) if named != algorithm => Err(Error::TextAlgorithm),
        Some(_) => {
            reader.skip_hyphens();
            reader.take_word(names(algorithm).1);
            Ok(true)
        }
    }
}

/// A number, its scale and what it counts: `10`, `1.5k requests`, `10 MiB`.
fn read_amount(reader: &mut Reader<'_>, too_large: Error) -> Result<Fraction, Error> {
    let number = reader.take_number(too_large)?.ok_or(Error::Text)?;
    match reader.word() {
        [] => return Ok(number),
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
        reader.take_word(NOUNS);
        scale
    };
    number.times(scale).ok_or(too_large)
}

/// `/s`, `per 15 minutes`, `every 1h30m`, `rps`.
fn read_period(reader: &mut Reader<'_>) -> Result<u64, Error> {
    if !reader.take_slash() && reader.take_word(b"per every each in a an").is_none() {
        return match reader.take_word(b"rps qps tps hz rpm qpm tpm rph rpd tpd") {
            Some(0..4) => Ok(SECOND),
            Some(4..7) => Ok(MINUTE),
            Some(7) => Ok(HOUR),
            Some(_) => Ok(24 * HOUR),
            None if reader.word().is_empty() || reader.take_word(b"burst fixed sliding").is_some() => {
                Err(Error::TextPeriod)
            }
            None => Err(Error::Text),
        };
    }
    let mut number = reader.take_number(Error::TextPeriod)?.or(Some(Fraction::ONE));
    let mut period = 0u64;
    while let Some(count) = number {
        let part = count.times(read_time_unit(reader)?).ok_or(Error::TextPeriod)?.whole()?;
        period = period.checked_add(part).ok_or(Error::TextPeriod)?;
        number = reader.take_number(Error::TextPeriod)?;
    }
    Ok(period)
}

fn read_time_unit(reader: &mut Reader<'_>) -> Result<u64, Error> {
    // Three spellings of each, with the usual units first.
    const UNITS: &[u8] = "s sec second m min minute h hr hour d dy day w wk week \
        ms msec millisecond us usec microsecond \u{b5}s \u{3bc}s micro ns nsec nanosecond"
        .as_bytes();
    const LENGTHS: [u64; 9] = [SECOND, MINUTE, HOUR, 24 * HOUR, 7 * 24 * HOUR, MILLISECOND, 1000, 1000, 1];
    reader.take_word(UNITS).and_then(|position| LENGTHS.get(position as usize / 3).copied()).ok_or(Error::TextPeriod)
}

impl Fraction {
    fn whole_part(self) -> u64 {
        divide(self.numerator.into(), self.denominator.into()).0 as u64
    }

    fn whole(self) -> Result<u64, Error> {
        if self.denominator == 1 { Ok(self.numerator) } else { Err(Error::TextFraction) }
    }
}
