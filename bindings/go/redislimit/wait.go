package redislimit

import (
	"context"
	"time"

	"example.com/pawl"
)

// maxBooking is how far ahead a slot is booked. With no bound, the server could not tell when to expire the key.
const maxBooking = 24 * time.Hour

// Wait takes n from key, waiting until it is there. A bucket books its slot on the server, so waiters are served in
// turn across the fleet. A window's waiters sleep until it ends, and try again in no order.
//
// It fails at once with [pawl.ErrDeadline] if the wait would outlast ctx, with [pawl.ErrQueueFull] if the quota's
// Queue has no room, and with [pawl.ErrNever] if no wait can help. If ctx ends it returns ctx.Err(), and a slot that
// was booked goes unused.
func (l *Limiter) Wait(ctx context.Context, key string, n int) error {
	books := l.quota.Algorithm == pawl.AlgorithmTokenBucket
	for {
		q := request{key: key, n: n}
		if books {
			q.bookBy = l.elapsed() + int64(min(timeLeft(ctx), maxBooking))
		}
		a, err := l.ask(ctx, q)
		wait := a.decision.RetryAfter
		switch {
		case a.unavailable:
			_, err = l.fallback(key, n, err, func(share pawl.Key, n int) (pawl.Decision, error) {
				return pawl.Decision{}, l.waitLocally(ctx, share, n)
			})
			if err != pawl.ErrLimited {
				return err
			}
			a.at, wait = l.elapsed(), probeEvery
		case err == nil:
			return l.sleep(ctx, a.at, a.delay)
		case err != pawl.ErrLimited:
			return err
		case books && l.quota.Queue != 0 && int64(wait) <= q.bookBy-a.at:
			return pawl.ErrQueueFull
		case wait > timeLeft(ctx):
			return pawl.ErrDeadline
		}
		if err := l.sleep(ctx, a.at, min(wait, maxBooking)); err != nil {
			return err
		}
	}
}

// waitLocally waits on the local share, until the client closes.
func (l *Limiter) waitLocally(ctx context.Context, share pawl.Key, n int) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(l.client.life, cancel)()
	err := share.WaitN(ctx, n)
	if err != nil && l.client.life.Err() != nil {
		return ErrClosed
	}
	return err
}

// sleep returns once d has passed since the elapsed time from.
func (l *Limiter) sleep(ctx context.Context, from int64, d time.Duration) error {
	if d -= time.Duration(max(l.elapsed()-from, 0)); d <= 0 {
		return nil
	}
	woken := make(chan struct{})
	wake := func() { close(woken) }
	if clock, ok := l.clock.(pawl.TimerClock); ok {
		defer clock.AfterFunc(d, wake)()
	} else {
		defer time.AfterFunc(d, wake).Stop()
	}
	select {
	case <-woken:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	case <-l.client.life.Done():
		return ErrClosed
	}
}

// timeLeft returns how long ctx has to live.
func timeLeft(ctx context.Context) time.Duration {
	if deadline, ok := ctx.Deadline(); ok {
		return time.Until(deadline)
	}
	return pawl.Forever
}
