// Package core is the Rust core as Go values. It is the only package that calls the ABI.
//
// It owns the memory of limiters, tables and permits, converts arguments and answers, and reads the
// clock. It never waits for capacity, and wakes nobody: package waitq does that.
package core

import (
	"fmt"
	"math"
	"time"

	"example.com/pawl/internal/abi"
	"example.com/pawl/internal/timebase"
)

// Facts of this build. Package pawl documents them, and the types below.
const (
	Transport = abi.Transport
	MaxClaims = abi.MaxClaims
	MaxKeyLen = abi.MaxKeyLen
)

// Algorithm is the way that a limiter counts.
type Algorithm uint32

// The algorithms.
const (
	TokenBucket   Algorithm = abi.TokenBucket
	FixedWindow   Algorithm = abi.FixedWindow
	SlidingWindow Algorithm = abi.SlidingWindow
	Permits       Algorithm = abi.PermitsConst
)

func (a Algorithm) String() string {
	if names := [...]string{"token bucket", "fixed window", "sliding window", "count of permits"}; int(a) < len(names) {
		return names[a]
	}
	return fmt.Sprintf("Algorithm(%d)", uint32(a))
}

// Quota is what a limiter admits.
type Quota struct {
	Algorithm    Algorithm
	Limit        int
	Period       time.Duration
	Burst, Queue int
}

// These struct types have no names of their own, so Go assigns them to package pawl's with no conversion.
type (
	Decision = struct {
		Remaining              int
		RetryAfter, ResetAfter time.Duration
	}
	Balance = struct {
		Ticks         int64
		TicksPerToken uint64
	}
	Usage     = struct{ Limit, Held, Remaining int }
	Occupancy = struct{ BusyKeys, Keys, RulesInUse, Rules int }
)

// toABI converts q, or says which of its fields is negative. The core checks the rest.
func (q Quota) toABI() (abi.Quota, error) {
	for i, value := range [...]int{q.Limit, int(q.Period), q.Burst, q.Queue} {
		if value < 0 {
			field := [...]string{"limit", "period", "burst or slack", "queue"}[i]
			return abi.Quota{}, fmt.Errorf("%w: the quota's %s is %d", ErrNegative, field, value)
		}
	}
	return abi.Quota{Algorithm: uint32(q.Algorithm), Limit: uint64(q.Limit), PeriodNs: uint64(q.Period),
		Burst: uint64(q.Burst), Queue: uint64(q.Queue)}, nil
}

func quotaOf(q *abi.Quota) Quota {
	return Quota{Algorithm(q.Algorithm), count(q.Limit), timebase.Duration(q.PeriodNs), count(q.Burst), count(q.Queue)}
}

func decisionOf(d *abi.Decision) Decision {
	return Decision{count(d.Remaining), timebase.Duration(d.RetryAfterNs), timebase.Duration(d.ResetAfterNs)}
}

// count saturates.
func count(n uint64) int { return int(min(n, math.MaxInt)) }

// Nanos converts a wait that is not negative. Go's endless wait becomes the core's.
func Nanos(wait time.Duration) uint64 {
	if wait == timebase.Forever {
		return abi.Forever
	}
	return uint64(wait)
}
