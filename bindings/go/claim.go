package pawl

import (
	"runtime"

	"example.com/pawl/internal/abi"
	"example.com/pawl/internal/convert"
	"example.com/pawl/internal/fresh"
)

// MaxClaims is the most claims in one [TryAcquireAll]: 16.
const MaxClaims = abi.MaxClaims

// Claim is a cost on one limiter, key or set of permits. Their Claim methods make one.
type Claim struct {
	budget  budget
	permits *Permits
	n       int
}

// Claim returns a cost of n, for [TryAcquireAll].
func (b budget) Claim(n int) Claim { return Claim{budget: b, n: n} }

// Claim returns a cost of n, for [TryAcquireAll]. Release the permits as usual.
func (p *Permits) Claim(n int) Claim { return Claim{permits: p, n: n} }

// TryAcquireAll takes every claim, or none. It returns the position of one claim and its decision:
// after a refusal the one with the longest wait, after a fault the one at fault, and after success
// the one with the least remaining. All the limiters must be on one clock, or it is [ErrOtherClock].
//
// A call that loses a race half way gives back what it can, but earlier limiters may keep the cost
// until they refill. So put the most contended one last. No limit is ever exceeded.
func TryAcquireAll(claims ...Claim) (int, Decision, error) {
	if len(claims) == 1 && claims[0].budget.store != nil {
		d, err := claims[0].budget.TryAcquire(claims[0].n) // The same answer, with less to set up.
		return 0, d, err
	}
	index, d, err := takeAll(claims)
	if err != nil {
		// The core may have held permits for an instant, and a waiter refused just then has no timer.
		for _, c := range claims {
			if c.permits != nil && c.permits.state != nil {
				c.permits.lane.permits.wake() // By way of its own pointer, so that the caller's keys do not escape.
			} else if c.budget.store.orNone().algorithm == AlgorithmPermits {
				c.budget.store.wake(c.budget.key)
			}
		}
	}
	return index, d, err
}

// takeAll wakes nobody, which is right only for a caller that heads every claim's queue.
func takeAll(claims []Claim) (int, Decision, error) {
	if len(claims) > MaxClaims {
		return MaxClaims, Decision{}, ErrTooManyClaims
	}
	var converted [MaxClaims]abi.Claim
	var marks [MaxClaims]fresh.Mark
	clocked := &noStore // The first that a claim has.
	for i := range claims {
		c := &claims[i]
		if c.n < 0 {
			return i, Decision{}, ErrNegative
		}
		// Field by field: a copy of the whole would stall, and through a pointer the key would escape.
		converted[i].N = uint64(c.n)
		if c.permits != nil {
			converted[i].Permits = c.permits.state
		} else if s := c.budget.store; s != nil {
			if clocked == &noStore {
				clocked = s
			} else if !clocked.base.sameScale(&s.base) {
				return i, Decision{}, ErrOtherClock
			}
			marks[i] = fresh.MarkOf(s.markWord)
			converted[i].Limiter, converted[i].Table = s.limiter, s.table
			converted[i].Key, converted[i].KeyLen = c.budget.keyData(), c.budget.keyLen()
		}
	}

	var index uintptr
	var d abi.Decision
	var status abi.Status
	var r fresh.Reading
	if clocked != &noStore { // Permits have no clock.
		r.Now = clocked.base.now()
	}
	for again := true; again; again = !clocked.stands(status, &r, &d) {
		if status = abi.TryAcquireClaims(converted[:len(claims)], r.Now, &index, &d); status == abi.Limited {
			// One true refusal is enough, so only the claim that is named need be fresh.
			s := claims[index].budget.store
			r.CanStale, r.Mark = s != nil && s.algorithm == AlgorithmTokenBucket, marks[index]
		}
	}
	runtime.KeepAlive(claims) // Their files must stay mapped.
	for i := range claims {
		if c := &claims[i]; c.permits != nil {
			raceAcquireIf(status, c.permits.raceName)
		} else {
			raceAcquireIf(status, c.budget.store.orNone().raceName)
		}
	}
	return int(index), convert.Decision(&d), errorOf(status)
}
