package waitq

import (
	"math"
	"time"

	"example.com/pawl/internal/core"
	"example.com/pawl/internal/timebase"
)

// never is the time of a slot that does not come.
const never = math.MaxUint64

// serve answers waiters from the front until one has to wait, and sets the timer for that one.
// It closes a queue that is no longer needed.
func (q *queue) serve() { q.serveAnd(false) }

// serveAnd is serve. With mustBook, the waiter that has to wait books its slot if it can.
func (q *queue) serveAnd(mustBook bool) {
	q.timer.clear()
	var held int64
	for w := q.first; q.cost > q.held; {
		if w.role == holding {
			held, w = held+int64(w.n), w.next
			continue
		}
		left, now := timebase.TimeLeft(w.ctx), q.now()
		q.dueAt = min(max(q.dueAt, w.since), now)
		if pause := w.pause; pause > 0 {
			if w.pause = 0; q.sleep(now, pause) {
				q.dueAt = never
				return
			}
		}
		wait, err := q.try(w, held, now)
		if err == nil && outlasts(left, wait) {
			err = ErrDeadline
		}
		if err == nil && wait > 0 {
			if held == 0 && !w.hasWasted && (mustBook || q.hasRivals(now)) && q.book(w.n, now) {
				continue
			}
			if q.dueAt = now + min(core.Nanos(wait), never-now); q.sleep(now, wait) {
				return
			}
			continue
		}
		if w.err = err; w.role == joint {
			signal(w.ready)
			return
		}
		served := w
		w = w.next
		q.remove(served)
		signal(served.ready)
	}
	if !q.keepBooking() && q.first == nil && q.watchers == 0 {
		q.shard.close(q)
	}
}

// serveIfOverdue serves those whose timer is late.
func (q *queue) serveIfOverdue() {
	if q.cost > q.held && q.dueAt <= q.now() {
		q.serve()
	}
}

// try serves w, or refuses it, or returns how long it has still to wait. It must leave room for held.
// For a joint waiter it only looks.
func (q *queue) try(w *waiter, held int64, now uint64) (time.Duration, error) {
	if err := w.ctx.Err(); err != nil {
		return 0, err
	}
	if q.bookingServes(w.n, now) {
		return q.awaitBooking(w, now)
	}
	if held > 0 || w.role == joint {
		d, err := q.state.Peek(q.key, w.n, held, q.at(now))
		if err == core.ErrLimited && held > 0 {
			if _, both := q.state.Peek(q.key, core.Count(uint64(held)+uint64(w.n)), 0, q.at(now)); both == core.ErrNever {
				return forever, nil // Until a holder leaves.
			}
		}
		if err != nil || w.role == joint {
			return waitOf(d, err)
		}
	}
	turn := core.Turn{Slot: q.turnCame(now), Now: now}
	_, d, err := core.TryAcquireAll([]core.Claim{{State: q.state, Key: q.key, N: w.n}}, &turn)
	if err == nil {
		q.grant(w, turn.Slot)
	}
	return waitOf(d, err)
}

// turnCame returns the time as of which to charge the next waiter. Only a bucket can be charged in the past.
func (q *queue) turnCame(now uint64) uint64 {
	if q.state.IsBucket() {
		return min(q.dueAt, now)
	}
	return now
}

func (q *queue) grant(w *waiter, slot uint64) {
	w.slot, q.dueAt = slot, slot
	q.noteServed(w.ticket)
}

// waitOf turns a refusal for now into its wait.
func waitOf(d core.Decision, err error) (time.Duration, error) {
	if err == core.ErrLimited {
		return max(d.RetryAfter, 1), nil
	}
	return 0, err
}

// sleep sets the timer, as [timer.set] does.
func (q *queue) sleep(now uint64, wait time.Duration) bool {
	if q.state.IsShared() {
		wait = min(wait, q.pollInterval())
	}
	return q.timer.set(&q.state.Time, now, wait, q.onTimer)
}

// pollInterval is how often to look at a shared file, since another process cannot wake a waiter.
// It grows with the number of queues, so that all of them together look at most 10,000 times a second.
func (s *Set) pollInterval() time.Duration {
	interval := 20 * time.Millisecond
	if s.state.CountsPermits() {
		interval = permitsPollInterval
	}
	return max(interval, time.Duration(s.queueCount.Load())*100*time.Microsecond)
}

// permitsPollInterval is shorter than a rate's, since every release in another process is noticed this way.
const permitsPollInterval = 5 * time.Millisecond

// onTimer may come late, from a timer that was cleared. Serving once too often is harmless.
func (q *queue) onTimer() { q.shard.locked(q.serve) }
