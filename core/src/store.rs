//! How a call reaches a limiter's state, wherever that lives.
//!
//! Each algorithm is written once, for every operation. Speed comes from compiling that code three times over:
//!
//! 1. One try on a bucket is inlined into the caller, with the operation known.
//! 2. One try on each other algorithm is out of line, also with the operation known.
//! 3. The general code takes what is left: races, errors and rare cases.
//!
//! A microcontroller has only the third, and for `TryAcquire` one inlined copy that never gives up.
//!
//! Unoptimised, inlined copies share no stack, and would overflow a small one such as a loom thread's. So the large
//! functions are forced inline only where neither `debug_assertions` nor `loom` is set.

use crate::atomic::Backoff;
use crate::ratio::rarely;
use crate::raw::{Call, Op, Outcome};
use crate::{Algorithm, Error, Quota};

/// Where a limiter's state lives, and the protocol that guards it.
///
/// Use it as the bound of code that takes any [`Limiter`](crate::Limiter). It is not for implementing.
pub trait Store {
    /// Carries out any call.
    #[doc(hidden)]
    fn run(&self, call: Call) -> Outcome;

    /// One inlined try at the common case of `call`, if the limiter is of this `algorithm`. A store may go further,
    /// and answer for another algorithm or after several tries.
    #[doc(hidden)]
    fn attempt(&self, algorithm: Algorithm, call: Call) -> Result<Outcome, Retry>;

    /// A value that changes with every grant that could make an older time look too early, where one is cheap to read.
    #[doc(hidden)]
    fn mark(&self) -> Option<u64>;

    #[doc(hidden)]
    fn quota(&self) -> Result<Quota, Error>;

    #[doc(hidden)]
    fn reset(&self, now: u64) -> Result<(), Error>;
}

/// Why an attempt has to start over.
// A whole word, or the compiler splits into bytes the field of an outcome that shares its place in a `Result`.
#[derive(Clone, Copy, Debug)]
#[repr(u64)]
pub enum Retry {
    /// It lost its swap to another call.
    Lost,
    /// Another call moved the state while it was reading, or it left the case to the general code.
    Moved,
    /// The limiter is of another algorithm.
    Algorithm,
}

/// Carries out the call that `call` makes. It is a closure so that its constants reach the code that is out of line,
/// and `read` is one so that no outcome passes through memory.
#[inline(always)]
pub fn run_hot<T>(store: &impl Store, call: impl Fn() -> Call, read: impl Fn(&Outcome) -> T) -> T {
    #[inline(never)]
    fn apart<T>(store: &impl Store, call: impl Fn() -> Call, retry: Retry, read: impl Fn(&Outcome) -> T) -> T {
        run_again(store, call, retry, read)
    }

    match store.attempt(Algorithm::TokenBucket, call()) {
        Ok(outcome) => read(&outcome),
        Err(_) if !cfg!(target_has_atomic = "64") => read(&store.run(call())),
        Err(retry) => {
            rarely();
            // A large answer that came back through memory would drag the common path's there too.
            if size_of::<T>() <= size_of::<u128>() {
                apart(store, call, retry, read)
            } else {
                read(&apart(store, call, retry, Outcome::clone).unpacked())
            }
        }
    }
}

/// Carries out a call after its try on a bucket gave up.
#[inline(always)]
pub fn run_again<T>(store: &impl Store, call: impl Fn() -> Call, mut retry: Retry, read: impl Fn(&Outcome) -> T) -> T {
    macro_rules! try_on {
        ($algorithm:ident, $ops:pat) => {
            if cfg!(target_has_atomic = "64") && matches!((retry, call().op), (Retry::Algorithm, $ops)) {
                match store.attempt(Algorithm::$algorithm, call()) {
                    Ok(outcome) => return read(&outcome),
                    Err(again) => retry = again,
                }
            }
        };
    }
    try_on!(FixedWindow, Op::TryAcquire | Op::Peek | Op::Charge | Op::Refund { .. });
    try_on!(SlidingWindow, Op::TryAcquire | Op::Peek | Op::Charge | Op::Refund { .. });
    try_on!(Permits, Op::TryAcquire | Op::Peek | Op::Release);
    if matches!(retry, Retry::Lost) {
        Backoff::new().pause();
    }
    rarely();
    read(&store.run(call()).unpacked())
}

/// Repeats `attempt` until it has an outcome.
#[inline(always)]
pub(crate) fn persist(mut attempt: impl FnMut() -> Result<Outcome, Retry>) -> Outcome {
    let mut backoff = Backoff::new();
    loop {
        match attempt() {
            Ok(outcome) => return outcome,
            Err(Retry::Lost) => backoff.pause(),
            Err(Retry::Moved | Retry::Algorithm) => {}
        }
    }
}
