//! Reservations that can be cancelled in any order, and lose nothing by it.
//!
//! Think of a bucket's tokens as a line of ticks. A token can be used from when it comes in until one burst later, when
//! it would spill. The count is the *frontier* on that line: all after it is free. A reservation takes a stretch of the
//! line, and acts when the end of that has come in. If it is cancelled with others behind it, the stretch becomes a
//! *gap*, which the next caller that fits can have. No tick is given twice, so the bucket's bound holds.

use super::reservation::Receipt;
use super::store::{Limiter, Store};
use crate::algorithm::{Line, Write};
use crate::math::{divide, saturate, times};
use crate::sync::{Ordering, Word};
use crate::types::{Balance, Error, Refusal, Retry};
use core::ops::Range;

/// The words before the first gap. Each gap takes two more.
pub const GAPS_HEADER_WORDS: usize = 6;

const COUNT: usize = 0;
/// The salt of the quota whose ticks the gaps are in.
const SALT: usize = 1;
/// That quota's ticks in a token, and the frontier after the last call.
const UNIT: usize = 2;
const FRONTIER: usize = 3;
/// Tokens have *serial* numbers, which a change of quota leaves alone. This is that of the token at tick 0.
const FIRST_SERIAL: usize = 4;
/// How far into a token the frontier was at the last change. Reservations from before it end at the same phase.
const PHASE: usize = 5;

/// What a caller asks of [`Gaps::reserve`].
#[derive(Clone, Copy)]
pub struct Request {
    /// The cost.
    pub n: u64,
    /// A cost to leave room for, before it.
    pub ahead: u64,
    /// The longest delay that will do.
    pub max_wait: u64,
    /// A gap that is still to come is taken only if it is so far away. A caller that cancels on seeing any delay would
    /// hold a nearer one until too late, and waste it.
    pub notice: u64,
}

