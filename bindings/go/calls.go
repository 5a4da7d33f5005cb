package pawl

import (
	"time"

	"example.com/pawl/internal/abi"
	"example.com/pawl/internal/convert"
)

// This file makes each call to the core, for a limiter or for a key. In those that can be refused, now may be present.

// allow takes no notice of a stale time, so now must not be present.
func (b budget) allow(n int, now uint64) bool {
	s := b.store.orNone()
	// A negative n converts to a cost over any limit, which the core refuses.
	if s.table == nil {
		return s.admits(abi.LimiterTryAcquire(s.limiter, uint64(n), now, nil))
	}
	status := abi.TableTryAcquire(s.table, b.keyData(), b.keyLen(), uint64(n), now, nil)
	raceAcquireIf(status, s.raceName)
	return s.admits(status)
}

func (b budget) tryAcquire(n int, now uint64) (Decision, error) {
	if n < 0 {
		return Decision{}, ErrNegative
	}
	var d abi.Decision
	var status abi.Status
	s := b.store.orNone()
	for r := s.read(now); ; {
		if s.table != nil {
			status = abi.TableTryAcquire(s.table, b.keyData(), b.keyLen(), uint64(n), r.Now, &d)
			raceAcquireIf(status, s.raceName)
		} else {
			status = abi.LimiterTryAcquire(s.limiter, uint64(n), r.Now, &d)
		}
		if s.stands(status, &r, &d) {
			return convert.Decision(&d), s.errorOf(status)
		}
	}
}

func (b budget) acquireUpTo(n int, now uint64) (int, Decision, error) {
	if n < 0 {
		return 0, Decision{}, ErrNegative
	}
	var granted uint64
	var d abi.Decision
	var status abi.Status
	s := b.store.orNone()
	for r := s.read(now); ; {
		if s.table != nil {
			status = abi.TableAcquireUpTo(s.table, b.keyData(), b.keyLen(), uint64(n), r.Now, &granted, &d)
		} else {
			status = abi.LimiterAcquireUpTo(s.limiter, uint64(n), r.Now, &granted, &d)
		}
		if s.stands(status, &r, &d) {
			return convert.Count(granted), convert.Decision(&d), s.errorOf(status)
		}
	}
}

func (b budget) peek(n int, now uint64) (Decision, error) {
	if n < 0 {
		return Decision{}, ErrNegative
	}
	var d abi.Decision
	var status abi.Status
	s := b.store.orNone()
	for r := s.read(now); ; {
		if s.table != nil {
			status = abi.TablePeek(s.table, b.keyData(), b.keyLen(), uint64(n), r.Now, &d)
		} else {
			status = abi.LimiterPeek(s.limiter, uint64(n), r.Now, &d)
		}
		if s.stands(status, &r, &d) {
			return convert.Decision(&d), s.errorOf(status)
		}
	}
}

func (b budget) reserve(n int, maxWait time.Duration, now uint64, booked *abi.Reservation) (Decision, error) {
	var d abi.Decision
	var status abi.Status
	s, maxWaitNs := b.store.orNone(), convert.Nanos(maxWait)
	for r := s.read(now); ; {
		if s.table != nil {
			status = abi.TableReserve(s.table, b.keyData(), b.keyLen(), uint64(n), maxWaitNs, r.Now, booked, &d)
		} else {
			status = abi.LimiterReserve(s.limiter, uint64(n), maxWaitNs, r.Now, booked, &d)
		}
		if s.stands(status, &r, &d) {
			return convert.Decision(&d), s.errorOf(status)
		}
	}
}

// cancel spends only its own copy of booked, so one that is refused can be tried again.
func (b budget) cancel(booked abi.Reservation, now uint64) error {
	s := b.store
	if s.table != nil {
		return s.errorOf(abi.TableCancel(s.table, b.keyData(), b.keyLen(), &booked, now))
	}
	return s.errorOf(abi.LimiterCancel(s.limiter, &booked, now))
}

func (b budget) refund(n int, grantedAt time.Time, now uint64) error {
	if n < 0 {
		return ErrNegative
	}
	s := b.store.orNone()
	granted := s.base.at(grantedAt)
	return b.aheadOfQueue(func() error {
		if s.table != nil {
			return s.errorOf(abi.TableRefund(s.table, b.keyData(), b.keyLen(), uint64(n), granted, now))
		}
		return s.errorOf(abi.LimiterRefund(s.limiter, uint64(n), granted, now))
	})
}

func (b budget) charge(n int, now uint64) error {
	if n < 0 {
		return ErrNegative
	}
	s := b.store.orNone()
	return b.aheadOfQueue(func() error {
		if s.table != nil {
			return s.errorOf(abi.TableCharge(s.table, b.keyData(), b.keyLen(), uint64(n), now))
		}
		return s.errorOf(abi.LimiterCharge(s.limiter, uint64(n), now))
	})
}

func (b budget) balance(now uint64) (Balance, error) {
	var balance abi.Balance
	var status abi.Status
	s := b.store.orNone()
	if s.table != nil {
		status = abi.TableBalance(s.table, b.keyData(), b.keyLen(), now, &balance)
	} else {
		status = abi.LimiterBalance(s.limiter, now, &balance)
	}
	return Balance(balance), s.errorOf(status)
}

func (b budget) reset(s *store, now uint64) abi.Status {
	if s.table != nil {
		return abi.TableReset(s.table, b.keyData(), b.keyLen(), now)
	}
	return abi.LimiterReset(s.limiter, now)
}
