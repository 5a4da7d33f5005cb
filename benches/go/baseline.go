package main

import (
	"hash/maphash"
	"math"
	"sync"
	"time"

	"example.com/pawl"
)

// A shard is a mutex, and the limiter or the map of limiters that it guards. A map never forgets a key.
type shard struct {
	sync.Mutex
	only     plain
	limiters map[string]*plain
	_        [64]byte // Keeps the next shard off this one's cache line.
}

// A store is a baseline: one limiter under a mutex, a map under one, or 64 such maps.
type store struct {
	*plan
	kind    kind
	sharded bool
	seed    maphash.Seed
	shards  []shard
}

func newStore(p *plan, kind kind) *store {
	s := &store{plan: p, kind: kind, shards: make([]shard, 1)}
	if p.subject == "sharded" {
		s.sharded, s.seed, s.shards = true, maphash.MakeSeed(), make([]shard, 64)
	}
	for i := range s.shards {
		s.shards[i].limiters = make(map[string]*plain, p.capacity/len(s.shards))
	}
	return s
}

func (s *store) shard(key string) *shard {
	if s.sharded {
		return s.hashed(key)
	}
	return &s.shards[0]
}

// hashed is apart so that shard is inlined.
//
//go:noinline
func (s *store) hashed(key string) *shard { return &s.shards[maphash.String(s.seed, key)%64] }

// lock returns the limiter of key, and the shard to unlock.
func (s *store) lock(key string) (*plain, *shard) {
	shard := s.shard(key)
	shard.Lock()
	if s.alone {
		return &shard.only, shard
	}
	l := shard.limiters[key]
	if l == nil {
		fresh := newPlain(s.plan, s.kind, s.limit)
		l, shard.limiters[key] = &fresh, &fresh
	}
	return l, shard
}

func (s *store) try(key string, n int, maxWait, now time.Duration) bool {
	l, shard := s.lock(key)
	wait := l.try(n, maxWait, now)
	shard.Unlock()
	return wait <= maxWait
}

// decided keeps the compiler from dropping the numbers that a caller would use.
//
//go:noinline
func decided(d pawl.Decision) bool { return d.RetryAfter == 0 }

