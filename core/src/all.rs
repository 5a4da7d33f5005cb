//! Several limits at once: look at all, take from each, and undo if a race spoils that.

use crate::raw::{Call, Op, Outcome, Verdict};
use crate::store::{Store, run_hot};
use crate::{Decision, Error, Key, Limiter, Refusal, Word, permits};
use core::fmt;

/// The most claims in one [`try_acquire_all`].
pub const MAX_CLAIMS: usize = 16;

/// A cost on one limiter, key or set of permits. Their `claim` methods make one.
#[derive(Clone, Copy, Debug)]
pub struct Claim<'a> {
    target: Target<'a>,
    n: u64,
}

#[derive(Clone, Copy, Debug)]
enum Target<'a> {
    Limiter(&'a [Word]),
    Key(Key<'a>),
    Permits(&'a [Word]),
}

impl<'a> Claim<'a> {
    /// `n` of the limiter in `memory`.
    #[doc(hidden)]
    pub fn limiter(memory: &'a [Word], n: u64) -> Self {
        Self { target: Target::Limiter(memory), n }
    }

    /// `n` of the permits in `memory`, whose magic number has been checked.
    #[doc(hidden)]
    pub fn permits(memory: &'a [Word], n: u64) -> Self {
        Self { target: Target::Permits(memory), n }
    }

    #[inline(always)]
    fn run(&self, call: impl Fn() -> Call) -> Outcome {
        if !cfg!(target_has_atomic = "64") {
            return self.run_any(call());
        }
        match self.target {
            Target::Limiter(memory) => run_hot(&memory, call, Outcome::clone),
            Target::Key(key) => run_hot(&key, call, Outcome::clone),
            Target::Permits(memory) => permits::run(memory, call, Outcome::clone),
        }
    }

    #[inline(never)]
    fn run_any(&self, call: Call) -> Outcome {
        match self.target {
            Target::Limiter(memory) => memory.run(call),
            Target::Key(key) => key.run(call),
            Target::Permits(memory) => permits::run(memory, || call, Outcome::clone),
        }
    }

    fn shares_budget(&self, other: &Self) -> bool {
        match (self.target, other.target) {
            (Target::Limiter(a), Target::Limiter(b)) | (Target::Permits(a), Target::Permits(b)) => {
                a.as_ptr() == b.as_ptr()
            }
            (Target::Key(a), Target::Key(b)) => a.is(&b),
            _ => false,
        }
    }
}

impl<M: AsRef<[Word]>> Limiter<M> {
    /// A cost of `n` on this limiter, for [`try_acquire_all`].
    pub fn claim(&self, n: u64) -> Claim<'_> {
        Claim::limiter(self.0.as_ref(), n)
    }
}

impl<'a> Limiter<Key<'a>> {
    /// A cost of `n` on this key, for [`try_acquire_all`].
    pub fn claim(&self, n: u64) -> Claim<'a> {
        Claim { target: Target::Key(self.0), n }
    }
}

/// Why [`try_acquire_all`] refused.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ClaimRefused {
    /// The position of the claim that was refused; of several, the one with the longest wait.
    pub index: usize,
    /// What its limiter answered.
    pub refusal: Refusal,
}

impl fmt::Display for ClaimRefused {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "claim {}: {}", self.index, self.refusal)
    }
}

impl core::error::Error for ClaimRefused {}

/// Takes every claim, or none. On success it gives the position and the decision of the one with the least remaining.
///
/// A call that loses a race half way gives back what it can, but earlier limiters may keep the cost until they refill.
/// So put the most contended one last. No limit is ever exceeded. All the limiters must be on one clock.
/// Permits come with no guard: release them yourself.
///
/// ```
/// use pawl_core::{Limiter, MINUTE, Quota, try_acquire_all};
///
/// let requests = Limiter::new(Quota::token_bucket(60, MINUTE));
/// let bytes = Limiter::new(Quota::token_bucket(1000, MINUTE));
///
/// assert!(try_acquire_all(&[requests.claim(1), bytes.claim(800)], 0).is_ok());
/// assert_eq!(try_acquire_all(&[requests.claim(1), bytes.claim(800)], 0).unwrap_err().index, 1);
/// assert_eq!(requests.peek(0, 0).unwrap().remaining, 59);
/// ```
pub fn try_acquire_all(claims: &[Claim<'_>], now: u64) -> Result<(usize, Decision), ClaimRefused> {
    let (index, outcome) = run_all(claims, now);
    outcome.result().map(|decision| (index, decision)).map_err(|refusal| ClaimRefused { index, refusal })
}

/// What one claim takes, and then what it takes to undo that.
#[derive(Clone, Copy, Default)]
struct Take {
    /// Claims on one budget are added up under the first of them, and the rest are `None`.
    n: Option<u64>,
    /// A key with no slot yet. These go first: they can find the table full, and they can always be undone.
    absent: bool,
    taken: bool,
    count: u64,
    salt: u64,
}

/// [`try_acquire_all`], as a position and an outcome.
pub fn run_all(claims: &[Claim<'_>], now: u64) -> (usize, Outcome) {
    let mut takes = [Take::default(); MAX_CLAIMS];
    let Some(takes) = takes.get_mut(..claims.len()) else { return (MAX_CLAIMS, Outcome::failed(Error::TooManyClaims)) };
    for claim in claims {
        if let Some((_, take)) = claims.iter().zip(&mut *takes).find(|(first, _)| first.shares_budget(claim)) {
            take.n = Some(take.n.unwrap_or(0).saturating_add(claim.n));
        }
    }

    let mut refusal: Option<(usize, Outcome)> = None;
    for (index, (claim, take)) in claims.iter().zip(&mut *takes).enumerate() {
        let Some(n) = take.n else { continue };
        let outcome = claim.run(move || Call::detailed(Op::Peek, n, now));
        take.absent = matches!(claim.target, Target::Key(_)) && outcome.salt == 0;
        if severity(&outcome) > refusal.map_or((0, 0), |(_, worst)| severity(&worst)) {
            refusal = Some((index, outcome));
        }
    }
    if let Some(refusal) = refusal {
        return refusal;
    }

    let mut tightest = (0, Outcome::unchanged(Verdict::Admitted, 0));
    tightest.1.decision.remaining = u64::MAX;
    for absent in [true, false] {
        for (index, claim) in claims.iter().enumerate() {
            let Some(take) = takes.get_mut(index).filter(|take| take.absent == absent) else { continue };
            let Some(n) = take.n else { continue };
            let outcome = claim.run(move || Call::detailed(Op::TryAcquire, n, now));
            if outcome.verdict != Verdict::Admitted {
                for (claim, take) in claims.iter().zip(&*takes).filter(|(_, take)| take.taken) {
                    claim.run_any(Call::quiet(
                        Op::Cancel { count: take.count, salt: take.salt },
                        take.n.unwrap_or(0),
                        now,
                    ));
                }
                return (index, outcome);
            }
            (take.taken, take.count, take.salt) = (true, outcome.count, outcome.salt);
            if (outcome.decision.remaining, index) < (tightest.1.decision.remaining, tightest.0) {
                tightest = (index, outcome);
            }
        }
    }
    tightest
}

fn severity(outcome: &Outcome) -> (u8, u64) {
    match outcome.verdict {
        Verdict::Admitted => (0, 0),
        Verdict::Limited => (1, outcome.decision.retry_after_ns),
        Verdict::Never => (2, 0),
        Verdict::Failed(_) => (3, 0),
    }
}
