package pawl

import (
	"context"
	"math"
	"math/bits"
	"time"

	"example.com/pawl/internal/abi"
	"example.com/pawl/internal/convert"
)

// This file is what a queue asks the core. The queue's lane is locked throughout.

const (
	// sharedRecheck is how often the head looks for permits in a file, since another process cannot wake it.
	sharedRecheck = 5 * time.Millisecond
	// maxQueuedCost keeps sums of costs from overflowing.
	maxQueuedCost = math.MaxInt >> 1
)

// booking is the slot that the head of a bucket's queue holds, so that no other caller can take its tokens.
type booking struct {
	held    bool
	receipt abi.Reservation
	readyAt uint64
	quota   Quota // Under which readyAt was found.
}

func (q *queue) isBucket() bool {
	return q.lane.store != nil && q.lane.store.algorithm == AlgorithmTokenBucket
}

// timeLeft returns how long ctx has to live.
func timeLeft(ctx context.Context) time.Duration {
	if deadline, ok := ctx.Deadline(); ok {
		return time.Until(deadline)
	}
	return Forever
}

// outlasts says whether ctx ends before a wait does. Only permits wait Forever, and nobody knows for how long.
func outlasts(ctx context.Context, wait time.Duration) bool {
	return wait > 0 && wait != Forever && wait >= timeLeft(ctx)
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
	fits := n <= maxQueuedCost-q.cost
	if fits && n <= q.welcome && timeLeft(ctx) == Forever {
		return nil
	}
	d, err := q.budget.Peek(n)
	switch {
	case err != nil && err != ErrLimited:
		return err
	case outlasts(ctx, d.RetryAfter):
		return ErrDeadline
	case !fits:
		return ErrQueueFull
	case !q.isBucket():
		q.welcome = max(q.welcome, n)
		return nil
	}
	unbooked := q.cost + n
	if q.booking.held {
		unbooked -= q.head.n
	}
	quota, owed, wait, err := q.budget.shortfall(unbooked, q.budget.now())
	switch {
	case err != nil:
		return err
	case quota.Queue != 0 && owed > quota.Queue:
		return ErrQueueFull
	case outlasts(ctx, min(wait, Forever-1)): // Here Forever is only very long.
		return ErrDeadline
	case quota.Queue == 0:
		q.welcome = max(q.welcome, n)
	}
	return nil
}

// shortfall returns a bucket's quota, how many tokens it is short of cost, and how long those take to come.
// The core answers only for costs up to the burst, and a queue's can be larger.
func (b budget) shortfall(cost int, now uint64) (quota Quota, tokens int, wait time.Duration, err error) {
	if quota, err = b.Quota(); err != nil {
		return quota, 0, 0, err
	}
	balance, err := b.balance(now)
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

// try serves the head, or refuses it, or returns how long it has still to wait.
func (q *queue) try(w *waiter, now uint64) (time.Duration, error) {
	if err := w.ctx.Err(); err != nil {
		return 0, err
	}
	if q.isBucket() {
		return q.tryBucket(w, now)
	}
	var d Decision
	var err error
	if p := q.lane.permits; p != nil {
		d.RetryAfter, err = Forever, p.TryAcquire(w.n)
	} else {
		d, err = q.budget.TryAcquire(w.n)
	}
	if w.slot = now; err != ErrLimited {
		return 0, err
	}
	if outlasts(w.ctx, d.RetryAfter) {
		return 0, ErrDeadline
	}
	return min(d.RetryAfter, q.lane.longestSleep()), nil
}

func (l *lane) longestSleep() time.Duration {
	if p, s := l.permits, l.store; p != nil && p.mapping != nil || s != nil && s.mapping != nil && s.algorithm == AlgorithmPermits {
		return sharedRecheck
	}
	return Forever
}

func (q *queue) tryBucket(w *waiter, now uint64) (time.Duration, error) {
	if !q.booking.held {
		// Booking from when its turn came, and not from when a timer fired, keeps late timers from lowering the rate.
		wait, err := q.book(w, min(max(w.since, q.lastSlot), now), now)
		if !q.booking.held {
			return wait, err
		}
	}
	readyAt := q.booking.readyAt
	if readyAt <= now {
		w.slot, q.lastSlot = readyAt, readyAt
		return 0, nil
	}
	switch wait := convert.Duration(readyAt - now); {
	case readyAt == abi.Forever:
		return 0, ErrNever
	case outlasts(w.ctx, wait):
		return 0, ErrDeadline
	default:
		return wait, nil
	}
}

// book books the head's slot as of from. If the core's own bound on debt refuses, it returns when to try again.
func (q *queue) book(w *waiter, from, now uint64) (time.Duration, error) {
	maxWait := max(timeLeft(w.ctx), 0)
	if maxWait != Forever {
		maxWait = convert.Duration(uint64(maxWait) + uint64(convert.Duration(now-from)))
	}
	var receipt abi.Reservation
	d, err := q.budget.reserve(w.n, maxWait, from, &receipt)
	switch {
	case err == nil:
		q.booking = booking{held: true, receipt: receipt, readyAt: receipt.ReadyAtNs}
		if receipt.ReadyAtNs > now {
			q.booking.quota, _ = q.budget.Quota() // Without it, retime only waits longer.
		}
		return 0, nil
	case err != ErrLimited:
		return 0, err
	}
	if peeked, _ := q.budget.peek(w.n, now); outlasts(w.ctx, peeked.RetryAfter) { // A fault shows at the next try.
		return 0, ErrDeadline
	}
	if from < now {
		return q.book(w, from+min(convert.Nanos(d.RetryAfter), now-from), now)
	}
	return d.RetryAfter, nil
}

// unbook gives the head's booking back, if the core allows it.
func (q *queue) unbook() {
	if !q.booking.held {
		return
	}
	now := q.budget.now()
	if q.budget.cancel(q.booking.receipt, now) == nil {
		q.booking, q.lastSlot = booking{}, now
	}
}

// giveUp ends the turn of a head that the queue did not serve. The time that it held the others up
// earns them nothing, or they would all pass at once.
func (q *queue) giveUp() {
	if !q.isBucket() {
		return
	}
	q.lastSlot = q.lane.timebase().now()
	if q.booking.held {
		// Nobody acted on the slot, so it can go back even if a late timer let its time pass.
		// If the core refuses, something is booked behind it, and its tokens are lost.
		_ = q.budget.cancel(q.booking.receipt, min(q.lastSlot, q.booking.receipt.ReadyAtNs))
	}
}

// retime moves a booking that could not be given back to when the bucket's debt is paid, by which
// time its tokens have surely come. Only another rate can move it later.
func (q *queue) retime() {
	if !q.booking.held {
		return
	}
	now := q.budget.now()
	quota, _, wait, err := q.budget.shortfall(0, now)
	if err != nil || q.booking.readyAt <= now {
		return
	}
	paidAt := now + min(convert.Nanos(wait), abi.Forever-now)
	if old := q.booking.quota; paidAt < q.booking.readyAt || quota.Limit != old.Limit || quota.Period != old.Period {
		q.booking.readyAt, q.booking.quota = paidAt, quota
	}
}
