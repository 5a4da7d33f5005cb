package core

import (
	"math"
	"sync/atomic"
	"time"

	"example.com/pawl/internal/abi"
	"example.com/pawl/internal/timebase"
)

// This file reads the clock for a call, and keeps a stale reading from doing harm.
//
// Between our reading and our call, another goroutine can be granted tokens at a later reading. Seen
// from ours, that grant looks like debt, so a bucket refuses too soon. Windows count a stale call at
// the newest time that they know, and permits have no time, so only buckets need any of this.

// When is the time of a call: Now, or an offset from the epoch of the state's [timebase.Base].
type When = time.Duration

// Now has a call read the clock. Every other When is greater.
const Now When = math.MinInt64

func (s *State) timeOf(when When) uint64 {
	switch {
	case when != Now:
		return s.Time.After(when)
	case s.algorithm == abi.PermitsConst:
		return 0
	}
	return s.Time.Now()
}

// setDate tells fixed windows where their times lie in the calendar.
//
// It drops the one error, that the two are too far apart. That takes a clock which has moved by centuries since the
// date was last set, and that date is then still good.
func (s *State) setDate(t time.Time) {
	switch {
	case s.algorithm != abi.FixedWindow:
	case s.table != nil:
		_ = s.errorOf(abi.TableSetDate(s.table, timebase.UnixNs(t), s.Time.At(t)))
	default:
		_ = s.errorOf(abi.LimiterSetDate(s.limiter, timebase.UnixNs(t), s.Time.At(t)))
	}
}

// renewDate reads the date again, since the wall clock may have been set.
func (s *State) renewDate() {
	if s.algorithm == abi.FixedWindow {
		s.setDate(s.Time.Read())
	}
}

// Version is a copy of the word that changes with each of a limiter's grants. Take it before reading
// the clock: if it is unchanged after a refusal, that reading was not stale.
type Version struct {
	word *uint64 // Nil for a table of buckets, whose keys have no fixed address.
	seen uint64
}

// neverStale is the word of windows and permits. It never changes.
var neverStale uint64

func versionOf(word *uint64) Version {
	if word == nil {
		return Version{}
	}
	return Version{word, atomic.LoadUint64(word)}
}

// Changed says whether there may have been a grant since v was taken.
func (v Version) Changed() bool { return v.word == nil || atomic.LoadUint64(v.word) != v.seen }

// decide asks for a cost of n at the time when. try makes the call, which fills in d.
func (s *State) decide(n int, when When, d *abi.Decision, try func(now uint64) Status) (Decision, error) {
	switch {
	case n < 0:
		return Decision{}, ErrNegative
	case s == nil:
		return Decision{}, ErrUninitialized
	}
	version := versionOf(s.word)
	now := s.timeOf(when)
	status := try(now)
	if status == abi.Limited && when == Now {
		status = recheck(&version, now, s.Time.Now, d, try)
	}
	return decisionOf(d), s.errorOf(status)
}

// recheck follows the refusal d, which try made at the reading then. It tries again for as long as a
// new reading shows that the wait is already over.
func recheck(version *Version, then uint64, clock func() uint64, d *abi.Decision, try func(now uint64) Status) Status {
	for version.Changed() {
		now := max(clock(), then)
		if abi.RefusalStands(d, then, now) != 0 {
			break
		}
		then, *d = now, abi.Decision{} // A fault would leave d as it is.
		if status := try(now); status != abi.Limited {
			return status
		}
	}
	return abi.Limited
}
