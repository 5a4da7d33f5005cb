package pawl

import (
	"time"

	"example.com/pawl/internal/core"
	"example.com/pawl/internal/waitq"
)

// Moment is a limiter or a key at a time that you supply. Get one from [Limiter.At] or [Key.At].
type Moment struct {
	of   target
	when core.When // Not yet the core's time, so that At is small enough to inline.
}

// At returns the same methods at time t, which reads no clock. Times may arrive out of order: an older
// one never creates capacity, and one before the limiter was made counts as when it was made. To
// replay the past, make the limiter [WithStart].
func (l target) At(t time.Time) Moment {
	return Moment{l, max(t.Sub(l.state.OrZero().Time.Epoch), core.Now+1)}
}

// now returns the same methods at whatever time the clock shows when they are called.
func (l target) now() Moment { return Moment{l, core.Now} }

// Allow is [Limiter.Allow] at this moment.
func (m Moment) Allow() bool { return m.of.state.AllowAt(m.of.key, 1, m.when) }

// AllowN is [Limiter.AllowN] at this moment.
func (m Moment) AllowN(n int) bool { return m.of.state.AllowAt(m.of.key, n, m.when) }

// TryAcquire is [Limiter.TryAcquire] at this moment.
func (m Moment) TryAcquire(n int) (Decision, error) {
	return m.of.state.TryAcquire(m.of.key, n, m.when)
}

// AcquireUpTo is [Limiter.AcquireUpTo] at this moment.
func (m Moment) AcquireUpTo(n int) (int, Decision, error) {
	return m.of.state.AcquireUpTo(m.of.key, n, m.when)
}

// Peek is [Limiter.Peek] at this moment.
func (m Moment) Peek(n int) (Decision, error) { return m.of.state.Peek(m.of.key, n, m.when) }

// Reserve is [Limiter.Reserve] at this moment.
func (m Moment) Reserve(n int, maxWait time.Duration) (r Reservation, err error) {
	if r.decision, err = m.of.state.Reserve(m.of.key, n, maxWait, m.when, &r.receipt); err == nil {
		r.state, r.keyHash = m.of.queues().State(), waitq.Hash(m.of.key)
	}
	return
}

// Cancel is [Limiter.Cancel] at this moment.
func (m Moment) Cancel(r *Reservation) (bool, error) {
	switch {
	case r == nil || r.state == nil:
		return false, nil
	case r.state != m.of.state || r.keyHash != waitq.Hash(m.of.key): // Before the one try is spent.
		return false, ErrOtherLimiter
	case r.cancelled.Swap(true): // One of any number of callers gets to try.
		return false, nil
	}
	err := m.of.queues().Change(m.of.key, func() error { return m.of.state.Cancel(m.of.key, r.receipt, m.when) })
	if err == nil || err == ErrLimited {
		return err == nil, nil
	}
	r.cancelled.Store(false) // A fault changes nothing.
	return false, err
}

// Refund is [Limiter.Refund] at this moment.
func (m Moment) Refund(n int, grantedAt time.Time) error {
	return m.of.queues().Change(m.of.key, func() error { return m.of.state.Refund(m.of.key, n, grantedAt, m.when) })
}

// Charge is [Limiter.Charge] at this moment.
func (m Moment) Charge(n int) error {
	return m.of.queues().Change(m.of.key, func() error { return m.of.state.Charge(m.of.key, n, m.when) })
}

// Balance is [Limiter.Balance] at this moment.
func (m Moment) Balance() (Balance, error) { return m.of.state.Balance(m.of.key, m.when) }

// SetQuota is [Limiter.SetQuota] or [Key.SetQuota] at this moment.
func (m Moment) SetQuota(quota Quota) error {
	return m.of.queues().RunSetter(m.of.key, func() error { return m.of.state.SetQuota(m.of.key, quota.toCore(), m.when) })
}

// Reset is [Limiter.Reset] at this moment.
func (m Moment) Reset() error {
	return m.of.queues().RunSetter(m.of.key, func() error { return m.of.state.Reset(m.of.key, m.when) })
}
