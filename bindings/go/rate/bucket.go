package rate

import (
	"math"
	"time"

	"example.com/pawl/internal/core"
)

// A bucket's epoch is in the middle of the core's range, so that any Duration from it has a place.
const (
	epochNs   = 1 << 63
	endOfTime = math.MaxUint64 // Any time too late for a Duration.
)

// bucket is the core's limiter and the origin of its time. Where a method takes a *time.Time, nil means now.
type bucket struct {
	core.Bucket
	epoch time.Time
}

func newBucket(quota *core.BucketQuota, t *time.Time) *bucket {
	b := new(bucket)
	if t != nil {
		b.epoch = *t
	} else {
		b.epoch = time.Now()
	}
	must(b.Init(quota, epochNs))
	return b
}

// must is for calls that cannot fail: quotaOf has checked the quota, and setters hold the mutex.
func must(status core.Status) {
	if status != core.OK {
		panic("rate: " + core.StatusText(status))
	}
}

// now reads the clock. Unlike time.Now, time.Since does not read the wall clock too.
func (b *bucket) now() uint64 { return uint64(time.Since(b.epoch)) + epochNs }

func (b *bucket) at(t *time.Time) uint64 {
	if t == nil {
		return b.now()
	}
	return b.nsOf(*t)
}

func (b *bucket) nsOf(t time.Time) uint64 { return uint64(t.Sub(b.epoch)) + epochNs }

// until returns the time from now to deadline.
func (b *bucket) until(deadline time.Time, now uint64) time.Duration {
	if deadline == deadline.Round(0) || b.epoch == b.epoch.Round(0) {
		return time.Until(deadline) // Without two monotonic readings, the wall clock may have been set in between.
	}
	return deadline.Sub(b.epoch) - time.Duration(now-epochNs)
}

func (b *bucket) setQuota(quota *core.BucketQuota, t *time.Time) {
	must(b.SetQuota(quota, func() uint64 { return b.at(t) }))
}

// tokens returns the balance, or false if now is past the core's range.
func (b *bucket) tokens(now uint64) (float64, bool) {
	balance, inRange := b.Balance(now)
	if !inRange {
		return 0, false
	}
	// Dividing the whole part as an integer keeps a whole number of tokens exact.
	unit := int64(balance.TicksPerToken)
	return float64(balance.Ticks/unit) + float64(balance.Ticks%unit)/float64(unit), true
}
