package main

import (
	"fmt"
	"log"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// batch is the calls between two looks at the stop flag. It is prime, so that timing one of each follows no rhythm.
	batch = 61
	// Goroutines with the same indices would visit the same keys in step.
	threadsApart = 1_000_000_007
)

// A loop makes n calls, numbered from first, and returns how many were admitted or done.
type loop func(first, n int) (admitted int)

// A call is one operation. A limiter alone ignores the key, and one that reads a clock ignores the time.
type call func(key string, now time.Time) (admitted bool)

// each is the usual loop. Every subject pays for the same indirect call, and the same step in time.
func (p *plan) each(do call) loop {
	if do == nil {
		return p.lacks()
	}
	return func(first, n int) (admitted int) {
		key, now := "", p.at(first)
		for i := range n {
			if !p.alone {
				key = p.visit(first + i)
			}
			admitted += count(do(key, now))
			if p.step != 0 {
				now = now.Add(p.step)
			}
		}
		return admitted
	}
}

// repeat is for the quickest calls. It is inlined with its argument, so no indirect call is timed.
func repeat(n int, do func() bool) (admitted int) {
	for range n {
		admitted += count(do())
	}
	return admitted
}

func count(admitted bool) int {
	if admitted {
		return 1
	}
	return 0
}

// A tally is what one goroutine did.
type tally struct {
	calls, admitted int
	elapsed         time.Duration
	latencies       []time.Duration
}

// race runs until any goroutine has made goal calls, so that none has the limiter to itself at the end. It returns
// the figures, each followed by its unit.
func race(p *plan, run loop, first, goal int) string {
	var group sync.WaitGroup
	var flags struct {
		_     [128]byte // Keeps other data off this cache line.
		ready atomic.Int64
		stop  atomic.Bool
		_     [128]byte
	}
	tallies, before := make([]tally, p.threads), allocations()
	for i := range tallies {
		group.Go(func() {
			own := tally{latencies: make([]time.Duration, 0, count(p.tail)*goal/batch+1)}
			for flags.ready.Add(1); flags.ready.Load() < int64(p.threads); {
				runtime.Gosched()
			}
			start := time.Now()
			for own.calls < goal && !flags.stop.Load() {
				own.runBatch(p, run, first+i*threadsApart+own.calls, min(batch, goal-own.calls))
			}
			flags.stop.Store(true)
			own.elapsed = time.Since(start)
			tallies[i] = own
		})
	}
	group.Wait()
	allocated, all, least := allocations()-before, tally{}, goal
	for _, one := range tallies {
		all = tally{all.calls + one.calls, all.admitted + one.admitted, max(all.elapsed, one.elapsed), append(all.latencies, one.latencies...)}
		least = min(least, one.calls)
	}
	if all.admitted != all.calls*count(p.admits) {
		log.Fatalf("wrong answers: %d of %d calls were admitted", all.admitted, all.calls)
	}
	calls := float64(all.calls)
	figures := fmt.Sprintf("%f ns %f share %d allocs", float64(all.elapsed)/calls, 100*float64(least)/calls, allocated/all.calls)
	if p.tail {
		slices.Sort(all.latencies)
		figures += fmt.Sprintf(" %d p99.9", all.latencies[len(all.latencies)*999/1000])
	}
	return figures
}

// runBatch times at most one call: timing them all would keep the goroutines apart.
func (t *tally) runBatch(p *plan, run loop, first, n int) {
	t.admitted += run(first, n-count(p.tail))
	t.calls += n
	if p.tail {
		before := time.Since(p.origin)
		t.admitted += run(first+n-1, 1)
		t.latencies = append(t.latencies, time.Since(p.origin)-before)
	}
}

func allocations() int {
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int(stats.Mallocs)
}

// Kept is exported so that nothing takes it for unused.
var Kept any

// keep puts a new limiter on the heap, where a program's would be.
func keep[T any](limiter T) T {
	Kept = limiter
	return limiter
}
