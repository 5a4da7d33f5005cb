//! Runs a property under proptest, on inputs that reach every corner of the valid range.

use pawl_core::{HOUR, Quota, SECOND};
use proptest::test_runner::{Config, RngAlgorithm, RngSeed, TestError, TestRunner, contextualize_config};
use proptest::{arbitrary::Mapped, collection::vec, prelude::*};

pub const MAX_LIMIT: u64 = 1 << 60;

/// Runs `test` on the same `cases` inputs every time, unless `PROPTEST_RNG_SEED` or `PROPTEST_CASES` is set.
pub fn check<S: Strategy>(cases: u32, inputs: S, test: impl Fn(S::Value)) {
    let (rng_algorithm, rng_seed) = (RngAlgorithm::XorShift, RngSeed::Fixed(1));
    let config = Config { cases, rng_algorithm, rng_seed, failure_persistence: None, ..Config::default() };
    let config = contextualize_config(Config { max_shrink_iters: 1_000_000, max_shrink_time: 20_000, ..config });
    let result = TestRunner::new(config).run(&inputs, |input| {
        test(input);
        Ok(())
    });
    if let Err(TestError::Fail(_, smallest)) = result {
        // proptest hid the panics, so run it once more to show where it fails.
        println!("the smallest input that fails: {smallest:?}");
        test(smallest);
        panic!("it passed when it ran again");
    }
    result.unwrap();
}

/// A sequence of `mean` steps on average, from which shrinking can drop any.
pub fn steps<S: Strategy>(mean: usize, step: S) -> impl Strategy<Value = Vec<S::Value>> {
    vec(step, 0..=2 * mean)
}

/// Declares an enum whose variants are drawn by weight. `prop_oneof!` is too slow for millions of steps.
macro_rules! weighted {
    ($name:ident: $($variant:ident $weight:literal),+) => {
        #[derive(Clone, Copy, Debug, PartialEq)]
        enum $name { $($variant),+ }
        impl proptest::arbitrary::Arbitrary for $name {
            type Parameters = ();
            type Strategy = proptest::sample::Select<Self>;
            fn arbitrary_with((): ()) -> Self::Strategy {
                proptest::sample::select([$(&[Self::$variant; $weight][..]),+].concat())
            }
        }
    };
}
pub(crate) use weighted;

/// A number that is drawn before its range is known: a distribution, and a fraction of the range. It shrinks to 0.
#[derive(Clone, Copy, Debug)]
pub struct Pick(u16, u64);

impl Arbitrary for Pick {
    type Parameters = ();
    type Strategy = Mapped<(u16, u64), Self>;
    fn arbitrary_with((): ()) -> Self::Strategy {
        any::<(u16, u64)>().prop_map(|(shape, fraction)| Self(shape, fraction))
    }
}

impl Pick {
    /// Each number up to `max` is as likely.
    pub fn evenly(self, max: u64) -> u64 {
        ((u128::from(self.1) * (u128::from(max) + 1)) >> 64) as u64
    }

    pub fn one_of<T: Copy>(self, choices: &[T]) -> T {
        choices[self.evenly(choices.len() as u64 - 1) as usize]
    }

    /// A number up to `max`, halved up to `halvings` times.
    pub fn skewed(self, max: u64, halvings: u32) -> u64 {
        self.evenly(max) >> (u32::from(self.0 / 32) % (halvings + 1))
    }

    /// A number up to `max`, of any magnitude, and often at an end.
    pub fn up_to(self, max: u64) -> u64 {
        match self.0 % 8 {
            0 | 1 => self.evenly(max),
            2 => self.evenly(2).min(max),
            3 => max,
            _ => self.skewed(max, max.max(1).ilog2()),
        }
    }

    /// Any number, and often a small one or one beside a power of two.
    #[allow(dead_code, reason = "only the fuzz targets use it")]
    pub fn wild(self) -> u64 {
        match self.0 / 8 % 4 {
            0 => self.evenly(7),
            1 => (1 << self.evenly(63)) + u64::from(self.0 % 3) - 1,
            _ => self.up_to(u64::MAX),
        }
    }
}

pub fn up_to(max: u64) -> impl Strategy<Value = u64> + Clone {
    any::<Pick>().prop_map(move |pick| pick.up_to(max))
}

pub fn skewed(max: u64, halvings: u32) -> impl Strategy<Value = u64> + Clone {
    any::<Pick>().prop_map(move |pick| pick.skewed(max, halvings))
}

/// Any valid bucket quota, with its burst filled in.
pub fn bucket_quota() -> impl Strategy<Value = Quota> {
    ([0..4usize, 0..3, 0..2], any::<[Pick; 4]>()).prop_map(|(kinds, [period, limit, burst, queue])| {
        let period = [SECOND, 24 * HOUR, period.up_to(u64::MAX), period.up_to(u64::MAX)][kinds[0]].max(1);
        let limit = limit.up_to(period.saturating_mul(100).min(MAX_LIMIT));
        let burst = [limit, 1 + burst.evenly(8), burst.up_to(MAX_LIMIT).max(1)][kinds[1]];
        Quota::token_bucket(limit, period).with_burst(burst).with_queue([0, queue.up_to(burst * 4)][kinds[2]])
    })
}

/// A creation time: zero, a Unix time, or near the clock's end.
pub fn origin() -> impl Strategy<Value = u64> {
    let unix = 1_700_000_000 * SECOND;
    prop_oneof![Just(0), unix..unix + SECOND, up_to(1 << 62).prop_map(|left| u64::MAX - left)]
}
