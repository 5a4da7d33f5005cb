//go:build go1.25

package pawl

import (
	"context"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

// Whichever reading it is, a second passes before it is used, and a rival takes what came meanwhile.
func TestStaleReadingDoesNotRefuseAWait(t *testing.T) {
	waits := map[string]func(context.Context, *Limiter) error{
		"Wait":    func(ctx context.Context, l *Limiter) error { return l.Wait(ctx) },
		"Take":    func(ctx context.Context, l *Limiter) error { return second(l.Take(ctx)) },
		"WaitAll": func(ctx context.Context, l *Limiter) error { return third(WaitAll(ctx, l.Claim(1))) },
	}
	pacer := Pacer(1, ms, 0)
	for _, quota := range []Quota{pacer, pacer.WithQueue(2), FixedWindow(1, ms), SlidingWindow(1, ms)} {
		for name, wait := range waits {
			for stalled, more := int32(1), true; more; stalled++ {
				var err error
				synctest.Test(t, func(t *testing.T) {
					var l *Limiter
					var untilStall atomic.Int32
					l = newLimiter(t, quota, WithClock(clockFunc(func() time.Time {
						reading := time.Now()
						if untilStall.Add(-1) == 0 {
							time.Sleep(time.Second)
							l.state.Allow(1) // As another process would, past the queue.
						}
						return reading
					})))
					equal(t, l.Allow(), true)
					untilStall.Store(stalled)
					err = wait(within(t, 1500*ms), l)
					more = untilStall.Load() <= 0
				})
				if err != nil {
					t.Errorf("%s under %v, with reading %d stale: %v", name, quota, stalled, err)
				}
			}
		}
	}
}
