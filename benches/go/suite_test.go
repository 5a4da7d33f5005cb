// Package benches times pawl's Go packages beside their peers. Each benchmark is named ROW/by=SUBJECT.
package benches

import (
	"context"
	"flag"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

const (
	// batch is the calls that a loop makes at once. It is prime, so that timing one of each follows no rhythm.
	batch = 61
	// Goroutines with the same indices would visit the same keys in step.
	threadsApart = 1_000_000_007
)

var list = flag.Bool("names", false, "print the name of each benchmark, and run none")

// ctx can end, as a request's can, so a wait has to look at it.
var ctx context.Context

func Benchmark(b *testing.B) {
	ctx = b.Context()
	s := suite{b}
	s.oneBucket()
	s.keyedBuckets()
	s.windows()
	s.permits()
	s.otherOperations()
	s.setUp()
	s.middleware()
	s.waits()
	s.fleet()
	if *list {
		b.SkipNow() // With no sub-benchmark, testing would call this again and again.
	}
}

type suite struct{ b *testing.B }

// A loop makes n calls, numbered from first, and returns how many were admitted or did what they should.
type loop func(first, n int) (admitted int)

// A call is one operation. A lone limiter ignores the key, and one that reads a clock ignores the time.
type call func(key string, now time.Time) (admitted bool)

// A run is a work in progress.
type run struct {
	work
	addresses []string
	// origin is time 0.
	origin time.Time
	// next is the next call's index. It goes on from one b.N to the next, and so does the time.
	next int
}

func (s suite) run(operation string, w work, subject string, benchmark func(*testing.B)) {
	name := fmt.Sprintf("%s/%s/by=%s", operation, w, subject)
	if *list {
		fmt.Println(name + ": benchmark")
		return
	}
	s.b.Run(name, benchmark)
}

// time adds a benchmark. prepare is called once, and only if the benchmark is picked.
func (s suite) time(operation string, w work, subject string, prepare func(*run) loop) {
	var r *run
	var calls loop
	s.run(operation, w, subject, func(b *testing.B) {
		if r == nil {
			r = &run{w, w.addresses(), time.Now(), max(1, w.keys)}
			calls = prepare(r)
		}
		b.ReportAllocs()
		b.ResetTimer()
		admitted := 0
		if w.threads > 1 {
			admitted = r.contend(b, calls)
		} else {
			admitted = r.alone(b, calls)
		}
		r.next += b.N
		if admitted != b.N*count(!w.spent) {
			b.Fatalf("wrong answers: %d of %d admitted", admitted, b.N)
		}
	})
}

// alone makes b.N calls on this goroutine. Beside the mean it reports the median of short stretches, which preemption
// and garbage collection hardly move.
func (r *run) alone(b *testing.B, calls loop) (admitted int) {
	const stretch = 8 * batch
	times := make([]float64, 0, b.N/stretch+1)
	for done := 0; done < b.N; {
		start, first := time.Since(r.origin), done
		for end := min(done+stretch, b.N); done < end; done = min(done+batch, end) {
			admitted += calls(r.next+done, min(batch, end-done))
		}
		times = append(times, float64(time.Since(r.origin)-start)/float64(done-first))
	}
	b.StopTimer()
	slices.Sort(times)
	b.ReportMetric(times[len(times)/2], "median-ns")
	return admitted
}

// contend shares b.N calls between goroutines, and reports their tail latency or the slower one's share if asked.
func (r *run) contend(b *testing.B, calls loop) (admitted int) {
	var lock sync.Mutex
	var started atomic.Int64
	var latencies []time.Duration
	least, tail := b.N, count(r.unit == "p99.9")
	b.SetParallelism(r.threads / runtime.GOMAXPROCS(0))
	b.RunParallel(func(pb *testing.PB) {
		first, done, passed, timed := r.next+int(started.Add(1)-1)*threadsApart, 0, 0, []time.Duration{}
		for n := draw(pb); n > 0; n = draw(pb) {
			passed += calls(first+done, n-tail)
			done += n
			if tail == 1 { // Timing every call would keep the goroutines apart.
				before := time.Since(r.origin)
				passed += calls(first+done-1, 1)
				timed = append(timed, time.Since(r.origin)-before)
			}
		}
		lock.Lock()
		defer lock.Unlock()
		admitted, least, latencies = admitted+passed, min(least, done), append(latencies, timed...)
	})
	b.StopTimer()
	if started.Load() != int64(r.threads) {
		b.Fatalf("%d goroutines ran, not %d: pass -cpu 2", started.Load(), r.threads)
	}
	switch r.unit {
	case "p99.9":
		slices.Sort(latencies)
		b.ReportMetric(float64(latencies[len(latencies)*999/1000]), r.unit)
	case "share":
		b.ReportMetric(100*float64(least)/float64(b.N), r.unit)
	}
	return admitted
}

// draw takes up to a batch of calls from those that are left.
func draw(pb *testing.PB) (n int) {
	for n < batch && pb.Next() {
		n++
	}
	return n
}

// fill has each key take its tokens, at time 0.
func (r *run) fill(allow call) {
	for turn := range r.addresses {
		for range r.used() {
			// The stride is a prime, so that a peer's entries do not lie in the order of the visits.
			if !allow(r.addresses[turn*7919%len(r.addresses)], r.origin) {
				panic("wrong answers: a new key was refused")
			}
		}
	}
}

// allowing is the loop of a subject whose only call both fills it and is timed.
func (r *run) allowing(allow call) loop {
	r.fill(allow)
	return r.each(allow)
}

// at returns the time of a call.
func (r *run) at(index int, step time.Duration) time.Time {
	return r.origin.Add(time.Duration(index+1) * step)
}

// each is the usual loop. Every subject pays for the same indirect call, and the same step in time.
func (r *run) each(do call) loop {
	step := r.step()
	return func(first, n int) (admitted int) {
		key, now := "", r.at(first, step)
		for i := range n {
			if r.keys > 0 {
				key = visit(r.addresses, first+i)
			}
			admitted += count(do(key, now))
			if step != 0 {
				now = now.Add(step)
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

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
