package pawl

import (
	"time"

	"example.com/pawl/internal/core"
	"example.com/pawl/internal/waitq"
)

// This file makes the calls that change a balance or a quota. Each goes through its target's queues,
// so that the waiters are timed afresh.

func (l target) queues() *waitq.Set { return waitq.Of(l.state) }

func (l target) refund(n int, grantedAt time.Time, when core.When) error {
	return l.queues().Change(l.key, func() error { return l.state.Refund(l.key, n, grantedAt, when) })
}

func (l target) charge(n int, when core.When) error {
	return l.queues().Change(l.key, func() error { return l.state.Charge(l.key, n, when) })
}

func (l target) setQuota(quota Quota, when core.When) error {
	return l.queues().RunSetter(l.key, func() error { return l.state.SetQuota(l.key, quota.toCore(), when) })
}

func (l target) reset(when core.When) error {
	return l.queues().RunSetter(l.key, func() error { return l.state.Reset(l.key, when) })
}
