//! Several limits at once: look at all, take from each, and undo if a race spoils that.

use crate::raw::{Call, Detail, Op, Outcome, Verdict};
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
        match self.target {
            _ if !cfg!(target_has_atomic = "64") => self.run_any(call()),
            Target::Limiter(memory) => run_hot(&memory, call, Outcome::unpacked),
            Target::Key(key) => run_hot(&key, call, Outcome::unpacked),
            Target::Permits(memory) => permits::run(memory, call, Outcome::unpacked).unpacked(),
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

    #[inline]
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
#[inline]
pub fn try_acquire_all(claims: &[Claim<'_>], now: u64) -> Result<(usize, Decision), ClaimRefused> {
    let Answer { index, verdict, decision } = run_all(claims, now);
    verdict.result(decision).map(|decision| (index, decision)).map_err(|refusal| ClaimRefused { index, refusal })
}

/// What one of the claims got.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct Answer {
    pub index: usize,
    pub verdict: Verdict,
    pub decision: Decision,
}

impl Answer {
    fn severity(&self) -> (u8, u64) {
        match self.verdict {
            Verdict::Admitted => (0, 0),
            Verdict::Limited => (1, self.decision.retry_after_ns),
            Verdict::Never => (2, 0),
            Verdict::Failed(_) => (3, 0),
        }
    }
}

/// Positions of claims, as bits. The upper half repeats them, for those that come after all of the lower.
#[derive(Clone, Copy, Default)]
struct Set(u32);

impl Set {
    /// The same positions, with position 0 after the others.
    #[inline(always)]
    fn first_at_the_end(self) -> Self {
        Self(self.0 & !1 | (self.0 & 1) << MAX_CLAIMS)
    }
}

impl Iterator for Set {
    type Item = usize;

    #[inline(always)]
    fn next(&mut self) -> Option<usize> {
        let lowest = (self.0 != 0).then_some(self.0.trailing_zeros() as usize % MAX_CLAIMS);
        self.0 &= self.0.wrapping_sub(1);
        lowest
    }
}

/// The cost on one budget, and then what it takes to undo the grant.
#[derive(Clone, Copy, Default)]
struct Part {
    cost: u64,
    count: u64,
    salt: u64,
}

/// Most calls have no more claims than this, and clearing room for all would take as long as deciding.
const FEW_CLAIMS: usize = 3;

/// [`try_acquire_all`], as plain data.
pub fn run_all(claims: &[Claim<'_>], now: u64) -> Answer {
    let decision = Decision { remaining: u64::MAX, ..Decision::default() };
    let mut tightest = Answer { index: 0, verdict: Verdict::Admitted, decision };
    if claims.len() > MAX_CLAIMS {
        return Answer {
            index: MAX_CLAIMS,
            verdict: Verdict::Failed(Error::TooManyClaims),
            decision: Decision::default(),
        };
    }
    let parts: &mut [Part] = if claims.len() <= FEW_CLAIMS {
        &mut [Part::default(); FEW_CLAIMS]
    } else {
        &mut [Part::default(); MAX_CLAIMS]
    };
    let (mut left, mut taken) = (add_up(claims, parts), Set::default());
    let refusal = 'rounds: loop {
        // Keys with no slot yet go first: they can find the table full, and they can always be undone. One of them can
        // take the slot of an idle key that is also claimed, so the rest are then looked at again.
        let round = match look(claims, parts, left, now) {
            Ok(Set(0)) => left,
            Ok(absent) => absent,
            Err(refusal) => break refusal,
        };
        for index in round {
            let (Some(claim), Some(part)) = (claims.get(index), parts.get_mut(index)) else { break };
            let n = part.cost;
            let Outcome { verdict, decision, count, salt, .. } =
                claim.run(move || Call::detailed(Op::TryAcquire, n, now));
            if verdict != Verdict::Admitted {
                break 'rounds Answer { index, verdict, decision };
            }
            (part.count, part.salt) = (count, salt);
            taken.0 |= 1 << index;
            if (decision.remaining, index) < (tightest.decision.remaining, tightest.index) {
                tightest = Answer { index, verdict, decision };
            }
        }
        left.0 &= !round.0;
        if left.0 == 0 {
            return tightest;
        }
    };
    for earlier in taken {
        let (Some(claim), Some(part)) = (claims.get(earlier), parts.get(earlier)) else { break };
        claim.run_any(Call::quiet(Op::Cancel { count: part.count, salt: part.salt }, part.cost, now));
    }
    refusal
}

/// Adds up the claims on each budget under the first of them, and returns those.
#[inline(always)]
fn add_up(claims: &[Claim<'_>], parts: &mut [Part]) -> Set {
    let mut budgets = Set::default();
    for (index, claim) in claims.iter().enumerate() {
        let first = claims.iter().take(index).position(|earlier| earlier.shares_budget(claim)).unwrap_or(index);
        let Some(part) = parts.get_mut(first) else { break };
        part.cost = part.cost.saturating_add(claim.n);
        budgets.0 |= 1 << first;
    }
    budgets
}

/// The worst refusal among `budgets`, or else those of them that are keys with no slot. It writes nothing.
#[inline(always)]
fn look(claims: &[Claim<'_>], parts: &[Part], budgets: Set, now: u64) -> Result<Set, Answer> {
    let mut worst = Answer { index: 0, verdict: Verdict::Admitted, decision: Decision::default() };
    let mut absent = Set::default();
    for index in budgets.first_at_the_end() {
        // Of two, taking from the first is as good as looking at it: if it takes the other's slot, it can be undone.
        if index == 0 && claims.len() <= 2 && worst.verdict == Verdict::Admitted && absent.0 == 0 {
            break;
        }
        let (Some(claim), Some(&Part { cost: n, .. })) = (claims.get(index), parts.get(index)) else { break };
        let Outcome { verdict, decision, salt, .. } =
            claim.run(move || Call { op: Op::Peek, n, now, detail: Detail::Refusal });
        absent.0 |= u32::from(matches!(claim.target, Target::Key(_)) && salt == 0) << index;
        let answer = Answer { index, verdict, decision };
        if verdict != Verdict::Admitted && (answer.severity(), worst.index) > (worst.severity(), index) {
            worst = answer;
        }
    }
    if worst.verdict == Verdict::Admitted { Ok(absent) } else { Err(worst) }
}
