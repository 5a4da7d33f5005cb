package waitq

import (
	"cmp"
	"context"
	"hash/maphash"
	"reflect"
	"slices"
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
	queueCount atomic.Int32            // In all shards.
	shards     atomic.Pointer[[]shard] // Nil until one is needed.
	state      *core.State
	setter     sync.Mutex // Held around each of the core's setters, so that none in this process gets ErrBusy.
}

// shard is the queues that share a lock.
type shard struct {
	set        *Set
	queueCount atomic.Int32
	lateness   lateness
	waste      waste
	mu         sync.Mutex        // Guards the queues and their waiters.
	queues     map[string]*queue // Only those that are in use.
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
func (s *Set) MayHaveQueue(key string) bool { return s.queueCount.Load() != 0 && s.isBusy(key) }

// isBusy stays a call, so that MayHaveQueue is small enough to inline.
//
//go:noinline
func (s *Set) isBusy(key string) bool { return s.shardOf(key).queueCount.Load() != 0 }

// count keeps the numbers that let everybody else skip the lock.
//
// A waiter opens its queue and then asks the core; a releaser tells the core and then reads the
// count. So at least one of them sees the other, and no wake-up is lost.
func (sh *shard) count(change int32) {
	sh.set.queueCount.Add(change)
	sh.queueCount.Add(change)
	sh.queueCount.Load() // On arm64, this keeps the core's relaxed loads from passing the stores above.
}

// open returns key's queue, which it makes if there is none. The shard is locked. Serve the queue before unlocking it.
func (sh *shard) open(key string) *queue {
	q := sh.queues[key]
	if q == nil {
		if sh.queues == nil {
			sh.queues = map[string]*queue{}
		}
		q = &queue{Set: sh.set, shard: sh, key: strings.Clone(key)}
		sh.queues[q.key] = q
		sh.count(1)
	}
	return q
}

// close forgets q, unless that has been done already. The shard is locked.
func (sh *shard) close(q *queue) {
	if sh.queues[q.key] != q {
		return
	}
	if delete(sh.queues, q.key); len(sh.queues) == 0 && q.state.IsTable() {
		sh.queues = nil // A map never shrinks.
	}
	sh.count(-1)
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

// withQueue runs f on key's queue, which may be nil, with its shard locked.
func (s *Set) withQueue(key string, f func(*queue)) {
	sh := s.shardOf(key)
	sh.locked(func() { f(sh.queues[key]) })
}

// lock locks each of shards that is not nil, and returns those. It reorders them.
//
// The order is by address, which never changes in Go's heap. So no two calls wait for each other for ever.
func lock(shards []*shard) []*shard {
	address := func(sh *shard) uintptr { return reflect.ValueOf(sh).Pointer() }
	slices.SortFunc(shards, func(a, b *shard) int { return cmp.Compare(address(a), address(b)) })
	if shards = slices.Compact(shards); len(shards) > 0 && shards[0] == nil {
		shards = shards[1:]
	}
	for _, sh := range shards {
		sh.mu.Lock()
	}
	return shards
}

func unlock(shards []*shard) {
	for _, sh := range shards {
		sh.mu.Unlock()
	}
}

// IsIdle says whether s has no waiter, and keeps no queue.
func (s *Set) IsIdle() bool {
	idle := true
	s.eachShard(func(sh *shard) { idle = idle && sh.queueCount.Load() == 0 && len(sh.queues) == 0 })
	return idle && s.queueCount.Load() == 0
}

// Wait queues for n of key, and returns the time of the slot that it got. That is no earlier than since.
func (s *Set) Wait(ctx context.Context, key string, n int, since uint64) (uint64, error) {
	w := &waiter{ctx: ctx, n: n, since: since, ready: make(chan struct{}, 1)}
	sh := s.shardOf(key)
	var err error
	sh.locked(func() {
		q := sh.open(key)
		w.ticket = tickets.Add(1)
		if err = q.admit(w, timebase.TimeLeft(ctx)); err == nil && q.insert(w) || q.first == nil {
			q.serve()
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
	if q.remove(w) {
		q.serve()
	}
	return true
}
