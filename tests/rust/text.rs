//! Quotas as people type them, and as pawl writes them.

use crate::random::check;
use pawl_core::Algorithm::{self, FixedWindow, Permits, SlidingCounter, SlidingWindow, TokenBucket};
use pawl_core::{DAY, Error, HOUR, MAX_TEXT_LEN, MILLISECOND, MINUTE, MONTH, ParseError, Quota, SECOND, WEEK};
use pawl_ffi::*;
use proptest::{prelude::*, sample::select};
use std::ptr::{null, null_mut};

const ALGORITHMS: [Algorithm; 5] = [TokenBucket, FixedWindow, SlidingWindow, Permits, SlidingCounter];

fn unlimited(algorithm: Algorithm) -> Quota {
    Quota { algorithm, ..Quota::unlimited() }
}

fn daily(utc_offset_minutes: i32) -> Quota {
    Quota::fixed_window(1000, DAY).with_alignment(utc_offset_minutes * 60)
}

/// Each text reads as its quota, whether or not the program names the algorithm.
fn assert_read(cases: &[(Quota, &[&str])]) {
    for (quota, texts) in cases {
        for text in *texts {
            assert_eq!(Quota::parse(quota.algorithm, text), Ok(*quota), "{text:?}");
            assert_eq!(text.parse(), Ok(*quota), "{text:?}");
        }
    }
}

#[test]
fn every_spelling_reads_like_the_clean_form() {
    let bucket = Quota::token_bucket;
    let cases: &[(Quota, &[&str])] = &[
        (
            bucket(100, SECOND),
            &["100/s", " 100 / S ", "100 per second", "100r/s", "100 req/sec", "100rps", "100 Hz", "1e2/1s"],
        ),
        (
            bucket(100, SECOND),
            &["\"100/s\"", "'100/s'", "\u{feff}100/s\r\n", "100\u{a0}per\u{a0}second.", "100.0/s", "0100/s"],
        ),
        (
            bucket(5, 15 * MINUTE),
            &["5 per 15m", "5/15min", "5 attempts every 15 minutes", "5 IN 15 MINS", "5x/900s", "5/0.25h"],
        ),
        (
            bucket(1000, MINUTE),
            &["1,000/min", "1 000/m", "1\u{202f}000/M", "1_000 rpm", "1'000/minute", "1k requests a minute"],
        ),
        (bucket(1_500_000, 24 * HOUR), &["1.5M tokens/day", "1,500,000 per 24h", "1,5 million/d", "1500000.000 tpd"]),
        (bucket(1, 90 * MINUTE), &["1/1h30m", "1 per 1 hour 30 minutes", "1/1.5hrs", "1/1h30m0s"]),
        (bucket(1, 500 * MILLISECOND), &["1/500ms", "1/500 MS", "1/.5s", "1/500000us", "1/500000µs", "1/500000μs"]),
        (
            bucket(10 << 20, SECOND).with_burst(1 << 20),
            &["10MiB/s burst 1MiB", "10 mib/S, BURST=1024 KIB", "10MiB/s (burst: 1 mebibyte)"],
        ),
        (bucket(10_000_000, SECOND), &["10MB/s", "10 mb/s", "10 megabytes per second", "10000kB/s", "10000000B/s"]),
        (
            bucket(10, SECOND).with_burst(1).with_queue(50),
            &["10/s burst 1 queue 50", "10/s; queue=50; burst=1", "10/s with burst of 1 and queue 50"],
        ),
        (bucket(1, 2 * SECOND).with_burst(1), &["0.5/s", "0,5/s", ".5/s", "5e-1/s", "0.500/s", "0,500/s"]),
        (bucket(5, 2 * SECOND).with_burst(2), &["2.5/s"]),
        (bucket(7, HOUR), &["7 rph", &format!("{:256}", "7/h")]),
        (bucket(0, SECOND), &["0/s", "0.0/s"]),
        (Quota::sliding_window(1500, 7 * 24 * HOUR), &["1.5k/week"]),
        (
            Quota::sliding_window(5, MINUTE),
            &["5/m sliding window", "5 per minute (Sliding)", "5/m, sliding_window", "5/m slidingWindow"],
        ),
        (Quota::fixed_window(5, MINUTE), &["5/m fixed window", "5 rpm FIXED", "5/m fixed-window", "5/m FixedWindow"]),
        (
            bucket(5, MINUTE).with_burst(2),
            &["5/m token bucket with burst 2", "5/m burst 2 token bucket", "5/m TokenBucket burst 2"],
        ),
        (Quota::permits(8), &["8", " 8 connections\n"]),
    ];
    for (quota, texts) in cases {
        for text in *texts {
            assert_eq!(Quota::parse(quota.algorithm, text), Ok(*quota), "{text:?}");
        }
    }
}

