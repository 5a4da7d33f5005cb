//! Quotas as text: any spelling of a quota reads back exactly, and any other bytes give an error or a valid quota.

use crate::inputs::{self, few, wild};
use crate::memory::{Memory, Out};
use crate::random::{Pick, skewed, steps};
use crate::runner::{fuzz, note};
use crate::subject::status_text;
use pawl_core::{HOUR, MILLISECOND, MINUTE, SECOND};
use pawl_ffi::*;
use proptest::{collection::vec, prelude::*, sample::select};

const SCALES: &[(u64, &str)] = &[
    (1, ""),
    (1, "requests"),
    (1, "B"),
    (1000, "k"),
    (1000, "kB"),
    (1_000_000, "million calls"),
    (1_000_000_000, "GB"),
    (1_000_000_000_000, "terabytes"),
    (1 << 10, "KiB"),
    (1 << 20, "mebibytes"),
    (1 << 40, "TiB"),
];
const UNITS: &[(u64, &[&str])] = &[
    (7 * 24 * HOUR, &["w", "weeks"]),
    (24 * HOUR, &["d", "Day"]),
    (HOUR, &["h", "hrs"]),
    (MINUTE, &["m", "min", "MINUTES"]),
    (SECOND, &["s", "sec", "seconds"]),
    (MILLISECOND, &["ms", "msec"]),
    (1000, &["us", "\u{b5}s", "\u{3bc}s"]),
    (1, &["ns", "nanoseconds"]),
];
const PIECES: &str = "0 1 9 000 .5 ,5 , . _ ' \" / - + e e- e19 e-19 E3 18446744073709551615 1152921504606846977 k M \
    Mb bit MiB s m w per a rps burst queue with of = ( month year daily UTC +5:30 aligned calendar unlimited permits \
    sliding counter fixed rate= \u{b5} \u{a0} \u{2009} \u{feff} \u{201c} \u{2019} \u{2212} \u{221e} \u{ff11} \0";

/// The choices that decide how a quota is written. They are used in turn, and 0 is the plainest.
#[derive(Debug)]
struct Style(std::collections::VecDeque<u8>);

impl Style {
    fn one_of<T: Copy>(&mut self, choices: &[T]) -> T {
        self.0.rotate_left(1);
        choices[usize::from(self.0[0]) % choices.len()]
    }
}

fn space(style: &mut Style) -> &'static str {
    style.one_of(&["", " ", " ", "\t", "\u{a0}"])
}

/// `value` in digits, in groups of three, or with an exponent.
fn number(style: &mut Style, value: u64) -> String {
    let digits = value.to_string();
    match style.one_of(&[3, 3, 3, 0, 1, 2]) {
        0 => {
            let groups: Vec<_> = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
            groups.join(style.one_of(&[",", "_", " ", "'", "\u{2019}", "\u{202f}"]))
        }
        1 if value != 0 => {
            let short = digits.trim_end_matches('0');
            format!("{short}e{}", digits.len() - short.len())
        }
        // Three decimals could be thousands.
        2 if !matches!(digits.len(), 1 | 4) => format!("{}.{}E+{}", &digits[..1], &digits[1..], digits.len() - 1),
        _ => digits,
    }
}

fn amount(style: &mut Style, value: u64) -> String {
    let fitting: Vec<_> = SCALES.iter().filter(|(scale, _)| value.is_multiple_of(*scale)).collect();
    let (scale, name) = style.one_of(&fitting);
    format!("{}{}{name}", number(style, value / scale), space(style))
}

fn alignment(style: &mut Style, quota: pawl_quota) -> String {
    if quota.flags & PAWL_FLAG_ALIGNED == 0 {
        return String::new();
    }
    let sign = if quota.utc_offset_s < 0 { style.one_of(&["-", "\u{2212}"]) } else { "+" };
    let (zone, minutes) = (style.one_of(&["UTC", "gmt", "aligned to UTC"]), quota.utc_offset_s.abs() / 60);
    format!(" {zone}{sign}{:02}{}{:02}", minutes / 60, style.one_of(&[":", ""]), minutes % 60)
}

