// Command http loads the middleware with wrk, on servers that it starts on loopback.
package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net"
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

const (
	connections = 32
	// patience only turns a hang into a message. No check depends on how fast the machine is.
	patience = 30 * time.Second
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
	open, arrived, decided, served, overflowed, abandoned, faults atomic.Int64
}

func start(options ...httplimit.Option) *server {
	s := &server{}
	limit := httplimit.Must(httplimit.New(append(options, httplimit.WithHook(s.count))...))
	handler := limit.Wrap(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { s.served.Add(1) }))
	s.Server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.arrived.Add(1)
		handler.ServeHTTP(w, r)
	}))
	s.Config.ConnState = s.countConnection
	s.Start()
	return s
}

func (s *server) countConnection(_ net.Conn, state http.ConnState) {
	switch state {
	case http.StateNew:
		s.open.Add(1)
	case http.StateClosed:
		s.open.Add(-1)
	}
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

// load runs wrk against s for the time given, and then for as long as it takes to be enough.
// It returns once the server has closed wrk's connections, whose buffers would otherwise count as growth.
func (s *server) load(atLeast time.Duration, enough func() bool, args ...string) error {
	var output bytes.Buffer
	wrk := exec.Command("wrk", slices.Concat([]string{"-t1", fmt.Sprint("-c", connections), "-d1m", s.URL}, args)...)
	wrk.Stdout, wrk.Stderr = &output, &output
	if err := wrk.Start(); err != nil {
		return err
	}
	time.Sleep(atLeast)
	wasEnough := eventually(enough)
	if err := errors.Join(wrk.Process.Signal(os.Interrupt), wrk.Wait()); err != nil {
		return fmt.Errorf("wrk: %w: %s", err, &output)
	}
	ended := eventually(func() bool { return s.open.Load() == 0 })
	return errors.Join(expect(wasEnough, "the load was too light to tell"), expect(ended, "some requests never ended"),
		expect(s.faults.Load() == 0, "there were faults"))
}

// emptying is a time at which the bucket was empty. It lies between the two readings of the clock.
type emptying struct{ before, after time.Time }

// empty sends requests, one at a time, until one is refused.
func (s *server) empty() (emptying, error) {
	defer s.Client().CloseIdleConnections()
	for start := time.Now(); time.Since(start) < patience; {
		before := time.Now()
		response, err := s.Client().Get(s.URL)
		if err != nil {
			return emptying{}, err
		}
		_, err = io.Copy(io.Discard, response.Body)
		if err = errors.Join(err, response.Body.Close()); err != nil || response.StatusCode == http.StatusTooManyRequests {
			return emptying{before, time.Now()}, err
		}
	}
	return emptying{}, errors.New("nothing was refused")
}

func eventually(done func() bool) bool {
	for start := time.Now(); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Since(start) > patience {
			return false
		}
	}
	return true
}

func expect(ok bool, otherwise string) error {
	if ok {
		return nil
	}
	return errors.New(otherwise)
}

// A bucket that is not full loses no tokens. So from one refusal to another it must admit its whole refill, however the
// load pauses. The burst is ten seconds' worth, so that no pause fills it.
func admittedMatchesTheQuota() (string, error) {
	const rate, burst = 200, 2000
	s := start(httplimit.PerClient(pawl.TokenBucket(rate, time.Second).WithBurst(burst)))
	refill := func(from, to time.Time) float64 { return rate * to.Sub(from).Seconds() }
	began := time.Now()
	burstErr := s.load(0, func() bool { return s.decided.Load() > 2*burst })
	first, firstErr := s.empty()
	servedFirst := float64(s.served.Load())
	loadErr := s.load(3*time.Second, func() bool { return float64(s.decided.Load()) > 2*(burst+refill(began, time.Now())) })
	last, lastErr := s.empty()
	s.Close() // It waits for the handlers.
	ended := time.Now()

	// An empty bucket may hold almost a token.
	least, most := refill(first.after, last.before)-1, refill(first.before, ended)+1
	refilled := float64(s.served.Load()) - servedFirst
	return fmt.Sprintf("%.0f of %d admitted after the burst, quota %.1f to %.1f", refilled, s.decided.Load(), least, most),
		errors.Join(burstErr, firstErr, loadErr, lastErr,
			expect(servedFirst+refilled <= burst+refill(began, ended) && refilled <= most, "too many"),
			expect(servedFirst >= burst && refilled >= least, "too few"))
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
	warmErr := s.load(time.Second, func() bool { return s.overflowed.Load() > 0 }, "-s", "users.lua", "--", "warm")
	heap, requests := liveHeap(), s.decided.Load()
	err := s.load(4*time.Second, func() bool { return s.decided.Load() > requests+5000 }, "-s", "users.lua", "--", "load")
	growth, requests := liveHeap()-heap, s.decided.Load()-requests
	return fmt.Sprintf("the heap grew by %d bytes over %d new keys", growth, requests), errors.Join(warmErr, err,
		expect(growth < 128<<10, "it grew"), expect(s.overflowed.Load() > 0, "the table never filled"))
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
	err = errors.Join(s.load(time.Second, func() bool { return s.arrived.Load() >= connections }, args...), permits.Release(1))
	s.Close() // It waits for whatever is still queued.
	return fmt.Sprintf("%d left the queue, %d served", s.abandoned.Load(), s.served.Load()), errors.Join(err,
		expect(s.abandoned.Load() == connections, "not all left"), expect(s.served.Load() == 0, "some were served"),
		permits.TryAcquire(1))
}