func baseline(p *plan) loop {
	kind, changed := p.kind(), p.limits()
	filled := func() *store {
		s := newStore(p, kind)
		s.shards[0].only = newPlain(p, kind, p.limit)
		p.fill(func(key string, n int, now time.Time) bool { return s.try(key, n, 0, now.Sub(p.origin)) })
		return s
	}
	s := filled()
	var other *store
	if p.op == "all@clock" {
		other = filled()
	}
	add := func(key string, _ time.Time) bool {
		now := time.Since(p.origin)
		l, shard := s.lock(key)
		l.setLimit(p, changed(), now)
		shard.Unlock()
		return true
	}
	give := func(key string) bool {
		l, shard := s.lock(key)
		l.give(1)
		shard.Unlock()
		return true
	}
	return p.each(map[string]call{
		"allow":   func(key string, at time.Time) bool { return s.try(key, p.cost, 0, at.Sub(p.origin)) },
		"reserve": func(key string, at time.Time) bool { return s.try(key, 1, p.maxWait, at.Sub(p.origin)) },
		"refund":  func(key string, at time.Time) bool { return s.try(key, 1, 0, at.Sub(p.origin)) && give(key) },
		"hold":    func(key string, _ time.Time) bool { return s.try(key, 1, 0, 0) && give(key) },
		"decide": func(key string, at time.Time) bool {
			now := at.Sub(p.origin)
			l, shard := s.lock(key)
			d := l.decision(l.try(1, 0, now), now)
			shard.Unlock()
			return decided(d)
		},
		"peek": func(key string, at time.Time) bool {
			now := at.Sub(p.origin)
			l, shard := s.lock(key)
			d := l.decision(l.wait(1, now), now)
			shard.Unlock()
			return decided(d)
		},
		"upto": func(key string, at time.Time) bool {
			now := at.Sub(p.origin)
			l, shard := s.lock(key)
			n := min(p.burst, l.remaining(now))
			l.take(n, now)
			shard.Unlock()
			return n > 0
		},
		"cancel": func(key string, at time.Time) bool {
			now := at.Sub(p.origin)
			l, shard := s.lock(key)
			wait := l.try(1, p.maxWait, now)
			mark := l.end
			shard.Unlock()
			l, shard = s.lock(key)
			l.give(count(l.end == mark))
			shard.Unlock()
			return wait <= p.maxWait
		},
		"charge": func(key string, at time.Time) bool { return s.try(key, 1, math.MaxInt64, at.Sub(p.origin)) },
		"balance": func(key string, at time.Time) bool {
			now := at.Sub(p.origin)
			l, shard := s.lock(key)
			tokens := l.remaining(now)
			shard.Unlock()
			return tokens == p.burst
		},
		"reset": func(key string, at time.Time) bool {
			l, shard := s.lock(key)
			l.reset()
			shard.Unlock()
			return s.try(key, 1, 0, at.Sub(p.origin))
		},
		"quota": func(key string, at time.Time) bool {
			l, shard := s.lock(key)
			l.setLimit(p, changed(), at.Sub(p.origin))
			shard.Unlock()
			return true
		},
		"create": func(key string, _ time.Time) bool {
			if p.alone {
				return keep(&lockedRule{plain: newPlain(p, kind, p.limit)}).allow(0, 0)
			}
			return keep(newStore(p, kind)).try(key, 1, 0, 0)
		},

		"allow@clock": func(key string, _ time.Time) bool { return s.try(key, 1, 0, time.Since(p.origin)) },
		"all@clock": func(key string, _ time.Time) bool {
			now := time.Since(p.origin)
			l, shard := s.lock(key)
			both := l.wait(1, now) == 0 && other.try(key, 1, 0, now)
			if both {
				l.take(1, now)
			}
			shard.Unlock()
			return both
		},
		"quota@clock": func(string, time.Time) bool { return s.setLimit(changed(), time.Since(p.origin)) == p.capacity },
		"add@clock":   add,
		"set@clock": func(key string, _ time.Time) bool {
			now := time.Since(p.origin)
			l, shard := s.lock(key)
			l.reset()
			l.setLimit(p, changed(), now)
			shard.Unlock()
			return true
		},
		"del@clock": func(key string, at time.Time) bool { return s.del(key) && add(key, at) },
	}[p.op])
}

// setLimit returns how many limiters it changed.
func (s *store) setLimit(limit int, now time.Duration) (changed int) {
	for i := range s.shards {
		shard := &s.shards[i]
		shard.Lock()
		for _, l := range shard.limiters {
			l.setLimit(s.plan, limit, now)
		}
		changed += len(shard.limiters)
		shard.Unlock()
	}
	return changed
}

func (s *store) del(key string) bool {
	shard := s.shard(key)
	shard.Lock()
	before := len(shard.limiters)
	delete(shard.limiters, key)
	found := len(shard.limiters) < before
	shard.Unlock()
	return found
}

type lockedRule struct {
	sync.Mutex
	plain
}

func (r *lockedRule) allow(maxWait, now time.Duration) bool {
	r.Lock()
	defer r.Unlock()
	return r.try(1, maxWait, now) <= maxWait
}

// rwMutexRules stands in for zlimiter, which the Go module proxy does not serve. It does the least that a rule with a
// mutex, in a map with a read lock, has to do: it reports nothing but the verdict.
func rwMutexRules(p *plan) loop {
	var lock sync.RWMutex
	rules := map[string]*lockedRule{}
	for _, key := range p.keys {
		rules[key] = &lockedRule{plain: newPlain(p, p.kind(), p.limit)}
	}
	return p.ownClock(func(key string, _ time.Time) bool {
		lock.RLock()
		rule := rules[key]
		lock.RUnlock()
		return rule.allow(p.maxWait, time.Duration(time.Now().UnixNano()))
	})
}