/// One of the many ways to write `quota`.
fn spell(style: &mut Style, quota: pawl_quota) -> String {
    let mut text = format!("{}{}", space(style), style.one_of(&["", "", "", "rate=", "\u{201c}"]));
    if quota.flags & PAWL_FLAG_UNLIMITED != 0 {
        return text + style.one_of(&["unlimited", "no limit", "\u{221e}"]) + &alignment(style, quota);
    }
    text += &amount(style, quota.limit);
    if quota.algorithm == PAWL_PERMITS {
        return text;
    }
    text += style.one_of(&["/", " / ", " per ", " EVERY ", " in "]);
    let mut rest = quota.period_ns;
    for &(length, names) in UNITS {
        if rest >= length && (rest.is_multiple_of(length) || style.one_of(&[false, false, false, true])) {
            let implied = quota.period_ns == length && style.one_of(&[false, true]);
            let count = if implied { String::new() } else { number(style, rest / length) };
            text += &format!("{count}{}{}{}", space(style), style.one_of(names), space(style));
            rest %= length;
        }
    }
    let mut options = [("burst", quota.burst), ("queue", quota.queue)];
    options.rotate_left(style.one_of(&[0, 1]));
    for (name, value) in options.into_iter().filter(|&(_, value)| value != 0) {
        let (before, after) = (style.one_of(&[" ", ", ", " with "]), style.one_of(&[" ", "=", " of "]));
        text += &format!("{before}{name}{after}{}", amount(style, value));
    }
    text + &alignment(style, quota)
}

/// Parses `text` where it ends at the guard.
fn parse(memory: &Memory, algorithm: u32, text: &[u8]) -> Result<pawl_quota, pawl_status> {
    note(format_args!("algorithm {algorithm}: \"{}\"", text.escape_ascii()));
    let (mut quota, mut error_at) = (Out::new(), Out::new());
    // SAFETY: the text is copied inside the memory, and the pointers are valid.
    let status = unsafe {
        let start = memory.at::<u8>().add(memory.size.checked_sub(text.len()).unwrap());
        start.copy_from(text.as_ptr(), text.len());
        pawl_quota_parse(algorithm, start.cast(), text.len(), quota.at(), error_at.at())
    };
    note(format_args!("    {}", status_text(status)));
    assert_eq!(status == PAWL_ERR_TEXT_TOO_LONG, text.len() > PAWL_MAX_TEXT_LEN);
    match (status, quota.get(), error_at.get()) {
        (PAWL_OK, Some(quota), None) => Ok(quota),
        (..0, None, Some(at)) if at <= text.len() => Err(status),
        outputs => panic!("{outputs:?}"),
    }
}

/// Formats `quota` into the last `room` bytes before the guard.
fn format(memory: &Memory, quota: pawl_quota, named: u32, room: usize) -> Result<Vec<u8>, pawl_status> {
    let mut len = room;
    // SAFETY: the room is inside the memory, which is initialised, and the pointers are valid.
    let (status, text) = unsafe {
        let start = memory.at::<u8>().add(memory.size.checked_sub(room).unwrap());
        (pawl_quota_format(&quota, named, start.cast(), &mut len), std::slice::from_raw_parts(start, room))
    };
    assert!(if status == PAWL_OK { text[len] == 0 } else { len == room });
    if status == PAWL_OK { Ok(text[..len].to_vec()) } else { Err(status) }
}

