package pawl

import (
	"runtime"
	"time"

	"example.com/pawl/internal/abi"
	"example.com/pawl/internal/convert"
	"example.com/pawl/internal/fresh"
)

// This file makes each call to the core, for a limiter or for a key. The methods that read the clock
// are these at the present, and they inline, so either way there is one frame before the core.

// Allow is [Limiter.Allow] at this moment.
func (m Moment) Allow() bool { return m.AllowN(1) }

// AllowN is [Limiter.AllowN] at this moment.
func (m Moment) AllowN(n int) bool {
	s := m.of.store.orNone()
	now := s.base.after(m.sinceEpoch) // Never the present: Limiter and Key have their own ways with a stale reading.
	// A negative n converts to a cost over any limit, which the core refuses.
	if s.table == nil {
		return s.admits(abi.LimiterTryAcquire(s.limiter, uint64(n), now, nil))
	}
	status := abi.TableTryAcquire(s.table, m.of.keyData(), m.of.keyLen(), uint64(n), now, nil)
	raceAcquireIf(status, s.raceName)
	return s.admits(status)
}

// TryAcquire is [Limiter.TryAcquire] at this moment.
func (m Moment) TryAcquire(n int) (Decision, error) {
	if n < 0 {
		return Decision{}, ErrNegative
	}
	var d abi.Decision
	var status abi.Status
	s := m.of.store.orNone()
	for r := s.read(m.sinceEpoch); ; {
		if s.table != nil {
			status = abi.TableTryAcquire(s.table, m.of.keyData(), m.of.keyLen(), uint64(n), r.Now, &d)
			raceAcquireIf(status, s.raceName)
		} else {
			status = abi.LimiterTryAcquire(s.limiter, uint64(n), r.Now, &d)
		}
		if s.stands(status, &r, &d) {
			return convert.Decision(&d), s.errorOf(status)
		}
	}
}

// AcquireUpTo is [Limiter.AcquireUpTo] at this moment.
func (m Moment) AcquireUpTo(n int) (int, Decision, error) {
	if n < 0 {
		return 0, Decision{}, ErrNegative
	}
	var granted uint64
	var d abi.Decision
	var status abi.Status
	s := m.of.store.orNone()
	for r := s.read(m.sinceEpoch); ; {
		if s.table != nil {
			status = abi.TableAcquireUpTo(s.table, m.of.keyData(), m.of.keyLen(), uint64(n), r.Now, &granted, &d)
		} else {
			status = abi.LimiterAcquireUpTo(s.limiter, uint64(n), r.Now, &granted, &d)
		}
		if s.stands(status, &r, &d) {
			return convert.Count(granted), convert.Decision(&d), s.errorOf(status)
		}
	}
}

// Peek is [Limiter.Peek] at this moment.
func (m Moment) Peek(n int) (Decision, error) {
	if n < 0 {
		return Decision{}, ErrNegative
	}
	var d abi.Decision
	var status abi.Status
	s := m.of.store.orNone()
	for r := s.read(m.sinceEpoch); ; {
		if s.table != nil {
			status = abi.TablePeek(s.table, m.of.keyData(), m.of.keyLen(), uint64(n), r.Now, &d)
		} else {
			status = abi.LimiterPeek(s.limiter, uint64(n), r.Now, &d)
		}
		if s.stands(status, &r, &d) {
			return convert.Decision(&d), s.errorOf(status)
		}
	}
}

// Reserve is [Limiter.Reserve] at this moment.
func (m Moment) Reserve(n int, maxWait time.Duration) (r Reservation, err error) {
	err = m.reserve(&r, n, maxWait) // In place, since copying a Reservation costs as much as making it.
	return
}

// reserve fills in the zero value booking.
func (m Moment) reserve(booking *Reservation, n int, maxWait time.Duration) error {
	if n < 0 || maxWait < 0 {
		return ErrNegative
	}
	var status abi.Status
	s, maxWaitNs, receipt, d := m.of.store.orNone(), convert.Nanos(maxWait), &booking.booked, &booking.decision
	for r, again := s.read(m.sinceEpoch), true; again; again = !s.stands(status, &r, d) {
		if s.table != nil {
			status = abi.TableReserve(s.table, m.of.keyData(), m.of.keyLen(), uint64(n), maxWaitNs, r.Now, receipt, d)
		} else {
			status = abi.LimiterReserve(s.limiter, uint64(n), maxWaitNs, r.Now, receipt, d)
		}
	}
	if status == abi.OK {
		booking.store, booking.keyHash = s.self, m.of.keyHash()
	}
	return s.errorOf(status)
}

