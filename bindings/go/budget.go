package pawl

import (
	"fmt"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"

	"example.com/pawl/internal/abi"
)

// store is the state of one limiter or of one table, and its clock.
type store struct {
	limiter    *abi.Limiter // Nil for a table.
	table      *abi.Table   // Nil for a limiter.
	markWord   *uint64      // Nil for a table, whose keys have no fixed place.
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
var noStore store

func (s *store) orNone() *store {
	if s == nil {
		return &noStore
	}
	return s
}

// budget is a limiter, or one key of a table. It has the methods that [Limiter] and [Key] share.
type budget struct {
	store *store // Nil in a zero value.
	key   string
}

// keyData is the key as the core takes it. The core only reads it, and keeps no pointer.
func (b budget) keyData() unsafe.Pointer { return unsafe.Pointer(unsafe.StringData(b.key)) }

func (b budget) keyLen() uintptr { return uintptr(len(b.key)) }

func (b budget) moment(now uint64) Moment { return Moment{budget{b.store.orNone(), b.key}, now} }

func (b budget) now() Moment { return b.moment(b.store.orNone().base.now()) }

// decide leaves call to capture b: passed as its argument, the key would escape.
func (b budget) decide(call func(now uint64) answer) answer {
	s := b.store.orNone()
	return s.base.decide(s.markWord, call)
}

// TryAcquire takes n if it is there, or refuses with [ErrLimited] or [ErrNever].
// Either way it says where the limiter stands.
func (b budget) TryAcquire(n int) (Decision, error) {
	if n < 0 {
		return Decision{}, ErrNegative
	}
	return b.decide(func(now uint64) answer { return b.moment(now).tryAcquire(n) }).result()
}

// AcquireUpTo takes as much of n as a bucket has, and returns how much that was.
// An empty bucket refuses as for a cost of 1.
func (b budget) AcquireUpTo(n int) (int, Decision, error) {
	if n < 0 {
		return 0, Decision{}, ErrNegative
	}
	var granted uint64
	d, err := b.decide(func(now uint64) answer { return b.moment(now).acquireUpTo(n, &granted) }).result()
	return countOf(granted), d, err
}

// Peek answers as [Limiter.TryAcquire] would, taking nothing. The numbers describe the untouched limiter.
func (b budget) Peek(n int) (Decision, error) {
	if n < 0 {
		return Decision{}, ErrNegative
	}
	return b.decide(func(now uint64) answer { return b.moment(now).peek(n) }).result()
}

// Reserve books a bucket's earliest slot for n, if that is at most maxWait away and the queue has
// room. Wait for [Reservation.Delay], and then act. maxWait may be [Forever].
func (b budget) Reserve(n int, maxWait time.Duration) (Reservation, error) {
	if n < 0 || maxWait < 0 {
		return Reservation{}, ErrNegative
	}
	var booked abi.Reservation
	a := b.decide(func(now uint64) answer { return b.moment(now).reserve(n, maxWait, &booked) })
	return reservationOf(b, booked, a)
}

// Cancel gives back a reservation that was not acted on, and says whether it could. It can if the
// reservation's time has not passed, nothing later is still booked, and the quota is unchanged.
// Either way a second Cancel does nothing, and nor does cancelling a refused reservation.
func (b budget) Cancel(r *Reservation) (bool, error) { return b.now().Cancel(r) }

// Refund gives back n of what was granted at grantedAt, when the real cost was lower. It stops at full.
// A window gives nothing back once that grant has stopped counting, and a key's sliding window has no refund.
func (b budget) Refund(n int, grantedAt time.Time) error { return b.now().Refund(n, grantedAt) }

// Charge takes n regardless, when the real cost was higher. A bucket goes into debt;
// a window is blocked for one period at most.
func (b budget) Charge(n int) error { return b.now().Charge(n) }

// Balance returns a bucket's exact balance, debt included.
func (b budget) Balance() (Balance, error) { return b.now().Balance() }

// Quota returns the quota in force. A key's is its rule, or else its table's.
func (b budget) Quota() (Quota, error) {
	var q abi.Quota
	var status abi.Status
	if s := b.store.orNone(); s.table != nil {
		status = abi.TableKeyQuota(s.table, b.keyData(), b.keyLen(), &q)
	} else {
		status = abi.LimiterQuota(s.limiter, &q)
	}
	return quotaOf(q), errorOf(status)
}

// Reset forgets all usage. A key keeps its rule.
func (b budget) Reset() error { return b.change(func() error { return b.now().reset() }) }

// change runs a setter when its turn comes. One that reads the clock must do so inside, to be fresh.
func (s *store) change(setter func() error) error {
	s = s.orNone()
	s.setter.Lock()
	defer s.setter.Unlock()
	return setter()
}

// change is the store's, for a setter that concerns the waiters of this limiter or key.
func (b budget) change(setter func() error) error {
	return b.store.change(func() error { return b.aheadOfQueue(setter) })
}

// changeQuota is change for a setter that takes a quota.
func (b budget) changeQuota(quota Quota, setter func(s *store, q *abi.Quota) abi.Status) error {
	return b.store.changeQuota(quota, func(s *store, q *abi.Quota) error {
		return b.aheadOfQueue(func() error { return errorOf(setter(s, q)) })
	})
}

// changeQuota is change for a setter that takes a quota.
func (s *store) changeQuota(quota Quota, setter func(s *store, q *abi.Quota) error) error {
	q, err := quota.toABI()
	if err != nil {
		return err
	}
	err = s.change(func() error { return setter(s.orNone(), &q) })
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
