//! The arithmetic for code that keeps a queue of waiters in front of a limiter.

use super::store::{Limiter, Store};
use crate::algorithm::Write;
use crate::types::{Algorithm, Decision, Error, FOREVER, Quota, Refusal};

impl<S: Store> Limiter<S> {
    /// [`peek`](Self::peek), for a caller that must leave room for the cost of the waiters `ahead` of it.
    ///
    /// `remaining` leaves that cost out. The wait supposes that they all stay, and take their costs as these come in. It
    /// is exact for a bucket, and the least possible for a window. It is `Never` only if `n` alone is.
    pub fn peek_behind(&self, n: u64, ahead: u64, now: u64) -> Result<Decision, Refusal> {
        let total = if n == 0 { 0 } else { n.saturating_add(ahead) };
        let behind = |it: Decision| Decision { remaining: it.remaining.saturating_sub(ahead), ..it };
        match self.peek(total, now) {
            Ok(decision) => Ok(if decision == Decision::UNLIMITED { decision } else { behind(decision) }),
            Err(Refusal::Limited(decision)) => Err(Refusal::Limited(behind(decision))),
            Err(Refusal::Never(decision)) => match self.peek(n, now) {
                Err(Refusal::Never(_)) => Err(Refusal::Never(behind(decision))),
                _ => {
                    let retry_after_ns = self.wait_in_rounds(total, now)?.max(1);
                    Err(Refusal::Limited(Decision { retry_after_ns, ..behind(decision) }))
                }
            },
            Err(error) => Err(error),
        }
    }

    /// The wait until `total` has been given, which is more than the limiter can hold at once.
    fn wait_in_rounds(&self, total: u64, now: u64) -> Result<u64, Error> {
        let quota = self.quota()?;
        let Some(rounds) = total.saturating_sub(1).checked_div(quota.limit) else { return Ok(FOREVER) };
        let periods = |rounds: u64| rounds.saturating_mul(quota.period_ns);
        match quota.algorithm {
            Algorithm::Permits => Ok(FOREVER),
            Algorithm::TokenBucket => self.0.update(now, move |it, _| Ok((Write::Nothing, it.bucket()?.delay(total)))),
            Algorithm::FixedWindow | Algorithm::SlidingWindow | Algorithm::SlidingCounter => {
                match self.peek(total.wrapping_sub(rounds.wrapping_mul(quota.limit)), now) {
                    // The second round comes with the next window, which is less than a period away.
                    Ok(first) if quota.algorithm == Algorithm::FixedWindow => {
                        Ok(first.reset_after_ns.saturating_add(periods(rounds.saturating_sub(1))))
                    }
                    Ok(first) | Err(Refusal::Limited(first) | Refusal::Never(first)) => {
                        Ok(first.retry_after_ns.saturating_add(periods(rounds)))
                    }
                    Err(Refusal::Error(error)) => Err(error),
                }
            }
        }
    }

    /// When the tokens of a booking come, after a change to the bucket. They were due at `ready_at`,
    /// under the quota `booked_under`. It also gives the quota in force, to pass with that time in the next call.
    ///
    /// After a change of rate, what was still owed comes at the new one. It is never later than when all debt is paid.
    /// Call it after each change of rate: of several it sees only the last, and may answer too early.
    pub fn retime(&self, ready_at: u64, booked_under: Quota, now: u64) -> Result<(u64, Quota), Error> {
        self.0.update(now, move |it, _| Ok((Write::Nothing, it.bucket()?.retime(ready_at, &booked_under))))
    }
}
