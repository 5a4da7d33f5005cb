package pawl

import (
	"context"
	"unsafe"

	"example.com/pawl/internal/core"
	"example.com/pawl/internal/waitq"
)

// MaxClaims is the most claims in one [TryAcquireAll]: 16.
const MaxClaims = core.MaxClaims

// Claim is a cost on one limiter, key or set of permits. Their Claim methods make one.
type Claim struct {
	claim core.Claim
}

// Claim returns a cost of n, for [TryAcquireAll].
func (l target) Claim(n int) Claim { return Claim{core.Claim{State: l.state, Key: l.key, N: n}} }

// Claim returns a cost of n, for [TryAcquireAll]. Release the permits as usual.
func (p *Permits) Claim(n int) Claim {
	if p == nil {
		return Claim{core.Claim{N: n}}
	}
	return Claim{core.Claim{State: p.state, N: n}}
}

// TryAcquireAll takes every claim, or none. It returns the position of one claim and its decision:
// after a refusal the one with the longest wait, after a fault the one at fault, and after success
// the one with the least remaining. All the limiters must be on one clock, or it is [ErrOtherClock].
//
// A call that loses a race half way gives back what it can, but earlier limiters may keep the cost
// until they refill. So put the most contended one last. No limit is ever exceeded.
func TryAcquireAll(claims ...Claim) (int, Decision, error) {
	return waitq.TryAcquireAll(unwrap(claims))
}

// WaitAll takes every claim, or none, waiting until it can. It answers as [TryAcquireAll] does, and
// fails as [Limiter.WaitN] does, with the position of the claim that is the cause, or 0 if ctx ended.
//
// It waits for one claim at a time, in the order of arrival, and no later call passes it without bound. A key over its
// limit does not hold up a limiter that all share. While it waits for permits it holds back no rate, which their
// holders may need in order to finish. It keeps a pacer's schedule, as [Limiter.Take] does.
func WaitAll(ctx context.Context, claims ...Claim) (int, Decision, error) {
	if err := ctx.Err(); err != nil {
		return 0, Decision{}, err
	}
	return waitq.WaitAll(ctx, unwrap(claims))
}

// unwrap copies nothing: a Claim has one field, and so the same layout as that field.
func unwrap(claims []Claim) []core.Claim {
	return unsafe.Slice((*core.Claim)(unsafe.Pointer(unsafe.SliceData(claims))), len(claims))
}
