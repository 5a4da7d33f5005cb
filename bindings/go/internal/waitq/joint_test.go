//go:build go1.25

package waitq

import (
	"runtime"
	"testing"
	"time"
)

// The tests of package pawl cover waiting as a whole, on the real core.

// If one joint wait locked a and then b, and another b and then a, they could deadlock.
func TestShardsAreLockedInOneOrderWhateverTheOrderOfClaims(t *testing.T) {
	shards := make([]shard, 2) // In order of address.
	low, high := &shards[0], &shards[1]
	for _, order := range [][]*shard{{low, high}, {high, low}, {high, nil, low, high}} {
		high.mu.Lock()
		locked := make(chan []*shard)
		go func() { locked <- lock(order) }()
		for start := time.Now(); low.mu.TryLock(); runtime.Gosched() {
			if low.mu.Unlock(); time.Since(start) > 10*time.Second {
				t.Fatal("it waits for the higher shard without having locked the lower")
			}
		}
		high.mu.Unlock()
		got := <-locked
		if unlock(got); len(got) != 2 {
			t.Errorf("%d shards were locked, want 2", len(got))
		}
	}
}
