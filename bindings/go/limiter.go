package pawl

import (
	"sync"
	"time"
	"unsafe"

	"example.com/pawl/internal/abi"
)

// Limiter admits costs under a [Quota]. A cost is granted whole or not at all.
//
// Its methods read its clock, and never refuse because the reading went stale. [Limiter.At] gives
// the same methods at a time that you supply. The zero value answers [ErrUninitialized].
type Limiter struct {
	state    *abi.Limiter
	markWord *uint64
	base     timebase
	setter   sync.Mutex // Setters queue here, so none sees the core's BUSY. Decisions never take it.
}

// NewLimiter returns a limiter with nothing used, or an error that says what is wrong with quota.
func NewLimiter(quota Quota, options ...Option) (*Limiter, error) {
	q, err := quota.toABI()
	if err != nil {
		return nil, err
	}
	size := abi.LimiterSize(&q)
	words := make([]uint64, (size+7)/8)
	// The words are 8-aligned, and LimiterSize is never less than an abi.Limiter.
	state := (*abi.Limiter)(unsafe.Pointer(&words[0]))
	base := newTimebase(optionsOf(options))
	if err := errorOf(abi.LimiterInit(state, size, &q, base.after(0))); err != nil {
		return nil, err
	}
	return &Limiter{state: state, markWord: &state.Opaque[abi.LimiterMark], base: base}, nil
}

// Allow takes 1 if it is there.
func (l *Limiter) Allow() bool { return l.AllowN(1) }

// AllowN takes n if it is there. It is [Limiter.TryAcquire] without the details; a fault refuses.
func (l *Limiter) AllowN(n int) bool {
	m := markOf(l.markWord)
	if l.now().AllowN(n) {
		return true
	}
	if !m.moved() {
		return false
	}
	_, err := l.TryAcquire(n)
	return err == nil
}

// TryAcquire takes n if it is there, or refuses with [ErrLimited] or [ErrNever].
// Either way it says where the limiter stands.
func (l *Limiter) TryAcquire(n int) (Decision, error) {
	if n < 0 {
		return Decision{}, ErrNegative
	}
	return l.base.decide(l.markWord, func(now uint64) answer { return Moment{l, now}.tryAcquire(n) }).result()
}

// AcquireUpTo takes as much of n as a bucket has, and returns how much that was.
// An empty bucket refuses as for a cost of 1.
func (l *Limiter) AcquireUpTo(n int) (int, Decision, error) {
	if n < 0 {
		return 0, Decision{}, ErrNegative
	}
	var granted uint64
	d, err := l.base.decide(l.markWord, func(now uint64) answer { return Moment{l, now}.acquireUpTo(n, &granted) }).result()
	return countOf(granted), d, err
}

// Peek answers as [Limiter.TryAcquire] would, taking nothing. The numbers describe the untouched limiter.
func (l *Limiter) Peek(n int) (Decision, error) {
	if n < 0 {
		return Decision{}, ErrNegative
	}
	return l.base.decide(l.markWord, func(now uint64) answer { return Moment{l, now}.peek(n) }).result()
}

// Reserve books a bucket's earliest slot for n, if that is at most maxWait away and the queue has
// room. Wait for [Reservation.Delay], and then act. maxWait may be [Forever].
func (l *Limiter) Reserve(n int, maxWait time.Duration) (Reservation, error) {
	if n < 0 || maxWait < 0 {
		return Reservation{}, ErrNegative
	}
	var booked abi.Reservation
	a := l.base.decide(l.markWord, func(now uint64) answer { return Moment{l, now}.reserve(n, maxWait, &booked) })
	return reservationOf(l, booked, a)
}

// Cancel gives back a reservation that was not acted on, and says whether it could. It can if the
// reservation's time has not passed, nothing later is still booked, and the quota is unchanged.
// Either way a second Cancel does nothing, and nor does cancelling a refused reservation.
func (l *Limiter) Cancel(r *Reservation) (bool, error) { return l.now().Cancel(r) }

// Refund gives back n of what was granted at grantedAt, when the real cost was lower. It stops at full.
func (l *Limiter) Refund(n int, grantedAt time.Time) error { return l.now().Refund(n, grantedAt) }

// Charge takes n regardless, when the real cost was higher. A bucket goes into debt.
func (l *Limiter) Charge(n int) error { return l.now().Charge(n) }

// Balance returns a bucket's exact balance, debt included.
func (l *Limiter) Balance() (Balance, error) { return l.now().Balance() }

// Quota returns the quota in force.
func (l *Limiter) Quota() (Quota, error) {
	var q abi.Quota
	status := abi.LimiterQuota(l.state, &q)
	return quotaOf(q), errorOf(status)
}

// SetQuota changes the quota while others go on deciding. Tokens are kept up to the new burst, and
// debt is kept. The algorithm stays.
func (l *Limiter) SetQuota(quota Quota) error {
	l.setter.Lock()
	defer l.setter.Unlock()
	q, err := quota.toABI()
	if err != nil {
		return err
	}
	// Seen from a stale reading a later grant looks like debt. Debt that is still there at a third is real.
	for range 2 {
		if status := abi.LimiterSetQuotaUnlessInDebt(l.state, &q, l.base.now()); status != abi.Limited {
			return errorOf(status)
		}
	}
	return errorOf(abi.LimiterSetQuota(l.state, &q, l.base.now()))
}

// Reset forgets all usage.
func (l *Limiter) Reset() error {
	l.setter.Lock()
	defer l.setter.Unlock()
	return l.now().reset()
}

func (l *Limiter) now() Moment { return Moment{l, l.base.now()} }
