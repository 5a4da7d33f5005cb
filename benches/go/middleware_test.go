package benches

import (
	"net"
	"net/http"
	"net/http/httptest"

	"example.com/pawl"
	"example.com/pawl/httplimit"
	"github.com/go-chi/httprate"
	ulule "github.com/ulule/limiter/v3"
	"github.com/ulule/limiter/v3/drivers/middleware/stdlib"
	"github.com/ulule/limiter/v3/drivers/store/memory"
)

func (s suite) middleware() {
	clients := bucket.of(1_000_000).keyed(1000)
	for _, w := range []work{clients.clock(), clients.on(2).clock()} {
		s.time("serve", w, "pawl", func(r *run) loop {
			return r.serve(must(httplimit.New(httplimit.PerClient(pawl.TokenBucket(r.limit, ages)))).Wrap)
		})
		s.time("serve", w, "httprate", func(r *run) loop {
			// The key is the one that pawl uses by default. httprate leaves it to its caller.
			return r.serve(httprate.LimitBy(r.limit, ages, func(request *http.Request) (string, error) {
				ip, _, err := net.SplitHostPort(request.RemoteAddr)
				return httprate.CanonicalizeIP(ip), err
			}))
		})
		s.time("serve", w, "ulule", func(r *run) loop {
			limiter := ulule.New(memory.NewStore(), ulule.Rate{Limit: int64(r.limit), Period: ages})
			return r.serve(stdlib.NewMiddleware(limiter).Handler)
		})
	}
}

// reply is a ResponseWriter that does no work.
type reply struct {
	header http.Header
	status int
}

func (r *reply) Header() http.Header         { return r.header }
func (r *reply) WriteHeader(status int)      { r.status = status }
func (r *reply) Write(p []byte) (int, error) { return len(p), nil }

// serve has a middleware limit clients by address, and set the three X-RateLimit headers.
// The handler only sets a status, so the time of a request is the time that the middleware adds.
func (r *run) serve(wrap func(http.Handler) http.Handler) loop {
	server := wrap(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusNoContent) }))
	requests := make([]*http.Request, len(r.addresses))
	for i, address := range r.addresses {
		requests[i] = httptest.NewRequest("GET", "/", nil)
		requests[i].RemoteAddr = address + ":40000"
	}
	calls := func(first, n int) (admitted int) {
		w := &reply{header: http.Header{}}
		for i := range n {
			clear(w.header)
			w.status = 0
			server.ServeHTTP(w, requests[(first+i)%len(requests)])
			admitted += count(w.status == http.StatusNoContent && len(w.header) == 3)
		}
		return admitted
	}
	calls(0, len(requests)) // Every client is known before the timing starts.
	return calls
}
