package core

import (
	"runtime"

	"example.com/pawl/internal/abi"
	"example.com/pawl/internal/timebase"
)

// Claim is a cost on a limiter, a key or a set of permits.
type Claim struct {
	State *State
	Key   string
	N     int
}

// Turn is the time of a waiter's call. Its buckets are charged as of the earliest time from Slot on at which they had
// room, and Slot becomes that time.
type Turn struct{ Slot, Now uint64 }

// TryAcquireAll takes every claim or none, in turn, or now if that is nil. Package pawl documents its answer.
func TryAcquireAll(claims []Claim, turn *Turn) (int, Decision, error) {
	if len(claims) > MaxClaims {
		return MaxClaims, Decision{}, errorOf(abi.ErrTooManyClaims)
	}
	var (
		converted [MaxClaims]abi.Claim
		seen      [MaxClaims]uint64 // Each claim's Version.
		base      *timebase.Base    // Stays nil if no claim has a clock.
	)
	for i := range claims {
		c, s := &claims[i], claims[i].State
		switch {
		case c.N < 0:
			return i, Decision{}, ErrNegative
		case s == nil:
			continue // The core rejects a claim on nothing.
		case !s.HasClock():
		case base == nil:
			base = &s.Time
		case !base.SameScale(&s.Time):
			return i, Decision{}, ErrOtherClock
		}
		// Writing each field in place is faster than copying a struct, and a pointer to it would make the key escape.
		converted[i].Limiter, converted[i].Permits, converted[i].Table = s.limiter, s.permits, s.table
		converted[i].Key, converted[i].KeyLen, converted[i].N = data(c.Key), size(c.Key), uint64(c.N)
		seen[i] = versionOf(s.word).seen
	}

	var (
		now     uint64
		since   *uint64
		index   uintptr
		d       abi.Decision
		version Version // Of the claim that refused. One true refusal is enough, so the others need no second look.
	)
	try := func(now uint64) Status {
		status := abi.TryAcquireClaims(converted[:len(claims)], since, now, &index, &d)
		if status == abi.Limited {
			version = Version{claims[index].State.word, seen[index]}
		}
		return status
	}
	if turn != nil {
		since, now, base = &turn.Slot, turn.Now, nil // Its waiter sees for itself that a wait is already over.
	} else if base != nil {
		now = base.Now()
	}
	status := try(now)
	if status == abi.Limited && base != nil {
		status = recheck(&version, now, base.Now, &d, try)
	}
	for i := 0; abi.Race && i < len(claims); i++ {
		claims[i].State.acquired(status)
	}
	runtime.KeepAlive(claims) // Their memory must stay mapped.
	return int(index), decisionOf(&d), errorOf(status)
}
