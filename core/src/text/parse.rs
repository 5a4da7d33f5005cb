//! Quotas as people type them.

use super::grammar::Grammar;
use super::typography;
use crate::types::{Algorithm, Error, Quota};
use core::fmt;
use core::str::FromStr;

/// The longest text of a quota, in bytes.
pub const MAX_TEXT_LEN: usize = 256;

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
    /// Reads a quota such as `100/s`, `5 per 15m`, `10MiB/s burst 1MiB`, `1000/day UTC` or `unlimited`.
    ///
    /// The text gives the numbers, and you name the algorithm. Permits are just a number. Letter case, spaces and the
    /// spelling of units do not matter. Text that could mean two things, such as `1.000/s` or `10Mb/s`, is an error.
    /// So is text that names another algorithm, as `5/15m sliding window` can. To let the text choose, use
    /// [`str::parse`].
    ///
    /// ```
    /// use pawl_core::{Algorithm, MINUTE, Quota};
    ///
    /// let quota = Quota::parse(Algorithm::SlidingWindow, "5 per 15 minutes");
    /// assert_eq!(quota, Ok(Quota::sliding_window(5, 15 * MINUTE)));
    /// ```
    pub fn parse(algorithm: Algorithm, text: impl AsRef<[u8]>) -> Result<Self, ParseError> {
        parse(Some(algorithm), text.as_ref())
    }

    /// What [`str::parse`] reads, from bytes that need not be UTF-8.
    pub fn parse_any(text: impl AsRef<[u8]>) -> Result<Self, ParseError> {
        parse(None, text.as_ref())
    }
}

/// Reads as [`Quota::parse`] does, for the algorithm that the text names.
///
/// Text that names none is a fixed window if it has months or an alignment, and else a token bucket.
///
/// ```
/// use pawl_core::{MINUTE, MONTH, Quota, SECOND};
///
/// assert_eq!("100/s".parse(), Ok(Quota::token_bucket(100, SECOND)));
/// assert_eq!("5/15m sliding window".parse(), Ok(Quota::sliding_window(5, 15 * MINUTE)));
/// assert_eq!("1000/month".parse(), Ok(Quota::fixed_window(1000, MONTH)));
/// assert_eq!("8 permits".parse(), Ok(Quota::permits(8)));
/// ```
impl FromStr for Quota {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        Self::parse_any(text)
    }
}

fn parse(algorithm: Option<Algorithm>, text: &[u8]) -> Result<Quota, ParseError> {
    if text.len() > MAX_TEXT_LEN {
        return Err(ParseError { error: Error::TextTooLong, at: MAX_TEXT_LEN });
    }
    let mut room;
    let plain = if text.iter().all(u8::is_ascii) {
        text
    } else {
        room = [0; MAX_TEXT_LEN];
        typography::make_plain(text, &mut room)
    };
    // The algorithm is settled first, so that an error is about the one that the writer meant.
    let algorithm = algorithm.unwrap_or_else(|| Grammar::algorithm_of(plain));
    let quota = Grammar::read(algorithm, plain)
        .map_err(|(error, at)| ParseError { error, at: typography::original_place(text, at) })?;
    quota.checked().map_err(|error| ParseError { error, at: 0 })
}
