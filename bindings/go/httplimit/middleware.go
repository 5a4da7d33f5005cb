// Package httplimit limits HTTP requests: a [Middleware] for servers, and a RoundTripper for clients.
//
//	limit, err := httplimit.New(httplimit.PerClient(pawl.TokenBucket(100, time.Minute)))
//	...
//	http.ListenAndServe(address, limit.Wrap(mux))
//
// A request over a rate gets 429 with Retry-After, and one over a cap on requests in flight gets 503.
// A fault gets 500: only a dry run lets through what no limiter admitted.
//
// A client is the peer's address: IPv6 by /64, and IPv4-mapped addresses as IPv4. Behind a proxy, name it
// with [WithProxies], or all its clients share one budget.
package httplimit

import (
	"errors"
	"fmt"
	"net/http"
	"time"

	"example.com/pawl"
)

// usualLimits is how many limits a request can have before their bookkeeping leaves the stack.
const usualLimits = 4

// Middleware admits a request only if all its limits do. Make one with [New].
type Middleware struct {
	local, remote []Limit
	keyed         bool // Some limit needs the client's key.
	clients       clients
	queue         *queue
	bodyBuffer    int
	dryRun        bool
	isObserved    bool // The user reads events, so they are worth a second lookup.
	hook          func(*http.Request, Event)
	refuse        func(http.ResponseWriter, *http.Request, Event)
}

// New returns a middleware with the limits and options given, or an error that says what is wrong with one.
// The local limits are taken all or none, as by [pawl.TryAcquireAll], so put the most contended one last.
func New(options ...Option) (*Middleware, error) {
	m := &Middleware{clients: clients{ipv6Bits: 64}, bodyBuffer: 64 << 10, refuse: refuseInText}
	for _, option := range options {
		if option == nil {
			return nil, errors.New("httplimit: an option is nil")
		}
		if err := option.apply(m); err != nil {
			return nil, fmt.Errorf("httplimit: %w", err)
		}
	}
	if err := m.check(); err != nil {
		return nil, fmt.Errorf("httplimit: %w", err)
	}
	return m, nil
}

// Must returns m, or panics with err. It is for limits that are written in the source.
func Must(m *Middleware, err error) *Middleware {
	if err != nil {
		panic(err)
	}
	return m
}

// check finds, with costs of 0, what would otherwise fail every request, or every one that overflows.
func (m *Middleware) check() error {
	if len(m.local)+len(m.remote) == 0 {
		return errors.New("there is no limit")
	}
	shares := make([]share, len(m.local))
	for i := range m.local {
		shares[i] = share{limit: &m.local[i], state: &m.local[i]}
	}
	if _, _, err := pawl.TryAcquireAll(appendClaims(nil, shares)...); err == pawl.ErrOtherClock || err == pawl.ErrTooManyClaims {
		return err
	}
	for i := range m.local {
		if m.local[i].hasCells && m.local[i].overflow != nil {
			shares = append(shares, shares[i].inOverflow())
		} else {
			shares[i].divert(pawl.ErrFull)
		}
		switch _, _, err := pawl.TryAcquireAll(appendClaims(nil, shares)...); err {
		case pawl.ErrOtherClock:
			return fmt.Errorf("a table needs an Overflow on its own clock: %w", err)
		case pawl.ErrTooManyClaims:
			return fmt.Errorf("a table's Overflow counts as a limit too: %w", err)
		}
	}
	return nil
}

// Wrap returns next behind the limits. All handlers that one Middleware wraps share its budgets.
// m.Wrap is the func(http.Handler) http.Handler that routers take.
func (m *Middleware) Wrap(next http.Handler) http.Handler {
	if m.refuse == nil {
		panic("httplimit: the Middleware did not come from New")
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { m.serve(w, r, next) })
}

func (m *Middleware) serve(w http.ResponseWriter, r *http.Request, next http.Handler) {
	var client string
	if m.keyed {
		client = m.clients.key(r)
	}
	var room [usualLimits]share
	shares := appendShares(room[:0], m.local, r, client)

	var askedAt time.Time
	if m.remote != nil {
		askedAt = time.Now()
	}
	var v verdict
	if buffered := m.askLocal(w, r, shares, &v); buffered != r {
		// net/http removes an upload's temporary files only if they are on the request that it made.
		defer func(original *http.Request) { original.MultipartForm = buffered.MultipartForm }(r)
		r = buffered
	}
	if v.err == nil {
		defer m.release(r, shares)
		v.preferRate(shares)
		if m.remote != nil {
			if m.askRemote(r, client, &v); v.err != nil {
				refundRates(shares, askedAt.Add(v.waited))
			}
		}
		if v.err == nil {
			v.err = r.Context().Err() // The client may have gone just as its turn came.
		}
	}

	if !m.dryRun {
		v.setHeaders(w.Header())
	}
	if m.hook != nil {
		m.hook(r, m.event(r, &v))
	}
	if v.err == nil || m.dryRun {
		next.ServeHTTP(w, r)
	} else {
		m.refuse(w, r, m.event(r, &v))
	}
}

// askLocal takes all the shares or none. It returns the request to go on with, whose body may now be buffered.
func (m *Middleware) askLocal(w http.ResponseWriter, r *http.Request, shares []share, v *verdict) *http.Request {
	if v.err = r.Context().Err(); v.err != nil || len(shares) == 0 {
		return r
	}
	queues := m.queue != nil && !m.dryRun
	var room [usualLimits]pawl.Claim
	for { // Again whenever a share moves to its overflow.
		var i int
		var d pawl.Decision
		var err error
		if claims := appendClaims(room[:0], shares); queues {
			i, d, err = tryInTurn(claims)
		} else {
			i, d, err = pawl.TryAcquireAll(claims...)
		}
		if err != nil && shares[i].divert(err) {
			continue
		}
		v.set(shares[i], d, err)
		if queues && err == pawl.ErrLimited {
			return m.wait(w, r, shares, v)
		}
		return r
	}
}

// askRemote asks each Remote in turn, until one does not admit.
func (m *Middleware) askRemote(r *http.Request, client string, v *verdict) {
	var room [usualLimits]share
	for _, s := range appendShares(room[:0], m.remote, r, client) {
		if s.n < 0 {
			v.set(s, pawl.Decision{}, pawl.ErrNegative)
			return
		}
		d, err := s.state.remote.TryAcquire(r.Context(), s.key, s.n)
		if err != nil {
			v.set(s, d, err)
			return
		}
		v.keepTighter(s, d)
	}
}

func (m *Middleware) release(r *http.Request, shares []share) {
	for i := range shares {
		if s := &shares[i]; s.inFlight {
			if err := s.release(); err != nil && m.hook != nil {
				m.hook(r, m.event(r, &verdict{share: *s, err: err}))
			}
		}
	}
}
