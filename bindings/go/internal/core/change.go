package core

import (
	"fmt"
	"time"

	"example.com/pawl/internal/abi"
)

// This file has the calls that change a balance or a quota. Package pawl documents them.

// Refund gives back n of what was granted at grantedAt.
func (s *State) Refund(key string, n int, grantedAt time.Time, when When) error {
	switch s = s.OrZero(); {
	case n < 0:
		return ErrNegative
	case s.table != nil:
		return s.errorOf(abi.TableRefund(s.table, data(key), size(key), uint64(n), s.Time.At(grantedAt), s.timeOf(when)))
	}
	return s.errorOf(abi.LimiterRefund(s.limiter, uint64(n), s.Time.At(grantedAt), s.timeOf(when)))
}

// Charge takes n regardless.
func (s *State) Charge(key string, n int, when When) error {
	switch s = s.OrZero(); {
	case n < 0:
		return ErrNegative
	case s.table != nil:
		return s.errorOf(abi.TableCharge(s.table, data(key), size(key), uint64(n), s.timeOf(when)))
	}
	return s.errorOf(abi.LimiterCharge(s.limiter, uint64(n), s.timeOf(when)))
}

// Cancel gives a booking back, or refuses with ErrLimited. The core spends a receipt even when it
// refuses it, so this takes a copy, and the caller can try again.
func (s *State) Cancel(key string, receipt Receipt, when When) error {
	if s.table != nil {
		return s.errorOf(abi.TableCancel(s.table, data(key), size(key), &receipt, s.timeOf(when)))
	}
	return s.errorOf(abi.LimiterCancel(s.limiter, &receipt, s.timeOf(when)))
}

// Reset forgets all usage. It is a setter.
func (s *State) Reset(key string, when When) error {
	if s = s.OrZero(); s.table != nil {
		return s.errorOf(abi.TableReset(s.table, data(key), size(key), s.timeOf(when)))
	}
	if when == Now {
		s.renewDate()
	}
	return s.errorOf(abi.LimiterReset(s.limiter, s.timeOf(when)))
}

// ResetAll forgets the usage of every key. It is a setter, and visits the whole table.
func (s *State) ResetAll() error {
	s = s.OrZero()
	s.renewDate()
	var progress uintptr
	return s.errorOf(inSlices(s.Time.Now, &progress, func(now uint64) Status {
		return abi.TableResetAllSlice(s.table, now, &progress)
	}))
}

// SetQuota changes the quota of a limiter, or the rule of a key. It is a setter.
func (s *State) SetQuota(key string, quota Quota, when When) error {
	s = s.OrZero()
	var progress uintptr
	return s.setQuota(&quota, when, &progress, func(now uint64) Status {
		if s.table != nil {
			return abi.TableAddSlice(s.table, data(key), size(key), &quota, now, &progress)
		}
		return abi.LimiterSetQuotaSlice(s.limiter, &quota, now, &progress)
	})
}

// SetRule gives a key a quota of its own, and forgets its usage. It is a setter.
func (s *State) SetRule(key string, quota Quota) error {
	s = s.OrZero()
	return s.setQuota(&quota, Now, new(uintptr), func(now uint64) Status {
		return abi.TableSet(s.table, data(key), size(key), &quota, now)
	})
}

// DeleteRule forgets a key's rule and its usage. It is a setter.
func (s *State) DeleteRule(key string) error {
	return s.errorOf(abi.TableDel(s.OrZero().table, data(key), size(key)))
}

// RemoveRule puts a key back under the table's quota, with its usage. It is a setter.
func (s *State) RemoveRule(key string) error {
	s = s.OrZero()
	var progress uintptr
	return s.errorOf(inSlices(s.Time.Now, &progress, func(now uint64) Status {
		return abi.TableRemoveRuleSlice(s.table, data(key), size(key), now, &progress)
	}))
}

// Keep is what a bucket keeps across a change of its table's quota.
type Keep int

// Package pawl documents these.
const (
	KeepBalance Keep = iota
	KeepUsage
)

// SetDefaultQuota changes the quota of keys with no rule. It is a setter, and visits the whole table.
func (s *State) SetDefaultQuota(quota Quota, keep Keep) error {
	if s = s.OrZero(); s.rulesAlone {
		return errorOf(abi.ErrNoKey)
	}
	var progress uintptr
	return s.setQuota(&quota, Now, &progress, func(now uint64) Status {
		if keep == KeepUsage {
			return abi.TableSetQuotaKeepingUsageSlice(s.table, &quota, now, &progress)
		}
		return abi.TableSetQuotaSlice(s.table, &quota, now, &progress)
	})
}

// Recover clears what a dead setter left. It is a setter, and visits the whole of a table.
func (s *State) Recover() error {
	if s = s.OrZero(); s.table == nil {
		return s.errorOf(abi.LimiterRecover(s.limiter))
	}
	var progress uintptr
	return s.errorOf(inSlices(s.Time.Now, &progress, func(now uint64) Status {
		return abi.TableRecoverSlice(s.table, now, &progress)
	}))
}

// setQuota runs the slices of a setter that is given quota. If that is refused, it says how to mend it.
func (s *State) setQuota(quota *Quota, when When, progress *uintptr, slice func(now uint64) Status) error {
	if err := checkSigns(quota); err != nil {
		return err
	}
	status := inSlices(func() uint64 { return s.timeOf(when) }, progress, slice)
	switch err := s.errorOf(status); status {
	case abi.ErrTooSmall:
		return fmt.Errorf("%w: a limit of %d outgrows the log; leave room for it WithMaxLog", err, quota.Limit)
	case abi.ErrAlgorithm:
		return fmt.Errorf("%w: it is a %v, and the quota is for a %v", err, AlgorithmName(s.algorithm), AlgorithmName(quota.Algorithm))
	case abi.ErrFull:
		occupancy, _ := s.Occupancy() // The table has just answered.
		return fmt.Errorf("%w: it was made for %d rules; see WithRules", err, occupancy.Rules)
	default:
		return err
	}
}

// inSlices runs a setter that works in short slices, each at a new reading, until it fails or its progress is 0 again.
func inSlices(clock func() uint64, progress *uintptr, slice func(now uint64) Status) (status Status) {
	var now uint64
	unfinished := func() bool { return status == abi.OK && *progress != 0 }
	defer func() { // If the clock panics, finish at the last reading, or a table would stay busy.
		for unfinished() {
			status = slice(now)
		}
	}()
	for more := true; more; more = unfinished() {
		now = clock()
		status = slice(now)
	}
	return status
}
