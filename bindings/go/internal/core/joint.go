package core

import (
	"runtime"
	"strings"

	"example.com/pawl/internal/abi"
	"example.com/pawl/internal/timebase"
)

// Claim is a cost on a limiter, a key or a set of permits. At most one of its pointers is set.
type Claim struct {
	State   *State
	Permits *Permits
	Key     string
	N       int
}

// Clone returns a copy that can be kept, without moving the caller's key to the heap.
func (c *Claim) Clone() Claim {
	clone := Claim{State: c.State.OrZero().self, Key: strings.Clone(c.Key), N: c.N}
	if c.Permits != nil {
		clone.Permits = c.Permits.self
	}
	return clone
}

// jointCall is the arguments and the answer of one TryAcquireAll.
type jointCall struct {
	claims   [MaxClaims]abi.Claim
	seen     [MaxClaims]uint64 // Each claim's Version.
	index    uintptr
	decision abi.Decision
	version  Version // Of the claim that refused. One true refusal is enough, so the others need no second look.
}

func (call *jointCall) try(claims []Claim, now uint64) abi.Status {
	status := abi.TryAcquireClaims(call.claims[:len(claims)], now, &call.index, &call.decision)
	if status != abi.Limited {
		return status
	}
	if s := claims[call.index].State; s != nil {
		call.version = Version{s.word, call.seen[call.index]}
	} else {
		call.version = Version{word: &neverStale}
	}
	return status
}

// TryAcquireAll takes every claim or none, now. Package pawl documents its answer.
func TryAcquireAll(claims []Claim) (int, Decision, error) {
	if len(claims) > MaxClaims {
		return MaxClaims, Decision{}, ErrTooManyClaims
	}
	var call jointCall
	var base *timebase.Base // Stays nil if all the claims are on permits.
	for i := range claims {
		c := &claims[i]
		if c.N < 0 {
			return i, Decision{}, ErrNegative
		}
		// Writing each field in place is faster than copying a struct, and a pointer to it would make the key escape.
		call.claims[i].N = uint64(c.N)
		if c.Permits != nil {
			call.claims[i].Permits = c.Permits.state()
		} else if s := c.State; s != nil {
			if base == nil {
				base = &s.Time
			} else if !base.SameScale(&s.Time) {
				return i, Decision{}, ErrOtherClock
			}
			call.seen[i] = versionOf(s.word).seen
			call.claims[i].Limiter, call.claims[i].Table = s.limiter, s.table
			call.claims[i].Key, call.claims[i].KeyLen = data(c.Key), size(c.Key)
		}
	}

	var now uint64
	if base != nil {
		now = base.Now()
	}
	status := call.try(claims, now)
	if status == abi.Limited && base != nil {
		status = recheck(&call.version, now, base.Now, &call.decision, func(now uint64) abi.Status { return call.try(claims, now) })
	}
	runtime.KeepAlive(claims) // Their files must stay mapped.
	for i := 0; abi.Race && status == abi.OK && i < len(claims); i++ {
		if c := &claims[i]; c.Permits != nil {
			abi.RaceAcquire(c.Permits.raceAddress())
		} else {
			c.State.acquired(status)
		}
	}
	return int(call.index), decisionOf(&call.decision), errorOf(status)
}
