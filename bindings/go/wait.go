package pawl

import (
	"context"
	"time"

	"example.com/pawl/internal/waitq"
)

// Wait takes 1, waiting in turn until it is there. See [Limiter.WaitN].
func (l target) Wait(ctx context.Context) error { return l.WaitN(ctx, 1) }

// WaitN takes n, waiting until it is there. Waiters are served in the order in which they came.
//
// It fails at once with [ErrDeadline] if the wait would outlast ctx, with [ErrQueueFull] if the
// quota's Queue has no room, and with [ErrNever] if no wait can help. If ctx ends, it returns
// ctx.Err(). After any error nothing is taken. If a slot had been booked for it, that goes to the next waiter.
func (l target) WaitN(ctx context.Context, n int) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if n < 0 {
		return ErrNegative
	}
	if l.state == nil {
		return ErrUninitialized
	}
	queues, sinceEpoch := l.queues(), l.state.Time.Elapsed()
	// The queue finds the cause of a refusal, and puts right one that came from a stale reading.
	if (n == 0 || !queues.MayHaveQueue(l.key)) && l.state.AllowAt(l.key, n, sinceEpoch) {
		return nil
	}
	_, err := queues.Wait(ctx, l.key, n, l.state.Time.After(sinceEpoch))
	return err
}

// Take is [Limiter.Wait] for a [Pacer]: it returns the time of the caller's slot, and keeps to the
// schedule when timers fire late. For as long again as a Take overslept, the slots that were
// missed meanwhile are handed out at once. Time in which nobody was waiting earns only the slack.
func (l target) Take(ctx context.Context) (time.Time, error) {
	if err := ctx.Err(); err != nil {
		return time.Time{}, err
	}
	if l.state == nil {
		return time.Time{}, ErrUninitialized
	}
	slot, err := waitq.Take(ctx, l.state, l.key)
	if err != nil {
		return time.Time{}, err
	}
	return l.state.Time.TimeOf(slot), nil
}
