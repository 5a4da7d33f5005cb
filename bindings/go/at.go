package pawl

import (
	"time"

	"example.com/pawl/internal/core"
)

// Moment is a limiter or a key at a time that you supply. Get one from [Limiter.At] or [Key.At].
type Moment struct {
	of         target
	sinceEpoch time.Duration // Not yet the core's time, so that At is small enough to inline.
}

// At returns the same methods at time t, which reads no clock. Times may arrive out of order: an older
// one never creates capacity, and one before the limiter was made counts as when it was made. To
// replay the past, make the limiter [WithStart].
func (l target) At(t time.Time) Moment { return Moment{l, t.Sub(l.state.OrZero().Time.Epoch)} }

func (m Moment) when() core.When { return core.At(m.sinceEpoch) }

// Allow is [Limiter.Allow] at this moment.
func (m Moment) Allow() bool { return m.of.state.AllowAt(m.of.key, 1, m.sinceEpoch) }

// AllowN is [Limiter.AllowN] at this moment.
func (m Moment) AllowN(n int) bool { return m.of.state.AllowAt(m.of.key, n, m.sinceEpoch) }

// TryAcquire is [Limiter.TryAcquire] at this moment.
func (m Moment) TryAcquire(n int) (Decision, error) {
	return m.of.state.TryAcquire(m.of.key, n, m.when())
}

// AcquireUpTo is [Limiter.AcquireUpTo] at this moment.
func (m Moment) AcquireUpTo(n int) (int, Decision, error) {
	return m.of.state.AcquireUpTo(m.of.key, n, m.when())
}

// Peek is [Limiter.Peek] at this moment.
func (m Moment) Peek(n int) (Decision, error) { return m.of.state.Peek(m.of.key, n, m.when()) }

// Reserve is [Limiter.Reserve] at this moment.
func (m Moment) Reserve(n int, maxWait time.Duration) (r Reservation, err error) {
	err = m.of.reserve(&r, n, maxWait, m.when())
	return
}

// Cancel is [Limiter.Cancel] at this moment.
func (m Moment) Cancel(r *Reservation) (bool, error) { return m.of.cancel(r, m.when()) }

// Refund is [Limiter.Refund] at this moment.
func (m Moment) Refund(n int, grantedAt time.Time) error { return m.of.refund(n, grantedAt, m.when()) }

// Charge is [Limiter.Charge] at this moment.
func (m Moment) Charge(n int) error { return m.of.charge(n, m.when()) }

// Balance is [Limiter.Balance] at this moment.
func (m Moment) Balance() (Balance, error) { return m.of.state.Balance(m.of.key, m.when()) }

// SetQuota is [Limiter.SetQuota] or [Key.SetQuota] at this moment.
func (m Moment) SetQuota(quota Quota) error { return m.of.setQuota(quota, m.when()) }

// Reset is [Limiter.Reset] at this moment.
func (m Moment) Reset() error { return m.of.reset(m.when()) }