fn round_trip(style: &mut Style, memory: &Memory, quota: pawl_quota) -> Vec<u8> {
    for (named, algorithm) in [(0, quota.algorithm), (1, PAWL_ANY_ALGORITHM)] {
        let text = format(memory, quota, named, PAWL_MAX_TEXT_LEN).unwrap();
        assert_eq!(parse(memory, algorithm, &text), Ok(quota));
        assert_eq!(format(memory, quota, named, text.len()), Err(PAWL_ERR_TOO_SMALL));
        assert_eq!(format(memory, quota, named, text.len() + 1), Ok(text));
    }
    let text = spell(style, quota).into_bytes();
    let expected = if text.len() > PAWL_MAX_TEXT_LEN { Err(PAWL_ERR_TEXT_TOO_LONG) } else { Ok(quota) };
    assert_eq!(parse(memory, quota.algorithm, &text), expected);
    text
}

/// Where a stretch of text starts, its length, how many times it is to appear, and what is to follow it.
type Mutation = (Pick, u64, (usize, Vec<u8>));

fn mutation() -> BoxedStrategy<Mutation> {
    let piece = select(PIECES.split(' ').collect::<Vec<_>>()).prop_map(Vec::from);
    let noise = skewed(299, 8).prop_ind_flat_map(|length| vec(any::<u8>(), length as usize));
    let number = wild().prop_map(|number| number.to_string().into_bytes());
    let new = prop_oneof![1 => Just(vec![]), 1 => Just(vec![b' ']), 3 => piece, 1 => number, 1 => noise];
    (any::<Pick>(), skewed(7, 3), prop_oneof![7 => (Just(0), new), 1 => (0..40usize, Just(vec![]))]).boxed()
}

fn mutate(text: &mut Vec<u8>, (start, length, (times, new)): Mutation) {
    let start = start.evenly(text.len() as u64) as usize;
    let end = text.len().min(start + length as usize);
    text.splice(start..end, [text[start..end].repeat(times), new].concat());
}

/// Whether to start from an empty text, and not from the valid one, and what to change in it.
type Mangling = (bool, Vec<Mutation>);

fn case((mut quota, (round, _), mut style, manglings): (pawl_quota, (u64, &str), Style, Vec<Mangling>)) {
    let (memory, algorithm, style) = (Memory::holding(&[0; 2048]), quota.algorithm, &mut style);
    quota.limit -= if quota.limit > round { quota.limit % round } else { 0 };
    if algorithm != PAWL_TOKEN_BUCKET {
        (quota.burst, quota.queue) = (0, 0);
    }
    quota.period_ns = if algorithm == PAWL_PERMITS { 0 } else { quota.period_ns };
    let valid = round_trip(style, &memory, quota);
    for (empty, mutations) in manglings {
        let mut text = if empty { vec![] } else { valid.clone() };
        mutations.into_iter().for_each(|mutation| mutate(&mut text, mutation));
        if let Ok(quota) = parse(&memory, PAWL_ANY_ALGORITHM, &text) {
            assert_eq!(parse(&memory, quota.algorithm, &text), Ok(quota));
        }
        if let Ok(quota) = parse(&memory, algorithm, &text) {
            // SAFETY: the pointer is valid.
            let size = unsafe { pawl_table_size(&pawl_table_config { quota, ..Default::default() }) };
            assert!(
                quota.algorithm == algorithm
                    && (size != 0 || quota.limit > 1 << 50 && algorithm == PAWL_SLIDING_WINDOW)
            );
            round_trip(style, &memory, quota);
            assert_eq!(parse(&memory, algorithm, &text.to_ascii_uppercase()), Ok(quota));
        }
    }
}

#[test]
fn spelled_and_mangled_quotas() {
    let quota = select(&[0, 0, 0, 1, 2, 3, 4]).prop_ind_flat_map(inputs::quota);
    let style = vec(any::<u8>(), 1..200).prop_map(|choices| Style(choices.into()));
    let mangling = (prop::bool::weighted(1.0 / 8.0), few(skewed(5, 2), mutation()));
    fuzz(3000, (quota, select(SCALES), style, steps(30, mangling)), case);
}
