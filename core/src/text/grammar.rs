//! The parts of a quota's text, their order, and the algorithms that they suit.

use super::amount::{Amount, read_amount, take_noun, take_unlimited};
use super::period::{Unit, read_frequency, read_unit, read_utc_offset};
use super::reader::{Fraction, Reader};
use crate::types::{Algorithm, Error, MONTH, Quota};

pub(super) struct Grammar<'a> {
    reader: Reader<'a>,
    quota: Quota,
    /// Whether the text may still choose the algorithm. Until it has, the parts of every algorithm are allowed.
    is_open: bool,
}

impl<'a> Grammar<'a> {
    fn new(algorithm: Algorithm, text: &'a [u8], is_open: bool) -> Self {
        Self { reader: Reader::new(text), quota: Quota { algorithm, ..Quota::token_bucket(0, 0) }, is_open }
    }

    /// The quota of `algorithm` that `text` states, or an error and its byte. Its numbers have yet to be checked.
    pub(super) fn read(algorithm: Algorithm, text: &'a [u8]) -> Result<Quota, (Error, usize)> {
        let mut grammar = Self::new(algorithm, text, false);
        grammar.read_quota().map(|()| grammar.quota).map_err(|error| (error, grammar.reader.blame()))
    }

    /// The algorithm that `text` names or implies, as far as it can be read.
    pub(super) fn algorithm_of(text: &'a [u8]) -> Algorithm {
        let mut grammar = Self::new(Algorithm::TokenBucket, text, true);
        _ = grammar.read_quota();
        grammar.quota.algorithm
    }

    /// Takes note of a part that only a bucket has.
    fn needs_bucket(&self, otherwise: Error) -> Result<(), Error> {
        if self.is_open || self.quota.algorithm == Algorithm::TokenBucket { Ok(()) } else { Err(otherwise) }
    }

    /// Takes note of a part that only a fixed window has.
    fn needs_fixed_window(&mut self, otherwise: Error) -> Result<(), Error> {
        if self.is_open {
            self.quota.algorithm = Algorithm::FixedWindow;
        }
        if self.quota.algorithm == Algorithm::FixedWindow { Ok(()) } else { Err(otherwise) }
    }

    /// Takes note that the text names `algorithm`.
    fn names(&mut self, algorithm: Algorithm) -> Result<(), Error> {
        if self.is_open {
            (self.quota.algorithm, self.is_open) = (algorithm, false);
        }
        if self.quota.algorithm == algorithm { Ok(()) } else { Err(Error::TextAlgorithm) }
    }

    fn align(&mut self) -> Result<(), Error> {
        self.quota.aligned = true;
        self.needs_fixed_window(Error::TextOption)
    }

    fn read_quota(&mut self) -> Result<(), Error> {
        // Most texts start with their number.
        if !self.reader.at_digit() {
            self.skip_label()?;
            if take_unlimited(&mut self.reader)? {
                self.quota.unlimited = true;
                if take_noun(&mut self.reader) {
                    self.names(Algorithm::Permits)?;
                }
                return self.read_options();
            }
        }
        let Amount { number, of_permits } = read_amount(&mut self.reader, Error::Limit)?;
        self.quota.limit = number.numerator;
        if self.is_open && of_permits && self.reader.at_end() {
            return self.names(Algorithm::Permits);
        }
        if number.denominator != 1 {
            self.needs_bucket(Error::TextFraction)?;
        }
        if self.quota.algorithm == Algorithm::Permits {
            return if self.reader.at_end() { Ok(()) } else { Err(Error::TextOption) };
        }
        // 2.5 a second is 5 in 2 seconds, exactly, but it still saves up only one second's worth.
        self.quota.period_ns = self.read_period()?.checked_mul(number.denominator).ok_or(Error::TextPeriod)?;
        self.read_options()?;
        if self.quota.burst == 0 && number.denominator != 1 {
            self.quota.burst = number.whole_part().max(1);
        }
        Ok(())
    }

    /// `rate=`, `limit:`, `rate-limit`.
    fn skip_label(&mut self) -> Result<(), Error> {
        while self.reader.take_word(b"rate limit ratelimit").is_some() {
            // Before a number, a hyphen would be a minus.
            if (self.reader.take_sign(b"-") || self.reader.take_sign(b"_")) && self.reader.word().is_empty() {
                return Err(Error::Text);
            }
            self.reader.skip_punctuation();
        }
        Ok(())
    }

