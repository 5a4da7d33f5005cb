package waitq

import (
	"context"
	"hash/maphash"
	"strings"
	"sync"
	"sync/atomic"

	"example.com/pawl/internal/core"
	"example.com/pawl/internal/timebase"
)

// tableShards spreads a table's queues, so that one key's waiters seldom make another key take a lock.
const tableShards = 64 // A power of two.

// Set is the queues of one limiter, table or set of permits. While nobody waits, its calls cost one load.
type Set struct {
	waiting  atomic.Int32            // In all shards.
	sweeping atomic.Bool             // See Sweep.
	shards   atomic.Pointer[[]shard] // Nil until one is needed.
	source   source
	bucket   bucket // Nil unless the source is one.
	time     *timebase.Base
	keyed    bool // Whether the source is a table.
	permits  bool // Whether it counts permits, which come back by release and not with time.
	shared   bool // Whether other processes can change it.
}

// shard is the queues that share a lock.
type shard struct {
	set      *Set
	waiting  atomic.Int32
	lateness lateness
	mu       sync.Mutex        // Guards the queues and their waiters.
	queues   map[string]*queue // Only those in which somebody waits.
}

var keySeed = maphash.MakeSeed()

func hashOf(key string) uint64 {
	if key == "" {
		return 0
	}
	return maphash.String(keySeed, key)
}

func (s *Set) shardOf(keyHash uint64) *shard {
	if s.shards.Load() == nil {
		n := 1
		if s.keyed {
			n = tableShards
		}
		made := make([]shard, n)
		for i := range made {
			made[i].set = s
		}
		s.shards.CompareAndSwap(nil, &made)
	}
	shards := *s.shards.Load()
	return &shards[keyHash&uint64(len(shards)-1)]
}

// busyShard returns key's shard if somebody waits in it, or else nil.
func (s *Set) busyShard(key string) *shard {
	if s.waiting.Load() == 0 {
		return nil
	}
	return s.shardIfBusy(key) // A call of its own, so that the check above inlines.
}

func (s *Set) shardIfBusy(key string) *shard {
	if sh := s.shardOf(hashOf(key)); sh.waiting.Load() != 0 {
		return sh
	}
	return nil
}

// MayHaveQueue says whether somebody waits for key, or for another key of its shard.
func (s *Set) MayHaveQueue(key string) bool {
	return s.waiting.Load() != 0 && s.shardIfBusy(key) != nil
}

// count keeps the numbers that let everybody else skip the lock.
//
// A waiter counts itself and then asks the core; a releaser tells the core and then reads the
// count. So at least one of them sees the other, and no wake-up is lost.
func (sh *shard) count(change int32) {
	sh.set.waiting.Add(change)
	sh.waiting.Add(change)
	sh.waiting.Load() // On arm64, this keeps the core's relaxed loads from passing the stores above.
}

// queueOf returns key's queue, or an empty one that is not yet in the shard. The shard is locked.
func (sh *shard) queueOf(key string) *queue {
	if q := sh.queues[key]; q != nil {
		return q
	}
	return &queue{Set: sh.set, shard: sh, key: strings.Clone(key)}
}

// eachShard visits the shards that exist, each with its own lock alone.
func (s *Set) eachShard(visit func(*shard)) {
	if shards := s.shards.Load(); shards != nil {
		for i := range *shards {
			sh := &(*shards)[i]
			sh.locked(func() { visit(sh) })
		}
	}
}

func (sh *shard) locked(f func()) {
	sh.mu.Lock()
	defer sh.mu.Unlock()
	f()
}

// IsIdle says whether s has no waiter, and keeps nothing of those that it had.
func (s *Set) IsIdle() bool {
	idle := s.waiting.Load() == 0
	s.eachShard(func(sh *shard) { idle = idle && sh.waiting.Load() == 0 && len(sh.queues) == 0 })
	return idle
}

// Wait queues for n of key, and returns the time of the slot that it got. That is no earlier than since.
func (s *Set) Wait(ctx context.Context, key string, n int, since uint64) (uint64, error) {
	w := &waiter{ctx: ctx, n: n, since: since, ready: make(chan struct{}, 1)}
	sh := s.shardOf(hashOf(key))
	sh.mu.Lock()
	err := sh.queueOf(key).join(w)
	if err == nil && w.prev == nil {
		w.queue.serve()
	}
	sh.mu.Unlock()
	if err != nil {
		return 0, err
	}
	if done := ctx.Done(); done == nil {
		<-w.ready // Cheaper than a select.
	} else {
		select {
		case <-w.ready:
		case <-done:
			if sh.leave(w) {
				return 0, ctx.Err()
			}
		}
	}
	return w.slot, w.err
}

// leave takes w out if it has not been served, and says whether it did.
func (sh *shard) leave(w *waiter) bool {
	sh.mu.Lock()
	defer sh.mu.Unlock()
	q := w.queue
	if q == nil {
		return false
	}
	wasFirst := q.first == w
	if wasFirst {
		q.giveUp()
	}
	if q.remove(w); wasFirst {
		q.serve()
	}
	return true
}

// at gives a call one of the core's times.
func (s *Set) at(ns uint64) core.When { return core.At(s.time.SinceEpoch(ns)) }
