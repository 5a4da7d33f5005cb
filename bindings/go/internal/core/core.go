// Package core is the Rust core as Go values. It is the only package that calls the ABI.
//
// It owns the memory of limiters, tables and permits, converts arguments and answers, and reads the
// clock. It never waits for capacity, and wakes nobody: package waitq does that.
package core

import (
	"math"
	"time"

	"example.com/pawl/internal/abi"
	"example.com/pawl/internal/timebase"
)

// Facts of this build. Package pawl documents them.
const (
	Transport = abi.Transport
	MaxClaims = abi.MaxClaims
	MaxKeyLen = abi.MaxKeyLen
)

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
	Occupancy = struct{ BusyKeys, Keys, RulesInUse, Rules, BusyCells, Cells, Overflowed int }
)

func decisionOf(d *abi.Decision) Decision {
	return Decision{Count(d.Remaining), timebase.Duration(d.RetryAfterNs), timebase.Duration(d.ResetAfterNs)}
}

// Count converts one of the core's counts, and saturates.
func Count(n uint64) int { return int(min(n, math.MaxInt)) }

// Spare is what remains once the cost that is queued ahead has been left out.
func Spare(remaining int, ahead int64) int { return int(max(int64(remaining)-ahead, 0)) }

// Nanos converts a wait that is not negative. Go's endless wait becomes the core's.
func Nanos(wait time.Duration) uint64 {
	if wait == timebase.Forever {
		return abi.Forever
	}
	return uint64(wait)
}
