package core

import (
	"fmt"
	"math"
	"time"

	"example.com/pawl/internal/abi"
)

// Quota has the fields of package pawl's, as the core's numbers.
type Quota = abi.Quota

// Month is the period that stands for a month of the calendar.
const Month = abi.Month

// AlgorithmName names one of the core's algorithms.
func AlgorithmName(algorithm uint32) string {
	names := [...]string{"token bucket", "fixed window", "sliding window", "count of permits", "sliding counter"}
	if int(algorithm) < len(names) {
		return names[algorithm]
	}
	return fmt.Sprintf("Algorithm(%d)", algorithm)
}

// Flags converts the fields of a quota that the core keeps as bits.
func Flags(aligned, unlimited bool) (flags uint32) {
	if aligned {
		flags |= abi.FlagAligned
	}
	if unlimited {
		flags |= abi.FlagUnlimited
	}
	return flags
}

// IsAligned says whether q was given an alignment.
func IsAligned(q *Quota) bool { return q.Flags&abi.FlagAligned != 0 }

// IsUnlimited says whether q admits everything.
func IsUnlimited(q *Quota) bool { return q.Flags&abi.FlagUnlimited != 0 }

// OffsetSeconds converts an offset from UTC. One that the core's seconds cannot hold becomes one that it rejects.
func OffsetSeconds(offset time.Duration) int32 {
	if seconds := int32(offset / time.Second); time.Duration(seconds)*time.Second == offset {
		return seconds
	}
	return math.MaxInt32
}

// checkSigns says which field of q was negative before it became unsigned. The core checks the rest.
func checkSigns(q *Quota) error {
	for i, value := range [...]uint64{q.Limit, q.PeriodNs, q.Burst, q.Queue} {
		if int64(value) < 0 {
			field := [...]string{"limit", "period", "burst or slack", "queue"}[i]
			return fmt.Errorf("%w: the quota's %s is %d", ErrNegative, field, int64(value))
		}
	}
	return nil
}
