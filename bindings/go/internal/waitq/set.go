package waitq

import (
	"context"
	"hash/maphash"
	"strings"
	"sync"
	"sync/atomic"

	"example.com/pawl/internal/core"
)

// tableShards spreads a table's queues, so that one key's waiters seldom make another key take a lock.
const tableShards = 64 // A power of two.

// Set is the queues of one limiter, table or set of permits. While nobody waits, its calls cost one load.
type Set struct {
	waiting  atomic.Int32            // In all shards.
	sweeping atomic.Bool             // See Sweep.
	shards   atomic.Pointer[[]shard] // Nil until one is needed.
	state    *core.State
	setter   sync.Mutex // Held around each of the core's setters, so that none in this process gets ErrBusy.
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

// Hash tells keys apart within this process.
func Hash(key string) uint64 {
	if key == "" {
		return 0
	}
	return maphash.String(keySeed, key)
}

func (s *Set) shardOf(key string) *shard {
	if s.shards.Load() == nil {
		n := 1
		if s.state.IsTable() {
			n = tableShards
		}
		made := make([]shard, n)
		for i := range made {
			made[i].set = s
		}
		s.shards.CompareAndSwap(nil, &made)
	}
	shards := *s.shards.Load()
	return &shards[Hash(key)&uint64(len(shards)-1)]
}

// MayHaveQueue says whether somebody waits for key, or for another key of its shard.
func (s *Set) MayHaveQueue(key string) bool { return s.waiting.Load() != 0 && s.isBusy(key) }

// isBusy stays a call, so that MayHaveQueue is small enough to inline.
//
//go:noinline
func (s *Set) isBusy(key string) bool { return s.shardOf(key).waiting.Load() != 0 }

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
	shards := s.shards.Load()
	for i := 0; shards != nil && i < len(*shards); i++ {
		sh := &(*shards)[i]
		sh.locked(func() { visit(sh) })
	}
}

func (sh *shard) locked(f func()) {
	sh.mu.Lock()
	defer sh.mu.Unlock()
	f()
}

// IsIdle says whether s has no waiter, and keeps no queue.
func (s *Set) IsIdle() bool {
	idle := s.waiting.Load() == 0
	s.eachShard(func(sh *shard) { idle = idle && sh.waiting.Load() == 0 && len(sh.queues) == 0 })
	return idle
}

// Wait queues for n of key, and returns the time of the slot that it got. That is no earlier than since.
func (s *Set) Wait(ctx context.Context, key string, n int, since uint64) (uint64, error) {
	w := &waiter{ctx: ctx, n: n, since: since, ready: make(chan struct{}, 1)}
	sh := s.shardOf(key)
	var err error
	sh.locked(func() {
		if err = sh.queueOf(key).join(w); err == nil && w.prev == nil {
			w.queue.serve()
		}
	})
	if err != nil {
		return 0, err
	}
	select {
	case <-w.ready:
	case <-ctx.Done():
		if sh.leave(w) {
			return 0, ctx.Err()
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
