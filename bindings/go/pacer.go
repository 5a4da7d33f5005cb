package pawl

import (
	"context"
	"sync/atomic"
	"time"

	"example.com/pawl/internal/convert"
)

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
	now := b.store.base.now()
	if b.store.self.lanes.Load() == nil && b.atNs(now).Allow() { // Nobody has ever waited, or overslept.
		return now, nil
	}
	keyHash := b.keyHash()
	l := b.store.laneOf(keyHash)
	a, since, queued := &l.arrears, now, l.waiting.Load() != 0
	if now < a.until.Load() && a.keyHash.Load() == keyHash {
		since = min(a.lastSlot.Load(), now)
		if !queued {
			if r, err := b.atNs(since).Reserve(1, convert.Duration(now-since)); err == nil {
				a.lastSlot.Store(r.booked.ReadyAtNs)
				return r.booked.ReadyAtNs, nil
			}
		}
	} else if !queued && b.atNs(now).Allow() {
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
