package rate

import (
	"container/list"
	"context"
	"fmt"
	"math"
	"time"

	"example.com/pawl/internal/core"
)

// Wait waits for one token, as [Limiter.WaitN] does.
func (lim *Limiter) Wait(ctx context.Context) (err error) { return lim.WaitN(ctx, 1) }

// WaitN waits in turn for n tokens. It fails at once if n is over the burst, or if they would come after the deadline
// of ctx. If ctx ends first, it returns the error of ctx. A wait that fails takes nothing, and those behind it move up.
func (lim *Limiter) WaitN(ctx context.Context, n int) (err error) {
	s := lim.load()
	if !s.fits(n) {
		return errOverBurst(n, s)
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	if !s.counted {
		return nil
	}
	deadline, hasDeadline := ctx.Deadline()
	if b := s.bucket; b != nil && n > 0 && !lim.crowded.Load() {
		now := b.Now()
		inTime := now != core.EndOfTime && (!hasDeadline || b.Until(deadline, now) >= 0)
		if inTime && b.TryAcquire(uint64(n), now) == core.OK {
			return nil
		}
	}
	w, err := lim.join(ctx, n)
	if w == nil {
		return err
	}
	select {
	case <-w.served:
	case <-ctx.Done():
		lim.leave(w)
	}
	return w.err
}

// The texts of Wait's errors are the original's, because programs match on them.
func errOverBurst(n int, s *settings) error {
	return fmt.Errorf("rate: Wait(n=%d) exceeds limiter's burst %d", n, s.burst)
}

func errDeadline(n int) error { return fmt.Errorf("rate: Wait(n=%d) would exceed context deadline", n) }

// queue is the waiters, oldest first. Only the first books its tokens, so the others can leave at no cost and follow
// any change of rate. Every other call leaves room for them.
type queue struct {
	waiters list.List
	owed    float64     // To all that are not booked for. A float, since no sum of costs overflows it.
	booking Reservation // The first waiter's, if it is OK.
	booked  int
	dueAt   uint64 // When the first waiter's turn comes, or came. Booking as of then keeps the rate when timers are late.
	timer   *time.Timer
}

type waiter struct {
	ctx    context.Context
	owed   int
	since  uint64
	entry  *list.Element // Nil once it has left.
	served chan struct{}
	err    error
}

// ahead returns the cost that a new call must leave room for. The limiter is locked, as for all that follows.
func (lim *Limiter) ahead() uint64 {
	if lim.queue == nil {
		return 0
	}
	return uint64(min(max(lim.queue.owed, 0), math.MaxInt64))
}

// join returns a waiter that is in the queue, or else nil and the answer.
func (lim *Limiter) join(ctx context.Context, n int) (*waiter, error) {
	lim.mu.Lock()
	defer lim.unlock()
	s, now := lim.prepare(nil, n)
	if !s.fits(n) {
		return nil, errOverBurst(n, s)
	} else if !s.counted {
		return nil, nil
	}
	// A call to the core needs more stack than a new goroutine has. Skipping it keeps many waiters small.
	if deadline, hasDeadline := ctx.Deadline(); hasDeadline || lim.queue == nil || n <= 0 {
		left := InfDuration
		if hasDeadline {
			left = s.bucket.Until(deadline, now)
		}
		if left < 0 {
			return nil, errDeadline(n)
		}
		var r Reservation
		switch status := lim.book(&r, nil, n, 0); {
		case status == core.OK:
			return nil, nil
		case hasDeadline && (status != core.Limited || r.booking.DelayNs > uint64(left)):
			return nil, errDeadline(n)
		}
	}
	w := &waiter{ctx: ctx, owed: n, since: now, served: make(chan struct{})}
	if lim.queue == nil {
		lim.queue = new(queue)
	}
	q := lim.queue
	q.owed += float64(n)
	if w.entry = q.waiters.PushBack(w); q.waiters.Len() == 1 {
		lim.serve()
	}
	return w, nil
}

// leave takes w out, unless it has been served.
func (lim *Limiter) leave(w *waiter) {
	lim.mu.Lock()
	defer lim.unlock()
	switch q := lim.queue; {
	case w.entry == nil:
	case w.entry == q.waiters.Front():
		lim.serve()
	default:
		q.remove(w, w.ctx.Err())
	}
}

func (q *queue) remove(w *waiter, err error) {
	q.waiters.Remove(w.entry)
	q.owed -= float64(w.owed)
	w.entry, w.err = nil, err
	close(w.served)
}

// serve answers waiters from the front until one has to wait, and sets the timer for that one.
func (lim *Limiter) serve() {
	q := lim.queue
	if q == nil {
		return
	}
	for q.waiters.Len() > 0 {
		w := q.waiters.Front().Value.(*waiter)
		err := w.ctx.Err()
		if err != nil {
			lim.unbook()
		} else if wait := lim.pay(w); wait > 0 {
			if q.timer == nil {
				q.timer = time.AfterFunc(wait, lim.onTimer)
			} else {
				q.timer.Reset(wait)
			}
			return
		}
		q.remove(w, err)
	}
	if lim.queue = nil; q.timer != nil {
		q.timer.Stop()
	}
}

func (lim *Limiter) onTimer() {
	lim.mu.Lock()
	defer lim.unlock()
	lim.serve()
}

// serveIfOverdue serves those whose timer is late, before a call at a later time makes their tokens spill.
func (lim *Limiter) serveIfOverdue() {
	if q := lim.queue; q != nil && q.booked > 0 && q.booking.Delay() == 0 {
		lim.serve()
	}
}

// pay gives the first waiter what has come in, and returns the wait for the rest. If the burst has been
// lowered below its cost, it gets that in pieces.
func (lim *Limiter) pay(w *waiter) time.Duration {
	for q := lim.queue; w.owed > 0; {
		if q.booked == 0 {
			s, now := lim.prepare(nil, 0)
			if !s.counted {
				return 0
			}
			n, from := min(w.owed, core.Count(s.quota.Burst)), s.bucket.TimeOf(min(max(q.dueAt, w.since), now))
			earliest := core.Request{MaxWaitNs: uint64(InfDuration)}
			if q.dueAt = core.EndOfTime; n <= 0 || lim.bookAs(earliest, &q.booking, &from, n) != core.OK {
				return InfDuration // Until a change.
			}
			q.booked, q.owed, q.dueAt = n, q.owed-float64(n), q.booking.booking.ReadyAtNs
		}
		if wait := q.booking.Delay(); wait > 0 {
			return wait
		}
		w.owed, q.booked = w.owed-q.booked, 0
	}
	return 0
}

// unbook gives the first waiter's booking back. Nobody has acted on it, so its time may have passed.
func (lim *Limiter) unbook() {
	if q := lim.queue; q != nil && q.booked > 0 {
		r := &q.booking
		r.giveBack(min(r.bucket.Now(), r.booking.ReadyAtNs))
		q.owed, q.booked = q.owed+float64(q.booked), 0
	}
}
