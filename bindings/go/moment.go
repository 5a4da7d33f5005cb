package pawl

import (
	"time"

	"example.com/pawl/internal/abi"
)

// Moment is a limiter or a key at a time that you supply. Get one from [Limiter.At] or [Key.At].
type Moment struct {
	of         budget
	sinceEpoch time.Duration // Not yet the core's time, so that At is small enough to inline.
}

// At returns the same methods at time t, which reads no clock. Times may arrive out of order: an older
// one never creates capacity, and one before the limiter was made counts as when it was made. To
// replay the past, make the limiter [WithStart].
func (b budget) At(t time.Time) Moment { return Moment{b, t.Sub(b.store.orNone().base.epoch)} }

func (m Moment) now() uint64 { return m.of.store.orNone().base.after(m.sinceEpoch) }

// Allow is [Limiter.Allow] at this moment.
func (m Moment) Allow() bool { return m.AllowN(1) }

// AllowN is [Limiter.AllowN] at this moment.
func (m Moment) AllowN(n int) bool {
	if s := m.of.store; s != nil && s.table == nil { // The quickest call of all is spared a frame.
		return s.admits(abi.LimiterTryAcquire(s.limiter, uint64(n), s.base.after(m.sinceEpoch), nil))
	}
	return m.of.allow(n, m.now())
}

// TryAcquire is [Limiter.TryAcquire] at this moment.
func (m Moment) TryAcquire(n int) (Decision, error) { return m.of.tryAcquire(n, m.now()) }

// AcquireUpTo is [Limiter.AcquireUpTo] at this moment.
func (m Moment) AcquireUpTo(n int) (int, Decision, error) { return m.of.acquireUpTo(n, m.now()) }

// Peek is [Limiter.Peek] at this moment.
func (m Moment) Peek(n int) (Decision, error) { return m.of.peek(n, m.now()) }

// Reserve is [Limiter.Reserve] at this moment.
func (m Moment) Reserve(n int, maxWait time.Duration) (Reservation, error) {
	return m.of.newReservation(n, maxWait, m.now())
}

// Cancel is [Limiter.Cancel] at this moment.
func (m Moment) Cancel(r *Reservation) (bool, error) { return m.of.cancelReservation(r, m.now()) }

// Refund is [Limiter.Refund] at this moment.
func (m Moment) Refund(n int, grantedAt time.Time) error { return m.of.refund(n, grantedAt, m.now()) }

// Charge is [Limiter.Charge] at this moment.
func (m Moment) Charge(n int) error { return m.of.charge(n, m.now()) }

// Balance is [Limiter.Balance] at this moment.
func (m Moment) Balance() (Balance, error) { return m.of.balance(m.now()) }

// SetQuota is [Limiter.SetQuota] or [Key.SetQuota] at this moment.
func (m Moment) SetQuota(quota Quota) error {
	return m.of.changeQuota(quota, func(s *store, q *abi.Quota) abi.Status {
		if s.table != nil {
			return abi.TableAdd(s.table, m.of.keyData(), m.of.keyLen(), q, m.now())
		}
		return abi.LimiterSetQuota(s.limiter, q, m.now())
	})
}

// Reset is [Limiter.Reset] at this moment.
func (m Moment) Reset() error {
	return m.of.change(func(s *store) abi.Status { return m.of.reset(s, m.now()) })
}
