package core

import (
	"time"

	"example.com/pawl/internal/abi"
	"example.com/pawl/internal/timebase"
)

// This file has the calls that ask for a cost, and those that only read. Package pawl documents them.
// The three that answer with a bool are the hottest, so each makes its first call to the core itself.
// Those refuse a negative n themselves, since it converts to a huge cost that an unlimited quota would admit.

// Allow takes n from a limiter now.
func (s *State) Allow(n int) bool {
	s = s.OrZero()
	version := versionOf(s.word)
	status := abi.LimiterTryAcquire(s.limiter, uint64(n), s.Time.Now(), nil)
	if status == abi.Limited && version.Changed() {
		_, err := s.TryAcquire("", n, Now)
		return err == nil
	}
	return s.admits(status) && n >= 0
}

// AllowKey takes n from a table's key now.
func (s *State) AllowKey(key string, n int) bool {
	s = s.OrZero()
	switch s.algorithm {
	case abi.PermitsConst: // They have no use for the time.
		return s.AllowAt(key, n, 0)
	case abi.FixedWindow, abi.SlidingWindow, abi.SlidingCounter:
		return s.AllowAt(key, n, s.Time.Elapsed())
	}
	var d abi.Decision // Only its wait can show that a refusal came from a stale reading.
	now := s.Time.Now()
	status := abi.TableTryAcquire(s.table, data(key), size(key), uint64(n), now, &d)
	if status == abi.Limited {
		status = recheck(&Version{}, now, s.Time.Now, &d, func(now uint64) Status {
			return abi.TableTryAcquire(s.table, data(key), size(key), uint64(n), now, &d)
		})
	}
	return s.admits(status) && n >= 0
}

// AllowAt takes n at the time when, which is not Now.
func (s *State) AllowAt(key string, n int, when When) bool {
	if s == nil || n < 0 {
		return false
	}
	now := s.Time.After(when)
	if s.table == nil {
		return s.admits(abi.LimiterTryAcquire(s.limiter, uint64(n), now, nil))
	}
	return s.admits(s.acquired(abi.TableTryAcquire(s.table, data(key), size(key), uint64(n), now, nil)))
}

// TryAcquire takes n if it is there.
func (s *State) TryAcquire(key string, n int, when When) (Decision, error) {
	if s.OrZero().permits != nil {
		return Decision{RetryAfter: timebase.Forever}, s.TakePermits(n)
	}
	var d abi.Decision
	return s.decide(n, when, &d, func(now uint64) Status {
		if s.table != nil {
			return s.acquired(abi.TableTryAcquire(s.table, data(key), size(key), uint64(n), now, &d))
		}
		return abi.LimiterTryAcquire(s.limiter, uint64(n), now, &d)
	})
}

// AcquireUpTo takes as much of n as a bucket has.
func (s *State) AcquireUpTo(key string, n int, when When) (int, Decision, error) {
	var granted uint64
	var d abi.Decision
	decision, err := s.decide(n, when, &d, func(now uint64) Status {
		if s.table != nil {
			return abi.TableAcquireUpTo(s.table, data(key), size(key), uint64(n), now, &granted, &d)
		}
		return abi.LimiterAcquireUpTo(s.limiter, uint64(n), now, &granted, &d)
	})
	return Count(granted), decision, err
}

// Peek answers as TryAcquire would, taking nothing, for a caller that must leave room for the cost ahead of it.
func (s *State) Peek(key string, n int, ahead int64, when When) (Decision, error) {
	if s.OrZero().permits != nil {
		return s.peekPermits(n, ahead)
	}
	var d abi.Decision
	return s.decide(n, when, &d, func(now uint64) Status {
		if s.table != nil {
			return abi.TablePeekBehind(s.table, data(key), size(key), uint64(n), uint64(ahead), now, &d)
		}
		return abi.LimiterPeekBehind(s.limiter, uint64(n), uint64(ahead), now, &d)
	})
}

