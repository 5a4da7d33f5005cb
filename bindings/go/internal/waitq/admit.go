package waitq

import (
	"math"
	"time"

	"example.com/pawl/internal/core"
)

// maxQueuedCost keeps sums of costs from overflowing.
const maxQueuedCost = math.MaxInt64 >> 1

// outlasts says whether a wait takes all the time that is left. Only permits wait forever, and nobody knows for how long.
//
// Find what is left before reading the clock for the wait, or a stall between the two would count twice.
func outlasts(left, wait time.Duration) bool {
	return wait > 0 && wait != forever && wait >= left
}

// admit says why w would wait in vain, if that is clear already. It takes nothing.
func (q *queue) admit(w *waiter, left time.Duration) error {
	fits := int64(w.n) <= maxQueuedCost-q.cost
	// A call to the core needs more stack than a new goroutine has. Skipping it keeps many waiters small.
	if fits && w.n <= q.knownToFit && left == forever {
		return nil
	}
	_, ahead := q.place(w.ticket)
	if ahead <= int64(q.booking.n-w.n) { // Its slot is booked, ahead of the debt that the core knows.
		return nil
	}
	ahead = q.unbooked(ahead)
	d, err := q.state.Peek(q.key, w.n, ahead, core.Now)
	switch {
	case err != nil && err != core.ErrLimited:
		return err
	case outlasts(left, d.RetryAfter):
		return ErrDeadline
	case !fits:
		return ErrQueueFull
	case q.state.IsBucket():
		if bounded, err := q.admitToBucket(ahead+int64(w.n), left); bounded || err != nil {
			return err
		}
	}
	// Remember n only if every change will clear knownToFit. A change by another process would not,
	// nor would one that finds nobody waiting yet.
	if q.first != nil && !q.state.IsShared() {
		q.knownToFit = max(q.knownToFit, w.n)
	}
	return nil
}

// admitToBucket is admit for the last of a total cost. It also says whether the queue has a bound.
func (q *queue) admitToBucket(total int64, left time.Duration) (bounded bool, err error) {
	quota, err := q.state.Quota(q.key)
	if err != nil {
		return false, err
	}
	wait, _, err := q.state.Forecast(q.key, total, forever, core.Now)
	if err == core.ErrLimited || err == core.ErrNever {
		err = ErrQueueFull
	} else if err == nil && outlasts(left, min(wait, forever-1)) { // Here forever is only very long.
		err = ErrDeadline
	}
	return quota.Queue != 0, err
}
