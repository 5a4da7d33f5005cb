//! The words and numbers of a quota's text.

use crate::math::divide;
use crate::types::Error;

/// An exact number, in lowest terms.
#[derive(Clone, Copy)]
pub(super) struct Fraction {
    pub(super) numerator: u64,
    pub(super) denominator: u64,
}

impl Fraction {
    pub(super) const ONE: Self = Self { numerator: 1, denominator: 1 };

    /// The product, unless it overflows.
    pub(super) fn times(mut self, mut factor: u64) -> Option<Self> {
        for part in [&mut factor, &mut self.numerator] {
            if self.denominator == 1 {
                break;
            }
            let (mut common, mut other) = (u128::from(self.denominator), u128::from(*part));
            while other != 0 {
                (common, other) = (other, divide(common, other).1);
            }
            for value in [&mut self.denominator, part] {
                *value = divide((*value).into(), common).0 as u64;
            }
        }
        Some(Self { numerator: self.numerator.checked_mul(factor)?, ..self })
    }

    pub(super) fn whole_part(self) -> u64 {
        divide(self.numerator.into(), self.denominator.into()).0 as u64
    }

    pub(super) fn whole(self) -> Result<u64, Error> {
        if self.denominator == 1 { Ok(self.numerator) } else { Err(Error::TextFraction) }
    }
}

fn is_space(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t' | b'\r' | b'\n')
}

fn digits(text: &[u8]) -> usize {
    text.iter().take_while(|byte| byte.is_ascii_digit()).count()
}

fn after(text: &[u8], count: usize) -> &[u8] {
    text.get(count..).unwrap_or_default()
}

/// A place in a text whose typography has been made [plain](super::typography).
pub(super) struct Reader<'a> {
    length: usize,
    rest: &'a [u8],
    /// How much was left at the start of the last thing that was looked at.
    left_at_blame: usize,
}

impl<'a> Reader<'a> {
    pub(super) fn new(text: &'a [u8]) -> Self {
        Self { length: text.len(), rest: text, left_at_blame: text.len() }
    }

    /// Where an error should point.
    pub(super) fn blame(&self) -> usize {
        self.length.wrapping_sub(self.left_at_blame)
    }

    /// Points an error back at a place that [`blame`](Self::blame) gave.
    pub(super) fn set_blame(&mut self, at: usize) {
        self.left_at_blame = self.length.wrapping_sub(at);
    }

    /// Skips spaces, and `also`. Quotes count as spaces, since files of environment variables often keep them.
    #[inline]
    fn skip(&mut self, also: &[u8]) {
        // Most texts have nothing to skip.
        if self.rest.first().is_some_and(|first| !matches!(first, b'/'..=b'9' | b'a'..=b'z')) {
            self.skip_all(also);
        }
        self.left_at_blame = self.rest.len();
    }

    #[inline(never)]
    fn skip_all(&mut self, also: &[u8]) {
        while let [first, rest @ ..] = self.rest
            && (is_space(*first) || matches!(first, b'"' | b'\'' | b'`') || also.iter().any(|byte| byte == first))
        {
            self.rest = rest;
        }
    }

    pub(super) fn skip_punctuation(&mut self) {
        self.skip(b":=");
    }

    pub(super) fn skip_hyphens(&mut self) {
        self.skip(b"-_");
    }

    /// Whether only punctuation is left. It skips what there is.
    pub(super) fn at_end(&mut self) -> bool {
        self.skip(b",;().");
        self.rest.is_empty()
    }

    pub(super) fn at_digit(&self) -> bool {
        self.rest.first().is_some_and(u8::is_ascii_digit)
    }

    /// Reads `sign`, if it is next.
    #[inline]
    pub(super) fn take_sign(&mut self, sign: &[u8]) -> bool {
        self.skip(b"");
        self.rest.strip_prefix(sign).map(|rest| self.rest = rest).is_some()
    }

