package benches

import (
	"context"
	"slices"
	"sync"
	"syscall"
	"testing"
	"time"

	"example.com/pawl"
	dropin "example.com/pawl/rate"
	"go.uber.org/ratelimit"
	"golang.org/x/time/rate"
)

func (s suite) waits() {
	// At the first rate Take never sleeps. At the second, a pacer that keeps up takes 10,000 ns.
	for operation, w := range map[string]work{"take": pacer.of(1_000_000_000).clock(), "pace": pacer.of(100_000).clock()} {
		const slack = 10
		s.time(operation, w, "pawl", func(r *run) loop {
			l := must(pawl.NewLimiter(pawl.TokenBucket(r.limit, time.Second).WithBurst(slack + 1)))
			return r.paced(slack, func(string, time.Time) bool { return !must(l.Take(ctx)).IsZero() })
		})
		s.time(operation, w, "uber", func(r *run) loop {
			l := ratelimit.New(r.limit, ratelimit.WithSlack(slack))
			return r.paced(slack, func(string, time.Time) bool { return !l.Take().IsZero() })
		})
	}

	for _, unit := range []string{"cpu", "late"} {
		w := bucket.of(20_000).on(10_000).clock().measured(unit)
		s.run("crowd", w, "pawl", func(b *testing.B) {
			crowd(b, w, true, func() waiter { return must(pawl.NewLimiter(pawl.TokenBucket(w.limit, time.Second).WithBurst(1))) })
		})
		s.run("drop-in-crowd", w, "pawl", func(b *testing.B) {
			crowd(b, w, true, func() waiter { return dropin.NewLimiter(dropin.Limit(w.rate()), 1) })
		})
		// When its callers race, x/time/rate refills an interval twice and serves some early, which flatters it.
		for _, operation := range []string{"crowd", "drop-in-crowd"} {
			s.run(operation, w, "x.time.rate", func(b *testing.B) {
				crowd(b, w, false, func() waiter { return rate.NewLimiter(w.rate(), 1) })
			})
		}
	}
}

// paced counts no call as right once the calls are ahead of the rate.
func (r *run) paced(slack int, take call) loop {
	calls, passed := r.each(take), 0
	return func(first, n int) int {
		n = calls(first, n)
		passed += n
		return n * count(float64(passed-slack-1) <= float64(r.limit)*time.Since(r.origin).Seconds())
	}
}

type waiter interface{ Wait(context.Context) error }

// crowd has many goroutines wait at once on a bucket with a burst of 1. It reports the process's CPU time for each,
// the start of its goroutine included, and how long after its slot each ran. Slots count from the first call.
func crowd(b *testing.B, w work, exact bool, newLimiter func() waiter) {
	interval, late, before := time.Second/time.Duration(w.limit), time.Duration(0), cpuTime()
	for range b.N {
		origin, limiter := time.Now(), newLimiter()
		called, served := make([]time.Duration, w.threads), make([]time.Duration, w.threads)
		var group sync.WaitGroup
		for i := range w.threads {
			group.Go(func() {
				called[i] = time.Since(origin)
				if err := limiter.Wait(ctx); err != nil {
					b.Error("wrong answers:", err)
				}
				served[i] = time.Since(origin)
			})
		}
		group.Wait()
		slices.Sort(served)
		firstSlot := slices.Min(called)
		for i, at := range served {
			if exact && at < time.Duration(i)*interval {
				b.Fatalf("wrong answers: waiter %d was served ahead of the rate", i)
			}
			late += max(0, at-firstSlot-time.Duration(i)*interval)
		}
	}
	b.ReportMetric(float64(cpuTime()-before)/float64(b.N*w.threads), "cpu")
	b.ReportMetric(float64(late)/float64(b.N*w.threads), "late")
}

func cpuTime() time.Duration {
	var usage syscall.Rusage
	must(0, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
