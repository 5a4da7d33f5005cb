package pawl

import (
	"context"
	"math"
	"math/bits"
	"time"

	"example.com/pawl/internal/convert"
)

// This file tells early that a wait would be in vain. It grants nothing. The queue's lane is locked throughout.

// maxQueuedCost keeps sums of costs from overflowing.
const maxQueuedCost = math.MaxInt >> 1

// outlasts says whether a wait takes all the time that is left. Only permits wait Forever, and nobody knows for how long.
//
// Find what is left before reading the clock for the wait, or a stall between the two would count twice.
func outlasts(left, wait time.Duration) bool {
	return wait > 0 && wait != Forever && wait >= left
}

// admits says why a waiter for n should not join, if it should not.
func (q *queue) admits(ctx context.Context, n int) error {
	if p := q.lane.permits; p != nil {
		usage, err := p.Usage()
		if err == nil && n > usage.Limit {
			return ErrNever
		}
		return err
	}
	// A call to the core would grow the stack of each of thousands of new goroutines.
	fits, left := n <= maxQueuedCost-q.cost, convert.TimeLeft(ctx)
	if fits && n <= q.welcome && left == Forever {
		return nil
	}
	d, err := q.budget.Peek(n)
	switch {
	case err != nil && err != ErrLimited:
		return err
	case outlasts(left, d.RetryAfter):
		return ErrDeadline
	case !fits:
		return ErrQueueFull
	case !q.isBucket():
		q.welcomeUpTo(n)
		return nil
	}
	unbooked := q.cost + n
	if q.booking.held {
		unbooked -= q.head.n
	}
	now := q.budget.now()
	quota, owed, wait, err := q.budget.shortfall(unbooked, now)
	switch {
	case err != nil:
		return err
	case quota.Queue != 0 && owed > quota.Queue && q.budget.isStillShort(unbooked-quota.Queue, now):
		return ErrQueueFull
	case outlasts(left, min(wait, Forever-1)): // Here Forever is only very long.
		return ErrDeadline
	case quota.Queue == 0:
		q.welcomeUpTo(n)
	}
	return nil
}

// welcomeUpTo remembers that n may join, if the queue would hear of a change. It would not hear from
// another process, nor from a setter that finds nobody waiting yet.
func (q *queue) welcomeUpTo(n int) {
	if q.head != nil && q.lane.store.mapping == nil {
		q.welcome = max(q.welcome, n)
	}
}

// isStillShort says whether a bucket that was short of cost at now is so at a second reading.
// Seen from a stale now, a later grant looks like debt.
func (b budget) isStillShort(cost int, now uint64) bool {
	_, _, wait, err := b.shortfall(cost, now)
	return err != nil || convert.Nanos(wait) > max(b.now(), now)-now
}

// shortfall returns a bucket's quota, how many tokens it is short of cost, and how long those take to come.
// The core answers only for costs up to the burst, and a queue's can be larger.
func (b budget) shortfall(cost int, now uint64) (quota Quota, tokens int, wait time.Duration, err error) {
	if quota, err = b.Quota(); err != nil {
		return quota, 0, 0, err
	}
	balance, err := b.atNs(now).Balance()
	if err != nil {
		return quota, 0, 0, err
	}
	tokens, wait = refillTime(cost, balance, quota)
	return quota, tokens, wait, nil
}

// refillTime converts cost less balance to whole tokens, and to time at quota's rate. Both round up.
func refillTime(cost int, balance Balance, quota Quota) (int, time.Duration) {
	unit, period, limit := int64(balance.TicksPerToken), uint64(quota.Period), uint64(quota.Limit)
	whole, part := balance.Ticks/unit, balance.Ticks%unit
	if part < 0 {
		whole, part = whole-1, part+unit
	}
	if whole >= int64(cost) {
		return 0, 0
	}
	tokens := uint64(cost) - uint64(whole)
	hi, lo := bits.Mul64(uint64(part), period)
	credit, _ := bits.Div64(hi, lo, uint64(unit))
	// The wait is (tokens × period - credit) / limit. Taking 1 off before dividing, and adding it after, rounds up.
	hi, lo = bits.Mul64(tokens, period)
	lo, borrow := bits.Sub64(lo, credit, 1)
	if hi -= borrow; hi >= limit {
		return convert.Count(tokens), Forever
	}
	ns, _ := bits.Div64(hi, lo, limit)
	return convert.Count(tokens), min(convert.Duration(ns), Forever-1) + 1
}