/// The gaps of one bucket, in order, in memory that starts as zeros. Those that find no room there are lost.
///
/// Calls on one `Gaps`, and the bucket's setters, must take turns; and nothing else may put the bucket in debt. Calls
/// that only take what is there need no turn, and nor does one on [`Gaps::NONE`] that does not wait.
/// Just before a change of quota, and just after it or a refund, reserve a cost of 0.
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

    /// Books the earliest tokens that suit `request`, and gives their receipt. A quota's queue does not bound it.
    pub fn reserve(self, limiter: &Limiter<impl Store>, request: Request, now: u64) -> Result<Receipt, Refusal> {
        let Request { n, ahead, max_wait, notice } = request;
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
            let (pieces, whole) = self.fit(&line, cost, ahead, bucket.ticks_in(notice));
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
                // A salt's second bit is set, so the two cannot be confused.
                receipt.owner = if self.0.is_empty() { state.salt } else { self.serial(taken.end, line.unit) };
            }
            let write = if taken.end > line.frontier { Write::Count(taken.end) } else { Write::Nothing };
            Ok((write, (taken.clone(), line.frontier..taken.start, receipt)))
        })?;
        self.set_header(FRONTIER, self.header(FRONTIER).max(taken.end));
        self.fill(taken);
        self.open(skipped);
        Ok(receipt)
    }

    /// Gives back what [`reserve`](Self::reserve) booked, unless its time has passed. It says whether it was in time.
    /// It cannot tell a receipt of another bucket.
    pub fn cancel(self, limiter: &Limiter<impl Store>, receipt: Receipt, now: u64) -> Result<bool, Error> {
        let (line, salt) = self.tidy(limiter, now)?;
        if receipt.n == 0 || now > receipt.ready_at {
            return Ok(false);
        }
        let end = match receipt.owner {
            owner if owner == salt || owner == self.serial(receipt.state, line.unit) => receipt.state,
            other_salt if other_salt % 4 != 0 => 0,
            serial => {
                let tokens = serial.wrapping_sub(self.header(FIRST_SERIAL)) / 4;
                times(tokens, line.unit).saturating_add(self.header(PHASE))
            }
        };
        let start = end.saturating_sub(times(receipt.n, line.unit)).max(line.tick);
        // After a refund, or a change that found no debt, a booking can seem to lie beyond the frontier.
        if start >= end || end > line.frontier {
            return Ok(false);
        }
        let joined = self.all().last().map(span).filter(|last| last.end == start).map_or(start, |last| last.start);
        let was_last = limiter.0.update(now, move |_, state| {
            let is_last = (state.count, state.salt) == (end, salt);
            Ok::<_, Error>((if is_last { Write::Count(joined) } else { Write::Nothing }, is_last))
        })?;
        if was_last {
            self.set_header(FRONTIER, joined);
            self.fill(joined..end)
        } else {
            self.open(start..end)
        }
        Ok(true)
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
    fn fit(self, line: &Line, cost: u64, mut ahead: u64, notice: u64) -> (Range<u64>, Range<u64>) {
        let (mut pieces, mut missing) = (u64::MAX..u64::MAX, cost);
        for free in self.all().iter().map(span).chain(core::iter::once(line.frontier..u64::MAX)) {
            let start = free.start.saturating_add(ahead).min(free.end);
            ahead = ahead.saturating_sub(start.wrapping_sub(free.start));
            let length = free.end.wrapping_sub(start);
            if missing != 0 && length != 0 {
                pieces = pieces.start.min(start)..start.saturating_add(missing).min(free.end);
                missing = missing.saturating_sub(length);
            }
            let mut end = start.saturating_add(cost);
            if free.end != u64::MAX && !line.has_come(end) {
                // It moves on by whole costs, which leaves no slivers.
                let too_near = line.tick.saturating_add(line.capacity).saturating_add(notice).saturating_sub(end);
                let costs = divide(u128::from(too_near) + u128::from(cost.saturating_sub(1)), cost.into()).0;
                end = end.saturating_add(times(costs as u64, cost));
            }
            if end <= free.end {
                return (pieces, end.wrapping_sub(cost)..end);
            }
        }
        (u64::MAX..u64::MAX, u64::MAX..u64::MAX)
    }

    /// Follows a change of quota, and forgets what has spilled. It gives the bucket's line and salt.
    fn tidy(self, limiter: &Limiter<impl Store>, now: u64) -> Result<(Line, u64), Error> {
        let (line, salt) =
            limiter.0.update(now, |it, state| Ok::<_, Error>((Write::Nothing, (it.bucket()?.line(), state.salt))))?;
        if salt != self.header(SALT) {
            self.carry_over(&line);
            self.set_header(SALT, salt);
        }
        self.set_header(FRONTIER, line.frontier);
        self.fill(0..line.tick);
        self.fill(line.frontier..u64::MAX);
        Ok((line, salt))
    }

    /// A change keeps the debt in tokens. So all that is booked stays as many tokens before the frontier as it was.
    fn carry_over(self, new: &Line) {
        let (frontier, unit) = (self.header(FRONTIER), self.header(UNIT));
        let rescale = |tick: u64| {
            let before = divide(u128::from(frontier.saturating_sub(tick)) * u128::from(new.unit), unit.into()).0;
            new.frontier.saturating_sub(saturate(before))
        };
        self.all().as_flattened().iter().for_each(|tick| write(tick, rescale(read(tick))));
        // With neither debt nor gaps, others may have moved the frontier meanwhile. No old serial must match then.
        let is_known = unit != 0 && (self.count() != 0 || !new.has_come(new.frontier));
        let serial = self.serial(frontier, unit).wrapping_add(if is_known { 0 } else { 1 << 52 });
        let (tokens, phase) = divide(new.frontier.into(), new.unit.into());
        self.set_header(FIRST_SERIAL, serial.wrapping_sub((tokens as u64).wrapping_mul(4)));
        self.set_header(PHASE, phase as u64);
        self.set_header(UNIT, new.unit);
    }

    /// The serial of the token at `tick`. Serials go up in fours.
    fn serial(self, tick: u64, unit: u64) -> u64 {
        self.header(FIRST_SERIAL).wrapping_add((divide(tick.into(), unit.into()).0 as u64).wrapping_mul(4))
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
