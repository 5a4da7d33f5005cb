package core

import (
	"time"

	"example.com/pawl/internal/abi"
	"example.com/pawl/internal/timebase"
)

// This file has the calls that can be refused, and those that only read. Package pawl documents them.
// The three that answer with a bool are the hottest, so each makes its first call to the core itself.
// In those, a negative n converts to a cost over any limit, which the core refuses.

// Allow takes n from a limiter now.
func (s *State) Allow(n int) bool {
	s = s.OrZero()
	version := versionOf(s.word)
	status := abi.LimiterTryAcquire(s.limiter, uint64(n), s.Time.Now(), nil)
	if status == abi.Limited && version.Changed() {
		_, err := s.TryAcquire("", n, Now)
		return err == nil
	}
	return s.admits(status)
}

// AllowKey takes n from a table's key now.
func (s *State) AllowKey(key string, n int) bool {
	s = s.OrZero()
	switch s.Algorithm {
	case PermitsPerKey: // They have no use for the time.
		return s.AllowAt(key, n, 0)
	case FixedWindow, SlidingWindow:
		return s.AllowAt(key, n, s.Time.Elapsed())
	}
	var d abi.Decision // Only its wait can show that a refusal came from a stale reading.
	now := s.Time.Now()
	status := abi.TableTryAcquire(s.table, data(key), size(key), uint64(n), now, &d)
	if status == abi.Limited {
		status = recheck(&Version{}, now, s.Time.Now, &d, func(now uint64) abi.Status {
			return abi.TableTryAcquire(s.table, data(key), size(key), uint64(n), now, &d)
		})
	}
	return s.admits(status)
}

// AllowAt takes n at the time [At](sinceEpoch).
func (s *State) AllowAt(key string, n int, sinceEpoch time.Duration) bool {
	s = s.OrZero()
	now := s.Time.After(sinceEpoch)
	if s.table == nil {
		return s.admits(abi.LimiterTryAcquire(s.limiter, uint64(n), now, nil))
	}
	return s.admits(s.acquired(abi.TableTryAcquire(s.table, data(key), size(key), uint64(n), now, nil)))
}

// acquired tells the race detector, which cannot see the core's atomics, of a grant of a key's permits.
func (s *State) acquired(status abi.Status) abi.Status {
	if abi.Race && status == abi.OK && s.Algorithm == PermitsPerKey {
		abi.RaceAcquire(s.raceAddress())
	}
	return status
}

// TryAcquire takes n if it is there.
func (s *State) TryAcquire(key string, n int, when When) (Decision, error) {
	if n < 0 {
		return Decision{}, ErrNegative
	}
	var d abi.Decision
	s = s.OrZero()
	status := s.decide(when, &d, func(now uint64) abi.Status {
		if s.table != nil {
			return s.acquired(abi.TableTryAcquire(s.table, data(key), size(key), uint64(n), now, &d))
		}
		return abi.LimiterTryAcquire(s.limiter, uint64(n), now, &d)
	})
	return decisionOf(&d), s.errorOf(status)
}

// AcquireUpTo takes as much of n as a bucket has.
func (s *State) AcquireUpTo(key string, n int, when When) (int, Decision, error) {
	if n < 0 {
		return 0, Decision{}, ErrNegative
	}
	var granted uint64
	var d abi.Decision
	s = s.OrZero()
	status := s.decide(when, &d, func(now uint64) abi.Status {
		if s.table != nil {
			return abi.TableAcquireUpTo(s.table, data(key), size(key), uint64(n), now, &granted, &d)
		}
		return abi.LimiterAcquireUpTo(s.limiter, uint64(n), now, &granted, &d)
	})
	return count(granted), decisionOf(&d), s.errorOf(status)
}

// Peek answers as TryAcquire would, taking nothing.
func (s *State) Peek(key string, n int, when When) (Decision, error) {
	if n < 0 {
		return Decision{}, ErrNegative
	}
	var d abi.Decision
	s = s.OrZero()
	status := s.decide(when, &d, func(now uint64) abi.Status {
		if s.table != nil {
			return abi.TablePeek(s.table, data(key), size(key), uint64(n), now, &d)
		}
		return abi.LimiterPeek(s.limiter, uint64(n), now, &d)
	})
	return decisionOf(&d), s.errorOf(status)
}

// Forecast returns how long it is until Reserve could book n, which here may be over the burst.
func (s *State) Forecast(key string, n int, maxWait time.Duration, when When) (time.Duration, error) {
	var d abi.Decision
	status := s.decide(when, &d, func(now uint64) abi.Status {
		if s.table != nil {
			return abi.TableForecast(s.table, data(key), size(key), uint64(n), Nanos(maxWait), now, &d)
		}
		return abi.LimiterForecast(s.limiter, uint64(n), Nanos(maxWait), now, &d)
	})
	return timebase.Duration(d.RetryAfterNs), s.errorOf(min(status, abi.OK)) // Refusals are positive, and the wait says it all.
}

// Balance reads a bucket's exact balance.
func (s *State) Balance(key string, when When) (Balance, error) {
	var balance abi.Balance
	var status abi.Status
	if s = s.OrZero(); s.table != nil {
		status = abi.TableBalance(s.table, data(key), size(key), s.timeOf(when), &balance)
	} else {
		status = abi.LimiterBalance(s.limiter, s.timeOf(when), &balance)
	}
	return Balance(balance), s.errorOf(status)
}

// Quota reads the quota in force.
func (s *State) Quota(key string) (Quota, error) {
	var q abi.Quota
	var status abi.Status
	if s = s.OrZero(); s.table != nil {
		status = abi.TableKeyQuota(s.table, data(key), size(key), &q)
	} else {
		status = abi.LimiterQuota(s.limiter, &q)
	}
	return quotaOf(&q), s.errorOf(status)
}