#[test]
fn typography_and_the_forms_of_other_limiters_read_like_the_clean_form() {
    let bucket = Quota::token_bucket;
    assert_read(&[
        (bucket(100, SECOND), &["“100/s”", "‘100/s’", "„100/s“", "« 100/s »", "「100/s」", "`100/s`"]),
        (bucket(100, SECOND), &["１００／ｓ", "100⁄s", "100∕s", "\u{200e}100/s\u{202c}", "100-S", "100–s"]),
        (bucket(1000, HOUR), &["1’000/h", "1ʼ000/h", "1´000/h", "１，０００/h", "1000-H", "1000 hourly"]),
        (bucket(1000, MINUTE), &["1000-M"]),
        (bucket(1000, DAY), &["1000-D", "1k requests daily"]),
        (bucket(1000, WEEK), &["1000 weekly"]),
        (bucket(10, SECOND), &["rate=10r/s", "limit=10/s", "rate: 10/s", "Rate limit: 10/s", "RATE_LIMIT=“10/s”"]),
        (bucket(10, SECOND).with_burst(20), &["rate=10r/s burst=20", "rate-limit 10-S burst：20"]),
    ]);
}

#[test]
fn every_algorithm_can_be_unlimited() {
    for algorithm in ALGORITHMS {
        for text in ["unlimited", "No limit", "no-limit", "infinite", "inf", "∞", "limit=∞", "“Unlimited requests”"]
        {
            assert_eq!(Quota::parse(algorithm, text), Ok(unlimited(algorithm)), "{text:?}");
        }
    }
}

#[test]
fn months_and_alignments_make_fixed_windows() {
    let months = |count| Quota::fixed_window(1000, count * MONTH);
    assert_read(&[
        (months(1), &["1000/month", "1000 per month", "1000/mo", "1000 monthly", "1k a month (fixed window)"]),
        (Quota::fixed_window(1, MONTH), &["1 per month"]),
        (months(3), &["1000/3 months", "1000/3mo", "1000 per quarter", "1000 quarterly", "1000/0.25yr"]),
        (months(12), &["1000/year", "1000/yr", "1000 yearly", "1000 annually"]),
        (months(18), &["1000/1.5 years", "1000 per 1 year 6 months"]),
        (months(3).with_alignment(0), &["1000/quarter UTC", "1000 per 3 calendar months"]),
        (daily(0), &["1000/day UTC", "1000/day aligned", "1000 per calendar day", "1000 daily (GMT)", "1000-D UTC-0"]),
        (daily(330), &["1000/day UTC+05:30", "1000/day utc + 5:30", "1000/d UTC+0530", "1000/d fixed, UTC＋05：30"]),
        (daily(-480), &["1000/day UTC-8", "1000/day UTC-08:00 fixed window", "1000 a day in UTC–8"]),
        (daily(120), &["1000/day GMT+2", "1000/day aligned to UTC+2", "1000 per calendar day, UTC+2"]),
        (daily(-180), &["1000/day UTC−3"]),
        (daily(-30), &["1000/day UTC-00:30"]),
    ]);
}

