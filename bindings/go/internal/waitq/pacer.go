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

// catchUp returns the time from which a call at now has a right to a slot, and whether key is behind its schedule.
func (sh *shard) catchUp(key string, now uint64) (since uint64, isLate bool) {
	if late := &sh.lateness; now < late.until.Load() && late.keyHash.Load() == Hash(key) {
		return min(late.lastSlot.Load(), now), true
	}
	return now, false
}

// woke follows a wait for a bucket. For as long again as it overslept its slot, the missed slots are handed out.
func (sh *shard) woke(key string, began, slot, now uint64) {
	late, until := &sh.lateness, now+(now-min(max(slot, began), now))
	if keyHash := Hash(key); late.keyHash.Swap(keyHash) != keyHash || until > late.until.Load() {
		late.until.Store(until)
	}
	late.lastSlot.Store(slot)
}

// mayBeLate says whether key may be behind its schedule. It reads the clock only if a key of its shard has been.
func (s *Set) mayBeLate(key string) bool {
	if s.shards.Load() == nil {
		return false
	}
	late := &s.shardOf(key).lateness
	until := late.until.Load()
	return until != 0 && (s.now() < until || !late.until.CompareAndSwap(until, 0))
}

// Take waits for 1 of key, and returns the time of its slot. After oversleeping, it hands out the slots that were missed.
func Take(ctx context.Context, state *core.State, key string) (uint64, error) {
	s, now := Of(state), state.Time.Now()
	if s.shards.Load() == nil && state.AllowAt(key, 1, s.at(now)) { // Nobody has ever waited, or overslept.
		return now, nil
	}
	sh := s.shardOf(key)
	since, isLate := sh.catchUp(key, now)
	switch {
	case sh.queueCount.Load() != 0:
	case isLate:
		var receipt core.Receipt
		if _, err := state.Reserve(key, 1, timebase.Duration(now-since), s.at(since), &receipt); err == nil {
			sh.lateness.lastSlot.Store(receipt.ReadyAtNs)
			return receipt.ReadyAtNs, nil
		}
	case state.AllowAt(key, 1, s.at(now)):
		return now, nil
	}
	slot, err := s.Wait(ctx, key, 1, since)
	if err == nil && s.state.IsBucket() {
		sh.woke(key, now, slot, s.now())
	}
	return slot, err
}
