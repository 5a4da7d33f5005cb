package pawl

import (
	"context"
	"math"
	"runtime"
	"unsafe"

	"example.com/pawl/internal/abi"
)

// Permits caps how much is held at once. What a holder did before releasing is visible to the next
// one to acquire. The zero value answers [ErrUninitialized].
type Permits struct {
	state    *abi.Permits
	mapping  *mapping // Nil in Go's heap.
	raceName unsafe.Pointer
	lane     lane
}

// in sets p up on memory in which the core has made or checked permits.
func (p *Permits) in(m memory) *Permits {
	p.state, p.mapping, p.raceName = (*abi.Permits)(m.start), m.mapping, m.raceName()
	p.lane.permits = p
	return p
}

// errorOf ends a call to the core, until which the file of the permits must stay mapped.
func (p *Permits) errorOf(status abi.Status) error {
	runtime.KeepAlive(p)
	return errorOf(status)
}

// Usage is where permits stand.
type Usage struct {
	// Limit is how many may be held at once.
	Limit int
	// Held is over Limit until a lowered limit has drained.
	Held int
	// Remaining is the largest n that would be admitted.
	Remaining int
}

const cacheLine = 64

// NewPermits returns limit permits, none held. The limit is at most 2^32 - 1.
func NewPermits(limit int) (*Permits, error) {
	if err := checkPermits(limit, ErrPermitLimit); err != nil {
		return nil, err
	}
	// One allocation of two cache lines. The first has all that calls read while nobody waits, so
	// writes to the state slow neither them nor its neighbours.
	made := new(struct {
		permits Permits
		_       [2*cacheLine - unsafe.Sizeof(Permits{}) - unsafe.Sizeof(abi.Permits{})]byte
		state   abi.Permits
	})
	if err := errorOf(abi.PermitsInit(&made.state, uint32(limit))); err != nil {
		return nil, err
	}
	return made.permits.in(memory{start: unsafe.Pointer(&made.state)}), nil
}

// TryAcquire takes n permits, or refuses with [ErrLimited], or [ErrNever] if n is over the limit.
// It does not queue, so it can take permits that a waiter for more is not yet able to use.
func (p *Permits) TryAcquire(n int) error {
	if err := checkPermits(n, ErrNever); err != nil {
		return err
	}
	return p.errorOf(p.take(uint32(n)))
}

func (p *Permits) take(n uint32) abi.Status {
	status := abi.PermitsTryAcquire(p.state, n)
	raceAcquireIf(status, p.raceName)
	return status
}

// Acquire takes n permits, waiting in turn until they are free. It fails as [Limiter.WaitN] does.
func (p *Permits) Acquire(ctx context.Context, n int) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if err := checkPermits(n, ErrNever); err != nil {
		return err
	}
	if n == 0 || p.lane.waiting.Load() == 0 {
		if status := p.take(uint32(n)); status != abi.Limited {
			return p.errorOf(status)
		}
	}
	_, err := p.lane.wait(ctx, "", n, 0)
	return err
}

// Release gives back n permits. More than are held is [ErrNotHeld].
func (p *Permits) Release(n int) error {
	if err := checkPermits(n, ErrNotHeld); err != nil {
		return err
	}
	abi.RaceRelease(p.raceName)
	status := abi.PermitsRelease(p.state, uint32(n))
	p.wake()
	return p.errorOf(status)
}

// SetLimit changes the limit. Below what is held, it admits nobody until enough are released.
func (p *Permits) SetLimit(limit int) error {
	if err := checkPermits(limit, ErrPermitLimit); err != nil {
		return err
	}
	status := abi.PermitsSetLimit(p.state, uint32(limit))
	// The core's change is relaxed, so a load of the count could pass it. Adding 0 cannot: a waiter
	// that counts itself later sees the new limit, and one that did so earlier is seen here.
	if p.lane.waiting.Add(0) != 0 {
		p.lane.wake("")
	}
	return p.errorOf(status)
}

func (p *Permits) wake() {
	if p.lane.waiting.Load() != 0 {
		p.lane.wake("")
	}
}

// Usage returns the limit and what is held, at one instant.
func (p *Permits) Usage() (Usage, error) {
	var u abi.Usage
	status := abi.PermitsUsage(p.state, &u)
	return Usage{int(u.Limit), int(u.Held), int(u.Remaining)}, p.errorOf(status)
}

// raceAcquireIf tells the race detector of a grant of permits. It knows them by name, which is any
// address in Go's memory and is never read. It ignores nil.
func raceAcquireIf(status abi.Status, name unsafe.Pointer) {
	if status == abi.OK {
		abi.RaceAcquire(name)
	}
}

// checkPermits says why n does not fit the core's 32 bits, if it does not.
func checkPermits(n int, tooLarge error) error {
	switch {
	case uint64(n) <= math.MaxUint32:
		return nil
	case n < 0:
		return ErrNegative
	}
	return tooLarge
}
