// Package waitq queues the callers that wait for a limiter, a key or permits, and serves them in order.
//
// A [Set] holds the queues of one limiter, table or set of permits, spread over shards that each have a
// lock. A queue has one timer and no goroutine: its timer serves it, and so does whoever changes its source.
//
// No shard stays locked while a caller waits, or for longer than a few calls to the core. Only a joint
// wait locks more than one, in order of address.
package waitq

import (
	"context"
	"errors"
	"fmt"
	"time"

	"example.com/pawl/internal/core"
	"example.com/pawl/internal/timebase"
)

const forever = timebase.Forever

// Refusals of a wait. Package pawl documents them.
var (
	ErrDeadline  = fmt.Errorf("pawl: the wait would be too long: %w", context.DeadlineExceeded)
	ErrQueueFull = errors.New("pawl: the queue is full")
)

// source is what waiters wait for. A key that goes through an interface escapes to the heap, so a
// queue passes only its own copy.
type source interface {
	TryAcquire(key string, n int, when core.When) (core.Decision, error)
	Peek(key string, n int, when core.When) (core.Decision, error)
}

// bucket is a source whose tokens can be booked ahead.
type bucket interface {
	Reserve(key string, n int, maxWait time.Duration, when core.When, r *core.Reservation) error
	Cancel(key string, receipt core.Receipt, when core.When) (bool, error)
	Forecast(key string, n int, maxWait time.Duration, when core.When) (time.Duration, error)
	Balance(key string, when core.When) (core.Balance, error)
	Quota(key string) (core.Quota, error)
}

// Init makes the zero value s the queues of state.
func (s *Set) Init(state *core.State) {
	s.source, s.time, s.keyed, s.shared = state, &state.Time, state.IsTable(), state.IsShared()
	if s.permits = state.Algorithm == core.PermitsPerKey; state.Algorithm == core.TokenBucket {
		s.bucket = state
	}
	state.Waiters = s
}

// InitPermits makes the zero value s the queue of permits.
func (s *Set) InitPermits(permits *core.Permits) {
	s.source, s.time, s.permits, s.shared = permitSource{permits}, &timebase.Default, true, permits.IsShared()
	permits.Waiters = s
}

// zeroSet belongs to every zero value. It has no source, and nobody may wait in it.
var zeroSet Set

// Of returns the queues of state, which may be nil.
func Of(state *core.State) *Set { return setIn(state.OrZero().Waiters) }

func setOf(c *core.Claim) *Set {
	if c.Permits != nil {
		return setIn(c.Permits.Waiters)
	}
	return Of(c.State)
}

func setIn(field any) *Set {
	if s, ok := field.(*Set); ok {
		return s
	}
	return &zeroSet
}

// permitSource has a set of permits answer as a key of permits does.
type permitSource struct{ permits *core.Permits }

func (p permitSource) TryAcquire(_ string, n int, _ core.When) (core.Decision, error) {
	return core.Decision{RetryAfter: forever}, p.permits.TryAcquire(n)
}

func (p permitSource) Peek(_ string, n int, _ core.When) (core.Decision, error) {
	usage, err := p.permits.Usage()
	refusal := core.Decision{Remaining: usage.Remaining, RetryAfter: forever, ResetAfter: forever}
	switch {
	case err != nil || n <= usage.Remaining:
		return core.Decision{}, err
	case n > usage.Limit:
		return refusal, core.ErrNever
	}
	return refusal, core.ErrLimited
}
