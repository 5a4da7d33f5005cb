// Package waitq queues the callers that wait for a limiter, a key or permits, and serves them in order.
//
// A [Set] holds the queues of one limiter, table or set of permits, spread over shards that each have a
// lock. A queue has one timer and no goroutine: its timer serves it, and so does whoever changes its state.
//
// No shard stays locked while a caller waits, or for longer than a few calls to the core. Only a call
// with several claims locks more than one, in order of address.
package waitq

import (
	"context"
	"errors"
	"fmt"

	"example.com/pawl/internal/core"
	"example.com/pawl/internal/timebase"
)

const forever = timebase.Forever

// Refusals of a wait. Package pawl documents them.
var (
	ErrDeadline  = fmt.Errorf("pawl: the wait would be too long: %w", context.DeadlineExceeded)
	ErrQueueFull = errors.New("pawl: the queue is full")
)

// Init makes the zero value s the queues of state.
func (s *Set) Init(state *core.State) { s.state, state.Waiters = state, s }

// zeroSet belongs to every zero value. It has no state, and nobody may wait in it.
var zeroSet Set

// Of returns the queues of state, which may be nil.
func Of(state *core.State) *Set {
	if state == nil {
		return &zeroSet
	}
	return state.Waiters.(*Set)
}

// State returns the state that s belongs to. Store this pointer, and not one that came in a struct with a key.
// Go's escape analysis does not tell fields apart, so storing that one would move the key to the heap.
func (s *Set) State() *core.State { return s.state }

// now reads the state's clock, as one of the core's times.
func (s *Set) now() uint64 { return s.state.Time.Now() }

// at gives a call one of the core's times.
func (s *Set) at(ns uint64) core.When { return s.state.Time.SinceEpoch(ns) }
