package httplimit

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync"
	"time"

	"example.com/pawl"
)

// queue bounds the requests that wait. pawl.WaitAll keeps them in order.
type queue struct {
	size    int
	timeout time.Duration

	mu      sync.Mutex
	waiting int
	places  map[string]int // By client. None is 0.
}

// join takes a place, if more are free than client has already. So whatever it sends, it leaves some for others.
func (q *queue) join(client string) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	if free := q.size - q.waiting; free <= q.places[client] {
		return false
	}
	q.waiting++
	q.places[client]++
	return true
}

func (q *queue) leave(client string) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.waiting--
	if q.places[client]--; q.places[client] == 0 {
		delete(q.places, client)
	}
}

// noWait is the context of a WaitAll that takes what it can at once. Unlike TryAcquireAll, that
// gets the slots which a pacer's waiters have overslept.
type noWait struct{ context.Context }

func (noWait) Deadline() (time.Time, bool) { return time.Time{}, true }

var atOnce context.Context = noWait{context.Background()}

// tryInTurn is TryAcquireAll for a request that would queue.
func tryInTurn(claims []pawl.Claim) (int, pawl.Decision, error) {
	i, d, err := pawl.WaitAll(atOnce, claims...)
	if err == pawl.ErrDeadline {
		err = pawl.ErrLimited
	}
	return i, d, err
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
