package pawl

import (
	"time"

	"example.com/pawl/internal/abi"
)

// Moment is a limiter at a time that you supply. Get one from [Limiter.At].
type Moment struct {
	limiter *Limiter
	now     uint64
}

// At returns l's methods at time t, which reads no clock. Times may arrive out of order: an older
// one never creates capacity, and one before the limiter was made counts as when it was made. To
// replay the past, make the limiter [WithStart].
func (l *Limiter) At(t time.Time) Moment {
	return Moment{l, l.base.after(t.Sub(l.base.epoch))} // With base.at it would be too large to inline.
}

// Allow is [Limiter.Allow] at this moment.
func (m Moment) Allow() bool { return m.AllowN(1) }

// AllowN is [Limiter.AllowN] at this moment.
func (m Moment) AllowN(n int) bool {
	// A negative n converts to a cost over any burst, which the core refuses.
	return abi.LimiterTryAcquire(m.limiter.state, uint64(n), m.now, nil) == abi.OK
}

// TryAcquire is [Limiter.TryAcquire] at this moment.
func (m Moment) TryAcquire(n int) (Decision, error) {
	if n < 0 {
		return Decision{}, ErrNegative
	}
	return m.tryAcquire(n).result()
}

// AcquireUpTo is [Limiter.AcquireUpTo] at this moment.
func (m Moment) AcquireUpTo(n int) (int, Decision, error) {
	if n < 0 {
		return 0, Decision{}, ErrNegative
	}
	var granted uint64
	d, err := m.acquireUpTo(n, &granted).result()
	return countOf(granted), d, err
}

// Peek is [Limiter.Peek] at this moment.
func (m Moment) Peek(n int) (Decision, error) {
	if n < 0 {
		return Decision{}, ErrNegative
	}
	return m.peek(n).result()
}

// Reserve is [Limiter.Reserve] at this moment.
func (m Moment) Reserve(n int, maxWait time.Duration) (Reservation, error) {
	if n < 0 || maxWait < 0 {
		return Reservation{}, ErrNegative
	}
	var booked abi.Reservation
	a := m.reserve(n, maxWait, &booked)
	return reservationOf(m.limiter, booked, a)
}

// Cancel is [Limiter.Cancel] at this moment.
func (m Moment) Cancel(r *Reservation) (bool, error) {
	switch {
	case r == nil || r.limiter == nil:
		return false, nil
	case r.limiter != m.limiter:
		return false, ErrOtherLimiter
	}
	return r.cancelOnce(func(booked abi.Reservation) abi.Status {
		return abi.LimiterCancel(m.limiter.state, &booked, m.now)
	})
}

// Refund is [Limiter.Refund] at this moment.
func (m Moment) Refund(n int, grantedAt time.Time) error {
	if n < 0 {
		return ErrNegative
	}
	return errorOf(abi.LimiterRefund(m.limiter.state, uint64(n), m.limiter.base.at(grantedAt), m.now))
}

// Charge is [Limiter.Charge] at this moment.
func (m Moment) Charge(n int) error {
	if n < 0 {
		return ErrNegative
	}
	return errorOf(abi.LimiterCharge(m.limiter.state, uint64(n), m.now))
}

// Balance is [Limiter.Balance] at this moment.
func (m Moment) Balance() (Balance, error) {
	var b abi.Balance
	status := abi.LimiterBalance(m.limiter.state, m.now, &b)
	return Balance(b), errorOf(status)
}

// SetQuota is [Limiter.SetQuota] at this moment.
func (m Moment) SetQuota(quota Quota) error {
	q, err := quota.toABI()
	if err != nil {
		return err
	}
	m.limiter.setter.Lock()
	defer m.limiter.setter.Unlock()
	return errorOf(abi.LimiterSetQuota(m.limiter.state, &q, m.now))
}

// Reset is [Limiter.Reset] at this moment.
func (m Moment) Reset() error {
	m.limiter.setter.Lock()
	defer m.limiter.setter.Unlock()
	return m.reset()
}

func (m Moment) tryAcquire(n int) (a answer) {
	a.status = abi.LimiterTryAcquire(m.limiter.state, uint64(n), m.now, &a.decision)
	return a
}

func (m Moment) acquireUpTo(n int, granted *uint64) (a answer) {
	a.status = abi.LimiterAcquireUpTo(m.limiter.state, uint64(n), m.now, granted, &a.decision)
	return a
}

func (m Moment) peek(n int) (a answer) {
	a.status = abi.LimiterPeek(m.limiter.state, uint64(n), m.now, &a.decision)
	return a
}

func (m Moment) reserve(n int, maxWait time.Duration, booked *abi.Reservation) (a answer) {
	a.status = abi.LimiterReserve(m.limiter.state, uint64(n), nanosOf(maxWait), m.now, booked, &a.decision)
	return a
}

func (m Moment) reset() error { return errorOf(abi.LimiterReset(m.limiter.state, m.now)) }
