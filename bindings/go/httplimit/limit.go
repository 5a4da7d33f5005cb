package httplimit

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"example.com/pawl"
)

// Limit is one limit on requests. Pass any number of them to [New]. A rate refuses with 429, and a
// cap on requests in flight with 503. Its methods return a changed copy, which counts in the same state.
type Limit struct {
	// One of these four holds the state.
	limiter *pawl.Limiter
	permits *pawl.Permits
	table   *pawl.Table
	remote  Remote

	name       string
	key        KeyFunc
	cost       func(*http.Request) int
	overflow   *Limit
	rulesAlone bool
	hasCells   bool  // The table serves keys that find no room, so an overflow limit only adds to that.
	inFlight   bool  // What it grants is released when the handler ends.
	err        error // Of its constructor, for New to report.

	// Set if nobody else can reach the state to change its quota, to spare each request a lookup.
	fixedCapacity int
}

// KeyFunc names the budget that a request draws on. client is the default key, such as "192.0.2.1" or
// "2001:db8::/64". Any string is a key, so all requests with an empty one share a budget.
type KeyFunc func(r *http.Request, client string) string

// Remote is a keyed rate limiter outside this process. See [FromRemote].
type Remote interface {
	// TryAcquire takes n from key, or refuses with [pawl.ErrLimited] or [pawl.ErrNever].
	// Any other error is a fault. It must set its own deadline.
	TryAcquire(ctx context.Context, key string, n int) (pawl.Decision, error)
	// Quota returns the quota of each key.
	Quota() pawl.Quota
}

// PerClient gives each client the quota, in a table made with the options.
// With [pawl.PermitsPerKey] it caps each client's requests in flight.
func PerClient(quota pawl.Quota, options ...pawl.Option) Limit {
	table, err := pawl.NewTable(quota, options...)
	if err != nil {
		return Limit{err: err}
	}
	l := keyed(table, options)
	l.fixedCapacity = capacityOf(quota)
	return l
}

// PerKey is [PerClient] by a key of your own, such as a user or a route.
func PerKey(quota pawl.Quota, key KeyFunc, options ...pawl.Option) Limit {
	return PerClient(quota, options...).By(key)
}

// Global gives all requests one quota, in a limiter made with the options.
func Global(quota pawl.Quota, options ...pawl.Option) Limit {
	limiter, err := pawl.NewLimiter(quota, options...)
	return Limit{limiter: limiter, fixedCapacity: capacityOf(quota), err: err}
}

// InFlight lets n requests be in their handlers at once.
func InFlight(n int) Limit {
	permits, err := pawl.NewPermits(n)
	return Limit{permits: permits, inFlight: true, err: err}
}

// FromLimiter is [Global] on your limiter, which you can change in use or share between processes.
func FromLimiter(limiter *pawl.Limiter) Limit {
	if limiter == nil {
		return Limit{}
	}
	_, err := limiter.Quota()
	return Limit{limiter: limiter, err: err}
}

// FromPermits is [InFlight] on your permits.
func FromPermits(permits *pawl.Permits) Limit {
	if permits == nil {
		return Limit{}
	}
	_, err := permits.Usage()
	return Limit{permits: permits, inFlight: true, err: err}
}

// FromTable is [PerClient] on your table. A table of rules alone needs [Limit.Overflow], which
// then serves the keys that have no rule.
func FromTable(table *pawl.Table) Limit {
	if table == nil {
		return Limit{}
	}
	return keyed(table, nil)
}

// FromRemote is [PerClient] on a limiter outside this process. It is asked last, once every local limit
// has admitted the request, and its refusals are not queued. If it refuses or fails, the local limits
// get their costs back, as far as [pawl.Limiter.Refund] can; a Remote that was asked earlier does not.
func FromRemote(remote Remote) Limit {
	if remote != nil && remote.Quota().Algorithm == pawl.AlgorithmPermits {
		return Limit{err: errors.New("a Remote cannot hold permits, because it has no release")}
	}
	return Limit{remote: remote}
}

// keyed is the limit on table. One with no cells gets an overflow of one key's quota, on the clock that options give.
func keyed(table *pawl.Table, options []pawl.Option) Limit {
	quota, err := table.Quota()
	if err == pawl.ErrNoKey {
		return Limit{table: table, rulesAlone: true}
	} else if err != nil {
		return Limit{err: err}
	}
	if usage, err := table.Usage(); err != nil || usage.Cells != 0 {
		return Limit{table: table, hasCells: true, err: err}
	}
	inFlight := quota.Algorithm == pawl.AlgorithmPermits
	// A table of one key takes the same options and algorithms as the large one, which a Limiter does not.
	shared, err := pawl.NewTable(quota, append(slices.Clip(options), pawl.WithKeys(1), pawl.WithRules(0), pawl.WithOverflow(0))...)
	return Limit{table: table, inFlight: inFlight, overflow: &Limit{table: shared, inFlight: inFlight}, err: err}
}

// By keys the limit by key, in place of the client's address.
func (l Limit) By(key KeyFunc) Limit {
	l.key = key
	return l
}

// Cost makes each request take cost(r), in place of 1. A cost of 0 is exempt, and a negative one is a fault.
func (l Limit) Cost(cost func(r *http.Request) int) Limit {
	l.cost = cost
	return l
}

// Named gives the limit a name, for [Event.Limit].
func (l Limit) Named(name string) Limit {
	l.name = name
	return l
}

// Overflow sets a limit that new keys share while the table is full: one from [Global], [InFlight],
// [FromLimiter] or [FromPermits]. Each is still held to its own quota too, on the table's overflow cells.
//
// A table of permits has no cells, nor has one made with [pawl.WithOverflow] of 0. There this limit alone decides,
// and by default it is the quota that one key had at the start.
func (l Limit) Overflow(shared Limit) Limit {
	switch {
	case l.err != nil:
	case shared.err != nil:
		l.err = fmt.Errorf("its overflow: %w", shared.err)
	case l.table == nil:
		l.err = errors.New("only a table can have an overflow")
	case shared.limiter == nil && shared.permits == nil || shared.key != nil || shared.cost != nil:
		l.err = errors.New("an overflow is one shared limiter or set of permits, with no key or cost of its own")
	}
	l.overflow = &shared
	return l
}

func (l Limit) apply(m *Middleware) error {
	if err := l.check(); err != nil {
		return fmt.Errorf("limit %d: %w", len(m.local)+len(m.remote)+1, err)
	}
	if l.remote != nil {
		m.remote = append(m.remote, l)
	} else {
		m.local = append(m.local, l)
	}
	m.keyed = m.keyed || l.isKeyed()
	return nil
}

func (l *Limit) isKeyed() bool { return l.table != nil || l.remote != nil }

func (l *Limit) check() error {
	switch {
	case l.err != nil:
		return l.err
	case !l.isKeyed() && l.limiter == nil && l.permits == nil:
		return errors.New("its limiter is nil")
	case !l.isKeyed() && l.key != nil:
		return errors.New("it is global, so it takes no key")
	case l.rulesAlone && l.overflow == nil:
		return errors.New("a table of rules alone needs an Overflow for the keys that have no rule")
	}
	return nil
}
