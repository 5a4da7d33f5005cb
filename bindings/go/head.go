package pawl

import (
	"time"

	"example.com/pawl/internal/abi"
	"example.com/pawl/internal/convert"
)

// This file gets the head of a queue its turn from the core. The queue's lane is locked throughout.

// sharedRecheck is how often the head looks for permits in a file, since another process cannot wake it.
const sharedRecheck = 5 * time.Millisecond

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

// try serves the head, or refuses it, or returns how long it has still to wait. left is the life of its context.
func (q *queue) try(w *waiter, left time.Duration, now uint64) (time.Duration, error) {
	if err := w.ctx.Err(); err != nil {
		return 0, err
	}
	if q.isBucket() {
		return q.tryBucket(w, left, now)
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
	if outlasts(left, d.RetryAfter) {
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

func (q *queue) tryBucket(w *waiter, left time.Duration, now uint64) (time.Duration, error) {
	if !q.booking.held {
		// Booking from when its turn came, and not from when a timer fired, keeps late timers from lowering the rate.
		wait, err := q.book(w, left, min(max(w.since, q.lastSlot), now), now)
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
	case outlasts(left, wait):
		return 0, ErrDeadline
	default:
		return wait, nil
	}
}

// book books the head's slot as of from. If the core's own bound on debt refuses, it returns when to try again.
func (q *queue) book(w *waiter, left time.Duration, from, now uint64) (time.Duration, error) {
	maxWait := max(left, 0)
	if maxWait != Forever {
		maxWait = convert.Duration(uint64(maxWait) + uint64(convert.Duration(now-from)))
	}
	r, err := q.budget.atNs(from).Reserve(w.n, maxWait)
	switch receipt := r.booked; {
	case err == nil:
		q.booking = booking{held: true, receipt: receipt, readyAt: receipt.ReadyAtNs}
		if receipt.ReadyAtNs > now {
			q.booking.quota, _ = q.budget.Quota() // Without it, retime only waits longer.
		}
		return 0, nil
	case err != ErrLimited:
		return 0, err
	}
	if peeked, _ := q.budget.atNs(now).Peek(w.n); outlasts(left, peeked.RetryAfter) { // A fault shows at the next try.
		return 0, ErrDeadline
	}
	if from < now {
		return q.book(w, left, from+min(r.decision.RetryAfterNs, now-from), now)
	}
	return r.Decision().RetryAfter, nil
}

// unbook gives the head's booking back, if the core allows it.
func (q *queue) unbook() {
	if !q.booking.held {
		return
	}
	now := q.budget.now()
	if q.budget.cancel(&q.booking.receipt, now) == abi.OK {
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
		_ = q.budget.cancel(&q.booking.receipt, min(q.lastSlot, q.booking.receipt.ReadyAtNs))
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
