package pawl

import (
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"

	"example.com/pawl/internal/abi"
)

// store is the state of one limiter or of one table, and its clock.
type store struct {
	base       timebase     // First, which leaves read small enough to inline.
	self       *store       // What may be kept. Keeping the pointer that came with a key would move the key to the heap.
	limiter    *abi.Limiter // Nil for a table.
	table      *abi.Table   // Nil for a limiter.
	markWord   *uint64      // Nil for a table, whose keys have no fixed place.
	mapping    *mapping     // Nil in Go's heap.
	algorithm  Algorithm
	rules      int // How many rules a table has room for.
	rulesAlone bool
	raceName   unsafe.Pointer         // Set for a table of permits.
	setter     sync.Mutex             // This process's setters queue here, so none sees another's BUSY. Decisions never take it.
	lanes      atomic.Pointer[[]lane] // Where waiters queue. Nil until one is needed.
	waiting    atomic.Int32           // In all lanes.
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

// quotaErrorOf is errorOf for a setter that was given q.
func (s *store) quotaErrorOf(status abi.Status, q *abi.Quota) error {
	switch err := s.errorOf(status); status {
	case abi.ErrTooSmall:
		return fmt.Errorf("%w: a limit of %d outgrows the log; leave room for it WithMaxLog", err, q.Limit)
	case abi.ErrAlgorithm:
		return fmt.Errorf("%w: it is a %v, and the quota is for a %v", err, s.algorithm, Algorithm(q.Algorithm))
	case abi.ErrFull:
		return fmt.Errorf("%w: it was made for %d rules; see WithRules", err, s.rules)
	default:
		return err
	}
}