#[test]
fn the_text_can_choose_the_algorithm() {
    let counter = Quota::sliding_counter(5, MINUTE);
    assert_read(&[
        (counter, &["5/m sliding counter", "5/m sliding window counter", "5/m sliding-counter", "5/m SlidingCounter"]),
        (counter, &["5/m sliding_window_counter", "5/m (SlidingWindowCounter)", "5/m sliding‑counter"]),
        (Quota::sliding_window(5, MINUTE), &["5/m sliding window"]),
        (Quota::fixed_window(5, MINUTE), &["5/m fixed window"]),
        (Quota::fixed_window(5, MONTH), &["5 tokens/month"]),
        (Quota::token_bucket(8, SECOND), &["8/s", "8 permits/s", "8 permits per second", "8/s token bucket"]),
        (Quota::permits(8), &["8 permits", "“8 Permits”", "limit: 8 permits."]),
        (unlimited(Permits), &["unlimited permits"]),
        (unlimited(TokenBucket), &["unlimited", "unlimited token bucket"]),
        (unlimited(SlidingCounter), &["unlimited sliding counter"]),
    ]);
}

#[test]
fn an_error_is_about_the_algorithm_that_the_text_chose() {
    for (text, error, at) in [
        ("8", Error::TextPeriod, 1),
        ("8 connections", Error::TextPeriod, 13),
        ("2.5 permits", Error::TextFraction, 4),
        ("2.5/month", Error::TextFraction, 3),
        ("2.5/s sliding window", Error::TextFraction, 3),
        ("5/month burst 2", Error::TextOption, 8),
        ("5/s burst 2 sliding counter", Error::TextOption, 4),
        ("5/month token bucket", Error::TextPeriod, 2),
        ("5/day UTC sliding window", Error::TextOption, 6),
        ("5/month CET", Error::Text, 8),
        ("5/s sliding window fixed window", Error::TextAlgorithm, 19),
        ("5/0s sliding window", Error::Period, 0),
    ] {
        assert_eq!(text.parse::<Quota>(), Err(ParseError { error, at }), "{text:?}");
    }
}

