package pawl

import (
	"example.com/pawl/internal/abi"
	"example.com/pawl/internal/fresh"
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
	made := new(struct { // One allocation for both.
		limiter Limiter
		store   store
	})
	s := &made.store
	memory, err := s.open(where, limiterLayout, quota, options)
	if err != nil {
		return nil, err
	}
	s.limiter = (*abi.Limiter)(memory.start) // The core has checked that the memory holds one.
	s.markWord = fresh.Word(s.limiter)
	made.limiter.store = s
	return &made.limiter, nil
}

// Allow takes 1 if it is there.
func (l *Limiter) Allow() bool { return l.AllowN(1) }

// AllowN takes n if it is there. It is [Limiter.TryAcquire] without the details; a fault refuses.
func (l *Limiter) AllowN(n int) bool {
	s := l.store.orNone()
	mark := fresh.MarkOf(s.markWord)
	// A negative n converts to a cost over any limit, which the core refuses.
	status := abi.LimiterTryAcquire(s.limiter, uint64(n), s.base.now(), nil)
	if status == abi.Limited && mark.Moved() {
		_, err := l.TryAcquire(n)
		return err == nil
	}
	return s.admits(status)
}

// SetQuota changes the quota while others go on deciding. Tokens are kept up to the new burst, and
// debt is kept. The algorithm stays.
func (l *Limiter) SetQuota(quota Quota) error { return Moment{l.budget, present}.SetQuota(quota) }

// Recover clears the [ErrBusy] left by a process that died in a setter, whose change took effect
// wholly or not at all. Call it only when no other process can be in a setter.
func (l *Limiter) Recover() error {
	s := l.store.orNone()
	s.setter.Lock()
	defer s.setter.Unlock()
	return s.errorOf(abi.LimiterRecover(s.limiter))
}
