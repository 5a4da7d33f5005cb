package pawl

import "context"

// Wait takes 1, waiting in turn until it is there. See [Limiter.WaitN].
func (b budget) Wait(ctx context.Context) error { return b.WaitN(ctx, 1) }

// WaitN takes n, waiting until it is there. Waiters are served in the order in which they came.
//
// It fails at once with [ErrDeadline] if the wait would outlast ctx, with [ErrQueueFull] if the
// quota's Queue has no room, and with [ErrNever] if no wait can help. If ctx ends, it returns
// ctx.Err(). After any error nothing is taken, except that a bucket keeps the booking of its first
// waiter if a [Limiter.Reserve] or another process has booked behind it, or if it came during a change.
func (b budget) WaitN(ctx context.Context, n int) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if n < 0 {
		return ErrNegative
	}
	if b.store == nil {
		return ErrUninitialized
	}
	now := b.store.base.now()
	// The queue finds the cause of a refusal, and puts right one that came from a stale reading.
	if (n == 0 || !b.mayHaveQueue()) && b.atNs(now).AllowN(n) {
		return nil
	}
	_, err := b.lane().wait(ctx, b.key, n, now)
	return err
}
