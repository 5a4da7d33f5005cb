//! Units of time, and offsets from UTC.

use super::reader::Reader;
use crate::math::divide;
use crate::types::{DAY, Error, HOUR, MILLISECOND, MINUTE, SECOND, WEEK};

#[derive(Clone, Copy)]
pub(super) enum Unit {
    Nanoseconds(u64),
    Months(u64),
}

/// `s`, `minutes`, `year`.
pub(super) fn read_unit(reader: &mut Reader<'_>) -> Result<Unit, Error> {
    // Three spellings of each, with the usual units first.
    const UNITS: &[u8] = "s sec second m min minute h hr hour d dy day w wk week \
        ms msec millisecond us usec microsecond \u{b5}s \u{3bc}s micro ns nsec nanosecond \
        mo mth month qtr quarter yr year"
        .as_bytes();
    const LENGTHS: [u64; 9] = [SECOND, MINUTE, HOUR, DAY, WEEK, MILLISECOND, 1000, 1000, 1];
    const MONTHS: [u8; 7] = [1, 1, 1, 3, 3, 12, 12];
    let position = reader.take_word(UNITS).ok_or(Error::TextPeriod)? as usize;
    match position.checked_sub(3 * LENGTHS.len()) {
        None => LENGTHS.get(position / 3).map(|&length| Unit::Nanoseconds(length)),
        Some(position) => MONTHS.get(position).map(|&months| Unit::Months(months.into())),
    }
    .ok_or(Error::TextPeriod)
}

/// A word that is a whole period: `rps`, `daily`.
pub(super) fn read_frequency(reader: &mut Reader<'_>) -> Result<Unit, Error> {
    const WORDS: &[u8] =
        b"rps qps tps hz rpm qpm tpm rph hourly rpd tpd daily weekly monthly quarterly yearly annually";
    Ok(match reader.take_word(WORDS) {
        Some(0..4) => Unit::Nanoseconds(SECOND),
        Some(4..7) => Unit::Nanoseconds(MINUTE),
        Some(7..9) => Unit::Nanoseconds(HOUR),
        Some(9..12) => Unit::Nanoseconds(DAY),
        Some(12) => Unit::Nanoseconds(WEEK),
        Some(13) => Unit::Months(1),
        Some(14) => Unit::Months(3),
        Some(_) => Unit::Months(12),
        // The text goes on as though it had given a period.
        None if reader.word().is_empty() || reader.take_word(b"burst fixed sliding aligned utc gmt").is_some() => {
            return Err(Error::TextPeriod);
        }
        None => return Err(Error::Text),
    })
}

/// What follows `UTC`, in seconds east of it: nothing, `-8`, `+05:30` or `+0530`.
pub(super) fn read_utc_offset(reader: &mut Reader<'_>) -> Result<i32, Error> {
    let is_west = reader.take_sign(b"-");
    if !is_west && !reader.take_sign(b"+") {
        return Ok(0);
    }
    let start = reader.blame();
    let Some(minutes) = take_minutes(reader) else {
        reader.set_blame(start);
        return Err(Error::Alignment);
    };
    let seconds = minutes as i32 * 60;
    Ok(if is_west { -seconds } else { seconds })
}

/// Reads `8`, `05:30` or `0530`, as a number of minutes.
fn take_minutes(reader: &mut Reader<'_>) -> Option<u32> {
    let (hours, minutes) = match reader.take_integer()? {
        (1..=2, hours) if reader.take_sign(b":") => {
            (hours, reader.take_integer().filter(|&(digits, _)| digits == 2)?.1)
        }
        (1..=2, hours) => (hours, 0),
        (4, both) => {
            let (hours, minutes) = divide(both.into(), 100);
            (hours as u64, minutes as u64)
        }
        _ => return None,
    };
    (minutes < 60).then(|| hours as u32 * 60 + minutes as u32)
}
