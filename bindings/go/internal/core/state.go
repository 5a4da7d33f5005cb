package core

import (
	"fmt"
	"runtime"
	"unsafe"

	"example.com/pawl/internal/abi"
	"example.com/pawl/internal/timebase"
)

// State is one limiter, one table or one set of permits. Its methods take a key, which only a table reads.
// A nil *State answers ErrUninitialized.
type State struct {
	Waiters any // For package waitq, which this one cannot import.

	// One of these three is set. permits comes first, for the cache line that pawl.NewPermits keeps it in.
	permits *abi.Permits
	limiter *abi.Limiter
	table   *abi.Table

	Time       timebase.Base
	word       *uint64  // See Version.
	mapping    *mapping // Nil in Go's heap. It must stay reachable until each call to the core has returned.
	algorithm  uint32
	rulesAlone bool // Whether a table has room for nothing but rules.
	shared     bool
}

// Config describes a new limiter or table.
type Config struct {
	timebase.Options
	Quota                    Quota
	Path                     *string // Of a shared file. Nil for private memory.
	Keys, Overflow, MaxBytes *int    // Nil for the defaults.
	Rules, MaxLog            int
	IsTable                  bool
	Aligned                  bool // Whether to align a fixed window.
	LongestLog               bool // Whether a MaxLog of 0 means the longest that fits the default size.
}

// Init makes the zero value s a limiter or a table.
func (s *State) Init(c *Config) error {
	spec, err := specOf(c)
	if err != nil {
		return err
	}
	made := s.Time.Init(&c.Options)
	now := s.Time.At(made)

	var start unsafe.Pointer
	switch isSystem, errNoSystem := s.Time.IsSystemScale(); {
	case c.Path == nil:
		start, s.mapping, err = spec.allocate(now)
	case errNoSystem != nil:
		err = errNoSystem
	case !isSystem:
		err = fmt.Errorf("%w: a shared file is on CLOCK_MONOTONIC, so it cannot be used WithClock, WithStart "+
			"or under synctest", ErrOption)
	default:
		start, s.mapping, err = spec.openFile(*c.Path, now, uint64(max(made.UnixNano(), 0)))
	}
	if err != nil {
		return err
	}

	// The core has checked what the memory holds.
	if s.shared = c.Path != nil; c.IsTable {
		s.table, s.rulesAlone = (*abi.Table)(start), spec.config.Keys == 0
	} else {
		s.limiter = (*abi.Limiter)(start)
	}
	if s.algorithm = c.Quota.Algorithm; s.shared && IsUnlimited(&c.Quota) { // It suits a file of any algorithm.
		if s.algorithm, err = s.algorithmInMemory(); err != nil {
			return err
		}
	}
	if s.algorithm != abi.TokenBucket {
		s.word = &neverStale
	} else if !c.IsTable {
		s.word = abi.LimiterStateWord(s.limiter)
	}
	if !s.mapping.hasOwnDate() {
		s.setDate(made)
	}
	return nil
}

func (s *State) algorithmInMemory() (uint32, error) {
	var q Quota
	var status Status
	if s.table != nil {
		status = abi.TableQuota(s.table, &q)
	} else {
		status = abi.LimiterQuota(s.limiter, &q)
	}
	return q.Algorithm, s.errorOf(status)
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

// IsBucket says whether tokens can be booked ahead.
func (s *State) IsBucket() bool { return s.algorithm == abi.TokenBucket }

// CountsPermits says whether capacity comes back by release, and not with time.
func (s *State) CountsPermits() bool { return s != nil && s.algorithm == abi.PermitsConst }

// IsTable says whether s has keys.
func (s *State) IsTable() bool { return s.table != nil }

// HasClock says whether s is a limiter or a table, and not a set of permits.
func (s *State) HasClock() bool { return s != nil && s.permits == nil }

// IsShared says whether s is in a file, which other processes can change.
func (s *State) IsShared() bool { return s.shared }

// errorOf ends a call to the core, until which its memory must stay mapped.
func (s *State) errorOf(status Status) error {
	runtime.KeepAlive(s)
	return errorOf(status)
}

// admits is errorOf without the details.
func (s *State) admits(status Status) bool {
	runtime.KeepAlive(s)
	return status == abi.OK
}

// data returns the bytes of key with no copy. The core only reads them, and keeps no pointer.
func data(key string) unsafe.Pointer { return unsafe.Pointer(unsafe.StringData(key)) }

func size(key string) uintptr { return uintptr(len(key)) }
