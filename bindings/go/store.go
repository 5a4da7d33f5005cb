package pawl

import (
	"fmt"
	"math"
	"runtime"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"

	"example.com/pawl/internal/abi"
	"example.com/pawl/internal/convert"
	"example.com/pawl/internal/fresh"
)

// store is the state of one limiter or of one table, and its clock.
type store struct {
	limiter    *abi.Limiter // Nil for a table.
	table      *abi.Table   // Nil for a limiter.
	markWord   *uint64      // Nil for a table, whose keys have no fixed place.
	mapping    *mapping     // Nil in Go's heap.
	base       timebase
	algorithm  Algorithm
	rules      int // How many rules a table has room for.
	rulesAlone bool
	raceName   unsafe.Pointer // Set for a table of permits.
	setter     sync.Mutex     // This process's setters queue here, so none sees another's BUSY. Decisions never take it.
	lanes      []lane         // Where waiters queue.
	waiting    atomic.Int32   // In all lanes.
}

// noStore stands in for the store of a zero value. The core rejects its null pointers.
var noStore = store{base: timebase{since: time.Since}}

func (s *store) orNone() *store {
	if s == nil {
		return &noStore
	}
	return s
}

// errorOf ends a call to the core, until which the store's file must stay mapped.
func (s *store) errorOf(status abi.Status) error {
	runtime.KeepAlive(s)
	return errorOf(status)
}

// admits is errorOf without the details.
func (s *store) admits(status abi.Status) bool {
	runtime.KeepAlive(s)
	return status == abi.OK
}

// present stands for the time at which a call is made. No [timebase] gives this number.
const present = math.MaxUint64

// read returns the time at which to decide: at, unless that is the present.
func (s *store) read(at uint64) fresh.Reading {
	if at == present {
		return s.readClock()
	}
	return fresh.Reading{Now: at}
}

func (s *store) readClock() (r fresh.Reading) {
	if r.CanStale = s.algorithm == AlgorithmTokenBucket; r.CanStale {
		r.Mark = fresh.MarkOf(s.markWord)
	}
	if s.algorithm != AlgorithmPermits { // They have no use for the time.
		r.Now = s.base.now()
	}
	return r
}

// stands says whether the answer to a call at r.Now is final. If not, r has a later time at which to call again.
func (s *store) stands(status abi.Status, r *fresh.Reading, d *abi.Decision) bool {
	return status != abi.Limited || !r.CanStale || !s.renew(r, d)
}

func (s *store) renew(r *fresh.Reading, d *abi.Decision) bool { return r.Renew(s.base.now, d) }

// change runs a setter when its turn comes. One that reads the clock must do so inside, to be fresh.
func (s *store) change(setter func(s *store) error) error {
	s = s.orNone()
	s.setter.Lock()
	defer s.setter.Unlock()
	return setter(s)
}

// changeQuota is change for a setter that takes a quota.
func (s *store) changeQuota(quota Quota, setter func(s *store, q *abi.Quota) error) error {
	q, err := convert.Quota(quota)
	if err != nil {
		return err
	}
	err = s.change(func(s *store) error { return setter(s, &q) })
	switch err {
	case ErrTooSmall:
		return fmt.Errorf("%w: a limit of %d outgrows the log; leave room for it WithMaxLog", err, quota.Limit)
	case ErrAlgorithm:
		return fmt.Errorf("%w: it is a %v, and the quota is for a %v", err, s.algorithm, quota.Algorithm)
	case ErrFull:
		return fmt.Errorf("%w: it was made for %d rules; see WithRules", err, s.rules)
	}
	return err
}
