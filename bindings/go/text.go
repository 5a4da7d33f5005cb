package pawl

import "example.com/pawl/internal/core"

// ParseQuota reads a quota such as "100/s", "5 per 15m", "10MiB/s burst 1MiB", "1000/day UTC" or "unlimited".
// Permits are just a number.
//
// The text gives the numbers, and you name the algorithm. Letter case, spaces and the spelling of
// units do not matter. Text that could mean two things, such as "1.000/s" or "10Mb/s", is an error.
// So is text that names another algorithm, as "5/15m sliding window" can. Every error wraps [ErrText].
func ParseQuota(algorithm Algorithm, text string) (Quota, error) {
	return quotaOf(core.ParseQuota(uint32(algorithm), text))
}

// ErrText is the text of a quota that cannot be read. The error that wraps it says why.
const ErrText Error = -23

// Set reads text as [ParseQuota] does, and keeps q's algorithm. It makes *Quota a [flag.Value].
// The zero Quota takes the algorithm that the text names. If it names none, that is a fixed window where the text has
// months or an alignment, and else a token bucket.
func (q *Quota) Set(text string) error {
	algorithm := q.Algorithm
	if *q == (Quota{}) {
		algorithm = core.AnyAlgorithm
	}
	parsed, err := ParseQuota(algorithm, text)
	if err == nil {
		*q = parsed
	}
	return err
}

// UnmarshalText is [Quota.Set], for JSON and the like. Package json zeroes the values of a map
// before it decodes them, so there the text has to name the algorithm.
func (q *Quota) UnmarshalText(text []byte) error {
	if len(text) == 0 {
		*q = Quota{Algorithm: q.Algorithm} // Still unset, so no limiter will take it.
		return nil
	}
	return q.Set(string(text))
}

// MarshalText returns [Quota.String] and the name of any algorithm but the token bucket, or nothing if q is unset.
func (q Quota) MarshalText() ([]byte, error) {
	if q == (Quota{Algorithm: q.Algorithm}) && q.Algorithm != AlgorithmPermits {
		return nil, nil
	}
	return core.AppendQuota(nil, q.toCore(), true)
}

// String returns the numbers of q, as [ParseQuota] reads them. To store q, use [Quota.MarshalText].
func (q Quota) String() string {
	text, err := core.AppendQuota(nil, q.toCore(), false)
	if err != nil {
		return "(" + err.Error() + ")"
	}
	return string(text)
}
