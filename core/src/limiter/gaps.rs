//! Reservations that can be cancelled in any order, and lose nothing by it.
//!
//! Think of a bucket's tokens as a line of ticks. A token can be used from when it comes in until one burst later, when
//! it would spill. The count is the *frontier* on that line: all after it is free. A reservation takes a stretch of the
//! line, and acts when the end of that has come in. If it is cancelled with others behind it, the stretch becomes a
//! *gap*, which the next caller that fits can have. No tick is given twice, so the bucket's bound holds.

use super::reservation::Receipt;
use super::store::{Limiter, Store};
use crate::algorithm::{Line, Write};
use crate::math::times;
use crate::sync::{Ordering, Word};
use crate::types::{Balance, Error, Refusal, Retry};
use core::ops::Range;

/// The words before the first gap. Each gap takes two more.
pub const GAPS_HEADER_WORDS: usize = 3;

const COUNT: usize = 0;
/// The salt of the quota whose ticks the gaps are in.
const SALT: usize = 1;
/// The end of the debt that came from earlier quotas, less what their reservations have given back.
const INHERITED: usize = 2;

/// The gaps of one bucket, in order, in memory that starts as zeros. Those that find no room there are lost.
///
/// Calls on one `Gaps`, and the bucket's setters, must take turns; and nothing else may put the bucket in debt. Calls
/// that only take what is there need no turn, and nor does one on [`Gaps::NONE`] that does not wait.
#[derive(Clone, Copy)]
pub struct Gaps<'a>(pub &'a [Word]);

// Relaxed, all through: the calls take turns, so whatever gives them their turns orders them.
fn read(word: &Word) -> u64 {
    word.load(Ordering::Relaxed)
}

fn write(word: &Word, value: u64) {
    // Relaxed: as for `read`.
    word.store(value, Ordering::Relaxed);
}

fn span([start, end]: &[Word; 2]) -> Range<u64> {
    read(start)..read(end)
}

impl<'a> Gaps<'a> {
    /// Has no gaps, and keeps none.
    pub const NONE: Self = Self(&[]);

    /// How many gaps there were after the last call. The next one adds at most one.
    pub fn count(self) -> usize {
        usize::try_from(self.header(COUNT)).unwrap_or(usize::MAX)
    }

    /// Books the earliest `n` tokens that leave room for a cost of `ahead`, if they are at most `max_wait` away.
    /// It gives their receipt. A quota's queue does not bound it.
    pub fn reserve(
        self,
        limiter: &Limiter<impl Store>,
        (n, ahead): (u64, u64),
        max_wait: u64,
        now: u64,
    ) -> Result<Receipt, Refusal> {
        if !self.0.is_empty() {
            self.tidy(limiter, now)?;
        }
        let (taken, skipped, receipt) = limiter.0.update(now, move |it, state| {
            let (bucket, mut receipt) = (it.bucket()?, Receipt { ready_at: now, n: 0, state: 0, owner: state.salt });
            if n == 0 || it.is_unlimited() {
                return Ok((Write::Nothing, (0..0, 0..0, receipt)));
            }
            let (line, refuse) = (bucket.line(), |retry| it.describe(Write::Nothing).refuse(retry));
            let (cost, ahead) = (times(n, line.unit), times(ahead, line.unit));
            let (pieces, whole) = self.fit(&line, cost, ahead);
            // Pieces from several gaps have no receipt, so they are only for a caller that acts now.
            let in_pieces = line.has_come(pieces.end) && (max_wait == 0 || !line.has_come(whole.end));
            let taken = if in_pieces { pieces } else { whole };
            let delay = if cost > line.capacity { Err(Retry::Never) } else { bucket.delay_until(taken.end) };
            let delay = delay.map_err(refuse)?;
            if delay > max_wait {
                return Err(refuse(Retry::After(delay - max_wait)));
            }
            receipt.ready_at = now.saturating_add(delay);
            if taken.end.wrapping_sub(taken.start) == cost {
                (receipt.n, receipt.state) = (n, taken.end);
            }
            let write = if taken.end > line.frontier { Write::Count(taken.end) } else { Write::Nothing };
            Ok((write, (taken.clone(), line.frontier..taken.start, receipt)))
        })?;
        self.fill(taken);
        self.open(skipped);
        Ok(receipt)
    }

