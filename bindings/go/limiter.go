package pawl

import (
	"example.com/pawl/internal/abi"
)

// Limiter admits costs under a [Quota]. A cost is granted whole or not at all.
//
// Its methods read its clock, and never refuse because the reading went stale. [Limiter.At] gives
// the same methods at a time that you supply. The zero value answers [ErrUninitialized].
type Limiter struct {
	budget
}

// NewLimiter returns a limiter with nothing used, or an error that says what is wrong with quota.
func NewLimiter(quota Quota, options ...Option) (*Limiter, error) {
	return makeLimiter(heap{}, quota, options)
}

func makeLimiter(where place, quota Quota, options []Option) (*Limiter, error) {
	memory, base, err := create(where, limiterLayout, quota, options)
	if err != nil {
		return nil, err
	}
	state := (*abi.Limiter)(memory) // The core has checked that the memory holds one.
	s := &store{limiter: state, markWord: &state.Opaque[abi.LimiterMark], base: base, algorithm: quota.Algorithm}
	return &Limiter{budget{store: s.withLanes(1)}}, nil
}

// Allow takes 1 if it is there.
func (l *Limiter) Allow() bool { return l.AllowN(1) }

// AllowN takes n if it is there. It is [Limiter.TryAcquire] without the details; a fault refuses.
func (l *Limiter) AllowN(n int) bool {
	s := l.store.orNone()
	m := markOf(s.markWord)
	// A negative n converts to a cost over any limit, which the core refuses.
	if abi.LimiterTryAcquire(s.limiter, uint64(n), s.base.now(), nil) == abi.OK {
		return true
	}
	if !m.moved() {
		return false
	}
	_, err := l.TryAcquire(n)
	return err == nil
}

// SetQuota changes the quota while others go on deciding. Tokens are kept up to the new burst, and
// debt is kept. The algorithm stays.
func (l *Limiter) SetQuota(quota Quota) error {
	return l.changeQuota(quota, func(s *store, q *abi.Quota) abi.Status {
		// Seen from a stale reading a later grant looks like debt. Debt that is still there at a third is real.
		for range 2 {
			if status := abi.LimiterSetQuotaUnlessInDebt(s.limiter, q, s.base.now()); status != abi.Limited {
				return status
			}
		}
		return abi.LimiterSetQuota(s.limiter, q, s.base.now())
	})
}

// Recover clears the [ErrBusy] left by a process that died in a setter, whose change took effect
// wholly or not at all. Call it only when no other process can be in a setter.
func (l *Limiter) Recover() error {
	return l.store.change(func() error { return errorOf(abi.LimiterRecover(l.store.orNone().limiter)) })
}
