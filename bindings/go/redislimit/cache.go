package redislimit

import (
	"hash/maphash"
	"sync/atomic"
	"time"
)

const (
	// cacheLifetime bounds the harm if the server loses a count. Otherwise counts only rise, and would stay true.
	cacheLifetime = time.Second
	// The cache is set-associative. At 48 bytes an entry, it takes 3.5 MiB at most.
	sets, ways = 1 << 13, 8
)

// fingerprint stands for a key of any length. Its 128 bits are seeded at random, so two keys do not share one.
type fingerprint [2]uint64

// cachedCount is a key's count as a server reported it. It is never changed once shared.
type cachedCount struct {
	key    fingerprint
	count  uint64
	asked  int64 // The limiter's elapsed time when it asked.
	offset int64 // Of that server's clock.
}

// countCache remembers the counts of keys that have run out. Losing one costs a round trip and nothing else.
type countCache struct {
	seeds [2]maphash.Seed
	sets  [sets][ways]atomic.Pointer[cachedCount]
}

func newCountCache() *countCache {
	return &countCache{seeds: [2]maphash.Seed{maphash.MakeSeed(), maphash.MakeSeed()}}
}

func (c *countCache) fingerprint(key string) fingerprint {
	return fingerprint{maphash.String(c.seeds[0], key), maphash.String(c.seeds[1], key)}
}

// find returns the count of key if it has not expired, or nil.
func (c *countCache) find(key fingerprint, now int64) *cachedCount {
	set := &c.sets[key[0]%sets]
	for i := range set {
		s := set[i].Load()
		if s == nil { // Ways fill in order, and never empty.
			break
		}
		if s.key == key && s.asked <= now && now-s.asked < int64(cacheLifetime) {
			return s
		}
	}
	return nil
}

// keep stores s over its key's last count, or else in a free way, or else over the oldest.
func (c *countCache) keep(s cachedCount) {
	set := &c.sets[s.key[0]%sets]
	way, oldest := 0, s.asked
	for i := range set {
		other := set[i].Load()
		if other == nil || other.key == s.key {
			way = i
			break
		}
		if other.asked < oldest {
			way, oldest = i, other.asked
		}
	}
	set[way].Store(&s)
}