    /// Gives back what [`reserve`](Self::reserve) booked, unless its time has passed. It says whether it did.
    pub fn cancel(self, limiter: &Limiter<impl Store>, receipt: Receipt, now: u64) -> Result<bool, Error> {
        let (line, salt) = self.tidy(limiter, now)?;
        if receipt.n == 0 || now > receipt.ready_at {
            return Ok(false);
        }
        let end = if receipt.owner == salt { receipt.state } else { self.header(INHERITED) };
        let start = end.saturating_sub(times(receipt.n, line.unit)).max(line.tick);
        // Only a refund leaves a booking beyond the frontier.
        if start >= end || end > line.frontier {
            return Ok(false);
        }
        if receipt.owner != salt {
            self.set_header(INHERITED, start);
        }
        let joined = self.all().last().map(span).filter(|last| last.end == start).map_or(start, |last| last.start);
        let was_last = limiter.0.update(now, move |_, state| {
            let is_last = (state.count, state.salt) == (end, salt);
            Ok::<_, Error>((if is_last { Write::Count(joined) } else { Write::Nothing }, is_last))
        })?;
        if was_last {
            self.fill(joined..end)
        } else {
            self.open(start..end)
        }
        Ok(true)
    }

    /// Refunds the gaps, which a change of quota would lose. Call it before a change, and again after it.
    pub fn close(self, limiter: &Limiter<impl Store>, now: u64) -> Result<(), Error> {
        let (line, _) = self.tidy(limiter, now)?;
        let ticks = self.ticks();
        self.set_header(COUNT, 0);
        limiter.0.update(now, move |_, state| {
            let count = state.count.saturating_sub(ticks).max(line.tick);
            Ok((if count < state.count { Write::Count(count) } else { Write::Nothing }, ()))
        })
    }

    /// The bucket's balance, with the gaps as credit. It changes nothing.
    pub fn balance(self, limiter: &Limiter<impl Store>, now: u64) -> Result<Balance, Error> {
        limiter.0.update(now, move |it, state| {
            let (bucket, is_current) = (it.bucket()?, state.salt == self.header(SALT));
            let (line, mut balance) = (bucket.line(), bucket.balance());
            for gap in self.all().iter().map(span).filter(|_| is_current) {
                let ticks = gap.end.min(line.frontier).saturating_sub(gap.start.max(line.tick));
                balance.ticks = balance.ticks.saturating_add_unsigned(ticks);
            }
            Ok((Write::Nothing, balance))
        })
    }

    /// Where `cost` fits after the first `ahead` free ticks: in pieces, and in one piece.
    fn fit(self, line: &Line, cost: u64, mut ahead: u64) -> (Range<u64>, Range<u64>) {
        let (mut pieces, mut missing) = (u64::MAX..u64::MAX, cost);
        for free in self.all().iter().map(span).chain(core::iter::once(line.frontier..u64::MAX)) {
            let start = free.start.saturating_add(ahead).min(free.end);
            ahead = ahead.saturating_sub(start.wrapping_sub(free.start));
            let length = free.end.wrapping_sub(start);
            if missing != 0 && length != 0 {
                pieces = pieces.start.min(start)..start.saturating_add(missing).min(free.end);
                missing = missing.saturating_sub(length);
            }
            if length >= cost {
                return (pieces, start..start.wrapping_add(cost));
            }
        }
        (u64::MAX..u64::MAX, u64::MAX..u64::MAX)
    }

