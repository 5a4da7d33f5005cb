//! The algorithms, one to a file, as pure functions: they read a prepared quota and a count, and say what to write.
//!
//! To add one, write its file and name it in [`Algorithm`]. The compiler then points at each `match` that lacks it.

mod fields;
pub(crate) mod fixed_window;
mod interface;
pub(crate) mod permits;
mod scale;
pub(crate) mod sliding_window;
mod step;
pub(crate) mod token_bucket;

pub(crate) use fields::{Fields, Image, LABEL, QUOTA_WORDS};
pub(crate) use interface::{Log, MAX_COUNT, Prepared, Refunds, Refused, Standing, Time, Write};
pub(crate) use step::Step;

use crate::types::{Algorithm, Quota};

/// Evaluates `$body` with `$A` as the name of the algorithm's [`Prepared`] type.
macro_rules! dispatch {
    ($algorithm:expr, $A:ident => $body:expr) => {
        match $algorithm {
            $crate::types::Algorithm::TokenBucket => {
                use $crate::algorithm::token_bucket::TokenBucket as $A;
                $body
            }
            $crate::types::Algorithm::FixedWindow => {
                use $crate::algorithm::fixed_window::FixedWindow as $A;
                $body
            }
            $crate::types::Algorithm::SlidingWindow => {
                use $crate::algorithm::sliding_window::SlidingWindow as $A;
                $body
            }
            $crate::types::Algorithm::Permits => {
                use $crate::algorithm::permits::KeyPermits as $A;
                $body
            }
        }
    };
}
pub(crate) use dispatch;

/// Prepares a checked quota that applies from `since`, over the zeros at the start of `words`.
///
/// Fixed windows start at `window_origin` + k × period. That origin is not after `since`; after a reboot it can be
/// before time 0, and has then wrapped around.
#[inline(never)]
pub(crate) const fn prepare(words: &mut [u64], quota: &Quota, since: u64, window_origin: u64) {
    let Some(image) = words.first_chunk_mut() else { return };
    match quota.algorithm {
        Algorithm::TokenBucket => token_bucket::prepare(image, quota, since),
        Algorithm::FixedWindow => fixed_window::prepare(image, quota, since, window_origin),
        Algorithm::SlidingWindow | Algorithm::Permits => fields::record(image, quota, since),
    }
}

/// Whether `image` is what [`prepare`] makes of a valid quota that fits a log of `log_length`.
pub(crate) fn is_sound(algorithm: Algorithm, image: &Image, log_length: u64) -> bool {
    let Ok(quota) = image.quota(algorithm).checked_for(algorithm, log_length) else { return false };
    let (since, window_origin) = dispatch!(algorithm, A => (A(image).since(), A(image).window_origin()));
    let mut expected = [0; QUOTA_WORDS];
    prepare(&mut expected, &quota, since, window_origin);
    image.iter().zip(expected).skip(LABEL + 1).all(|(&found, expected)| found == expected)
}
