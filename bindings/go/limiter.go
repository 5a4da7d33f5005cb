package pawl

import (
	"time"

	"example.com/pawl/internal/core"
	"example.com/pawl/internal/timebase"
	"example.com/pawl/internal/waitq"
)

// Limiter admits costs under a [Quota]. A cost is granted whole or not at all.
//
// Its methods read its clock, and never refuse because the reading went stale. [Limiter.At] gives
// the same methods at a time that you supply. The zero value answers [ErrUninitialized].
type Limiter struct {
	target
}

// target is a limiter, or one key of a table. It has the methods that [Limiter] and [Key] share.
type target struct {
	state *core.State // Nil in a zero value.
	key   string
}

func (l target) queues() *waitq.Set { return waitq.Of(l.state) }

// NewLimiter returns a limiter with nothing used, or an error that says what is wrong with quota.
func NewLimiter(quota Quota, options ...Option) (*Limiter, error) {
	return build(core.Config{}, quota, options)
}

// build makes a limiter, or the inside of a table, in one allocation with its state, its clock and its queues.
func build(config core.Config, quota Quota, options []Option) (*Limiter, error) {
	config.Quota, config.MaxBytes = quota.toCore(), defaultMaxBytes
	if err := applyOptions(&config, options); err != nil {
		return nil, err
	}
	made := new(struct {
		limiter Limiter
		state   core.State
		base    timebase.Base
		queues  waitq.Set
	})
	if err := made.state.Init(&config, &made.base); err != nil {
		return nil, err
	}
	made.queues.Init(&made.state)
	made.limiter.state = &made.state
	return &made.limiter, nil
}

// Allow takes 1 if it is there.
func (l *Limiter) Allow() bool { return l.state.Allow(1) }

// AllowN takes n if it is there. It is [Limiter.TryAcquire] without the details; a fault refuses.
func (l *Limiter) AllowN(n int) bool { return l.state.Allow(n) }

// TryAcquire takes n if it is there, or refuses with [ErrLimited] or [ErrNever].
// Either way it says where the limiter stands.
func (l target) TryAcquire(n int) (Decision, error) { return l.state.TryAcquire(l.key, n, core.Now) }

// AcquireUpTo takes as much of n as a bucket has, and returns how much that was.
// An empty bucket refuses as for a cost of 1.
func (l target) AcquireUpTo(n int) (int, Decision, error) { return l.now().AcquireUpTo(n) }

// Peek answers as [Limiter.TryAcquire] would, taking nothing. The numbers describe the untouched limiter.
func (l target) Peek(n int) (Decision, error) { return l.state.Peek(l.key, n, core.Now) }

// Reserve books a bucket's earliest slot for n, if that is at most maxWait away and the queue has
// room. Wait for [Reservation.Delay], and then act. maxWait may be [Forever].
func (l target) Reserve(n int, maxWait time.Duration) (Reservation, error) {
	return l.now().Reserve(n, maxWait)
}

// Cancel gives back a reservation that was not acted on, and says whether it could. It can if the
// reservation's time has not passed, nothing later is still booked, and the quota is unchanged.
// Either way a second Cancel does nothing, and nor does cancelling a refused reservation.
func (l target) Cancel(r *Reservation) (bool, error) { return l.now().Cancel(r) }

// Refund gives back n of what was granted at grantedAt, when the real cost was lower. It stops at full.
// A bucket ignores grantedAt. For a window, read the clock before acquiring: nothing is given back once
// that grant has stopped counting. A key's sliding window has no refund.
func (l target) Refund(n int, grantedAt time.Time) error { return l.now().Refund(n, grantedAt) }

// Charge takes n regardless, when the real cost was higher. A bucket goes into debt;
// a window is blocked for one period at most.
func (l target) Charge(n int) error { return l.now().Charge(n) }

// Balance returns a bucket's exact balance, debt included.
func (l target) Balance() (Balance, error) { return l.state.Balance(l.key, core.Now) }

// Quota returns the quota in force. A key's is its rule, or else its table's.
func (l target) Quota() (Quota, error) { return quotaOf(l.state.Quota(l.key)) }

// SetQuota changes the quota while others go on deciding. Tokens are kept up to the new burst, and
// debt is kept. The algorithm stays.
func (l *Limiter) SetQuota(quota Quota) error { return l.now().SetQuota(quota) }

// Reset forgets all usage. A key keeps its rule.
func (l target) Reset() error { return l.now().Reset() }

// Recover clears the [ErrBusy] left by a process that died in a setter, whose change took effect
// wholly or not at all. Call it only when no other process can be in a setter.
func (l *Limiter) Recover() error { return l.queues().RunSetter("", l.state.Recover) }
