package benches

import (
	"testing"

	"example.com/pawl"
	"golang.org/x/sync/semaphore"
)

// BenchmarkPermits takes a permit by the call that would wait, and releases it. One is always free.
// The channel is a bare send and receive, its fastest form: the others also look at a context.
func BenchmarkPermits(b *testing.B) {
	const limit = 64
	for _, goroutines := range []int{1, 2} {
		add(b, "pawl", goroutines, func(b *testing.B) loop {
			permits, err := pawl.NewPermits(limit)
			if err != nil {
				b.Fatal(err)
			}
			ctx := b.Context()
			return func(_, n int) (admitted int) {
				for range n {
					admitted += count(permits.Acquire(ctx, 1) == nil && permits.Release(1) == nil)
				}
				return admitted
			}
		}, admitsAll)
		add(b, "channel", goroutines, func(*testing.B) loop {
			held := make(chan struct{}, limit)
			return func(_, n int) (admitted int) {
				for range n {
					held <- struct{}{}
					_, ok := <-held
					admitted += count(ok)
				}
				return admitted
			}
		}, admitsAll)
		add(b, "x-sync", goroutines, func(b *testing.B) loop {
			permits, ctx := semaphore.NewWeighted(limit), b.Context()
			return func(_, n int) (admitted int) {
				for range n {
					admitted += count(permits.Acquire(ctx, 1) == nil)
					permits.Release(1)
				}
				return admitted
			}
		}, admitsAll)
	}
}
