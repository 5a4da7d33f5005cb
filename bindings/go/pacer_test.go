//go:build go1.25

package pawl

import (
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func TestIdleCreditRenewsItself(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l, start := newLimiter(t, Pacer(1, time.Second, 1)), time.Now()
		is(t, second(l.Take(t.Context())), nil)
		time.Sleep(2 * time.Second)
		for _, want := range []time.Duration{2, 2, 3, 4, 5} {
			slot, err := l.Take(t.Context())
			is(t, err, nil)
			equal(t, slot.Sub(start), want*time.Second)
			equal(t, time.Since(start), want*time.Second)
		}
	})
}

func TestSleepingLateKeepsTheRate(t *testing.T) {
	const calls, gap = 20_000, 10 * time.Microsecond
	for _, callers := range []int{1, 8, 500} {
		synctest.Test(t, func(t *testing.T) {
			l, start := newLimiter(t, Pacer(1, gap, 0).WithQueue(callers), WithClock(lateBy(ms))), time.Now()
			var begun, ended atomic.Int64
			together(callers, func() {
				for begun.Add(1) <= calls {
					is(t, second(l.Take(t.Context())), nil)
					if n := ended.Add(1); time.Duration(n-1)*gap > time.Since(start) {
						t.Errorf("%d calls passed in %v", n, time.Since(start))
					}
				}
			})
			if took := time.Since(start); took > calls*gap*101/100 {
				t.Errorf("%d callers took %v", callers, took)
			}
			time.Sleep(10 * ms) // A pause earns nothing.
			first, _ := l.Take(t.Context())
			next, _ := l.Take(t.Context())
			equal(t, next.Sub(first), gap)
			equal(t, first.Sub(start) >= calls*gap+9*ms, true)
		})
	}
}
