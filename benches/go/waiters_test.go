package benches

import (
	"context"
	"slices"
	"sync"
	"syscall"
	"testing"
	"time"
)

const (
	waiters   = 10_000
	waitRate  = 20_000 // A second.
	waitEvery = time.Second / waitRate
)

// BenchmarkWaiters has 10,000 goroutines wait at once on an empty bucket with a burst of 1.
func BenchmarkWaiters(b *testing.B) {
	b.Run("pawl", func(b *testing.B) {
		limiter, emptied := newPawl(b, waitRate, 1)
		if early := crowd(b, limiter.Wait, emptied); early > 0 {
			b.Fatalf("wrong answers: %d waiters were served ahead of the rate", early)
		}
	})
	b.Run("x-time-rate", func(b *testing.B) {
		limiter, emptied := newRate(b, waitRate, 1)
		// When its callers race, this peer refills an interval twice and serves some early, which flatters its lateness.
		b.ReportMetric(float64(crowd(b, limiter.Wait, emptied)), "early")
	})
}

// crowd reports the process's CPU time for each waiter, the start of its goroutine included, and how
// long after its slot a waiter ran, on average. Slots count from the first call. It returns how many ran too soon.
func crowd(b *testing.B, wait func(context.Context) error, emptied time.Time) (early int) {
	called, served := make([]time.Duration, waiters), make([]time.Duration, waiters)
	ctx, before := b.Context(), cpuTime(b)
	var group sync.WaitGroup
	for i := range waiters {
		group.Go(func() {
			called[i] = time.Since(emptied)
			if err := wait(ctx); err != nil {
				b.Error(err)
			}
			served[i] = time.Since(emptied)
		})
	}
	group.Wait()
	b.ReportMetric(float64(cpuTime(b)-before)/waiters, "cpu")

	slices.Sort(served)
	firstSlot, late := max(slices.Min(called), waitEvery), time.Duration(0)
	for i, at := range served {
		early += count(at < time.Duration(i)*waitEvery)
		late += max(0, at-firstSlot-time.Duration(i)*waitEvery)
	}
	b.ReportMetric(float64(late)/waiters, "late")
	return early
}

func cpuTime(b *testing.B) time.Duration {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		b.Fatal(err)
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
