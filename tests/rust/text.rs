//! Quotas as people type them.

use pawl_core::Algorithm::{FixedWindow, Permits, SlidingWindow, TokenBucket};
use pawl_core::{Error, HOUR, MILLISECOND, MINUTE, ParseError, Quota, SECOND};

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
