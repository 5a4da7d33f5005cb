//! A count under a prepared quota of any algorithm. Where the algorithm is a constant, inlining removes the choice.

use super::calendar::Date;
use super::fields::{Field, Fields, Image, LABEL, NOTE, QUOTA_WORDS, record};
use super::fixed_window::{FixedWindow, prepare_window};
use super::permits::Held;
use super::sliding_counter::{Tally, prepare_counter};
use super::sliding_window::{History, Log};
use super::standing::Standing;
use super::token_bucket::{TokenBucket, prepare_bucket};
use super::two_windows::TwoWindows;
use super::write::{Change, Keep, Time, Write};
use crate::types::{Algorithm, Error, FOREVER, Quota};

/// Prepares a checked quota that applies from `since`, over the zeros at the start of `words`.
///
/// Fixed windows that are not aligned start at `window_origin` + k × period. That origin is not after `since`; after
/// a reboot it can be before time 0, and has then wrapped around.
#[inline(never)]
pub(crate) const fn prepare(words: &mut [u64], quota: &Quota, since: u64, window_origin: u64) {
    let Some(image) = words.first_chunk_mut() else { return };
    match quota.algorithm {
        Algorithm::TokenBucket => prepare_bucket(image, quota, since),
        Algorithm::FixedWindow => prepare_window(image, quota, since, window_origin),
        Algorithm::SlidingCounter => prepare_counter(image, quota, since),
        Algorithm::SlidingWindow | Algorithm::Permits => record(image, quota, since),
    }
}

/// The `since` and `window_origin` that `quota` was prepared with.
pub(crate) fn origins(algorithm: Algorithm, quota: impl Fields) -> (u64, u64) {
    if algorithm == Algorithm::FixedWindow { FixedWindow(quota, Date::UNSET).origins() } else { (quota.origin(), 0) }
}

/// Whether `image` is what [`prepare`] makes of a valid quota that fits a log of `log_length`.
pub(crate) fn is_sound(algorithm: Algorithm, image: &Image, log_length: u64) -> bool {
    let Ok(quota) = image.quota(algorithm).checked_for(algorithm, log_length) else { return false };
    let ((since, window_origin), mut expected) = (origins(algorithm, image), [0; QUOTA_WORDS]);
    prepare(&mut expected, &quota, since, window_origin);
    (expected[LABEL], expected[NOTE]) = (image[LABEL], image[NOTE]);
    image.iter().zip(expected).all(|(&found, expected)| found == expected)
}

/// A count, and all that gives it a meaning.
pub(crate) struct Counted<'a, F> {
    pub(crate) algorithm: Algorithm,
    pub(crate) quota: &'a [F; QUOTA_WORDS],
    pub(crate) count: u64,
    pub(crate) log: Log<'a, F>,
    pub(crate) date: Date,
}

impl<'a, F: Field> Counted<'a, F> {
    /// Whether it is an overflow cell, under a quota that would need a log.
    #[inline]
    fn is_two_windows(&self) -> bool {
        self.algorithm.has_log() && self.log.in_overflow
    }

    /// Where the limiter stands, or an error past its quota's life.
    #[inline(always)]
    pub(crate) fn at(&self, time: Time) -> Result<Standing<'a, F>, Error> {
        let Self { quota, count, date, .. } = *self;
        Ok(match self.algorithm {
            Algorithm::TokenBucket => Standing::Bucket(TokenBucket(quota).at(count, time)?),
            Algorithm::FixedWindow => Standing::Window(FixedWindow(quota, date).at(count, time)?),
            _ if self.is_two_windows() => Standing::TwoWindows(TwoWindows::new(quota, count, time)),
            Algorithm::SlidingWindow => Standing::Log(History::new(quota, &self.log, count, time)),
            Algorithm::SlidingCounter => Standing::Counter(Tally::new(quota, self.log.stamps, count, time)),
            Algorithm::Permits => Standing::Permits(Held { limit: quota.limit(), held: count }),
        })
    }

    /// The largest cost that would be admitted at `now`.
    #[inline(never)]
    pub(crate) fn remaining(&self, now: u64) -> u64 {
        self.at(Time::at(now)).map_or(0, |it| it.describe(Write::Nothing).remaining)
    }

    /// A sliding counter's standing, for the rarer calls to share one copy of.
    #[inline(never)]
    pub(crate) fn tally(&self, now: u64) -> Tally<'a, F> {
        Tally::new(self.quota, self.log.stamps, self.count, Time::at(now))
    }

    /// The time from which the limiter has been as new, if that is `now` or earlier.
    #[cfg_attr(target_pointer_width = "64", inline(always))]
    pub(crate) fn idle_since(&self, now: u64) -> Option<u64> {
        let since = match self.algorithm {
            _ if self.count == 0 => 0,
            Algorithm::TokenBucket => TokenBucket(self.quota).wait_for(self.count, 0),
            Algorithm::FixedWindow => FixedWindow(self.quota, self.date).idle_since(self.count),
            Algorithm::SlidingWindow | Algorithm::SlidingCounter => {
                Self { log: Log { ..self.log }, ..*self }.sliding_idle_since()
            }
            Algorithm::Permits => FOREVER,
        };
        (since <= now && since != FOREVER).then_some(since)
    }

    /// Out of line, so that an eviction can inline the bucket's.
    #[inline(never)]
    fn sliding_idle_since(self) -> u64 {
        match self.algorithm {
            _ if self.log.in_overflow => TwoWindows::new(self.quota, self.count, Time::at(0)).idle_since(),
            Algorithm::SlidingCounter => self.tally(0).idle_since(),
            _ => self.log.newest(self.count).saturating_add(self.quota.period()),
        }
    }

    /// A time that the clock has certainly reached. A bucket shows none, since it may be in debt; nor does an aligned
    /// window, which goes by the date.
    pub(crate) fn last_seen(&self) -> u64 {
        match self.algorithm {
            _ if self.count == 0 => 0,
            Algorithm::TokenBucket | Algorithm::Permits => 0,
            Algorithm::FixedWindow => FixedWindow(self.quota, self.date).last_seen(self.count),
            _ if self.is_two_windows() => TwoWindows::new(self.quota, self.count, Time::at(0)).start(0),
            Algorithm::SlidingWindow => self.log.newest(self.count),
            Algorithm::SlidingCounter => self.tally(0).date,
        }
    }

    /// The count under `new` that keeps what `change` says at `now`; `None` if there is debt that may not be real.
    ///
    /// A total that never goes back stays as it is, even to keep nothing: its ring says what has stopped counting.
    pub(crate) fn convert(&self, new: &'a [F; QUOTA_WORDS], change: Change, now: u64) -> Option<u64> {
        let Self { quota, count, date, .. } = *self;
        let cell = |quota, count| TwoWindows::new(quota, count, Time::at(now));
        Some(match self.algorithm {
            Algorithm::Permits => count,
            Algorithm::SlidingCounter if !self.log.in_overflow => count,
            Algorithm::SlidingWindow if self.log.refunds.is_some() => count,
            _ if change.keep == Keep::Nothing => 0,
            Algorithm::TokenBucket => TokenBucket(quota).convert(count, TokenBucket(new), change, now)?,
            Algorithm::FixedWindow => FixedWindow(quota, date).convert(count, FixedWindow(new, date), now),
            // An idle key equals an absent one, so a longer period does not bring its entries back.
            _ if self.idle_since(now).is_some() => 0,
            _ if self.log.in_overflow => cell(quota, count).convert(cell(new, 0)),
            Algorithm::SlidingWindow | Algorithm::SlidingCounter => count,
        })
    }
}