// Receipt is the core's record of booked tokens: their count N, DelayNs and ReadyAtNs.
type Receipt = abi.Reservation

// Reserve books a bucket's earliest slot for n, and fills in receipt.
func (s *State) Reserve(key string, n int, maxWait time.Duration, when When, receipt *Receipt) (Decision, error) {
	if maxWait < 0 {
		return Decision{}, ErrNegative
	}
	var d abi.Decision
	return s.decide(n, when, &d, func(now uint64) Status {
		if s.table != nil {
			return abi.TableReserve(s.table, data(key), size(key), uint64(n), Nanos(maxWait), now, receipt, &d)
		}
		return abi.LimiterReserve(s.limiter, uint64(n), Nanos(maxWait), now, receipt, &d)
	})
}

// Forecast returns the delay until n has come in, which is not negative and may be over the burst; for 0, until any debt is paid.
// It refuses as Reserve does.
func (s *State) Forecast(key string, n int64, maxWait time.Duration, when When) (time.Duration, Decision, error) {
	var d abi.Decision
	var delay uint64
	decision, err := s.decide(0, when, &d, func(now uint64) Status {
		if s.table != nil {
			return abi.TableForecast(s.table, data(key), size(key), uint64(n), Nanos(maxWait), now, &delay, &d)
		}
		return abi.LimiterForecast(s.limiter, uint64(n), Nanos(maxWait), now, &delay, &d)
	})
	return timebase.Duration(delay), decision, err
}

// Retime moves readyAt, the time of a booking that was made under quota, to when its tokens come now.
// It puts the quota in force in quota.
func (s *State) Retime(key string, quota *Quota, readyAt *uint64, now uint64) error {
	if s.table != nil {
		return s.errorOf(abi.TableRetime(s.table, data(key), size(key), quota, readyAt, now))
	}
	return s.errorOf(abi.LimiterRetime(s.limiter, quota, readyAt, now))
}

// Balance reads a bucket's exact balance.
func (s *State) Balance(key string, when When) (Balance, error) {
	var balance abi.Balance
	var status Status
	if s = s.OrZero(); s.table != nil {
		status = abi.TableBalance(s.table, data(key), size(key), s.timeOf(when), &balance)
	} else {
		status = abi.LimiterBalance(s.limiter, s.timeOf(when), &balance)
	}
	return Balance(balance), s.errorOf(status)
}

// Quota reads the quota in force.
func (s *State) Quota(key string) (Quota, error) {
	var q Quota
	var status Status
	if s = s.OrZero(); s.table != nil {
		status = abi.TableKeyQuota(s.table, data(key), size(key), &q)
	} else {
		status = abi.LimiterQuota(s.limiter, &q)
	}
	return q, s.errorOf(status)
}

// DefaultQuota reads the quota of keys with no rule.
func (s *State) DefaultQuota() (Quota, error) {
	if s = s.OrZero(); s.rulesAlone {
		return Quota{}, errorOf(abi.ErrNoKey)
	}
	var q Quota
	status := abi.TableQuota(s.table, &q)
	return q, s.errorOf(status)
}

// Occupancy reads how full the table is.
func (s *State) Occupancy() (Occupancy, error) {
	var u abi.Occupancy
	s = s.OrZero()
	status := abi.TableUsage(s.table, s.Time.Now(), &u)
	return Occupancy{Count(u.BusyKeys), Count(u.Keys), Count(u.RulesInUse), Count(u.Rules),
		Count(u.BusyCells), Count(u.Cells), Count(u.Overflowed)}, s.errorOf(status)
}

// Overflows says whether a table's key has no slot, and would find none.
func (s *State) Overflows(key string, when When) (bool, error) {
	var overflows uint32
	s = s.OrZero()
	status := abi.TableOverflows(s.table, data(key), size(key), s.timeOf(when), &overflows)
	return overflows != 0, s.errorOf(status)
}
