// Package benches times pawl beside its Go peers.
package benches

import (
	"flag"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

var tail = flag.Bool("tail", false, "also report the p99.9 latency and the slower goroutine's share of the calls")

// batch is the calls between two looks at the stop flag. It is prime, so that timing one of each follows no rhythm.
const batch = 61

// A loop makes n calls, numbered from done, and returns how many were admitted.
// Each subject has its own, so that no indirect call is timed with it.
type loop func(done, n int) (admitted int)

// A tally is what one goroutine did, or all of them.
type tally struct {
	calls, admitted int
	latencies       []time.Duration
}

// add runs name/goroutines. Each run gets a fresh loop from prepare, and may admit only what correct accepts.
func add(b *testing.B, name string, goroutines int, prepare func(*testing.B) loop, correct func(tally, time.Duration) bool) {
	b.Run(fmt.Sprintf("%s/%d", name, goroutines), func(b *testing.B) {
		born := time.Now()
		tallies := race(b, prepare(b), goroutines)
		var all tally
		least := tallies[0].calls
		for _, one := range tallies {
			all = tally{all.calls + one.calls, all.admitted + one.admitted, append(all.latencies, one.latencies...)}
			least = min(least, one.calls)
		}
		if !correct(all, time.Since(born)) {
			b.Fatalf("wrong answers: %d of %d calls were admitted", all.admitted, all.calls)
		}
		b.ReportMetric(float64(b.Elapsed())/float64(all.calls), "ns/op")
		if *tail {
			slices.Sort(all.latencies)
			b.ReportMetric(float64(all.latencies[len(all.latencies)*999/1000]), "p99.9")
			b.ReportMetric(100*float64(least)/float64(all.calls), "share")
		}
	})
}

// race runs until any goroutine has made b.N calls, so that none has the limiter to itself at the end.
func race(b *testing.B, run loop, goroutines int) []tally {
	var group sync.WaitGroup
	var flags struct {
		_     [128]byte // Keeps other data off this cache line.
		ready atomic.Int64
		stop  atomic.Bool
		_     [128]byte
	}
	tallies := make([]tally, goroutines)
	b.ResetTimer()
	for i := range tallies {
		group.Go(func() {
			var own tally
			if *tail {
				own.latencies = make([]time.Duration, 0, b.N/batch+1)
			}
			for flags.ready.Add(1); flags.ready.Load() < int64(goroutines); {
			}
			for own.calls < b.N && !flags.stop.Load() {
				// Goroutines that counted from the same number would visit the same keys in step.
				own.runBatch(run, i<<30+own.calls)
			}
			flags.stop.Store(true)
			tallies[i] = own
		})
	}
	group.Wait()
	b.StopTimer()
	return tallies
}

// runBatch times at most one call: timing them all would keep the goroutines apart.
func (t *tally) runBatch(run loop, done int) {
	if *tail {
		t.admitted += run(done, batch-1)
		before := time.Since(epoch)
		t.admitted += run(done+batch-1, 1)
		t.latencies = append(t.latencies, time.Since(epoch)-before)
	} else {
		t.admitted += run(done, batch)
	}
	t.calls += batch
}

var epoch = time.Now()

func admitsAll(t tally, _ time.Duration) bool { return t.admitted == t.calls }

func admitsNone(t tally, _ time.Duration) bool { return t.admitted == 0 }

func count(admitted bool) int {
	if admitted {
		return 1
	}
	return 0
}
