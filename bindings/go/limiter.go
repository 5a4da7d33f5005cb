package pawl

import (
	"example.com/pawl/internal/core"
	"example.com/pawl/internal/waitq"
)

// Limiter admits costs under a [Quota]. A cost is granted whole or not at all.
//
// Its methods read its clock, and never refuse because the reading went stale. [Limiter.At] gives
// the same methods at a time that you supply. The zero value answers [ErrUninitialized].
type Limiter struct {
	target
}

// target is a budget that reads the clock. It has the methods that only [Limiter] and [Key] share.
type target struct {
	budget
}

// NewLimiter returns a limiter with nothing used, or an error that says what is wrong with quota.
func NewLimiter(quota Quota, options ...Option) (*Limiter, error) {
	return build(core.Config{}, quota, options)
}

// build makes a limiter, with its state and its queues in one allocation. For a table, see tableOf.
func build(config core.Config, quota Quota, options []Option) (*Limiter, error) {
	config.Quota = quota.toCore()
	if err := applyOptions(&config, options); err != nil {
		return nil, err
	}
	made := new(struct {
		limiter Limiter
		state   core.State
		queues  waitq.Set
	})
	if err := made.state.Init(&config); err != nil {
		return nil, err
	}
	made.queues.Init(&made.state)
	made.limiter.budget = budget{&made.state, "", core.Now}
	return &made.limiter, nil
}

// Allow takes 1 if it is there.
func (l *Limiter) Allow() bool { return l.AllowN(1) }

// AllowN takes n if it is there. It is [Limiter.TryAcquire] without the details; a fault refuses.
func (l *Limiter) AllowN(n int) bool {
	if queues := l.queues(); queues.MayHaveQueue("") {
		return queues.Allow("", n, core.Now)
	}
	return l.state.Allow(n)
}

// Quota returns the quota in force. A key's is its rule, or else its table's.
func (l target) Quota() (Quota, error) { return quotaOf(l.state.Quota(l.key)) }

// Recover clears the [ErrBusy] left by a process that died in a setter, whose change took effect
// wholly or not at all. Call it only when no other process can be in a setter.
func (l *Limiter) Recover() error { return l.queues().RunSetter("", l.state.Recover) }
