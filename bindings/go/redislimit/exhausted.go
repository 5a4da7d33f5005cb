package redislimit

import (
	"hash/maphash"
	"sync/atomic"
	"time"
)

const (
	// trust is how long a count is believed. Counts only rise, unless the server loses them.
	trust = time.Second
	// With 48 bytes to a sighting, these come to 3.5 MiB at most.
	sets, ways = 1 << 13, 8
)

// fingerprint stands for a key of any length. Its 128 bits are seeded at random, so two keys do not share one.
type fingerprint [2]uint64

// sighting is a key's count as a server reported it. It is never changed once shared.
type sighting struct {
	key    fingerprint
	count  uint64
	asked  int64 // The limiter's elapsed time when it asked.
	offset int64 // Of that server's clock.
}

// exhausted remembers the counts of keys that have run out. Losing one costs a round trip and nothing else.
type exhausted struct {
	seeds [2]maphash.Seed
	sets  [sets][ways]atomic.Pointer[sighting]
}

func newExhausted() *exhausted {
	return &exhausted{seeds: [2]maphash.Seed{maphash.MakeSeed(), maphash.MakeSeed()}}
}

func (e *exhausted) fingerprint(key string) fingerprint {
	return fingerprint{maphash.String(e.seeds[0], key), maphash.String(e.seeds[1], key)}
}

// find returns a sighting of key that is still trusted, or nil.
func (e *exhausted) find(key fingerprint, now int64) *sighting {
	set := &e.sets[key[0]%sets]
	for i := range set {
		s := set[i].Load()
		if s == nil { // Ways fill in order, and never empty.
			break
		}
		if s.key == key && s.asked <= now && now-s.asked < int64(trust) {
			return s
		}
	}
	return nil
}

// keep stores s over its key's last sighting, or else in a free way, or else over the oldest.
func (e *exhausted) keep(s sighting) {
	set := &e.sets[s.key[0]%sets]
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
