package abi_test

import (
	"flag"
	"io"
	"runtime"
	"runtime/pprof"
	"runtime/trace"
	"sync"
	"sync/atomic"
	"testing"
	"time"
	"unsafe"

	"example.com/pawl/internal/abi"
)

var stressTime = flag.Duration("stress", 300*time.Millisecond, "how long each stress test runs")

const workers = 4

// start stands in for WaitGroup.Go, so that these tests run on every release that go.mod allows.
func start(group *sync.WaitGroup, work func()) {
	group.Add(1)
	go func() {
		defer group.Done()
		work()
	}()
}

// stress repeats work on several goroutines while the runtime does all that inspects or moves a
// running goroutine's stack: collecting, profiling, tracing, and dumping stacks.
func stress(t *testing.T, work func()) {
	if err := pprof.StartCPUProfile(io.Discard); err != nil {
		t.Fatal(err)
	}
	defer pprof.StopCPUProfile()
	if err := trace.Start(io.Discard); err != nil {
		t.Fatal(err)
	}
	defer trace.Stop()

	var stop atomic.Bool
	var running sync.WaitGroup
	for i := 0; i < workers; i++ {
		start(&running, func() {
			for work(); !stop.Load() && !t.Failed(); work() {
				if runtime.GOARCH == "wasm" { // It never preempts.
					runtime.Gosched()
				}
			}
		})
	}
	dump := make([]byte, 1<<16)
	for began, rounds := time.Now(), 0; rounds < 2 || time.Since(began) < *stressTime; rounds++ {
		runtime.GC()
		runtime.Stack(dump, true)
	}
	stop.Store(true)
	running.Wait()
}

func TestSharedBucketCountsExactlyUnderStress(t *testing.T) {
	const tokens, batch = 100_000_000_000, 1000
	l := new(abi.Limiter)
	if status := fill(l, tokens); status != abi.OK {
		t.Fatal(abi.StatusText(status))
	}
	var granted atomic.Uint64
	stress(t, func() {
		for i := 0; i < batch; i++ {
			if status := abi.LimiterTryAcquire(l, 1, 0, nil); status != abi.OK {
				t.Error(abi.StatusText(status))
				return
			}
		}
		granted.Add(batch)
	})
	var d abi.Decision
	if abi.LimiterTryAcquire(l, 0, 0, &d); d.Remaining != tokens-granted.Load() {
		t.Errorf("%d left after %d grants of %d", d.Remaining, granted.Load(), uint64(tokens))
	}
	t.Logf("%d calls through %s", granted.Load(), abi.Transport)
}

// descend takes one token at every depth. The library's frame is the largest, so it is on entry to
// a call that the stack runs out and moves, along with what the arguments point to.
func descend(l *abi.Limiter, left uint64) bool {
	if left == 0 {
		return abi.LimiterTryAcquire(l, 1, 0, nil) == abi.Limited
	}
	var d abi.Decision
	status := abi.LimiterTryAcquire(l, 1, 0, &d)
	return status == abi.OK && d.Remaining == left-1 && descend(l, left-1) && d.Remaining == left-1
}

func TestArgumentsOnAMovingStack(t *testing.T) {
	const depth = 2000
	var moves atomic.Uint64
	stress(t, func() {
		var fresh sync.WaitGroup // a new goroutine starts with a small stack
		start(&fresh, func() {
			var l abi.Limiter
			var onStack byte // as l is, except on 32-bit ports
			before := uintptr(unsafe.Pointer(&onStack))
			if fill(&l, depth) != abi.OK || !descend(&l, depth) {
				t.Error("a limiter on the stack gave a wrong answer")
			}
			if uintptr(unsafe.Pointer(&onStack)) != before {
				moves.Add(1)
			}
		})
		fresh.Wait()
	})
	if moves.Load() == 0 {
		t.Error("no stack moved, so nothing was tested")
	}
}

func TestOnePermitGuardsPlainMemory(t *testing.T) {
	p := new(abi.Permits)
	if status := abi.PermitsInit(p, 1); status != abi.OK {
		t.Fatal(abi.StatusText(status))
	}
	var guarded uint64
	var granted atomic.Uint64
	stress(t, func() {
		var mine uint64
		for i := 0; i < 1000; i++ {
			if abi.PermitsTryAcquire(p, 1) != abi.OK {
				continue
			}
			abi.RaceAcquire(unsafe.Pointer(p))
			guarded++
			mine++
			abi.RaceRelease(unsafe.Pointer(p))
			if status := abi.PermitsRelease(p, 1); status != abi.OK {
				t.Error(abi.StatusText(status))
			}
		}
		granted.Add(mine)
	})
	if guarded == 0 || guarded != granted.Load() {
		t.Errorf("%d increments under %d grants", guarded, granted.Load())
	}
}