// Cancel is [Limiter.Cancel] at this moment.
func (m Moment) Cancel(r *Reservation) (bool, error) {
	s := m.of.store
	switch {
	case r == nil || r.store == nil:
		return false, nil
	case r.store != s || r.keyHash != m.of.keyHash():
		return false, ErrOtherLimiter
	case r.cancelled.Swap(true): // One of any number of callers gets to try.
		return false, nil
	}
	now := s.read(m.sinceEpoch).Now
	paused := s.pause(m.of.key)
	status := m.of.cancel(&r.booked, now)
	s.resume(m.of.key, paused)
	if status == abi.OK || status == abi.Limited {
		return status == abi.OK, nil
	}
	r.cancelled.Store(false) // A fault changes nothing.
	return false, errorOf(status)
}

// cancel spends only its own copy of booked, so one that is refused can be tried again.
func (b budget) cancel(booked *abi.Reservation, now uint64) (status abi.Status) {
	s, receipt := b.store, *booked
	if s.table != nil {
		status = abi.TableCancel(s.table, b.keyData(), b.keyLen(), &receipt, now)
	} else {
		status = abi.LimiterCancel(s.limiter, &receipt, now)
	}
	runtime.KeepAlive(s) // Its file must stay mapped.
	return status
}

// Refund is [Limiter.Refund] at this moment.
func (m Moment) Refund(n int, grantedAt time.Time) error {
	if n < 0 {
		return ErrNegative
	}
	var status abi.Status
	s := m.of.store.orNone()
	granted, now := s.base.at(grantedAt), s.read(m.sinceEpoch).Now
	paused := s.pause(m.of.key)
	if s.table != nil {
		status = abi.TableRefund(s.table, m.of.keyData(), m.of.keyLen(), uint64(n), granted, now)
	} else {
		status = abi.LimiterRefund(s.limiter, uint64(n), granted, now)
	}
	s.resume(m.of.key, paused)
	return s.errorOf(status)
}

// Charge is [Limiter.Charge] at this moment.
func (m Moment) Charge(n int) error {
	if n < 0 {
		return ErrNegative
	}
	var status abi.Status
	s := m.of.store.orNone()
	now := s.read(m.sinceEpoch).Now
	paused := s.pause(m.of.key)
	if s.table != nil {
		status = abi.TableCharge(s.table, m.of.keyData(), m.of.keyLen(), uint64(n), now)
	} else {
		status = abi.LimiterCharge(s.limiter, uint64(n), now)
	}
	s.resume(m.of.key, paused)
	return s.errorOf(status)
}

// Balance is [Limiter.Balance] at this moment.
func (m Moment) Balance() (Balance, error) {
	var balance abi.Balance
	var status abi.Status
	s := m.of.store.orNone()
	if now := s.read(m.sinceEpoch).Now; s.table != nil {
		status = abi.TableBalance(s.table, m.of.keyData(), m.of.keyLen(), now, &balance)
	} else {
		status = abi.LimiterBalance(s.limiter, now, &balance)
	}
	return Balance(balance), s.errorOf(status)
}

// SetQuota is [Limiter.SetQuota] or [Key.SetQuota] at this moment.
func (m Moment) SetQuota(quota Quota) error {
	var q abi.Quota
	if err := convert.Quota(quota, &q); err != nil {
		return err
	}
	var status abi.Status
	s, key, keyLen := m.of.store.orNone(), m.of.keyData(), m.of.keyLen()
	defer s.endSetter(m.of.key, s.beginSetter(m.of.key))
	switch {
	case s.table == nil && m.sinceEpoch == present:
		status = fresh.SetQuota(s.limiter, &q, s.base.now)
	case s.table == nil:
		status = abi.LimiterSetQuota(s.limiter, &q, s.base.after(m.sinceEpoch))
	case m.sinceEpoch == present:
		status = fresh.Change(s.base.now,
			func(now uint64) abi.Status { return abi.TableAddUnlessInDebt(s.table, key, keyLen, &q, now) },
			func(now uint64) abi.Status { return abi.TableAdd(s.table, key, keyLen, &q, now) })
	default:
		status = abi.TableAdd(s.table, key, keyLen, &q, s.base.after(m.sinceEpoch))
	}
	return s.quotaErrorOf(status, &q)
}

// Reset is [Limiter.Reset] at this moment.
func (m Moment) Reset() error {
	s := m.of.store.orNone()
	defer s.endSetter(m.of.key, s.beginSetter(m.of.key))
	now := s.read(m.sinceEpoch).Now
	if s.table != nil {
		return s.errorOf(abi.TableReset(s.table, m.of.keyData(), m.of.keyLen(), now))
	}
	return s.errorOf(abi.LimiterReset(s.limiter, now))
}
