package pawl

import (
	"context"
	"sync/atomic"
	"time"

	"example.com/pawl/internal/abi"
	"example.com/pawl/internal/convert"
)

// Wait takes 1, waiting in turn until it is there. See [Limiter.WaitN].
func (b budget) Wait(ctx context.Context) error { return b.WaitN(ctx, 1) }

// WaitN takes n, waiting until it is there. Waiters are served in the order in which they came.
//
// It fails at once with [ErrDeadline] if the wait would outlast ctx, with [ErrQueueFull] if the
// quota's Queue has no room, and with [ErrNever] if no wait can help. If ctx ends, it returns
// ctx.Err(). After any error nothing is taken, except that a bucket keeps the booking of its first
// waiter if a [Limiter.Reserve] or another process has booked behind it.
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
	if (n == 0 || !b.mayHaveQueue()) && b.allow(n, now) {
		return nil
	}
	_, err := b.lane().wait(ctx, b.key, n, now)
	return err
}

// Take is [Limiter.Wait] for a [Pacer]: it returns the time of the caller's slot, and keeps to the
// schedule when timers fire late. For as long again as a Take overslept, the slots that were
// missed meanwhile are handed out at once. Time in which nobody was waiting earns only the slack.
func (b budget) Take(ctx context.Context) (time.Time, error) {
	if err := ctx.Err(); err != nil {
		return time.Time{}, err
	}
	if b.store == nil {
		return time.Time{}, ErrUninitialized
	}
	slot, err := b.take(ctx)
	if err != nil {
		return time.Time{}, err
	}
	return b.store.base.timeOf(slot), nil
}

// arrears is how far a pacer has fallen behind by oversleeping. The keys of a lane share one, and the
// latest to oversleep has it. Its fields need not agree: no time that the core is given creates capacity.
type arrears struct {
	keyHash  atomic.Uint64
	lastSlot atomic.Uint64 // The schedule goes on from here,
	until    atomic.Uint64 // for those who come before this.
}

func (b budget) take(ctx context.Context) (uint64, error) {
	now, keyHash := b.store.base.now(), b.keyHash()
	l := b.store.laneOf(keyHash)
	a, since, queued := &l.arrears, now, l.waiting.Load() != 0
	if now < a.until.Load() && a.keyHash.Load() == keyHash {
		since = min(a.lastSlot.Load(), now)
		var booked abi.Reservation
		if !queued {
			if _, err := b.reserve(1, convert.Duration(now-since), since, &booked); err == nil {
				a.lastSlot.Store(booked.ReadyAtNs)
				return booked.ReadyAtNs, nil
			}
		}
	} else if !queued && b.allow(1, now) {
		return now, nil
	}
	slot, err := l.wait(ctx, b.key, 1, since)
	if err != nil || b.store.algorithm != AlgorithmTokenBucket {
		return slot, err
	}
	woke := b.store.base.now()
	until := woke + (woke - min(max(slot, now), woke))
	if a.keyHash.Swap(keyHash) != keyHash || until > a.until.Load() {
		a.until.Store(until)
	}
	a.lastSlot.Store(slot)
	return slot, nil
}