#[test]
fn anything_else_names_its_cause_and_place() {
    let long = " ".repeat(257);
    for (algorithm, text, error, at) in [
        (TokenBucket, "", Error::Text, 0),
        (TokenBucket, "-5/s", Error::Text, 0),
        (TokenBucket, "5 dozen/s", Error::Text, 2),
        (TokenBucket, "5ms/s", Error::Text, 1),
        (TokenBucket, "2B tokens/day", Error::Text, 3),
        (TokenBucket, "5/s, 100/h", Error::Text, 5),
        (TokenBucket, "5/s\0", Error::Text, 3),
        (TokenBucket, "100", Error::TextPeriod, 3),
        (TokenBucket, "100 burst 5", Error::TextPeriod, 4),
        (TokenBucket, "100/60", Error::TextPeriod, 6),
        (TokenBucket, "100/1h30", Error::TextPeriod, 8),
        (TokenBucket, "100/month", Error::TextPeriod, 4),
        (TokenBucket, "1/99999999999s", Error::TextPeriod, 13),
        (TokenBucket, "1.000/s", Error::TextNumber, 0),
        (TokenBucket, "1.000.000/s", Error::TextNumber, 0),
        (TokenBucket, "1,00,000/s", Error::TextNumber, 0),
        (TokenBucket, "1,000,0/s", Error::TextNumber, 0),
        (TokenBucket, "1000,000/s", Error::TextNumber, 0),
        (TokenBucket, "10Mb/s", Error::TextBits, 2),
        (TokenBucket, "10Mib/s", Error::TextBits, 2),
        (TokenBucket, "1MB/s burst 8 Kib", Error::TextBits, 14),
        (TokenBucket, "5/m sliding window", Error::TextAlgorithm, 4),
        (SlidingWindow, "5/m fixed window", Error::TextAlgorithm, 4),
        (FixedWindow, "5/m token bucket", Error::TextAlgorithm, 4),
        (FixedWindow, "5/m fixed bucket", Error::TextAlgorithm, 10),
        (TokenBucket, "5/m window", Error::Text, 4),
        (FixedWindow, "5 fixed window", Error::TextPeriod, 2),
        (TokenBucket, "10 Mbps", Error::TextBits, 3),
        (TokenBucket, "1/0.5ns", Error::TextFraction, 5),
        (FixedWindow, "2.5/s", Error::TextFraction, 3),
        (SlidingWindow, "5/s burst 2", Error::TextOption, 4),
        (TokenBucket, "5/s burst 2 burst 3", Error::TextOption, 12),
        (TokenBucket, "5/s burst 0", Error::TextOption, 11),
        (Permits, "5/s", Error::TextOption, 1),
        (TokenBucket, "5/0s", Error::Period, 0),
        (TokenBucket, "1e12/s", Error::Rate, 0),
        (TokenBucket, "99999999999999999999/s", Error::Limit, 0),
        (TokenBucket, "“１００/s” nodelay", Error::Text, 18),
        (TokenBucket, "−5/s", Error::Text, 0),
        (TokenBucket, "rate -5/s", Error::Text, 6),
        (TokenBucket, "rate=-5/s", Error::Text, 5),
        (TokenBucket, "5-10s", Error::TextPeriod, 2),
        (TokenBucket, "none", Error::Text, 0),
        (TokenBucket, "off", Error::Text, 0),
        (TokenBucket, "no", Error::Text, 0),
        (TokenBucket, "unlimited burst 5", Error::TextOption, 10),
        (TokenBucket, "unlimited permits", Error::TextAlgorithm, 10),
        (Permits, "unlimited fixed window", Error::TextAlgorithm, 10),
        (SlidingWindow, "5/m sliding window counter", Error::TextAlgorithm, 4),
        (SlidingCounter, "5/m sliding window", Error::TextAlgorithm, 4),
        (SlidingCounter, "100 monthly", Error::TextPeriod, 4),
        (SlidingWindow, "100/year", Error::TextPeriod, 4),
        (FixedWindow, "5/1mo 2d", Error::TextPeriod, 7),
        (FixedWindow, "5/2d 1mo", Error::TextPeriod, 6),
        (FixedWindow, "5/1.5 months", Error::TextFraction, 6),
        (FixedWindow, "5/600 years", Error::TextPeriod, 6),
        (FixedWindow, "5 UTC", Error::TextPeriod, 2),
        (TokenBucket, "5/day UTC", Error::TextOption, 6),
        (SlidingWindow, "5/day aligned", Error::TextOption, 6),
        (SlidingCounter, "5 per calendar day", Error::TextOption, 6),
        (FixedWindow, "5/day UTC UTC+2", Error::TextOption, 10),
        (FixedWindow, "5/day CET", Error::Text, 6),
        (FixedWindow, "5/day UTC+5.5", Error::Text, 12),
        (FixedWindow, "5/day UTC+", Error::Alignment, 9),
        (FixedWindow, "5/day UTC+5:3", Error::Alignment, 9),
        (FixedWindow, "5/day UTC+5:60", Error::Alignment, 9),
        (FixedWindow, "5/day UTC+120", Error::Alignment, 9),
        (FixedWindow, "5/day UTC+18:01", Error::Alignment, 0),
        (TokenBucket, &long, Error::TextTooLong, 256),
    ] {
        assert_eq!(Quota::parse(algorithm, text), Err(ParseError { error, at }), "{text:?}");
    }
}

