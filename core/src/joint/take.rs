//! Taking several claims together: look at all, take from each, and undo if a race spoils that.

use super::claim::{Claim, Part};
use crate::types::{Decision, Error, FOREVER, Refusal, Verdict};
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
#[inline(always)]
pub fn try_acquire_all(claims: &[Claim<'_>], now: u64) -> Result<(usize, Decision), ClaimRefused> {
    // Most joint claims are on two buckets that have room, and need nothing but two swaps.
    if let [first, second] = claims
        && let Some((a, a_left, a_decision)) = first.quick_grant(now)
        && let Some((b, b_left, b_decision)) = second.quick_grant(now)
        && !core::ptr::eq(a.word, b.word)
        && a.swap(a_left.count).is_ok()
    {
        return match b.swap(b_left.count) {
            Ok(()) if b_decision.remaining < a_decision.remaining => Ok((1, b_decision)),
            Ok(()) => Ok((0, a_decision)),
            Err(_) => take_all(claims, 1, now, now).inspect_err(|_| first.undo(first.n, a_left, now)),
        };
    }
    take_all(claims, 0, now, now)
}

/// [`try_acquire_all`], for a waiter whose turn came at `since`. Its buckets are charged as of the earliest time from
/// then on at which all of them had room, so a timer that fires late does not lower their rate. That time is the third
/// part of the answer. The other claims are decided at `now`, and all waits count from `now`.
///
/// A bucket's bound holds for those times, and `remaining` is as of then. So `since` must be no earlier than the waiter's
/// arrival, nor than the last waiter's time. A refusal may name a claim whose wait is not the longest.
pub fn try_acquire_all_since(
    claims: &[Claim<'_>],
    since: u64,
    now: u64,
) -> Result<(usize, Decision, u64), ClaimRefused> {
    let mut slot = since.min(now);
    loop {
        let late = |index: usize| if claims.get(index).is_some_and(Claim::is_on_bucket) { now - slot } else { 0 };
        let from_now = |index, decision: Decision| {
            let shorten = |wait: u64| if wait == FOREVER { wait } else { wait.saturating_sub(late(index)) };
            let Decision { remaining, retry_after_ns, reset_after_ns } = decision;
            Decision { remaining, retry_after_ns: shorten(retry_after_ns), reset_after_ns: shorten(reset_after_ns) }
        };
        match take_all(claims, 0, slot, now) {
            Ok((index, decision)) => return Ok((index, from_now(index, decision), slot)),
            Err(ClaimRefused { index, refusal: Refusal::Limited(it) })
                if (1..=late(index)).contains(&it.retry_after_ns) =>
            {
                slot += it.retry_after_ns;
            }
            Err(ClaimRefused { index, refusal: Refusal::Limited(it) }) => {
                return Err(ClaimRefused { index, refusal: Refusal::Limited(from_now(index, it)) });
            }
            Err(refused) => return Err(refused),
        }
    }
}

/// Takes all the claims but the first `prepaid`, which the caller has taken. Buckets are charged as of `slot`.
#[inline(never)]
fn take_all(claims: &[Claim<'_>], prepaid: usize, slot: u64, now: u64) -> Result<(usize, Decision), ClaimRefused> {
    let time_of = |claim: &Claim<'_>| if slot != now && claim.is_on_bucket() { slot } else { now };
    let parts: &mut [Part] = match claims.len() {
        count if count <= FEW_CLAIMS => &mut <[Part; FEW_CLAIMS]>::default(),
        ..=MAX_CLAIMS => &mut <[Part; MAX_CLAIMS]>::default(),
        _ => return Err(ClaimRefused { index: MAX_CLAIMS, refusal: Error::TooManyClaims.into() }),
    };
    // These two sets have a bit for each position. Claims on one limiter add up at the position of the first.
    let (mut limiters, mut taken) = (0, 0);
    for (index, claim) in claims.iter().enumerate() {
        let earliest = claims.iter().take(index).position(|earlier| earlier.has_limiter_of(claim)).unwrap_or(index);
        let Some(part) = parts.get_mut(earliest) else { break };
        part.cost = part.cost.saturating_add(if index < prepaid { 0 } else { claim.n });
        limiters |= 1 << earliest;
    }
    let among = |set: u32| claims.iter().zip(&*parts).enumerate().filter(move |(index, _)| set >> index & 1 != 0);

    let (index, verdict, part) = 'refused: loop {
        let (mut worst, mut new_keys) = (None, 0);
        for (index, (claim, part)) in among(limiters & !taken).rev() {
            // Of two, taking from the first is as good as looking at it.
            if index == 0 && claims.len() <= 2 && worst.is_none() && new_keys == 0 {
                break;
            }
            match claim.decide(part, true, time_of(claim)) {
                Ok(Verdict::Admitted) => new_keys |= u32::from(claim.is_new_key(part)) << index,
                verdict if worst.is_some_and(|(_, worst, its)| severity(worst, its) > severity(verdict, part)) => {}
                verdict => worst = Some((index, verdict, part)),
            }
        }
        if let Some(refused) = worst {
            break refused;
        }
        // Keys with no slot go first: they can find the table full, and they can always be undone. One of them can
        // evict an idle key that is also claimed, so the rest are then looked at again.
        for (index, (claim, part)) in among(if new_keys == 0 { limiters & !taken } else { new_keys }) {
            match claim.decide(part, false, time_of(claim)) {
                Ok(Verdict::Admitted) => taken |= 1 << index,
                verdict => break 'refused (index, verdict, part),
            }
        }
        if taken == limiters {
            let tightest = among(taken).min_by_key(|(_, (_, part))| part.decision.get().remaining);
            return Ok(
                tightest.map_or((0, Decision::admit(u64::MAX, 0)), |(index, (_, part))| (index, part.decision.get()))
            );
        }
    };
    among(taken).for_each(|(_, (claim, part))| claim.undo(part.cost, part.left.get(), time_of(claim)));
    let refusal = match verdict {
        Ok(Verdict::Never) => Refusal::Never(part.decision.get()),
        Ok(_) => Refusal::Limited(part.decision.get()),
        Err(error) => Refusal::Error(error),
    };
    Err(ClaimRefused { index, refusal })
}

/// Of several refusals, the caller hears of the first for which this is greatest.
fn severity(verdict: Result<Verdict, Error>, part: &Part) -> Result<(Verdict, u64), ()> {
    verdict.map(|verdict| (verdict, part.decision.get().retry_after_ns)).map_err(drop)
}
