package core

import (
	"math"
	"runtime"
	"unsafe"

	"example.com/pawl/internal/abi"
)

// Permits is a set of permits. Package pawl documents its methods. The zero value answers ErrUninitialized.
type Permits struct {
	memory
	self    *Permits // As in State.
	Waiters any      // As in State.
}

// PermitsMemory is room for the core's state of a set of permits.
type PermitsMemory = abi.Permits

// Init creates the permits in room.
func (p *Permits) Init(room *PermitsMemory, limit int) error {
	if err := checkPermits(limit, ErrPermitLimit); err != nil {
		return err
	}
	p.self, p.start = p, unsafe.Pointer(room) // state converts it back.
	return errorOf(abi.PermitsInit(room, uint32(limit)))
}

// InitShared creates the permits in a file, or attaches to them.
func (p *Permits) InitShared(path string, limit int) (err error) {
	if err := checkPermits(limit, ErrPermitLimit); err != nil {
		return err
	}
	spec := spec{size: unsafe.Sizeof(abi.Permits{}), quota: abi.Quota{Algorithm: abi.PermitsConst, Limit: uint64(limit)}}
	p.self = p
	p.memory, err = spec.openFile(path, 0)
	return err
}

// state is nil, or memory in which the core has made or checked permits.
func (p *Permits) state() *abi.Permits { return (*abi.Permits)(p.start) }

// errorOf ends a call to the core, until which a shared file must stay mapped.
func (p *Permits) errorOf(status abi.Status) error {
	runtime.KeepAlive(p)
	return errorOf(status)
}

// TryAcquire takes n permits if they are free.
func (p *Permits) TryAcquire(n int) error {
	if err := checkPermits(n, ErrNever); err != nil {
		return err
	}
	status := abi.PermitsTryAcquire(p.state(), uint32(n))
	if status == abi.OK {
		abi.RaceAcquire(p.raceAddress())
	}
	return p.errorOf(status)
}

// Release gives back n permits.
func (p *Permits) Release(n int) error {
	if err := checkPermits(n, ErrNotHeld); err != nil {
		return err
	}
	abi.RaceRelease(p.raceAddress())
	return p.errorOf(abi.PermitsRelease(p.state(), uint32(n)))
}

// SetLimit changes the limit.
func (p *Permits) SetLimit(limit int) error {
	if err := checkPermits(limit, ErrPermitLimit); err != nil {
		return err
	}
	return p.errorOf(abi.PermitsSetLimit(p.state(), uint32(limit)))
}

// Usage reads the limit and what is held.
func (p *Permits) Usage() (Usage, error) {
	var u abi.Usage
	status := abi.PermitsUsage(p.state(), &u)
	return Usage{int(u.Limit), int(u.Held), int(u.Remaining)}, p.errorOf(status)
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
