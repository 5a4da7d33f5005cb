package pawl

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"example.com/pawl/internal/core"
)

// ParseQuota reads a quota such as "100/s", "5 per 15m" or "10MiB/s burst 1MiB". Permits are just a number.
//
// The text gives the numbers, and you name the algorithm. Letter case, spaces and the spelling of
// units do not matter. Text that could mean two things, such as "1.000/s" or "10Mb/s", is an error.
// So is text that names another algorithm, as "5/15m sliding window" can. Every error wraps [ErrText].
func ParseQuota(algorithm Algorithm, text string) (Quota, error) {
	return quotaOf(core.ParseQuota(uint32(algorithm), text))
}

var windows = []Algorithm{AlgorithmFixedWindow, AlgorithmSlidingWindow}

// ErrText is the text of a quota that cannot be read. The error that wraps it says why.
const ErrText Error = -23

// Set reads text as [ParseQuota] does, and keeps q's algorithm. It makes *Quota a [flag.Value].
// The zero Quota becomes the window that the text names, or else a token bucket.
func (q *Quota) Set(text string) error {
	parsed, err := ParseQuota(q.Algorithm, text)
	for _, window := range windows {
		if *q == (Quota{}) && errors.Is(err, Error(core.ErrTextAlgorithm)) {
			parsed, err = ParseQuota(window, text)
		}
	}
	if err == nil {
		*q = parsed
	}
	return err
}

// UnmarshalText is [Quota.Set], for JSON and the like. Package json zeroes the values of a map
// before it decodes them, so there the text has to name a window.
func (q *Quota) UnmarshalText(text []byte) error {
	if len(text) == 0 {
		*q = Quota{Algorithm: q.Algorithm} // Still unset, so no limiter will take it.
		return nil
	}
	return q.Set(string(text))
}

// MarshalText returns [Quota.String], or nothing if q is unset. It names a window, so that none is read back as a bucket.
func (q Quota) MarshalText() ([]byte, error) {
	switch {
	case q == (Quota{Algorithm: q.Algorithm}) && q.Algorithm != AlgorithmPermits:
		return nil, nil
	case slices.Contains(windows, q.Algorithm):
		return fmt.Appendf(nil, "%v %v", q, q.Algorithm), nil
	}
	return []byte(q.String()), nil
}

// String returns the numbers of q, as [ParseQuota] reads them. To store q, use [Quota.MarshalText].
func (q Quota) String() string {
	if q.Algorithm == AlgorithmPermits {
		return fmt.Sprint(q.Limit)
	}
	text := fmt.Sprintf("%d/%s", q.Limit, periodText(q.Period))
	if q.Algorithm == AlgorithmTokenBucket && q.Burst != 0 {
		text += fmt.Sprint(" burst ", q.Burst)
	}
	if q.Algorithm == AlgorithmTokenBucket && q.Queue != 0 {
		text += fmt.Sprint(" queue ", q.Queue)
	}
	return text
}

// periodText uses no decimals, as Duration.String does: "1.500s" would be ambiguous.
func periodText(period time.Duration) string {
	names := [...]string{"h", "m", "s", "ms", "us"}
	for i, unit := range [...]time.Duration{time.Hour, time.Minute, time.Second, time.Millisecond, time.Microsecond} {
		if period == unit {
			return names[i]
		} else if period%unit == 0 {
			return fmt.Sprint(int64(period/unit), names[i])
		}
	}
	return fmt.Sprint(int64(period), "ns")
}
