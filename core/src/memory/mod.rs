//! A limiter with a changeable quota, laid out in words of memory: a header, two plans, and a sliding window's log.

mod create;

mod change;

use crate::layout::{self, Kind, addressable};
use crate::live::{Live, Plans, split_plans};
use crate::log::{Log, Pardon, ring_words};
use crate::meter::Meter;
use crate::plan::PLAN_WORDS;
use crate::raw::{Call, Op, Outcome};
use crate::store::{Retry, Store, persist};
use crate::{Algorithm, Error, Quota, Word};

const MAGIC: usize = 0;
const STATE: usize = 1;
const LOCK: usize = 2;
const LOG_LENGTH: usize = 3;
const FORGIVEN: usize = 4;
const REFUNDED_AT: usize = 5;
const PLANS: usize = 6;

/// The [`Word`]s in a limiter, leaving aside a sliding window's log.
pub const LIMITER_WORDS: usize = PLANS + 2 * PLAN_WORDS;

impl<M: AsRef<[Word]>> Store for M {
    #[inline(always)]
    fn run(&self, call: Call) -> Outcome {
        run(self.as_ref(), call)
    }

    #[inline(always)]
    fn attempt(&self, algorithm: Algorithm, call: Call) -> Result<Outcome, Retry> {
        attempt(self.as_ref(), algorithm, call)
    }

    #[inline(always)]
    fn mark(&self) -> Option<u64> {
        Some(Parts::new(self.as_ref()).ok()?.with(Meter::without_log(Algorithm::TokenBucket)).load())
    }

    fn quota(&self) -> Result<Quota, Error> {
        Ok(Parts::new(self.as_ref())?.live()?.quota())
    }

    fn reset(&self, now: u64) -> Result<(), Error> {
        change::reset(self.as_ref(), now)
    }
}

#[inline(never)]
fn run(memory: &[Word], call: Call) -> Outcome {
    match Parts::new(memory).and_then(Parts::live) {
        Ok(live) => persist(|| live.attempt(live.load(), call)),
        Err(error) => Outcome::failed(error),
    }
}

/// Most firmware only acquires. This never gives up, which keeps the other operations out of its image.
#[inline(always)]
fn acquire(memory: &[Word], call: Call) -> Outcome {
    match Parts::new(memory).and_then(Parts::live) {
        Ok(live) => persist(
            #[inline(always)]
            || live.attempt_inline(live.load(), call),
        ),
        Err(error) => Outcome::failed(error),
    }
}

#[cfg_attr(not(any(debug_assertions, loom)), inline(always))]
fn attempt(memory: &[Word], algorithm: Algorithm, call: Call) -> Result<Outcome, Retry> {
    if !cfg!(target_has_atomic = "64") {
        return if matches!(call.op, Op::TryAcquire) { Ok(acquire(memory, call)) } else { Err(Retry::Moved) };
    }
    let parts = Parts::new(memory).map_err(|_| Retry::Moved)?;
    if algorithm == Algorithm::Permits || !layout::is(&parts.header[MAGIC], Kind::Limiter, algorithm) {
        return Err(Retry::Algorithm);
    }
    let live = parts.live_as(algorithm).map_err(|_| Retry::Moved)?;
    live.attempt_early(live.load(), call)
}

#[derive(Clone, Copy)]
struct Parts<'a> {
    header: &'a [Word; PLANS],
    plans: &'a Plans,
    rest: &'a [Word],
}

impl<'a> Parts<'a> {
    #[inline(always)]
    fn new(memory: &'a [Word]) -> Result<Self, Error> {
        let (header, plans, rest) = split_plans(memory).ok_or(Error::TooSmall)?;
        Ok(Self { header, plans, rest })
    }

    #[inline(always)]
    fn with(self, meter: Meter<'a>) -> Live<'a> {
        Live { word: &self.header[STATE], plans: self.plans, tenant: 0, meter }
    }

    #[cfg_attr(target_has_atomic = "64", inline(always))]
    fn live(self) -> Result<Live<'a>, Error> {
        self.live_as(layout::algorithm(&self.header[MAGIC], Kind::Limiter)?)
    }

    #[inline(always)]
    fn live_as(self, algorithm: Algorithm) -> Result<Live<'a>, Error> {
        let mut meter = Meter::without_log(algorithm);
        if algorithm == Algorithm::SlidingWindow {
            let words = addressable(ring_words(layout::fixed(&self.header[LOG_LENGTH]))).map_err(|_| Error::Damaged)?;
            let pardon = Some(Pardon { tickets: &self.header[FORGIVEN], date: &self.header[REFUNDED_AT] });
            meter.log = Log { ring: self.rest.get(..words).ok_or(Error::TooSmall)?, pardon };
        }
        Ok(self.with(meter))
    }
}
