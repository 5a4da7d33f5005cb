// Package convert turns Go's counts, durations, deadlines and quotas into the core's, and back.
//
// Package pawl imports this one, so its Quota and Decision appear here by their fields alone.
package convert

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"example.com/pawl/internal/abi"
)

// ErrNegative is pawl.ErrNegative.
var ErrNegative = errors.New("pawl: a count or a duration is negative")

type quota[Algorithm ~uint32] = struct {
	Algorithm    Algorithm
	Limit        int
	Period       time.Duration
	Burst, Queue int
}

type decision = struct {
	Remaining              int
	RetryAfter, ResetAfter time.Duration
}

// Quota converts a pawl.Quota into out, or says which of its fields is negative. The core checks the rest.
//
// It writes field by field: a copy of the whole, so soon after those writes, would stall.
func Quota[Algorithm ~uint32](q quota[Algorithm], out *abi.Quota) error {
	switch {
	case q.Limit < 0:
		return negative("limit", q.Limit)
	case q.Period < 0:
		return negative("period", int(q.Period))
	case q.Burst < 0:
		return negative("burst or slack", q.Burst)
	case q.Queue < 0:
		return negative("queue", q.Queue)
	}
	out.Algorithm, out.Limit, out.PeriodNs = uint32(q.Algorithm), uint64(q.Limit), uint64(q.Period)
	out.Burst, out.Queue = uint64(q.Burst), uint64(q.Queue)
	return nil
}

func negative(field string, value int) error {
	return fmt.Errorf("%w: the quota's %s is %d", ErrNegative, field, value)
}

// Decision returns a pawl.Decision.
func Decision(d *abi.Decision) decision {
	return decision{Count(d.Remaining), Duration(d.RetryAfterNs), Duration(d.ResetAfterNs)}
}

// Count saturates.
func Count(n uint64) int { return int(min(n, math.MaxInt)) }

// Duration saturates, at pawl.Forever.
func Duration(ns uint64) time.Duration { return time.Duration(min(ns, math.MaxInt64)) }

// TimeLeft returns how long ctx has to live, or pawl.Forever.
func TimeLeft(ctx context.Context) time.Duration {
	if deadline, ok := ctx.Deadline(); ok {
		return time.Until(deadline)
	}
	return math.MaxInt64
}

// Nanos converts a wait that is not negative. The longest is the core's endless one.
func Nanos(wait time.Duration) uint64 {
	if wait == math.MaxInt64 {
		return abi.Forever
	}
	return uint64(wait)
}
