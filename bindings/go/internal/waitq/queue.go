package waitq

import (
	"context"
	"time"

	"example.com/pawl/internal/core"
	"example.com/pawl/internal/timebase"
)

// queue is the waiters of one limiter, key or set of permits, oldest first. Its methods need its shard locked.
type queue struct {
	*Set
	shard       *shard
	key         string // The queue's own copy.
	first, last *waiter
	cost        int     // Of all its waiters.
	knownToFit  int     // Until the next change, costs up to this can join with no call to the core.
	booking     booking // The first waiter's.
	lastSlot    uint64  // The next booking is no earlier than this.
	timer       timer
}

// waiter is one call's entry in a queue.
type waiter struct {
	ctx        context.Context
	n          int
	since      uint64 // The time from which it has a right to a slot.
	queue      *queue // Nil once it has left.
	prev, next *waiter
	// ready is signalled once it has been served. The queue does not serve a joint waiter, but
	// signals it whenever it is first and should look again.
	ready   chan struct{}
	isJoint bool
	slot    uint64
	err     error
}

// join puts w at the back, unless it is already clear that it would wait in vain.
func (q *queue) join(w *waiter) error {
	if err := q.admit(w.ctx, w.n); err != nil {
		return err
	}
	if sh := q.shard; q.last != nil {
		q.last.next = w
	} else {
		if sh.queues == nil {
			sh.queues = map[string]*queue{}
		}
		sh.queues[q.key], q.first = q, w
	}
	w.queue, w.prev, q.last = q, q.last, w
	q.cost += w.n
	q.shard.count(1)
	return nil
}

// remove takes w out, and with the last waiter the queue too.
func (q *queue) remove(w *waiter) {
	if w.prev != nil {
		w.prev.next = w.next
	} else {
		q.first, q.booking = w.next, booking{}
	}
	if w.next != nil {
		w.next.prev = w.prev
	} else {
		q.last = w.prev
	}
	w.queue, w.prev, w.next = nil, nil, nil
	q.cost -= w.n
	q.shard.count(-1)
	if q.first == nil {
		q.timer.clear()
		if delete(q.shard.queues, q.key); len(q.shard.queues) == 0 && q.state.IsTable() {
			q.shard.queues = nil // A map never shrinks.
		}
	}
}

// serve answers waiters from the front until one has to wait, and sets the timer for that one.
func (q *queue) serve() {
	q.timer.clear()
	for w := q.first; w != nil; w = q.first {
		if w.isJoint {
			signal(w.ready)
			return
		}
		left, now := timebase.TimeLeft(w.ctx), q.now()
		wait, err := q.try(w, left, now)
		if wait > 0 {
			if q.timer.set(&q.state.Time, now, wait, q.onTimer) {
				return
			}
			continue
		}
		if w.err = err; err != nil {
			q.giveUp()
		}
		q.remove(w)
		signal(w.ready)
	}
}

// onTimer may come late, from a timer that was cleared. Serving once too often is harmless.
func (q *queue) onTimer() { q.shard.locked(q.serve) }

// try serves the first waiter, or refuses it, or returns how long it has still to wait. left is the life of its context.
func (q *queue) try(w *waiter, left time.Duration, now uint64) (time.Duration, error) {
	if err := w.ctx.Err(); err != nil {
		return 0, err
	}
	if q.booking.held || q.state.IsBucket() && !q.sweeping.Load() && !q.overflows(now) {
		return q.tryBooking(w, left, now)
	}
	d, err := q.state.TryAcquire(q.key, w.n, core.Now)
	if w.slot, q.lastSlot = now, now; err != core.ErrLimited {
		return 0, err
	}
	if outlasts(left, d.RetryAfter) {
		return 0, ErrDeadline
	}
	return min(d.RetryAfter, q.longestSleep()), nil
}

// overflows says whether the key is on an overflow cell, which would never give a booking back.
func (q *queue) overflows(now uint64) bool {
	if !q.state.IsTable() {
		return false
	}
	overflows, _ := q.state.Overflows(q.key, q.at(now)) // A fault comes again in the next call.
	return overflows
}

// longestSleep makes a waiter poll for permits in a file, since a release in another process cannot wake it.
func (s *Set) longestSleep() time.Duration {
	if s.state.CountsPermits() && s.state.IsShared() {
		return 5 * time.Millisecond
	}
	return forever
}

func signal(ready chan<- struct{}) {
	select {
	case ready <- struct{}{}:
	default: // One is pending.
	}
}
