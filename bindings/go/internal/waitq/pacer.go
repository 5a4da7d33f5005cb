package waitq

import (
	"context"
	"sync/atomic"

	"example.com/pawl/internal/core"
	"example.com/pawl/internal/timebase"
)

// lateness is how far a pacer has fallen behind by oversleeping. The keys of a shard share one, and the
// latest to oversleep has it. Its fields need not agree: no time that the core is given creates capacity.
type lateness struct {
	keyHash  atomic.Uint64
	lastSlot atomic.Uint64 // The slot from which the schedule goes on.
	until    atomic.Uint64 // Only calls before this time get the missed slots.
}

// Take waits for 1 of key, and returns the time of its slot. After oversleeping, it hands out the slots that were missed.
func Take(ctx context.Context, state *core.State, key string) (uint64, error) {
	s, now := Of(state), state.Time.Now()
	if s.shards.Load() == nil && state.AllowAt(key, 1, s.at(now)) { // Nobody has ever waited, or overslept.
		return now, nil
	}
	sh := s.shardOf(key)
	late, since, queued := &sh.lateness, now, sh.waiting.Load() != 0
	if now < late.until.Load() && late.keyHash.Load() == Hash(key) {
		since = min(late.lastSlot.Load(), now)
		if !queued {
			var receipt core.Receipt
			if _, err := state.Reserve(key, 1, timebase.Duration(now-since), s.at(since), &receipt); err == nil {
				late.lastSlot.Store(receipt.ReadyAtNs)
				return receipt.ReadyAtNs, nil
			}
		}
	} else if !queued && state.AllowAt(key, 1, s.at(now)) {
		return now, nil
	}
	slot, err := s.Wait(ctx, key, 1, since)
	if err != nil || !s.state.IsBucket() {
		return slot, err
	}
	woke := s.now()
	until := woke + (woke - min(max(slot, now), woke))
	if keyHash := Hash(key); late.keyHash.Swap(keyHash) != keyHash || until > late.until.Load() {
		late.until.Store(until)
	}
	late.lastSlot.Store(slot)
	return slot, nil
}
