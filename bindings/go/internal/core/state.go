package core

import (
	"fmt"
	"runtime"
	"sync"
	"unsafe"

	"example.com/pawl/internal/abi"
	"example.com/pawl/internal/timebase"
)

// State is one limiter or one table, and its clock. Its methods take a key, which a limiter ignores.
// A nil *State answers ErrUninitialized.
//
// Go's escape analysis does not tell fields apart. If a method kept its receiver, a key that came in
// the same struct would move to the heap too. So whatever must be kept is loaded from self.
type State struct {
	Time      timebase.Base
	limiter   *abi.Limiter // Nil for a table.
	table     *abi.Table   // Nil for a limiter.
	word      *uint64      // See Version.
	Algorithm Algorithm
	memory
	self       *State
	rules      int  // How many rules a table has room for.
	rulesAlone bool // Whether it has room for nothing else.

	// Waiters is for package waitq, which this one cannot import.
	Waiters any
	// Setter is held around each setter, so that those of one process take turns and none gets ErrBusy.
	Setter sync.Mutex
}

// Config describes a new limiter or table.
type Config struct {
	timebase.Options
	Quota                   Quota
	Path                    *string // Of a shared file. Nil for Go's heap.
	Keys                    *int    // Nil for as many as fit the default size.
	Rules, MaxLog, MaxBytes int
}

// InitLimiter makes the zero value s a limiter.
func (s *State) InitLimiter(c *Config) error {
	spec, err := limiterSpec(c)
	if err != nil {
		return err
	}
	if err := s.init(c, &spec); err != nil {
		return err
	}
	s.limiter = (*abi.Limiter)(s.start) // The core has checked that the memory holds one.
	if s.Algorithm == TokenBucket {
		s.word = abi.LimiterStateWord(s.limiter)
	}
	return nil
}

// InitTable makes the zero value s a table.
func (s *State) InitTable(c *Config) error {
	spec, err := tableSpec(c)
	if err != nil {
		return err
	}
	err = s.init(c, &spec)
	s.table = (*abi.Table)(s.start) // The core has checked that the memory holds one.
	s.rules, s.rulesAlone = c.Rules, spec.table.Keys == 0
	return err
}

func (s *State) init(c *Config, spec *spec) (err error) {
	s.self, s.Algorithm = s, c.Quota.Algorithm
	if s.Algorithm != TokenBucket {
		s.word = &neverStale
	}
	window := c.Quota.Period
	if s.Algorithm != FixedWindow {
		window = 0
	}
	now := s.Time.Init(&c.Options, window)
	if c.Path == nil {
		s.memory, err = spec.allocate(now)
		return err
	}
	if isSystem, err := s.Time.IsSystemScale(); err != nil {
		return err
	} else if !isSystem {
		return fmt.Errorf("%w: a shared file is on CLOCK_MONOTONIC, so it cannot be used WithClock, WithStart, "+
			"WithAlignedWindows or under synctest", ErrOption)
	}
	s.memory, err = spec.openFile(*c.Path, now)
	return err
}

// zeroState stands in for a nil *State. The core rejects its null pointers.
var zeroState = State{Time: timebase.Default}

// OrZero returns s, or a State that is safe to read if s is nil.
func (s *State) OrZero() *State {
	if s == nil {
		return &zeroState
	}
	return s
}

// IsTable says whether s has keys.
func (s *State) IsTable() bool { return s.table != nil }

// errorOf ends a call to the core, until which a shared file must stay mapped.
func (s *State) errorOf(status abi.Status) error {
	runtime.KeepAlive(s)
	return errorOf(status)
}

// admits is errorOf without the details.
func (s *State) admits(status abi.Status) bool {
	runtime.KeepAlive(s)
	return status == abi.OK
}

// data returns the bytes of key with no copy. The core only reads them, and keeps no pointer.
func data(key string) unsafe.Pointer { return unsafe.Pointer(unsafe.StringData(key)) }

func size(key string) uintptr { return uintptr(len(key)) }
