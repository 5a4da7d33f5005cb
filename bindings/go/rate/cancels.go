package rate

import (
	"slices"
	"sort"
	"sync"

	"example.com/pawl/internal/core"
)

// maxPending bounds the cancels that a limiter remembers, at 40 bytes each.
const maxPending = 1 << 14

// cancels remembers cancelled bookings until the core takes them back. The core takes back only the
// last booking, since a gap in the middle would let two callers act in one slot. Without this
// memory, cancels that overlap would leak their tokens.
type cancels struct {
	mu      sync.Mutex
	pending []core.Receipt // In order of ReadyAtNs.
}

// add spends booking, and gives back all that the core accepts at now.
func (c *cancels) add(b *core.Bucket, booking *core.Receipt, now uint64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if booking.N == 0 {
		return
	}
	if booking.ReadyAtNs >= now && !b.Cancel(*booking, now) {
		c.pending = slices.Insert(c.pending, c.firstFrom(booking.ReadyAtNs), *booking)
	}
	booking.N = 0
	for c.replayLast(b, now) {
	}
	// Forget what has passed, and beyond the bound the earliest, whose loss leaves the least debt.
	c.pending = c.pending[max(c.firstFrom(now), len(c.pending)-maxPending):]
	if len(c.pending) == 0 {
		c.pending = nil
	}
}

// replayLast offers the core the latest booking. Above 10^9 a second, several can share that time.
func (c *cancels) replayLast(b *core.Bucket, now uint64) bool {
	last := len(c.pending) - 1
	for i := last; i >= 0 && c.pending[i].ReadyAtNs == c.pending[last].ReadyAtNs; i-- {
		if b.Cancel(c.pending[i], now) {
			c.pending = slices.Delete(c.pending, i, i+1)
			return true
		}
	}
	return false
}

// firstFrom returns the index of the first booking that is ready at ns or later.
func (c *cancels) firstFrom(ns uint64) int {
	return sort.Search(len(c.pending), func(i int) bool { return c.pending[i].ReadyAtNs >= ns })
}
