//! The saved bytes. Devices keep them across upgrades, so the ones here must restore in every later release.

use pawl_core::{BareBucket, BareQuota, Error, Limiter, MINUTE, Quota, SAVED_SIZE, SECOND};

type Bytes = [u8; SAVED_SIZE];

pub const BUCKET: Quota = Quota::token_bucket(10, MINUTE);
const WINDOW: Quota = Quota::fixed_window(10, MINUTE);

// Each took 7 at time 0, and was saved at 15 s. They were packed by hand, with zlib's CRC-32.
pub const SAVED_BUCKET: Bytes =
    *b"\x01\x00\x00\x00\x40\x9a\xe8\x9b\x00\x4e\x53\x49\x06\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x80\x82\x3b\x0c";
const SAVED_WINDOW: Bytes =
    *b"\x01\x00\x01\x00\x05\xc4\xa1\x13\x07\x00\x00\x00\x00\x00\x00\x00\x00\xd6\x11\x7e\x03\x00\x00\x00\x9f\xe6\xb4\xd1";
/// The bucket with version 2, and a checksum to match.
const NEXT_VERSION: Bytes =
    *b"\x02\x00\x00\x00\x40\x9a\xe8\x9b\x00\x4e\x53\x49\x06\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\xa8\x2b\x25\x54";

#[test]
fn saving_writes_the_known_bytes() {
    for (quota, bytes) in [(BUCKET, SAVED_BUCKET), (WINDOW, SAVED_WINDOW)] {
        let limiter = Limiter::new(quota);
        assert!(limiter.allow(7, 0));
        assert_eq!(limiter.save(15 * SECOND), Ok(bytes));
    }
}

#[test]
fn the_known_bytes_restore() {
    for (quota, bytes, expected) in [(BUCKET, SAVED_BUCKET, (6, 22 * SECOND)), (WINDOW, SAVED_WINDOW, (3, 40 * SECOND))]
    {
        let limiter = Limiter::new(quota);
        limiter.restore(&bytes, 5 * SECOND, 0).unwrap();
        let decision = limiter.peek(0, 0).unwrap();
        assert_eq!((decision.remaining, decision.reset_after_ns), expected);
        limiter.restore(&bytes, u64::MAX, 0).unwrap();
        assert!(limiter.allow(10, 0) && !limiter.allow(1, 0));
    }
}

/// Restoring `bytes` under `quota` fails with `error`, changes nothing, and leaves no lock held.
fn assert_refused(quota: Quota, bytes: &Bytes, error: Error) {
    let limiter = Limiter::new(quota);
    assert!(limiter.allow(1, 0));
    let before = limiter.peek(0, 1);
    assert_eq!((limiter.restore(bytes, MINUTE, 1), limiter.peek(0, 1)), (Err(error), before), "{bytes:?}");
    assert_eq!(limiter.reset(1), Ok(()));
    if let Ok(quota) = BareQuota::try_new(quota, 0) {
        let bucket = BareBucket::new();
        let bare = bucket.under(&quota);
        assert!(bare.allow(1, 0));
        assert_eq!((bare.restore(bytes, MINUTE, 1), bare.peek(0, 1)), (Err(error), before), "{bytes:?}");
    }
}

#[test]
fn flipped_bits_and_erased_memory_are_damage() {
    for (quota, good) in [(BUCKET, SAVED_BUCKET), (WINDOW, SAVED_WINDOW)] {
        for bit in 0..SAVED_SIZE * 8 {
            let mut bytes = good;
            bytes[bit / 8] ^= 1 << (bit % 8);
            assert_refused(quota, &bytes, Error::Damaged);
        }
        assert_refused(quota, &[0; SAVED_SIZE], Error::Damaged);
        assert_refused(quota, &[0xff; SAVED_SIZE], Error::Damaged);
    }
}

#[test]
fn another_version_or_quota_is_refused() {
    assert_refused(BUCKET, &NEXT_VERSION, Error::Version);
    for quota in [WINDOW, BUCKET.with_burst(11), Quota { limit: 11, ..BUCKET }, Quota { period_ns: SECOND, ..BUCKET }] {
        assert_refused(quota, &SAVED_BUCKET, Error::Mismatch);
    }
    for quota in [BUCKET, Quota { limit: 11, ..WINDOW }, Quota { period_ns: SECOND, ..WINDOW }] {
        assert_refused(quota, &SAVED_WINDOW, Error::Mismatch);
    }
}

#[test]
fn a_sliding_window_is_unsupported() {
    let log = Limiter::allocate(Quota::sliding_window(10, MINUTE), 0).unwrap();
    assert_eq!((log.save(0), log.restore(&SAVED_WINDOW, 0, 0)), (Err(Error::Unsupported), Err(Error::Unsupported)));
}

#[test]
fn quotas_whose_checksums_share_sixteen_bits_are_told_apart() {
    let other = Limiter::new(Quota::token_bucket(34, 3254 * SECOND));
    assert_eq!(other.restore(&SAVED_BUCKET, 0, 0), Err(pawl_core::Error::Mismatch));
}
