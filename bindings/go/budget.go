package pawl

import (
	"time"
	"unsafe"

	"example.com/pawl/internal/abi"
)

// budget is a limiter, or one key of a table. It has the methods that [Limiter] and [Key] share.
type budget struct {
	store *store // Nil in a zero value.
	key   string
}

// keyData is the key as the core takes it. The core only reads it, and keeps no pointer.
func (b budget) keyData() unsafe.Pointer { return unsafe.Pointer(unsafe.StringData(b.key)) }

func (b budget) keyLen() uintptr { return uintptr(len(b.key)) }

func (b budget) now() uint64 { return b.store.orNone().base.now() }

// TryAcquire takes n if it is there, or refuses with [ErrLimited] or [ErrNever].
// Either way it says where the limiter stands.
func (b budget) TryAcquire(n int) (Decision, error) { return Moment{b, present}.TryAcquire(n) }

// AcquireUpTo takes as much of n as a bucket has, and returns how much that was.
// An empty bucket refuses as for a cost of 1.
func (b budget) AcquireUpTo(n int) (int, Decision, error) {
	return Moment{b, present}.AcquireUpTo(n)
}

// Peek answers as [Limiter.TryAcquire] would, taking nothing. The numbers describe the untouched limiter.
func (b budget) Peek(n int) (Decision, error) { return Moment{b, present}.Peek(n) }

// Reserve books a bucket's earliest slot for n, if that is at most maxWait away and the queue has
// room. Wait for [Reservation.Delay], and then act. maxWait may be [Forever].
func (b budget) Reserve(n int, maxWait time.Duration) (r Reservation, err error) {
	err = Moment{b, present}.reserve(&r, n, maxWait)
	return
}

// Cancel gives back a reservation that was not acted on, and says whether it could. It can if the
// reservation's time has not passed, nothing later is still booked, and the quota is unchanged.
// Either way a second Cancel does nothing, and nor does cancelling a refused reservation.
func (b budget) Cancel(r *Reservation) (bool, error) { return Moment{b, present}.Cancel(r) }

// Refund gives back n of what was granted at grantedAt, when the real cost was lower. It stops at full.
// A bucket ignores grantedAt. For a window, read the clock before acquiring: nothing is given back once
// that grant has stopped counting. A key's sliding window has no refund.
func (b budget) Refund(n int, grantedAt time.Time) error {
	return Moment{b, present}.Refund(n, grantedAt)
}

// Charge takes n regardless, when the real cost was higher. A bucket goes into debt;
// a window is blocked for one period at most.
func (b budget) Charge(n int) error { return Moment{b, present}.Charge(n) }

// Balance returns a bucket's exact balance, debt included.
func (b budget) Balance() (Balance, error) { return Moment{b, present}.Balance() }

// Quota returns the quota in force. A key's is its rule, or else its table's.
func (b budget) Quota() (Quota, error) {
	var q abi.Quota
	var status abi.Status
	s := b.store.orNone()
	if s.table != nil {
		status = abi.TableKeyQuota(s.table, b.keyData(), b.keyLen(), &q)
	} else {
		status = abi.LimiterQuota(s.limiter, &q)
	}
	return quotaOf(q), s.errorOf(status)
}

// Reset forgets all usage. A key keeps its rule.
func (b budget) Reset() error { return Moment{b, present}.Reset() }
