//! The quota parser: any spelling of a quota reads back exactly, and any other bytes give an error or a valid quota.

use crate::inputs::{self, one_of, wild};
use crate::memory::{Memory, Out};
use crate::runner::{fuzz, note};
use crate::subject::status_text;
use fastrand::Rng;
use pawl_core::{HOUR, MILLISECOND, MINUTE, SECOND};
use pawl_ffi::*;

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
const PIECES: &str = "0 1 9 000 .5 ,5 , . _ ' \" / - + e e- e19 e-19 E3 18446744073709551615 1152921504606846977 k M Mb \
    bit MiB s m w per a rps burst queue with of = ( \u{b5} \u{a0} \u{2009} \u{feff} \0";

fn space(rng: &mut Rng) -> &'static str {
    one_of(rng, &["", " ", " ", "\t", "\u{a0}"])
}

/// `value` in digits, in groups of three, or with an exponent.
fn number(rng: &mut Rng, value: u64) -> String {
    let digits = value.to_string();
    match rng.u8(..6) {
        0 => {
            let groups: Vec<_> = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
            groups.join(one_of(rng, &[",", "_", " ", "'", "\u{202f}"]))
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

fn amount(rng: &mut Rng, value: u64) -> String {
    let fitting: Vec<_> = SCALES.iter().filter(|(scale, _)| value.is_multiple_of(*scale)).collect();
    let (scale, name) = one_of(rng, &fitting);
    format!("{}{}{name}", number(rng, value / scale), space(rng))
}

/// One of the many ways to write `quota`.
fn spell(rng: &mut Rng, quota: pawl_quota) -> String {
    let mut text = format!("{}{}", space(rng), amount(rng, quota.limit));
    if quota.algorithm == PAWL_PERMITS {
        return text;
    }
    text += one_of(rng, &["/", " / ", " per ", " EVERY ", " in "]);
    let mut rest = quota.period_ns;
    for &(length, names) in UNITS {
        if rest >= length && (rest.is_multiple_of(length) || rng.u8(..4) == 0) {
            let implied = quota.period_ns == length && rng.bool();
            let count = if implied { String::new() } else { number(rng, rest / length) };
            text += &format!("{count}{}{}{}", space(rng), one_of(rng, names), space(rng));
            rest %= length;
        }
    }
    let mut options = [("burst", quota.burst), ("queue", quota.queue)];
    rng.shuffle(&mut options);
    for (name, value) in options.into_iter().filter(|&(_, value)| value != 0) {
        let (before, after) = (one_of(rng, &[" ", ", ", " with "]), one_of(rng, &[" ", "=", " of "]));
        text += &format!("{before}{name}{after}{}", amount(rng, value));
    }
    text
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

fn round_trip(rng: &mut Rng, memory: &Memory, quota: pawl_quota) -> Vec<u8> {
    let text = spell(rng, quota).into_bytes();
    let expected = if text.len() > PAWL_MAX_TEXT_LEN { Err(PAWL_ERR_TEXT_TOO_LONG) } else { Ok(quota) };
    assert_eq!(parse(memory, quota.algorithm, &text), expected);
    text
}

fn mutate(rng: &mut Rng, text: &mut Vec<u8>) {
    let start = rng.usize(..=text.len());
    let end = text.len().min(start + (rng.usize(..8) >> rng.u32(..4)));
    let new: Vec<u8> = match rng.u8(..8) {
        0 => vec![],
        1 => (0..rng.usize(..300) >> rng.u32(..9)).map(|_| rng.u8(..)).collect(),
        2 => text[start..end].repeat(rng.usize(..40)),
        3 => wild(rng).to_string().into(),
        4 => " ".into(),
        _ => PIECES.split(' ').cycle().nth(rng.usize(..200)).unwrap().into(),
    };
    text.splice(start..end, new);
}

fn case(rng: &mut Rng) {
    let (memory, algorithm) = (Memory::holding(&[0; 2048]), one_of(rng, &[0, 0, 0, 1, 2, 3]));
    let mut quota = inputs::quota(rng, algorithm);
    let round = one_of(rng, SCALES).0;
    quota.limit -= if quota.limit > round { quota.limit % round } else { 0 };
    if algorithm != PAWL_TOKEN_BUCKET {
        (quota.burst, quota.queue) = (0, 0);
    }
    quota.period_ns = if algorithm == PAWL_PERMITS { 0 } else { quota.period_ns };
    let valid = round_trip(rng, &memory, quota);
    for _ in 0..30 {
        let mut text = if rng.u8(..8) == 0 { vec![] } else { valid.clone() };
        (0..=rng.u8(..6) >> rng.u32(..3)).for_each(|_| mutate(rng, &mut text));
        if let Ok(quota) = parse(&memory, algorithm, &text) {
            // SAFETY: the pointer is valid.
            let size = unsafe { pawl_table_size(&pawl_table_config { quota, ..Default::default() }) };
            assert!(
                quota.algorithm == algorithm
                    && (size != 0 || quota.limit > 1 << 50 && algorithm == PAWL_SLIDING_WINDOW)
            );
            round_trip(rng, &memory, quota);
            assert_eq!(parse(&memory, algorithm, &text.to_ascii_uppercase()), Ok(quota));
        }
    }
}

#[test]
fn spelled_and_mangled_quotas() {
    fuzz(3000, case);
}
