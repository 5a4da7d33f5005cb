package pawl

import (
	"time"

	"example.com/pawl/internal/abi"
)

// Moment is a limiter or a key at a time that you supply. Get one from [Limiter.At] or [Key.At].
type Moment struct {
	of  budget
	now uint64
}

// At returns the same methods at time t, which reads no clock. Times may arrive out of order: an older
// one never creates capacity, and one before the limiter was made counts as when it was made. To
// replay the past, make the limiter [WithStart].
func (b budget) At(t time.Time) Moment {
	s := b.store.orNone()
	return Moment{budget{s, b.key}, s.base.after(t.Sub(s.base.epoch))} // base.at would be one more call.
}

// Allow is [Limiter.Allow] at this moment.
func (m Moment) Allow() bool { return m.AllowN(1) }

// AllowN is [Limiter.AllowN] at this moment.
func (m Moment) AllowN(n int) bool {
	if m.of.store.table != nil {
		return m.tryAcquire(n).status == abi.OK
	}
	// A negative n converts to a cost over any limit, which the core refuses.
	return abi.LimiterTryAcquire(m.of.store.limiter, uint64(n), m.now, nil) == abi.OK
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
	return reservationOf(m.of, booked, a)
}

// Cancel is [Limiter.Cancel] at this moment.
func (m Moment) Cancel(r *Reservation) (bool, error) {
	switch {
	case r == nil || r.store == nil:
		return false, nil
	case r.store != m.of.store || r.keyHash != m.of.keyHash():
		return false, ErrOtherLimiter
	}
	return r.cancelOnce(func(booked abi.Reservation) error {
		return m.of.aheadOfQueue(func() error { return m.cancel(booked) })
	})
}

// Refund is [Limiter.Refund] at this moment.
func (m Moment) Refund(n int, grantedAt time.Time) error {
	if n < 0 {
		return ErrNegative
	}
	granted := m.of.store.base.at(grantedAt)
	return m.of.aheadOfQueue(func() error {
		if s := m.of.store; s.table != nil {
			return errorOf(abi.TableRefund(s.table, m.of.keyData(), m.of.keyLen(), uint64(n), granted, m.now))
		}
		return errorOf(abi.LimiterRefund(m.of.store.limiter, uint64(n), granted, m.now))
	})
}

// Charge is [Limiter.Charge] at this moment.
func (m Moment) Charge(n int) error {
	if n < 0 {
		return ErrNegative
	}
	return m.of.aheadOfQueue(func() error {
		if s := m.of.store; s.table != nil {
			return errorOf(abi.TableCharge(s.table, m.of.keyData(), m.of.keyLen(), uint64(n), m.now))
		}
		return errorOf(abi.LimiterCharge(m.of.store.limiter, uint64(n), m.now))
	})
}

// Balance is [Limiter.Balance] at this moment.
func (m Moment) Balance() (Balance, error) {
	var b abi.Balance
	var status abi.Status
	if s := m.of.store; s.table != nil {
		status = abi.TableBalance(s.table, m.of.keyData(), m.of.keyLen(), m.now, &b)
	} else {
		status = abi.LimiterBalance(s.limiter, m.now, &b)
	}
	return Balance(b), errorOf(status)
}

// SetQuota is [Limiter.SetQuota] or [Key.SetQuota] at this moment.
func (m Moment) SetQuota(quota Quota) error {
	return m.of.changeQuota(quota, func(s *store, q *abi.Quota) abi.Status {
		if s.table != nil {
			return abi.TableAdd(s.table, m.of.keyData(), m.of.keyLen(), q, m.now)
		}
		return abi.LimiterSetQuota(s.limiter, q, m.now)
	})
}

// Reset is [Limiter.Reset] at this moment.
func (m Moment) Reset() error { return m.of.change(m.reset) }

func (m Moment) tryAcquire(n int) (a answer) {
	if s := m.of.store; s.table != nil {
		a.status = abi.TableTryAcquire(s.table, m.of.keyData(), m.of.keyLen(), uint64(n), m.now, &a.decision)
		raceAcquireIf(a.status, s.raceName)
	} else {
		a.status = abi.LimiterTryAcquire(s.limiter, uint64(n), m.now, &a.decision)
	}
	return a
}

func (m Moment) acquireUpTo(n int, granted *uint64) (a answer) {
	if s := m.of.store; s.table != nil {
		a.status = abi.TableAcquireUpTo(s.table, m.of.keyData(), m.of.keyLen(), uint64(n), m.now, granted, &a.decision)
	} else {
		a.status = abi.LimiterAcquireUpTo(s.limiter, uint64(n), m.now, granted, &a.decision)
	}
	return a
}

func (m Moment) peek(n int) (a answer) {
	if s := m.of.store; s.table != nil {
		a.status = abi.TablePeek(s.table, m.of.keyData(), m.of.keyLen(), uint64(n), m.now, &a.decision)
	} else {
		a.status = abi.LimiterPeek(s.limiter, uint64(n), m.now, &a.decision)
	}
	return a
}

func (m Moment) reserve(n int, maxWait time.Duration, booked *abi.Reservation) (a answer) {
	if s := m.of.store; s.table != nil {
		a.status = abi.TableReserve(s.table, m.of.keyData(), m.of.keyLen(), uint64(n), nanosOf(maxWait), m.now, booked, &a.decision)
	} else {
		a.status = abi.LimiterReserve(s.limiter, uint64(n), nanosOf(maxWait), m.now, booked, &a.decision)
	}
	return a
}

// cancel spends only its own copy of booked, so one that is refused can be tried again.
func (m Moment) cancel(booked abi.Reservation) error {
	if s := m.of.store; s.table != nil {
		return errorOf(abi.TableCancel(s.table, m.of.keyData(), m.of.keyLen(), &booked, m.now))
	}
	return errorOf(abi.LimiterCancel(m.of.store.limiter, &booked, m.now))
}

func (m Moment) reset() error {
	if s := m.of.store; s.table != nil {
		return errorOf(abi.TableReset(s.table, m.of.keyData(), m.of.keyLen(), m.now))
	}
	return errorOf(abi.LimiterReset(m.of.store.limiter, m.now))
}