#[test]
fn any_text_is_a_valid_quota_or_an_error() {
    let pieces = [
        "0",
        "1",
        "999",
        "18446744073709551615",
        ".",
        ",",
        " ",
        "e",
        "-",
        "/",
        "s",
        "k",
        "MiB",
        "burst",
        "µ",
        "\u{a0}",
    ];
    let mut parsed = 0;
    for choice in 0..pieces.len().pow(5) {
        let text: String = (0..5).map(|place| pieces[choice / pieces.len().pow(place) % pieces.len()]).collect();
        match Quota::parse(TokenBucket, &text) {
            Ok(quota) => parsed += usize::from(quota.try_words().unwrap() > 0),
            Err(error) => assert!(error.at <= text.len(), "{text:?}"),
        }
    }
    assert!(parsed > 100, "only {parsed} parsed");
}

#[test]
fn each_quota_is_written_one_way() {
    let (bucket, window) = (Quota::token_bucket, Quota::fixed_window);
    for (quota, numbers, name) in [
        (bucket(10, SECOND).with_burst(20).with_queue(5), "10/s burst 20 queue 5", ""),
        (bucket(1, 1500 * MILLISECOND).with_alignment(60), "1/1500ms", ""),
        (bucket(1, 1000), "1/us", ""),
        (bucket(1, 1), "1/1ns", ""),
        (bucket(1, MONTH), "1/2629746000000001ns", ""),
        (Quota::sliding_window(5, 15 * MINUTE).with_burst(2), "5/15m", " sliding window"),
        (Quota::sliding_counter(5, HOUR), "5/h", " sliding counter"),
        (window(1000, DAY), "1000/24h", " fixed window"),
        (daily(0), "1000/day UTC", " fixed window"),
        (daily(330), "1000/day UTC+05:30", " fixed window"),
        (daily(-600), "1000/day UTC-10:00", " fixed window"),
        (window(5, 2 * WEEK).with_alignment(0), "5/2 weeks UTC", " fixed window"),
        (window(5, 36 * HOUR).with_alignment(0), "5/36h UTC", " fixed window"),
        (window(1000, MONTH), "1000/month", " fixed window"),
        (window(1000, 12 * MONTH), "1000/12 months", " fixed window"),
        (Quota::permits(8), "8", " permits"),
        (Quota::unlimited(), "unlimited", ""),
        (unlimited(Permits), "unlimited", " permits"),
        (unlimited(SlidingCounter), "unlimited", " sliding counter"),
        (unlimited(FixedWindow).with_alignment(3600), "unlimited UTC+01:00", " fixed window"),
        // Invalid quotas are written too, for the message that refuses them.
        (bucket(5, 0), "5/0h", ""),
        (window(5, HOUR).with_alignment(i32::MIN), "5/h UTC-596523:14:08", " fixed window"),
    ] {
        assert_eq!((format!("{quota:#}"), quota.to_string()), (numbers.to_owned(), format!("{numbers}{name}")));
    }
    assert_eq!(format!("{:>#6}|", bucket(5, SECOND)), "   5/s|");
}

/// Any quota, valid or not, with its numbers often at an edge.
fn any_quota() -> impl Strategy<Value = Quota> {
    let number = || {
        let edges = select(&[0, 1, 999, 1000, (1 << 60) - 1, 1 << 60, u64::MAX]);
        prop_oneof![edges, (any::<u64>(), 0..64).prop_map(|(number, shift)| number >> shift)]
    };
    let unit = select(&[1, 1000, MILLISECOND, SECOND, MINUTE, HOUR, DAY, WEEK, MONTH]);
    let period = (unit, number()).prop_map(|(unit, count)| unit * count.min(u64::MAX / unit));
    let offset = prop_oneof![3 => Just(0), 3 => (-1080..=1080).prop_map(|minutes| minutes * 60), 1 => any::<i32>()];
    let flags = (any::<bool>(), prop::bool::weighted(0.1));
    (select(&ALGORITHMS), [number(), number(), number()], period, offset, flags).prop_map(
        |(algorithm, [limit, burst, queue], period_ns, utc_offset_s, (aligned, unlimited))| Quota {
            algorithm,
            limit,
            period_ns,
            burst,
            queue,
            aligned,
            utc_offset_s,
            unlimited,
        },
    )
}

