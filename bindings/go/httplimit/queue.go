package httplimit

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"example.com/pawl"
)

// queue bounds the requests that wait, and knows what they wait for. pawl.WaitAll keeps them in order.
type queue struct {
	size    int
	timeout time.Duration

	waiting atomic.Int64 // Changed under mu. Arrivals read it without, to pass an empty queue.
	mu      sync.Mutex
	lines   tally[line]
	places  tally[string] // By client.
}

// tally counts by key, and keeps no key whose count is 0.
type tally[K comparable] map[K]int

func (t tally[K]) add(key K, change int) {
	if t[key] += change; t[key] == 0 {
		delete(t, key)
	}
}

// line is the budget that a request was short of when it joined.
type line struct {
	state *Limit
	key   string
}

func (s *share) line() line { return line{s.state, s.stateKey()} }

// lineFor returns a share that others already wait for, or -1. An arrival goes behind them:
// if it tried its luck, it could take what was just freed for them, again and again.
func (q *queue) lineFor(shares []share) int {
	if q.waiting.Load() == 0 {
		return -1
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	for i := range shares {
		if q.lines[shares[i].line()] > 0 {
			return i
		}
	}
	return -1
}

// join takes a place, if more are free than client has already. So whatever it sends, it leaves some for others.
func (q *queue) join(client string) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	if free := q.size - int(q.waiting.Load()); free <= q.places[client] {
		return false
	}
	q.waiting.Add(1)
	q.places.add(client, 1)
	return true
}

func (q *queue) leave(client string) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.waiting.Add(-1)
	q.places.add(client, -1)
}

// count adds change to the requests that wait in l.
func (q *queue) count(l line, change int) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.lines.add(l, change)
}

// wait queues a request that v refuses for now, and puts the outcome in v.
func (m *Middleware) wait(w http.ResponseWriter, r *http.Request, shares []share, v *verdict) *http.Request {
	if v.isRate() && v.decision.RetryAfter > m.queue.timeout {
		return r
	}
	client := m.clients.key(r)
	if !m.queue.join(client) {
		v.err = pawl.ErrQueueFull
		return r
	}
	defer m.queue.leave(client)

	start := time.Now()
	ctx, cancel := context.WithTimeout(r.Context(), m.queue.timeout)
	defer cancel()
	if r, v.err = bufferBody(ctx, w, r, m.bodyBuffer); v.err == nil {
		// Only now is it in line: a body that stalls must not keep others from a budget that is free.
		line := v.share.line()
		m.queue.count(line, 1)
		defer m.queue.count(line, -1)
		waitAll(ctx, shares, v)
	}
	v.waited = time.Since(start)
	if errors.Is(v.err, context.DeadlineExceeded) {
		v.decision, v.err = v.share.peek(v.share.n), pawl.ErrDeadline
	}
	return r
}

// waitAll takes every share or none. If ctx ends, v goes on naming the share that was short.
func waitAll(ctx context.Context, shares []share, v *verdict) {
	for {
		i, d, err := pawl.WaitAll(ctx, appendClaims(nil, shares)...)
		if err != nil && err == ctx.Err() {
			v.err = err
			return
		}
		if !shares[i].divert(err) {
			v.set(shares[i], d, err)
			return
		}
	}
}

// bufferBody reads a body of up to size bytes, after which net/http watches the connection and ends the
// request's context when the client goes. It returns a request whose body reads as the original would have.
func bufferBody(ctx context.Context, w http.ResponseWriter, r *http.Request, size int) (*http.Request, error) {
	// Later versions of HTTP notice a lost client without this.
	if r.ProtoMajor > 1 || r.Body == nil || r.Body == http.NoBody || r.ContentLength > int64(size) {
		return r, nil
	}
	// A client that stalls must not keep its place past the timeout. The server's own read deadline is
	// touched only then, when the connection is lost anyway.
	interrupted := make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		defer close(interrupted)
		// A writer that cannot do this leaves the server's ReadTimeout as the bound.
		_ = http.NewResponseController(w).SetReadDeadline(time.Unix(1, 0))
	})
	head, err := io.ReadAll(io.LimitReader(r.Body, int64(size)+1))
	if !stop() {
		<-interrupted
		w.Header().Set("Connection", "close")
		return r, ctx.Err()
	}
	if err != nil {
		return r, fmt.Errorf("%w: %w", ErrBody, err)
	}
	buffered := *r
	buffered.Body = struct {
		io.Reader
		io.Closer
	}{io.MultiReader(bytes.NewReader(head), r.Body), r.Body}
	return &buffered, nil
}
