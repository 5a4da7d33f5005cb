// Command http loads the middleware with wrk, on servers that it starts on loopback.
package main

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"sync/atomic"
	"time"

	"example.com/pawl"
	"example.com/pawl/httplimit"
)

func main() {
	checks := []struct {
		name string
		run  func() (string, error)
	}{
		{"quota", admittedMatchesTheQuota},
		{"memory", memoryStaysFlat},
		{"abandoned GET", func() (string, error) { return abandonedAreNeverServed() }},
		{"abandoned POST", func() (string, error) { return abandonedAreNeverServed("-s", "post.lua") }},
	}
	failed := 0
	for _, check := range checks {
		if figures, err := check.run(); err != nil {
			failed++
			fmt.Printf("FAILED %s: %v: %s\n", check.name, err, figures)
		} else {
			fmt.Printf("ok %s: %s\n", check.name, figures)
		}
	}
	fmt.Printf("http: %d passed, %d failed\n", len(checks)-failed, failed)
	os.Exit(min(failed, 1))
}

// server counts what its middleware decides and what its handler serves.
type server struct {
	*httptest.Server
	arrived, decided, served, overflowed, abandoned, faults atomic.Int64
}

func start(options ...httplimit.Option) *server {
	s := &server{}
	limit := httplimit.Must(httplimit.New(append(options, httplimit.WithHook(s.count))...))
	handler := limit.Wrap(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { s.served.Add(1) }))
	s.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.arrived.Add(1)
		handler.ServeHTTP(w, r)
	}))
	return s
}

func (s *server) count(r *http.Request, e httplimit.Event) {
	if e.Overflow {
		s.overflowed.Add(1)
	}
	if e.Status == http.StatusInternalServerError {
		s.faults.Add(1)
	}
	if e.Waited > 0 && r.Context().Err() != nil {
		s.abandoned.Add(1)
	}
	s.decided.Add(1)
}

// load runs wrk against s, and then gives the requests of its closed connections a moment to end.
func (s *server) load(args ...string) error {
	if out, err := exec.Command("wrk", slices.Concat([]string{"-t1", "-c32", s.URL}, args)...).CombinedOutput(); err != nil {
		return fmt.Errorf("wrk: %w: %s", err, out)
	}
	for start := time.Now(); s.decided.Load() < s.arrived.Load() && time.Since(start) < 3*time.Second; {
		time.Sleep(10 * time.Millisecond)
	}
	return expect(s.faults.Load() == 0, "there were faults")
}

func expect(ok bool, otherwise string) error {
	if ok {
		return nil
	}
	return errors.New(otherwise)
}

// The burst is a second's worth, so a pause in the load loses no tokens and both bounds can be tight.
func admittedMatchesTheQuota() (string, error) {
	const rate = 200
	var first, last atomic.Int64 // Since began, of the requests that reach the limit.
	began := time.Now()
	s := start(httplimit.PerClient(pawl.TokenBucket(rate, time.Second)).Cost(func(*http.Request) int {
		first.CompareAndSwap(0, int64(time.Since(began)))
		last.Store(int64(time.Since(began)))
		return 1
	}))
	defer s.Close()
	err := s.load("-d3s")
	quota := rate + rate*time.Duration(last.Load()-first.Load()).Seconds()
	ceiling := rate + rate*(time.Since(began)-time.Duration(first.Load())).Seconds()
	served := float64(s.served.Load())
	return fmt.Sprintf("%.0f of %d admitted, quota %.1f", served, s.decided.Load(), quota), errors.Join(err,
		expect(served <= ceiling, "too many"), expect(served >= 0.98*quota, "too few"),
		expect(float64(s.decided.Load()) > 2*quota, "the load was too light to tell"))
}

func liveHeap() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC() // The first only ages what is in a sync.Pool.
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

// Each request has a new key, so the table fills, and the rest pass through the overflow and the queue.
func memoryStaysFlat() (string, error) {
	user := func(r *http.Request, _ string) string { return r.Header.Get("User") }
	s := start(httplimit.WithQueue(8, 20*time.Millisecond),
		httplimit.PerKey(pawl.TokenBucket(1, time.Hour), user, pawl.WithKeys(500)).
			Overflow(httplimit.Global(pawl.TokenBucket(1000, time.Second))))
	defer s.Close()
	warmErr := s.load("-d1s", "-s", "users.lua", "--", "warm")
	heap, requests := liveHeap(), s.decided.Load()
	err := s.load("-d4s", "-s", "users.lua", "--", "load")
	growth, requests := liveHeap()-heap, s.decided.Load()-requests
	return fmt.Sprintf("the heap grew by %d bytes over %d new keys", growth, requests), errors.Join(warmErr, err,
		expect(growth < 128<<10, "it grew"), expect(s.overflowed.Load() > 0, "the table never filled"),
		expect(requests > 5000, "the load was too light to tell"))
}

// The one permit is held until wrk has gone, so all that it sent is abandoned in the queue.
func abandonedAreNeverServed(args ...string) (string, error) {
	permits, err := pawl.NewPermits(1)
	if err != nil {
		return "", err
	}
	if err := permits.TryAcquire(1); err != nil {
		return "", err
	}
	s := start(httplimit.FromPermits(permits), httplimit.WithQueue(100, time.Minute))
	err = errors.Join(s.load(append(args, "-d1s")...), permits.Release(1))
	s.Close() // It waits for whatever is still queued.
	return fmt.Sprintf("%d left the queue, %d served", s.abandoned.Load(), s.served.Load()), errors.Join(err,
		expect(s.abandoned.Load() == 32, "not all 32 left"), expect(s.served.Load() == 0, "some were served"),
		permits.TryAcquire(1))
}
