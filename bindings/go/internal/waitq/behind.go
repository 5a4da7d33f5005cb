package waitq

import (
	"math"
	"time"

	"example.com/pawl/internal/core"
	"example.com/pawl/internal/timebase"
)

// This file keeps the calls that do not wait behind those that do: each must leave room for all that is queued.
// Its methods are for a key that [Set.MayHaveQueue]. Package pawl documents them.

// Usage is that of a set of permits.
func (s *Set) Usage() (usage core.Usage, err error) {
	s.withQueue("", func(q *queue) {
		usage, err = s.state.Usage()
		usage.Remaining = core.Spare(usage.Remaining, q.costAhead(nextTicket()))
	})
	return usage, err
}

// Allow takes n.
func (s *Set) Allow(key string, n int, when core.When) bool {
	_, err := s.TryAcquire(key, n, when)
	return err == nil
}

// Peek answers as TryAcquire would.
func (s *Set) Peek(key string, n int, when core.When) (d core.Decision, err error) {
	s.withQueue(key, func(q *queue) { d, err = s.state.Peek(key, n, q.costAhead(nextTicket()), when) })
	return d, err
}

// TryAcquire takes n.
func (s *Set) TryAcquire(key string, n int, when core.When) (d core.Decision, err error) {
	s.withQueue(key, func(q *queue) { d, err = s.takeBehind(q, key, n, when) })
	return d, err
}

func (s *Set) takeBehind(q *queue, key string, n int, when core.When) (core.Decision, error) {
	ahead := q.costAhead(nextTicket())
	if ahead > 0 {
		if d, err := s.state.Peek(key, n, ahead, when); err != nil {
			return d, err
		}
	}
	d, err := s.state.TryAcquire(key, n, when)
	if err == nil && n > 0 {
		q.noteServed(nextTicket())
	}
	return less(d, ahead), err
}

// less leaves the cost that is queued out of what remains.
func less(d core.Decision, ahead int64) core.Decision {
	if d.Remaining != math.MaxInt { // Unlimited.
		d.Remaining = core.Spare(d.Remaining, ahead)
	}
	return d
}

// AcquireUpTo takes as much of n as a bucket can spare.
func (s *Set) AcquireUpTo(key string, n int, when core.When) (granted int, d core.Decision, err error) {
	s.withQueue(key, func(q *queue) {
		if q == nil || n <= 0 || !s.state.IsBucket() {
			granted, d, err = s.state.AcquireUpTo(key, n, when)
		} else if d, err = s.state.Peek(key, 1, q.costAhead(nextTicket()), when); err == nil {
			n = min(n, d.Remaining)
			if d, err = s.takeBehind(q, key, n, when); err == nil {
				granted = n
			}
		}
	})
	return granted, d, err
}

// Reserve books n behind the first waiter, and only if it could have waited for them all.
func (s *Set) Reserve(key string, n int, maxWait time.Duration, when core.When, receipt *core.Receipt) (d core.Decision, err error) {
	s.withQueue(key, func(q *queue) {
		if q != nil && n > 0 && maxWait >= 0 && s.state.IsBucket() {
			if d, err = q.makeWay(n, maxWait, when); err != nil {
				return
			}
		}
		if d, err = s.state.Reserve(key, n, maxWait, when, receipt); err == nil && n > 0 {
			q.noteServed(nextTicket())
		}
	})
	return d, err
}

// makeWay has the first waiter book its slot if a reservation of n could delay it. It refuses if that cannot be done.
func (q *queue) makeWay(n int, maxWait time.Duration, when core.When) (core.Decision, error) {
	q.serveIfOverdue()
	ahead := q.costAhead(nextTicket())
	if ahead == 0 {
		return core.Decision{}, nil
	}
	d, err := q.state.Peek(q.key, n, ahead, when)
	switch {
	case err != core.ErrLimited:
		return d, err
	case d.RetryAfter > maxWait:
		if d.RetryAfter != forever {
			d.RetryAfter -= maxWait
		}
		return d, err
	}
	if q.serveAnd(true); q.first == nil || q.first.role != holding && q.booking.n > 0 {
		return d, nil
	}
	return d, err
}

// TryAcquireAll takes every claim or none.
func TryAcquireAll(claims []core.Claim) (index int, d core.Decision, err error) {
	if len(claims) == 1 && claims[0].State.HasClock() { // The same answer, with less to set up.
		c := &claims[0]
		if s := Of(c.State); s.MayHaveQueue(c.Key) {
			d, err = s.TryAcquire(c.Key, c.N, core.Now)
		} else {
			d, err = c.State.TryAcquire(c.Key, c.N, core.Now)
		}
		return 0, d, err
	}
	if mayHaveQueue(claims) {
		index, d, err = takeAllBehind(claims)
	} else {
		index, d, err = core.TryAcquireAll(claims, nil)
	}
	// A call that fails can hold permits for an instant, and a waiter for permits has no timer.
	for i := 0; err != nil && i < len(claims); i++ {
		if s := Of(claims[i].State); s.state.CountsPermits() {
			s.Wake(claims[i].Key)
		}
	}
	return index, d, err
}

func mayHaveQueue(claims []core.Claim) bool {
	for i := range claims {
		if Of(claims[i].State).MayHaveQueue(claims[i].Key) {
			return len(claims) <= core.MaxClaims // The core refuses more.
		}
	}
	return false
}

func takeAllBehind(claims []core.Claim) (index int, d core.Decision, err error) {
	var shards [core.MaxClaims]*shard // Nil where nobody waits.
	base := &timebase.Default
	for i, c := range claims {
		if s := Of(c.State); c.N < 0 {
			return i, d, core.ErrNegative
		} else if !onClock(&base, s.state) {
			return i, d, core.ErrOtherClock
		} else if s.MayHaveQueue(c.Key) {
			shards[i] = s.shardOf(c.Key)
		}
	}
	locked := shards
	defer unlock(lock(locked[:len(claims)]))
	var queues [core.MaxClaims]*queue
	ticket := nextTicket()
	for i, c := range claims {
		if shards[i] != nil {
			queues[i] = shards[i].queues[c.Key]
		}
		switch its, refusal := c.State.Peek(c.Key, costOn(claims, i), queues[i].costAhead(ticket), core.Now); {
		case refusal == nil:
		case refusal != core.ErrLimited:
			return i, its, refusal
		case err == nil || its.RetryAfter > d.RetryAfter:
			index, d, err = i, its, refusal
		}
	}
	if err != nil {
		return index, d, err
	}
	index, d, err = core.TryAcquireAll(claims, nil)
	for i := 0; err == nil && i < len(claims); i++ {
		if claims[i].N > 0 {
			queues[i].noteServed(ticket)
		}
	}
	return index, less(d, queues[index].costAhead(ticket)), err
}

// costOn adds up the claims that are on the same limiter, key or permits as claim i. None is negative.
func costOn(claims []core.Claim, i int) (total int) {
	for _, c := range claims {
		if c.State == claims[i].State && c.Key == claims[i].Key {
			total += min(c.N, math.MaxInt-total)
		}
	}
	return total
}
