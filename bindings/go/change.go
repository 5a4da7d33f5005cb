package pawl

import (
	"time"

	"example.com/pawl/internal/core"
	"example.com/pawl/internal/waitq"
)

// This file makes the calls that change a balance or a quota. Each pauses the queue of its target, so
// that the waiters are timed afresh.

func (l target) refund(n int, grantedAt time.Time, when core.When) error {
	queues := waitq.Of(l.state)
	defer queues.Resume(l.key, queues.Pause(l.key))
	return l.state.Refund(l.key, n, grantedAt, when)
}

func (l target) charge(n int, when core.When) error {
	queues := waitq.Of(l.state)
	defer queues.Resume(l.key, queues.Pause(l.key))
	return l.state.Charge(l.key, n, when)
}

func (l target) cancel(r *Reservation, when core.When) (bool, error) {
	switch {
	case r == nil || r.booked.State == nil:
		return false, nil
	case r.booked.State != l.state: // The core checks the key.
		return false, ErrOtherLimiter
	case r.cancelled.Swap(true): // One of any number of callers gets to try.
		return false, nil
	}
	queues := waitq.Of(l.state)
	defer queues.Resume(l.key, queues.Pause(l.key))
	givenBack, err := l.state.Cancel(l.key, r.booked.Receipt, when)
	if err != nil {
		r.cancelled.Store(false) // A fault changes nothing.
	}
	return givenBack, err
}

func (l target) setQuota(quota Quota, when core.When) error {
	return l.set(func() error { return l.state.SetQuota(l.key, quota.toCore(), when) })
}

func (l target) reset(when core.When) error {
	return l.set(func() error { return l.state.Reset(l.key, when) })
}

// set runs one of the core's setters, in its turn.
func (l target) set(setter func() error) error {
	turn, queues := &l.state.OrZero().Setter, waitq.Of(l.state)
	turn.Lock()
	defer turn.Unlock()
	defer queues.Resume(l.key, queues.Pause(l.key))
	return setter()
}

// sweep runs a setter that visits the whole table, in its turn.
func (t *Table) sweep(setter func() error) error {
	turn := &t.state.OrZero().Setter
	turn.Lock()
	defer turn.Unlock()
	return waitq.Of(t.state).Sweep(setter)
}
