package core

import (
	"time"

	"example.com/pawl/internal/abi"
)

// Receipt is the core's record of booked tokens: their count N, DelayNs and ReadyAtNs.
type Receipt = abi.Reservation

// Reservation is the answer to Reserve.
type Reservation struct {
	// State is nil after a refusal. The core knows a limiter by its address, which this keeps from being reused.
	State    *State
	Receipt  Receipt
	decision abi.Decision
}

// Decision returns where the limiter stood after Reserve.
func (r *Reservation) Decision() Decision { return decisionOf(&r.decision) }

// Reserve books a bucket's earliest slot for n. It fills in the zero value r, which is too large to return cheaply.
func (s *State) Reserve(key string, n int, maxWait time.Duration, when When, r *Reservation) error {
	if n < 0 || maxWait < 0 {
		return ErrNegative
	}
	s = s.OrZero()
	status := s.decide(when, &r.decision, func(now uint64) abi.Status {
		if s.table != nil {
			return abi.TableReserve(s.table, data(key), size(key), uint64(n), Nanos(maxWait), now, &r.Receipt, &r.decision)
		}
		return abi.LimiterReserve(s.limiter, uint64(n), Nanos(maxWait), now, &r.Receipt, &r.decision)
	})
	if status == abi.OK {
		r.State = s.self
	}
	return s.errorOf(status)
}

// Cancel gives a booking back, and says whether it could. The core spends a receipt even when it
// refuses it, so this takes a copy, and the caller can try again.
func (s *State) Cancel(key string, receipt Receipt, when When) (bool, error) {
	var status abi.Status
	if s.table != nil {
		status = abi.TableCancel(s.table, data(key), size(key), &receipt, s.timeOf(when))
	} else {
		status = abi.LimiterCancel(s.limiter, &receipt, s.timeOf(when))
	}
	if status == abi.ErrOtherLimiter {
		return false, ErrOtherLimiter
	}
	return status == abi.OK, s.errorOf(min(status, abi.OK)) // A refusal is positive, and no error.
}
