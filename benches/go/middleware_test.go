package benches

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"example.com/pawl"
	"example.com/pawl/httplimit"
	"github.com/go-chi/httprate"
	ulule "github.com/ulule/limiter/v3"
	"github.com/ulule/limiter/v3/drivers/middleware/stdlib"
	"github.com/ulule/limiter/v3/drivers/store/memory"
)

// reply is a ResponseWriter that does no work.
type reply struct {
	header http.Header
	status int
}

func (r *reply) Header() http.Header         { return r.header }
func (r *reply) WriteHeader(status int)      { r.status = status }
func (r *reply) Write(p []byte) (int, error) { return len(p), nil }

// BenchmarkMiddleware limits 1,000 clients by address, and sets the X-RateLimit headers.
// The handler only sets a status, so the time of a request is the time that the middleware adds.
func BenchmarkMiddleware(b *testing.B) {
	requests := make([]*http.Request, 1000)
	for i := range requests {
		requests[i] = httptest.NewRequest("GET", "/", nil)
		requests[i].RemoteAddr = fmt.Sprintf("10.0.%d.%d:40000", i/250, i%250)
	}
	handler := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusNoContent) })
	const limit, period = 1_000_000, time.Hour
	for name, wrap := range map[string]func() http.Handler{
		"pawl": func() http.Handler {
			return httplimit.Must(httplimit.New(httplimit.PerClient(pawl.TokenBucket(limit, period)))).Wrap(handler)
		},
		"httprate": func() http.Handler {
			return httprate.LimitBy(limit, period, peerAddress)(handler)
		},
		"ulule": func() http.Handler {
			return stdlib.NewMiddleware(ulule.New(memory.NewStore(), ulule.Rate{Limit: limit, Period: period})).Handler(handler)
		},
	} {
		for _, goroutines := range []int{1, 2} {
			add(b, name, goroutines, func(*testing.B) loop {
				serve := serveEach(wrap(), requests)
				serve(0, len(requests)) // Every client is known before the timing starts.
				return serve
			}, admitsAll)
		}
	}
}

func serveEach(server http.Handler, requests []*http.Request) loop {
	return func(done, n int) (admitted int) {
		w := &reply{header: http.Header{}}
		for i := range n {
			clear(w.header)
			w.status = 0
			server.ServeHTTP(w, requests[(done+i)%len(requests)])
			admitted += count(w.status == http.StatusNoContent && len(w.header) == 3)
		}
		return admitted
	}
}

// peerAddress is the key that pawl uses by default. httprate leaves it to its caller.
func peerAddress(r *http.Request) (string, error) {
	ip, _, err := net.SplitHostPort(r.RemoteAddr)
	return httprate.CanonicalizeIP(ip), err
}
