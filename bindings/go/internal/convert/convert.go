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

// Quota converts a pawl.Quota, or says which of its fields is negative. The core checks the rest.
func Quota[Algorithm ~uint32](q quota[Algorithm]) (abi.Quota, error) {
	for i, value := range [...]int64{int64(q.Limit), int64(q.Period), int64(q.Burst), int64(q.Queue)} {
		if value < 0 {
			field := [...]string{"limit", "period", "burst or slack", "queue"}[i]
			return abi.Quota{}, fmt.Errorf("%w: the quota's %s is %d", ErrNegative, field, value)
		}
	}
	return abi.Quota{
		Algorithm: uint32(q.Algorithm),
		Limit:     uint64(q.Limit),
		PeriodNs:  uint64(q.Period),
		Burst:     uint64(q.Burst),
		Queue:     uint64(q.Queue),
	}, nil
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