/// `quota` without the fields that its algorithm ignores, if it is valid.
fn essence(quota: Quota) -> Option<Quota> {
    let Quota { algorithm, limit, period_ns, burst, queue, utc_offset_s, .. } = quota;
    let mut kept = match algorithm {
        _ if quota.unlimited => unlimited(algorithm),
        TokenBucket => Quota::token_bucket(limit, period_ns).with_burst(burst).with_queue(queue),
        Permits => Quota::permits(limit),
        _ => Quota { algorithm, ..Quota::token_bucket(limit, period_ns) },
    };
    if algorithm == FixedWindow && (quota.aligned || utc_offset_s != 0) {
        kept = kept.with_alignment(utc_offset_s);
    }
    let on_calendar = kept.aligned || algorithm == FixedWindow && period_ns.is_multiple_of(MONTH);
    let fastest = if on_calendar { period_ns } else { period_ns.saturating_mul(100) };
    let rate_fits = kept.unlimited || algorithm == Permits || period_ns != 0 && limit <= fastest;
    let offset_fits = kept.utc_offset_s % 60 == 0 && kept.utc_offset_s.unsigned_abs() <= 18 * 3600;
    (rate_fits && offset_fits && kept.limit.max(kept.burst) <= 1 << 60).then_some(kept)
}

#[test]
fn a_written_quota_reads_back_exactly_if_it_is_valid() {
    check(20_000, any_quota(), |quota| {
        assert_eq!(quota.to_string().parse().ok(), essence(quota), "{quota}");
        assert_eq!(Quota::parse(quota.algorithm, format!("{quota:#}")).ok(), essence(quota), "{quota:#}");
    });
}

#[test]
fn c_writes_a_quota_only_where_it_fits_and_reads_it_back() {
    let format = |quota: pawl_quota, named, mut len: usize| {
        let mut text = [b'?'; MAX_TEXT_LEN];
        // SAFETY: the pointers are valid, and no text is longer than this one.
        let status = unsafe { pawl_quota_format(&quota, named, text.as_mut_ptr().cast(), &mut len) };
        (status, len, str::from_utf8(&text).unwrap().trim_end_matches('?').to_owned())
    };
    let quota = pawl_quota::from(daily(0));
    assert_eq!(format(quota, 0, 13), (PAWL_OK, 12, "1000/day UTC\0".into()));
    assert_eq!(format(quota, 0, 12), (PAWL_ERR_TOO_SMALL, 12, "".into()));
    assert_eq!(format(quota, 2, MAX_TEXT_LEN), (PAWL_OK, 25, "1000/day UTC fixed window\0".into()));
    let unknown = pawl_quota { algorithm: PAWL_ANY_ALGORITHM, ..quota };
    assert_eq!(format(unknown, 1, 99), (PAWL_ERR_ALGORITHM, 99, "".into()));

    let mut read = pawl_quota::default();
    // SAFETY: each pointer is valid or null.
    unsafe {
        assert_eq!(pawl_quota_format(null(), 0, &mut 0, &mut 1), PAWL_ERR_NULL);
        assert_eq!(pawl_quota_format(&quota, 0, null_mut(), &mut 99), PAWL_ERR_NULL);
        assert_eq!(pawl_quota_format(&quota, 0, &mut 0, null_mut()), PAWL_ERR_NULL);
        assert_eq!(pawl_quota_parse(PAWL_ANY_ALGORITHM, c"1000/day UTC".as_ptr(), 12, &mut read, null_mut()), PAWL_OK);
    }
    assert_eq!(read, quota);
}
