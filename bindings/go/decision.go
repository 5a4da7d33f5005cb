package pawl

import (
	"math"
	"time"
)

// Forever is the wait that never ends. Any wait too long for a Duration reads as Forever too.
const Forever time.Duration = math.MaxInt64

// Decision is where a limiter stands after a grant or a refusal. It is zero after a fault.
type Decision struct {
	// Remaining is the largest cost that would be admitted next.
	Remaining int
	// RetryAfter is the least wait after which the same call succeeds: 0 if it did, Forever if
	// waiting alone cannot help. Permits always say that, since only a release frees one.
	RetryAfter time.Duration
	// ResetAfter is the wait until the limiter is as new, or Forever.
	ResetAfter time.Duration
}

// Balance is a bucket's tokens, exactly: Ticks / TicksPerToken.
type Balance struct {
	// Ticks is negative while the bucket is in debt to reservations or charges.
	Ticks         int64
	TicksPerToken uint64
}

// Tokens returns the balance, rounded to a float.
func (b Balance) Tokens() float64 { return float64(b.Ticks) / float64(max(b.TicksPerToken, 1)) }