    /// `/s`, `per 15 minutes`, `every 1h30m`, `per calendar month`, `-H`, `rps`.
    fn read_period(&mut self) -> Result<u64, Error> {
        let unit = if self.reader.take_sign(b"/") || self.reader.take_word(b"per every each in a an").is_some() {
            return self.read_length();
        } else if self.reader.take_sign(b"-") {
            // No count may follow, since `5-10s` looks like a range.
            read_unit(&mut self.reader)?
        } else {
            read_frequency(&mut self.reader)?
        };
        self.length_of(Fraction::ONE, unit)
    }

    /// `s`, `15 minutes`, `1h30m`, `3 calendar months`.
    fn read_length(&mut self) -> Result<u64, Error> {
        let mut number = self.reader.take_number(Error::TextPeriod)?.or(Some(Fraction::ONE));
        let (mut period, mut in_months) = (0u64, None);
        while let Some(count) = number {
            if self.reader.take_word(b"calendar").is_some() {
                self.align()?;
            }
            let unit = read_unit(&mut self.reader)?;
            let is_months = matches!(unit, Unit::Months(_));
            // Months vary in length, so they add up only with each other.
            if *in_months.get_or_insert(is_months) != is_months {
                return Err(Error::TextPeriod);
            }
            period = period.checked_add(self.length_of(count, unit)?).ok_or(Error::TextPeriod)?;
            number = self.reader.take_number(Error::TextPeriod)?;
        }
        Ok(period)
    }

    fn length_of(&mut self, count: Fraction, unit: Unit) -> Result<u64, Error> {
        let (factor, step) = match unit {
            Unit::Nanoseconds(length) => (length, 1),
            Unit::Months(months) => self.needs_fixed_window(Error::TextPeriod).map(|()| (months, MONTH))?,
        };
        count.times(factor).ok_or(Error::TextPeriod)?.whole()?.checked_mul(step).ok_or(Error::TextPeriod)
    }

    /// A burst, a queue, an alignment and the algorithm's name, in any order.
    fn read_options(&mut self) -> Result<(), Error> {
        let mut has_offset = false;
        while !self.reader.at_end() {
            self.reader.take_word(b"with and in to");
            if let Some(algorithm) = take_algorithm(&mut self.reader) {
                self.names(algorithm)?;
                continue;
            }
            match self.reader.take_word(b"burst queue aligned utc gmt").ok_or(Error::Text)? {
                position @ 0..2 => self.read_bucket_option(position == 0)?,
                2 => self.align()?,
                _ if has_offset => return Err(Error::TextOption),
                _ => {
                    self.align()?;
                    (self.quota.utc_offset_s, has_offset) = (read_utc_offset(&mut self.reader)?, true);
                }
            }
        }
        Ok(())
    }

    /// What follows `burst` or `queue`.
    fn read_bucket_option(&mut self, is_burst: bool) -> Result<(), Error> {
        self.needs_bucket(Error::TextOption)?;
        let field = if is_burst { &mut self.quota.burst } else { &mut self.quota.queue };
        if *field != 0 || self.quota.unlimited {
            return Err(Error::TextOption);
        }
        self.reader.take_word(b"of");
        self.reader.skip_punctuation();
        *field = read_amount(&mut self.reader, Error::Burst)?.number.whole()?;
        // To some, 0 would mean none at all, and to others the default.
        if *field == 0 { Err(Error::TextOption) } else { Ok(()) }
    }
}

/// Reads an algorithm's name, if one is next.
fn take_algorithm(reader: &mut Reader<'_>) -> Option<Algorithm> {
    // In `burst 5 token bucket`, the amount has taken `token` as its noun.
    const FIRST_WORDS: &[u8] =
        b"token tokenbucket bucket fixed fixedwindow sliding slidingwindow slidingcounter slidingwindowcounter";
    let position = reader.take_word(FIRST_WORDS)?;
    let start = reader.blame();
    let mut take = |word: &[u8]| {
        reader.skip_hyphens();
        reader.take_word(word).is_some()
    };
    take(if position < 3 { b"bucket" } else { b"window" });
    let algorithm = match position {
        0..3 => Algorithm::TokenBucket,
        3..5 => Algorithm::FixedWindow,
        5..7 if !take(b"counter") => Algorithm::SlidingWindow,
        _ => Algorithm::SlidingCounter,
    };
    reader.set_blame(start);
    Some(algorithm)
}
