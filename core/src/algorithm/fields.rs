//! A *prepared quota*: 20 stored words that hold the quota, and all that takes a division to work out from it.
//!
//! This file has the words that every algorithm uses. The rest of words 2 to 14 are the algorithm's own.

use crate::math::Ratio;
use crate::types::{Algorithm, Quota};

pub(crate) const QUOTA_WORDS: usize = 20;

/// A prepared quota in plain memory.
pub(crate) type Image = [u64; QUOTA_WORDS];

/// Belongs to whoever stores the quota: a salt, or a magic number.
pub(crate) const LABEL: usize = 0;
pub(super) const ORIGIN: usize = 1;
/// Only a fixed window has it. It is 0 for none, or else [`ALIGNED`] and the offset.
const ALIGNMENT: usize = 11;
/// Belongs to whoever stores the quota too, and a change of quota leaves it alone.
pub(crate) const NOTE: usize = 15;
const LIMIT: usize = 16;
const PERIOD: usize = 17;
const BURST: usize = 18;
const QUEUE: usize = 19;

const ALIGNED: u64 = 1 << 32;
/// The burst that stands for an unlimited quota.
const UNLIMITED: u64 = u64::MAX;

/// Writes the words that every algorithm uses.
pub(super) const fn record(image: &mut Image, quota: &Quota, origin: u64) {
    let quota = quota.as_counted();
    image[ORIGIN] = origin;
    image[LIMIT] = quota.limit;
    image[PERIOD] = quota.period_ns;
    image[BURST] = if quota.unlimited { UNLIMITED } else { quota.burst };
    image[QUEUE] = quota.queue;
    if quota.states_alignment() {
        image[ALIGNMENT] = ALIGNED | quota.utc_offset_s as u32 as u64;
    }
}

pub(super) const fn put_ratio<const AT: usize>(image: &mut Image, ratio: Ratio) {
    [image[AT], image[AT + 1], image[AT + 2]] = ratio.0;
}

/// The words of a prepared quota, read one at a time so that a decision loads only those that it needs.
///
/// A setter can overwrite them while a stalled thread reads. That thread's result is thrown away, but it must get
/// there: no arithmetic on these words may panic or loop, whatever they hold.
pub trait Fields: Copy {
    fn word(self, index: usize) -> u64;

    fn ratio(self, index: usize) -> Ratio {
        Ratio([self.word(index), self.word(index + 1), self.word(index + 2)])
    }

    /// The time from which the algorithm counts.
    fn origin(self) -> u64 {
        self.word(ORIGIN)
    }

    fn limit(self) -> u64 {
        self.word(LIMIT)
    }

    fn period(self) -> u64 {
        self.word(PERIOD)
    }

    fn queue(self) -> u64 {
        self.word(QUEUE)
    }

    fn is_unlimited(self) -> bool {
        self.word(BURST) == UNLIMITED
    }

    /// The quota as it was stated.
    fn quota(self, algorithm: Algorithm) -> Quota {
        let limited = Quota::token_bucket(self.limit(), self.period()).with_burst(self.word(BURST));
        let numbers = if self.is_unlimited() { Quota::unlimited() } else { limited.with_queue(self.queue()) };
        let alignment = if algorithm == Algorithm::FixedWindow { self.word(ALIGNMENT) } else { 0 };
        Quota { algorithm, aligned: alignment != 0, utc_offset_s: alignment as i32, ..numbers }
    }
}

impl<F: Field> Fields for &[F; QUOTA_WORDS] {
    fn word(self, index: usize) -> u64 {
        self.get(index).map_or(0, F::value)
    }
}

/// A stored number: a plain one, or one that threads share.
pub trait Field {
    fn value(&self) -> u64;

    /// The same, and later reads see all that its writer had written.
    fn acquire(&self) -> u64 {
        self.value()
    }
}

impl Field for u64 {
    fn value(&self) -> u64 {
        *self
    }
}
