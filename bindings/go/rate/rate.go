// Package rate is a drop-in for golang.org/x/time/rate: change the import, and nothing else.
//
// Decisions are made by pawl's core, in exact integers. The few differences
// from the original are listed in docs/moving.md.
package rate

import (
	"math"
	"time"

	"example.com/pawl/internal/core"
)

// Limit is a rate, in events per second. At zero, tokens never come back.
type Limit float64

// Inf is no limit at all: everything is admitted, whatever the burst.
const Inf = Limit(math.MaxFloat64)

// InfDuration is the delay of a reservation whose time never comes.
const InfDuration = time.Duration(math.MaxInt64)

// Every returns the rate of one event per interval. An interval of zero or less is [Inf].
func Every(interval time.Duration) Limit {
	if interval <= 0 {
		return Inf
	}
	return Limit(1 / interval.Seconds())
}

// maxBurst leaves the core enough bits for fractions of a token.
const maxBurst = 1 << 50

// quotaOf converts to the core's integers. It reports false for a rate too high for the core to count.
func quotaOf(limit Limit, burst int) (core.Quota, bool) {
	quota := core.Quota{PeriodNs: uint64(time.Second), Burst: min(uint64(max(burst, 0)), maxBurst)}
	if limit > 1e11 {
		return quota, false
	}
	interval := 1e9 / float64(limit)
	if burst > 0 && limit > 0 && interval < 1<<64 { // False for NaN.
		// A float such as 1/3 is a little under the rate that was meant. Shortening the interval by
		// four units in its last place makes sure that no token is late.
		fraction, exponent := math.Frexp(interval)
		mantissa, shift := uint64(fraction*(1<<53))-4, exponent-53
		quota.Limit, quota.PeriodNs = 1<<max(-shift, 0), mantissa<<max(shift, 0)
	}
	return quota, core.IsValid(&quota)
}
