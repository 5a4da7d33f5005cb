package core

import (
	"math"
	"unsafe"

	"example.com/pawl/internal/abi"
	"example.com/pawl/internal/timebase"
)

// This file has the calls on permits. Package pawl documents them.

// PermitsMemory is room for the core's state of a set of permits.
type PermitsMemory = abi.Permits

// InitPermits makes the zero value s a set of permits: in the file at path, or in room if path is nil.
func (s *State) InitPermits(path *string, room *PermitsMemory, limit int) error {
	if err := checkPermits(limit, ErrPermitLimit); err != nil {
		return err
	}
	s.permits, s.Time, s.word, s.algorithm = room, timebase.Default, &neverStale, abi.PermitsConst
	if path == nil {
		return errorOf(abi.PermitsInit(room, uint32(limit)))
	}
	spec := spec{config: abi.TableConfig{Quota: Quota{Algorithm: abi.PermitsConst, Limit: uint64(limit)}}}
	start, mapping, err := spec.openFile(*path, 0, 0) // Permits have no time.
	s.permits, s.mapping, s.shared = (*abi.Permits)(start), mapping, true
	return err
}

// TakePermits takes n of a set of permits, if they are free.
func (s *State) TakePermits(n int) error {
	if err := checkPermits(n, ErrNever); err != nil {
		return err
	}
	s = s.OrZero()
	return s.errorOf(s.acquired(abi.PermitsTryAcquire(s.permits, uint32(n))))
}

// peekPermits is Peek for a set of permits.
func (s *State) peekPermits(n int, ahead int64) (Decision, error) {
	usage, err := s.Usage()
	refusal := Decision{Spare(usage.Remaining, ahead), timebase.Forever, timebase.Forever}
	switch {
	case n < 0:
		return Decision{}, ErrNegative
	case err != nil || n <= refusal.Remaining:
		return Decision{}, err
	case n > usage.Limit:
		return refusal, ErrNever
	}
	return refusal, ErrLimited
}

// Release gives back n permits, to a set or to a table's key.
func (s *State) Release(key string, n int) error {
	s = s.OrZero()
	abi.RaceRelease(s.raceAddress())
	if s.permits == nil && n >= 0 {
		return s.errorOf(abi.TableRelease(s.table, data(key), size(key), uint64(n)))
	}
	if err := checkPermits(n, errorOf(abi.ErrNotHeld)); err != nil {
		return err
	}
	return s.errorOf(abi.PermitsRelease(s.permits, uint32(n)))
}

// SetLimit changes the limit of a set of permits.
func (s *State) SetLimit(limit int) error {
	if err := checkPermits(limit, ErrPermitLimit); err != nil {
		return err
	}
	return s.errorOf(abi.PermitsSetLimit(s.OrZero().permits, uint32(limit)))
}

// Usage reads the limit of a set of permits, and what is held.
func (s *State) Usage() (Usage, error) {
	var u abi.Usage
	status := abi.PermitsUsage(s.OrZero().permits, &u)
	return Usage{Count(uint64(u.Limit)), Count(uint64(u.Held)), Count(uint64(u.Remaining))}, s.errorOf(status)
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

// acquired tells the race detector, which cannot see the core's atomics, of a grant of permits.
func (s *State) acquired(status Status) Status {
	if abi.Race && status == abi.OK && s.algorithm == abi.PermitsConst {
		abi.RaceAcquire(s.raceAddress())
	}
	return status
}

// sharedPermits stands for all permits in files, since one file can be mapped as several States.
var sharedPermits byte

// raceAddress is the address by which the race detector knows the permits of s. It is never read.
func (s *State) raceAddress() unsafe.Pointer {
	if abi.Race && s.IsShared() {
		return unsafe.Pointer(&sharedPermits)
	}
	return unsafe.Pointer(s)
}
