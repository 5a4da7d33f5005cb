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
	for _, order := range [][]*shard{{low, high}, {high, low}, {high, low, high}} {
		var j jointWait
		for _, sh := range order {
			j.waiters = append(j.waiters, &jointWaiter{shard: sh})
		}
		high.mu.Lock()
		visits, done := 0, make(chan struct{})
		go func() {
			_, _ = j.inStage(keyRates, func(*jointWaiter) error { visits++; return nil })
			close(done)
		}()
		for start := time.Now(); low.mu.TryLock(); runtime.Gosched() {
			if low.mu.Unlock(); time.Since(start) > 10*time.Second {
				t.Fatal("it waits for the higher shard without having locked the lower")
			}
		}
		high.mu.Unlock()
		if <-done; visits != len(order) {
			t.Errorf("%d visits to %d waiters", visits, len(order))
		}
	}
}
