package main

import (
	"net"
	"net/http"
	"net/http/httptest"
	"time"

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

// serve has a middleware limit clients by address, and set the three X-RateLimit headers.
// The handler only sets a status, so the time of a request is the time that the middleware adds.
func serve(p *plan, wrap func(http.Handler) http.Handler) loop {
	server := wrap(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusNoContent) }))
	requests := make([]*http.Request, len(p.keys))
	for i, address := range p.keys {
		requests[i] = httptest.NewRequest("GET", "/", nil)
		requests[i].RemoteAddr = address + ":40000"
	}
	run := func(first, n int) (admitted int) {
		w := &reply{header: http.Header{}}
		for i := range n {
			clear(w.header)
			w.status = 0
			server.ServeHTTP(w, requests[(first+i)%len(requests)])
			admitted += count(w.status == http.StatusNoContent && len(w.header) == 3)
		}
		return admitted
	}
	run(0, len(requests)) // Every client is known before the timing starts.
	return run
}

func pawlMiddleware(p *plan) loop {
	return serve(p, must(httplimit.New(httplimit.PerClient(p.quota()))).Wrap)
}

func httprateMiddleware(p *plan) loop {
	// The key is the one that pawl uses by default. httprate leaves it to its caller.
	return serve(p, httprate.LimitBy(p.limit, p.period, func(r *http.Request) (string, error) {
		ip, _, err := net.SplitHostPort(r.RemoteAddr)
		return httprate.CanonicalizeIP(ip), err
	}))
}

func ululeSubject(p *plan) loop {
	if text := p.text("-S"); p.op == "parse" {
		return p.each(func(string, time.Time) bool { return must(ulule.NewRateFromFormatted(text)).Limit == int64(p.limit) })
	}
	return serve(p, stdlib.NewMiddleware(ulule.New(memory.NewStore(), ulule.Rate{Limit: int64(p.limit), Period: p.period})).Handler)
}
