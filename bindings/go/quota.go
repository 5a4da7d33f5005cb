package pawl

import (
	"math"
	"time"

	"example.com/pawl/internal/core"
	"example.com/pawl/internal/timebase"
)

// Algorithm is the way that a limiter counts.
type Algorithm uint32

// The algorithms.
const (
	AlgorithmTokenBucket    Algorithm = 0 // Of [TokenBucket] and [Pacer], and the zero value.
	AlgorithmFixedWindow    Algorithm = 1 // Of [FixedWindow].
	AlgorithmSlidingWindow  Algorithm = 2 // Of [SlidingWindow].
	AlgorithmPermits        Algorithm = 3 // Of [PermitsPerKey].
	AlgorithmSlidingCounter Algorithm = 4 // Of [SlidingCounter].
)

// String names the algorithm.
func (a Algorithm) String() string { return core.AlgorithmName(uint32(a)) }

// Periods of the calendar.
const (
	Day  = 24 * time.Hour
	Week = 7 * Day
	// Month and its multiples are months of the calendar for a [FixedWindow], and elsewhere their mean length.
	Month time.Duration = core.Month
)

// Quota is what a limiter admits. It is checked when a limiter is given it.
type Quota struct {
	Algorithm Algorithm
	// Limit is how much is admitted each Period: up to 2^60, and 10^11 a second. 0 never refills.
	Limit  int
	Period time.Duration
	// Burst is how much a bucket saves up. 0 means Limit. Other algorithms ignore it.
	Burst int
	// Queue is how much a bucket may owe to reservations and waiters. 0 means no bound. Others ignore it.
	Queue int
	// Aligned makes fixed windows follow the calendar, UTCOffset east of UTC. See [Quota.WithAlignment].
	Aligned   bool
	UTCOffset time.Duration
	// Unlimited admits everything, whatever the numbers are. See [Unlimited].
	Unlimited bool
}

// TokenBucket admits limit per period on average. It starts full, so one period can admit the
// burst and the refill: 5 per 15 minutes lets 9 through in the first 15 minutes.
func TokenBucket(limit int, period time.Duration) Quota {
	return Quota{Algorithm: AlgorithmTokenBucket, Limit: limit, Period: period}
}

// Pacer spaces limit calls evenly over each period. After a pause, slack more may pass at once.
func Pacer(limit int, period time.Duration, slack int) Quota {
	burst := slack // A negative slack stays negative, to be rejected.
	if slack >= 0 && slack < math.MaxInt {
		burst++
	}
	return TokenBucket(limit, period).WithBurst(burst)
}

// FixedWindow admits limit in each window of one period, counted from creation unless it is made
// [Quota.WithAlignment] or is a [Month]. Twice the limit can pass around the edge between two windows.
func FixedWindow(limit int, period time.Duration) Quota {
	return Quota{Algorithm: AlgorithmFixedWindow, Limit: limit, Period: period}
}

// SlidingWindow admits limit in every span of one period, exactly. It keeps a log, of 16 bytes for
// each unit of limit, or 32 for each key of a table. The limit is at most [MaxLog].
func SlidingWindow(limit int, period time.Duration) Quota {
	return Quota{Algorithm: AlgorithmSlidingWindow, Limit: limit, Period: period}
}

// MaxLog is the largest limit of a sliding window: 2^21, or 32 MiB of log. A grant writes a word for each
// unit of its cost, in a call that cannot be preempted, so this bounds that time too.
const MaxLog = core.MaxLog

// SlidingCounter admits at most limit in every span of one period, in 176 bytes whatever the limit, or 384 for each
// key of a table. A grant counts for up to a sixteenth of the period longer than in a [SlidingWindow].
func SlidingCounter(limit int, period time.Duration) Quota {
	return Quota{Algorithm: AlgorithmSlidingCounter, Limit: limit, Period: period}
}

// Unlimited admits every cost, and counts nothing but permits. A limiter, a table or a rule of any algorithm can
// change to it. One that is made with it is a bucket, unless you set its Algorithm.
func Unlimited() Quota { return Quota{Unlimited: true} }

// PermitsPerKey lets each key of a [Table] hold limit at once, until [Key.Release].
func PermitsPerKey(limit int) Quota { return Quota{Algorithm: AlgorithmPermits, Limit: limit} }

// WithBurst returns q with another Burst.
func (q Quota) WithBurst(burst int) Quota {
	q.Burst = burst
	return q
}

// WithQueue returns q with another Queue.
func (q Quota) WithQueue(queue int) Quota {
	q.Queue = queue
	return q
}

// WithAlignment returns q with fixed windows that start on the minute, the hour, the day, Monday or the 1st, at
// utcOffset east of UTC: whole minutes, up to 18 hours either way. Rules and later quotas with no alignment take this one.
//
// A limiter or a table reads the date from its clock when it is made and when it is Reset. So a step in the wall
// clock moves no window.
func (q Quota) WithAlignment(utcOffset time.Duration) Quota {
	q.Aligned, q.UTCOffset = true, utcOffset
	return q
}

func (q Quota) toCore() core.Quota {
	return core.Quota{Algorithm: uint32(q.Algorithm), Limit: uint64(q.Limit), PeriodNs: uint64(q.Period),
		Burst: uint64(q.Burst), Queue: uint64(q.Queue),
		UtcOffsetS: core.OffsetSeconds(q.UTCOffset), Flags: core.Flags(q.Aligned, q.Unlimited)}
}

// quotaOf converts the answer of a call that returns a quota.
func quotaOf(q core.Quota, err error) (Quota, error) {
	return Quota{Algorithm(q.Algorithm), core.Count(q.Limit), timebase.Duration(q.PeriodNs), core.Count(q.Burst), core.Count(q.Queue),
		core.IsAligned(&q), time.Duration(q.UtcOffsetS) * time.Second, core.IsUnlimited(&q)}, err
}