    /// The next word, which stays unread.
    pub(super) fn word(&mut self) -> &'a [u8] {
        self.skip(b"");
        let micro_sign = if matches!(self.rest, [0xC2, 0xB5, ..] | [0xCE, 0xBC, ..]) { 2 } else { 0 };
        let letters = after(self.rest, micro_sign).iter().take_while(|byte| byte.is_ascii_alphabetic()).count();
        self.rest.get(..micro_sign + letters).unwrap_or_default()
    }

    /// Reads the next word if it is in `list`, in any case and perhaps in the plural, and gives its position there.
    pub(super) fn take_word(&mut self, list: &[u8]) -> Option<u32> {
        let word = Some(self.word()).filter(|word| !word.is_empty())?;
        // A single letter has no plural: `ms` is not minutes.
        let singular = match word {
            [stem @ .., b's' | b'S'] if stem.len() > 1 => stem,
            _ => word,
        };
        let fits = |entry: &[u8]| entry.eq_ignore_ascii_case(word) || entry.eq_ignore_ascii_case(singular);
        let position = list.split(|&byte| byte == b' ').position(fits)?;
        self.rest = after(self.rest, word.len());
        Some(position as u32)
    }

    /// Reads the digits that are next, and gives how many there are and their value, unless that overflows.
    pub(super) fn take_integer(&mut self) -> Option<(usize, u64)> {
        self.skip(b"");
        Some((digits(self.rest), self.take_digits(0)?))
    }

    /// Reads a number such as `7`, `1,000`, `1 000`, `2.5`, `0,5` or `1e6`, if one is next.
    pub(super) fn take_number(&mut self, too_large: Error) -> Result<Option<Fraction>, Error> {
        self.skip(b"");
        let leading = digits(self.rest);
        if leading == 0 && !matches!(self.rest, [b'.', b'0'..=b'9', ..]) {
            return Ok(None);
        }
        let may_be_grouped = matches!(leading, 1..=3) && self.rest.first() != Some(&b'0');
        let mut number = Fraction { numerator: self.take_digits(0).ok_or(too_large)?, denominator: 1 };
        let mut grouped = false;
        while let [separator, group @ ..] = self.rest
            && may_be_grouped
            && (is_space(*separator) || matches!(separator, b',' | b'_' | b'\''))
            && digits(group) == 3
        {
            self.rest = group;
            (number.numerator, grouped) = (self.take_digits(number.numerator).ok_or(too_large)?, true);
        }
        if let [point @ (b'.' | b','), decimals @ ..] = self.rest
            && let places @ 1.. = digits(decimals)
        {
            // Here the mark might just as well separate thousands.
            let like_thousands = places == 3 && number.numerator != 0 && (*point == b',' || may_be_grouped && !grouped);
            self.rest = decimals;
            number.numerator = self.take_digits(number.numerator).ok_or(too_large)?;
            number.denominator = 10u64.checked_pow(places as u32).ok_or(too_large)?;
            if like_thousands || grouped && *point == b',' || matches!(self.rest, [b'.' | b',', b'0'..=b'9', ..]) {
                return Err(Error::TextNumber);
            }
        }
        self.take_exponent(number).map(Some).ok_or(too_large)
    }

    fn take_exponent(&mut self, number: Fraction) -> Option<Fraction> {
        let (sign_and_e, negative) = match self.rest {
            [b'e' | b'E', b'0'..=b'9', ..] => (1, false),
            [b'e' | b'E', sign @ (b'+' | b'-'), b'0'..=b'9', ..] => (2, *sign == b'-'),
            _ => return number.times(1),
        };
        self.rest = after(self.rest, sign_and_e);
        let power = 10u64.checked_pow(self.take_digits(0)?.try_into().ok()?)?;
        if negative {
            Fraction { denominator: number.denominator.checked_mul(power)?, ..number }.times(1)
        } else {
            number.times(power)
        }
    }

    /// `value`, with the next digits written after it.
    fn take_digits(&mut self, mut value: u64) -> Option<u64> {
        while let [digit @ b'0'..=b'9', rest @ ..] = self.rest {
            (value, self.rest) = (value.checked_mul(10)?.checked_add(u64::from(digit - b'0'))?, rest);
        }
        Some(value)
    }
}
