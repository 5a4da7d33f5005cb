package rate

import (
	"time"

	"example.com/pawl/internal/core"
)

// settings is what a limiter was last told. It does not change once published.
type settings struct {
	limit   Limit
	burst   int
	quota   core.Quota
	counted bool // False if the rate is too high to run out of tokens.

	// Nil while the limiter is full and has not needed a time. The first time that it is given
	// becomes its epoch, since made-up clocks often start in the past.
	bucket *core.Bucket
}

var zeroSettings = newSettings(0, 0)

func newSettings(limit Limit, burst int) *settings {
	quota, counted := quotaOf(limit, burst)
	return &settings{limit: limit, burst: burst, quota: quota, counted: counted}
}

// fits reports whether a cost of n can ever be admitted.
func (s *settings) fits(n int) bool { return n <= s.burst || s.limit == Inf }

// outOfTime reports whether now is too far from the epoch to measure a refill.
func (s *settings) outOfTime(now uint64) bool { return now == core.EndOfTime && s.quota.Limit != 0 }

func (lim *Limiter) load() *settings {
	if s := lim.settings.Load(); s != nil {
		return s
	}
	return zeroSettings
}

// start publishes a copy of s with a full bucket at t. The limiter is locked.
func (lim *Limiter) start(s *settings, t *time.Time) *settings {
	next := *s
	next.bucket = core.NewBucket(&s.quota, t)
	lim.settings.Store(&next)
	return &next
}

// renew extends the life of a bucket that has outlived the core's range, which takes a year at the least.
// It reports whether that was the trouble, in which case the call should be made again. The limiter is locked.
func (lim *Limiter) renew(s *settings, now uint64) bool {
	_, inRange := s.bucket.Tokens(now)
	if !inRange {
		s.bucket.SetQuota(&s.quota, func() uint64 { return now })
	}
	return !inRange
}

// change publishes a new limit or burst, from t on. One that is nil stays as it is.
func (lim *Limiter) change(t *time.Time, limit *Limit, burst *int) {
	lim.mu.Lock()
	defer lim.unlock()
	lim.serveIfOverdue()
	lim.unbook()
	defer lim.serve()
	old := lim.load()
	next := newSettings(valueOr(limit, old.limit), valueOr(burst, old.burst))
	// Otherwise the limiter is full, and needs no time yet.
	if old.counted && next.counted && (old.bucket != nil || next.burst > old.burst) {
		if old.bucket == nil || old.outOfTime(old.bucket.At(t)) {
			old = lim.start(old, t)
		}
		if next.bucket = old.bucket; next.quota != old.quota {
			next.bucket.SetQuota(&next.quota, func() uint64 { return next.bucket.At(t) })
		}
	}
	lim.settings.Store(next)
}

// Limit returns the rate, as it was set.
func (lim *Limiter) Limit() Limit { return lim.load().limit }

// Burst returns the most tokens that the limiter saves up, as it was set. Unless the rate is [Inf],
// no larger cost is admitted.
func (lim *Limiter) Burst() int { return lim.load().burst }

// SetLimit changes the rate from now on. Tokens and debt are kept, and so are the times of reservations.
// Waiters follow the new rate.
func (lim *Limiter) SetLimit(newLimit Limit) { lim.change(nil, &newLimit, nil) }

// SetLimitAt is [Limiter.SetLimit] at time t.
func (lim *Limiter) SetLimitAt(t time.Time, newLimit Limit) { lim.change(&t, &newLimit, nil) }

// SetBurst changes the burst from now on. Tokens are kept up to the new burst, and none are added.
func (lim *Limiter) SetBurst(newBurst int) { lim.change(nil, nil, &newBurst) }

// SetBurstAt is [Limiter.SetBurst] at time t.
func (lim *Limiter) SetBurstAt(t time.Time, newBurst int) { lim.change(&t, nil, &newBurst) }

func valueOr[T any](given *T, otherwise T) T {
	if given == nil {
		return otherwise
	}
	return *given
}