    /// Forgets what has spilled, or belongs to another quota. It gives the bucket's line and salt.
    fn tidy(self, limiter: &Limiter<impl Store>, now: u64) -> Result<(Line, u64), Error> {
        let (line, salt) =
            limiter.0.update(now, |it, state| Ok::<_, Error>((Write::Nothing, (it.bucket()?.line(), state.salt))))?;
        if salt != self.header(SALT) {
            // A bucket that is in debt has given nothing under its new quota.
            self.set_header(INHERITED, if line.has_come(line.frontier) { 0 } else { line.frontier });
            self.set_header(SALT, salt);
            self.set_header(COUNT, 0);
        }
        self.fill(0..line.tick);
        self.fill(line.frontier..u64::MAX);
        Ok((line, salt))
    }

    fn ticks(self) -> u64 {
        self.all().iter().map(span).fold(0, |sum, gap| sum.saturating_add(gap.end.wrapping_sub(gap.start)))
    }

    /// Makes `ticks` a gap, joined with those that it touches.
    fn open(self, ticks: Range<u64>) {
        if !ticks.is_empty() {
            let (touched, around) = self.touching(&ticks);
            self.replace(touched, [around, 0..0]);
        }
    }

    /// Takes `ticks` out of the gaps.
    fn fill(self, ticks: Range<u64>) {
        let (touched, around) = self.touching(&ticks);
        if !touched.is_empty() && !ticks.is_empty() {
            self.replace(touched, [around.start..ticks.start, ticks.end..around.end]);
        }
    }

    /// The places of the gaps that touch `ticks`, and the stretch that they cover together with it.
    fn touching(self, ticks: &Range<u64>) -> (Range<usize>, Range<u64>) {
        let all = self.all();
        let from = all.partition_point(|[_, end]| read(end) < ticks.start);
        let to = all.partition_point(|[start, _]| read(start) <= ticks.end).max(from);
        let touched = all.get(from..to).unwrap_or_default();
        let start = touched.first().map_or(ticks.start, |first| span(first).start.min(ticks.start));
        (from..to, start..touched.last().map_or(ticks.end, |last| span(last).end.max(ticks.end)))
    }

    /// Puts those of `gaps` that are not empty where `places` were, as far as there is room.
    fn replace(self, places: Range<usize>, gaps: [Range<u64>; 2]) {
        let (room, after) = (self.room(), self.all().get(places.end..).unwrap_or_default());
        let free = room.len().saturating_sub(places.start).saturating_sub(after.len());
        let gaps = gaps.iter().filter(|gap| !gap.is_empty()).take(free);
        let put = |gap: Range<u64>, [start, end]: &[Word; 2]| [write(start, gap.start), write(end, gap.end)];
        let next = places.start.wrapping_add(gaps.clone().count());
        let moves = after.iter().zip(room.get(next..).unwrap_or_default());
        match next.cmp(&places.end) {
            core::cmp::Ordering::Less => moves.for_each(|(from, to)| _ = put(span(from), to)),
            core::cmp::Ordering::Greater => moves.rev().for_each(|(from, to)| _ = put(span(from), to)),
            core::cmp::Ordering::Equal => {}
        }
        gaps.zip(room.iter().skip(places.start)).for_each(|(gap, to)| _ = put(gap.clone(), to));
        self.set_header(COUNT, next.wrapping_add(after.len()) as u64);
    }

    fn room(self) -> &'a [[Word; 2]] {
        self.0.get(GAPS_HEADER_WORDS..).unwrap_or_default().as_chunks().0
    }

    fn all(self) -> &'a [[Word; 2]] {
        self.room().get(..self.count()).unwrap_or_default()
    }

    fn header(self, index: usize) -> u64 {
        self.0.get(index).map_or(0, read)
    }

    fn set_header(self, index: usize, value: u64) {
        self.0.get(index).inspect(|word| write(word, value));
    }
}
