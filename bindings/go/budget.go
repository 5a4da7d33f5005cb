package pawl

import (
	"time"

	"example.com/pawl/internal/core"
	"example.com/pawl/internal/waitq"
)

// budget is a limiter or a key, and the time of its calls. It has the methods that [Limiter], [Key] and [Moment] share.
type budget struct {
	state *core.State // Nil in a zero value.
	key   string
	when  core.When // core.Now, except in a Moment.
}

// queues is what every change goes through, so that the waiters are timed afresh.
func (b budget) queues() *waitq.Set { return waitq.Of(b.state) }

// TryAcquire takes n if it is there, or refuses with [ErrLimited] or [ErrNever].
// Either way it says where the limiter stands. Like every call that does not wait, it leaves room for those that do.
func (b budget) TryAcquire(n int) (Decision, error) {
	if queues := b.queues(); queues.MayHaveQueue(b.key) {
		return queues.TryAcquire(b.key, n, b.when)
	}
	return b.state.TryAcquire(b.key, n, b.when)
}

// AcquireUpTo takes as much of n as a bucket has, and returns how much that was.
// An empty bucket refuses as for a cost of 1.
func (b budget) AcquireUpTo(n int) (int, Decision, error) {
	if queues := b.queues(); queues.MayHaveQueue(b.key) {
		return queues.AcquireUpTo(b.key, n, b.when)
	}
	return b.state.AcquireUpTo(b.key, n, b.when)
}

// Peek answers as [Limiter.TryAcquire] would, taking nothing. The numbers describe the untouched limiter.
func (b budget) Peek(n int) (Decision, error) {
	if queues := b.queues(); queues.MayHaveQueue(b.key) {
		return queues.Peek(b.key, n, b.when)
	}
	return b.state.Peek(b.key, n, 0, b.when)
}

// Reserve books a bucket's earliest slot for n, if that is at most maxWait away and the queue has
// room. Wait for [Reservation.Delay], and then act. maxWait may be [Forever].
//
// If others wait, maxWait must cover them all, and it books behind the first.
func (b budget) Reserve(n int, maxWait time.Duration) (r Reservation, err error) {
	if queues := b.queues(); queues.MayHaveQueue(b.key) {
		r.decision, err = queues.Reserve(b.key, n, maxWait, b.when, &r.receipt)
	} else {
		r.decision, err = b.state.Reserve(b.key, n, maxWait, b.when, &r.receipt)
	}
	if err == nil {
		r.state, r.keyHash = b.queues().State(), waitq.Hash(b.key)
	}
	return
}

// Cancel gives back a reservation that was not acted on, and says whether it could. It can if the
// reservation's time has not passed, nothing later is still booked, and the quota is unchanged.
// Either way a second Cancel does nothing, and nor does cancelling a refused reservation.
// One that another Limiter, Table or key made is [ErrOtherLimiter], even where both have opened one file.
func (b budget) Cancel(r *Reservation) (bool, error) {
	switch {
	case r == nil || r.state == nil:
		return false, nil
	case r.state != b.state || r.keyHash != waitq.Hash(b.key): // Before the one try is spent.
		return false, ErrOtherLimiter
	case r.cancelled.Swap(true): // One of any number of callers gets to try.
		return false, nil
	}
	err := b.queues().Change(b.key, func() error { return b.state.Cancel(b.key, r.receipt, b.when) })
	if err == nil || err == ErrLimited {
		return err == nil, nil
	}
	r.cancelled.Store(false) // A fault changes nothing.
	return false, err
}

// Refund gives back n of what was granted at grantedAt, when the real cost was lower. It stops at full.
// A bucket ignores grantedAt. For a window or a counter, read the clock just before acquiring, or just after
// a wait: nothing is given back once that grant has stopped counting.
// A key's sliding window has no refund, and a key that overflows gets nothing back.
func (b budget) Refund(n int, grantedAt time.Time) error {
	return b.queues().Change(b.key, func() error { return b.state.Refund(b.key, n, grantedAt, b.when) })
}

// Charge takes n regardless, when the real cost was higher. A bucket goes into debt;
// a window is blocked for one period at most.
func (b budget) Charge(n int) error {
	return b.queues().Change(b.key, func() error { return b.state.Charge(b.key, n, b.when) })
}

// Balance returns a bucket's exact balance, debt included.
func (b budget) Balance() (Balance, error) { return b.state.Balance(b.key, b.when) }

// SetQuota changes the quota while others go on deciding. Tokens are kept up to the new burst, and
// debt is kept. The algorithm stays. A key gets a quota of its own and keeps its usage, as with [Table.Add].
func (b budget) SetQuota(quota Quota) error {
	return b.queues().RunSetter(b.key, func() error { return b.state.SetQuota(b.key, quota.toCore(), b.when) })
}

// Reset forgets all usage, and any later time that a wrong clock has left. A limiter that reads its clock also reads
// the date again. A key keeps its rule, its held permits, and what its overflow cell shares with others.
func (b budget) Reset() error {
	return b.queues().RunSetter(b.key, func() error { return b.state.Reset(b.key, b.when) })
}
