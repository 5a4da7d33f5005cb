//! Permits, as pure arithmetic on the count that is held.

use crate::raw::{Call, Op, Outcome, Verdict};
use crate::{Error, FOREVER};

/// What `call` does with `held` of `limit` permits taken. No wait frees a permit, so waits are endless.
#[inline(always)]
pub(crate) fn decide(limit: u64, held: u64, call: Call) -> Outcome {
    let Call { op, n, .. } = call;
    let mut outcome = match op {
        Op::TryAcquire | Op::Peek | Op::Release if n == 0 => Outcome::unchanged(Verdict::Admitted, held),
        Op::TryAcquire | Op::Peek if n > limit.saturating_sub(held) => Outcome {
            verdict: if n > limit { Verdict::Never } else { Verdict::Limited },
            ..Outcome::refused(held, FOREVER)
        },
        Op::Peek => Outcome::unchanged(Verdict::Admitted, held),
        Op::TryAcquire => Outcome::storing(held.wrapping_add(n)),
        Op::Release | Op::Cancel { .. } if n <= held => Outcome::storing(held - n),
        Op::Release | Op::Cancel { .. } => return Outcome::failed(Error::NotHeld),
        _ => return Outcome::failed(Error::Unsupported),
    };
    outcome.decision.remaining = limit.saturating_sub(outcome.count);
    outcome.decision.reset_after_ns = if outcome.count == 0 { 0 } else { FOREVER };
    outcome
}
