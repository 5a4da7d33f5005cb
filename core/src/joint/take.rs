//! Taking several claims together: look at all, take from each, and undo if a race spoils that.

use super::claim::{Claim, Grant};
use crate::types::{Decision, Error, Refusal};
use core::fmt;

/// The most claims in one [`try_acquire_all`].
pub const MAX_CLAIMS: usize = 16;

/// Most calls have no more claims than this, and clearing room for all would take as long as deciding.
const FEW_CLAIMS: usize = 3;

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

impl ClaimRefused {
    /// Of several refusals, the caller hears of the one for which this is greatest.
    fn severity(&self) -> (u8, u64) {
        match self.refusal {
            Refusal::Limited(decision) => (0, decision.retry_after_ns),
            Refusal::Never(_) => (1, 0),
            Refusal::Error(_) => (2, 0),
        }
    }
}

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
    let parts: &mut [Part] = match claims.len() {
        ..=FEW_CLAIMS => &mut [Part::default(); FEW_CLAIMS],
        ..=MAX_CLAIMS => &mut [Part::default(); MAX_CLAIMS],
        _ => return Err(ClaimRefused { index: MAX_CLAIMS, refusal: Error::TooManyClaims.into() }),
    };
    add_up(claims, parts);
    if let Err(refused) = take_all(claims, parts, now) {
        for (claim, part) in claims.iter().zip(parts).filter(|(_, part)| part.stage == Stage::Taken) {
            claim.undo(part.cost, &part.grant, now);
        }
        return Err(refused);
    }
    let taken = parts.iter().enumerate().filter(|(_, part)| part.stage == Stage::Taken);
    let tightest = taken.min_by_key(|(_, part)| part.grant.decision.remaining);
    let no_claims = (0, Decision { remaining: u64::MAX, ..Decision::default() });
    Ok(tightest.map_or(no_claims, |(index, part)| (index, part.grant.decision)))
}

/// The work on one limiter, kept at the position of the first claim on it.
#[derive(Clone, Copy, Default)]
struct Part {
    stage: Stage,
    /// The sum of the claims on it.
    cost: u64,
    /// What it would grant, and then what it did.
    grant: Grant,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Stage {
    /// There is no claim at this position, or an earlier one is on the same limiter.
    #[default]
    Unused,
    Wanted,
    Taken,
}

fn add_up(claims: &[Claim<'_>], parts: &mut [Part]) {
    for (index, claim) in claims.iter().enumerate() {
        let first = claims.iter().take(index).position(|earlier| earlier.has_limiter_of(claim)).unwrap_or(index);
        if let Some(part) = parts.get_mut(first) {
            (part.stage, part.cost) = (Stage::Wanted, part.cost.saturating_add(claim.n));
        }
    }
}

fn take_all(claims: &[Claim<'_>], parts: &mut [Part], now: u64) -> Result<(), ClaimRefused> {
    loop {
        // Keys with no slot go first: they can find the table full, and they can always be undone. One of them can
        // evict an idle key that is also claimed, so the rest are then looked at again.
        let only_new_keys = look(claims, parts, now)?;
        for (index, (claim, part)) in claims.iter().zip(&mut *parts).enumerate() {
            if part.stage == Stage::Wanted && (!only_new_keys || claim.is_new_key(&part.grant)) {
                if !claim.commit(&part.grant) {
                    decide_again(claim, part, now).map_err(|refusal| ClaimRefused { index, refusal })?;
                }
                part.stage = Stage::Taken;
            }
        }
        if !only_new_keys {
            return Ok(());
        }
    }
}

#[inline(never)]
fn decide_again(claim: &Claim<'_>, part: &mut Part, now: u64) -> Result<(), Refusal> {
    claim.decide(part.cost, false, &mut part.grant, now)
}

/// Asks each limiter that is still wanted, and writes to none. It says whether any is a key with no slot.
fn look(claims: &[Claim<'_>], parts: &mut [Part], now: u64) -> Result<bool, ClaimRefused> {
    let (mut worst, mut new_keys) = (None::<ClaimRefused>, false);
    for (index, (claim, part)) in claims.iter().zip(parts).enumerate() {
        if part.stage != Stage::Wanted {
            continue;
        }
        match claim.decide(part.cost, true, &mut part.grant, now) {
            Ok(()) => new_keys |= claim.is_new_key(&part.grant),
            Err(refusal) => {
                let refused = ClaimRefused { index, refusal };
                worst = worst.filter(|worst| worst.severity() >= refused.severity()).or(Some(refused));
            }
        }
    }
    worst.map_or(Ok(new_keys), Err)
}
