package redislimit

import (
	"context"
	"fmt"
	"sync"
	"time"

	"example.com/pawl"
	"example.com/pawl/remote"
)

// Limiter gives each key one quota across every process that uses the same servers, prefix and quota.
// It is safe for concurrent use.
//
// Only a nil error admits. After a context's error or [ErrUnavailable], the server may have taken the cost or not.
type Limiter struct {
	settings
	client   *Client
	prefix   string
	quota    pawl.Quota
	prepared *remote.Quota
	start    time.Time

	cache *countCache
	share *pawl.Table // Nil if it fails open or closed.
	home  *link       // To the only server, or to a cluster before its map is known.
	links sync.Map    // From a cluster's *node to its *link.
}

// NewLimiter returns a limiter of a token bucket or a fixed window, whose names on the server start with prefix.
// The prefix cannot hold '|', '{' or '}'. It needs no connection, so a process can start during an outage.
func (c *Client) NewLimiter(prefix string, quota pawl.Quota, options ...Option) (*Limiter, error) {
	if err := context.Cause(c.life); err != nil {
		return nil, err
	}
	s, err := settingsOf(prefix, options)
	if err != nil {
		return nil, err
	}
	l := &Limiter{settings: s, client: c, prefix: prefix, quota: quota, start: time.Now(), home: newLink(c.only)}
	if l.prepared, err = remote.Prepare(quota); err == pawl.ErrAlgorithm && quota.Unlimited {
		return nil, fmt.Errorf("redislimit: a server keeps no unlimited quota; use a limiter in this process, or none: %w", err)
	} else if err == pawl.ErrAlgorithm {
		return nil, fmt.Errorf("redislimit: a server keeps a token bucket or a fixed window, not a %v: %w", quota.Algorithm, err)
	} else if err != nil {
		return nil, err
	}
	if _, err := l.prepared.Name(prefix, ""); err != nil {
		return nil, err
	}
	if s.clock != nil {
		l.start = s.clock.Now()
	}
	if s.policy == failLocal {
		l.share, err = pawl.NewTable(shareOf(quota, s.fleetSize), pawl.WithKeys(shareKeys), pawl.WithClock(s.clock))
		if err != nil {
			return nil, err
		}
	}
	l.cache = newCountCache()
	return l, nil
}

// Quota returns the quota of each key.
func (l *Limiter) Quota() pawl.Quota { return l.quota }

// TryAcquire takes n from key if it is there, or refuses with [pawl.ErrLimited] or [pawl.ErrNever].
// Either way it says where the key stands.
//
// It returns by ctx's deadline or the limiter's timeout, whichever is first. A call that has a round trip to itself
// notices a cancellation only when that ends.
func (l *Limiter) TryAcquire(ctx context.Context, key string, n int) (pawl.Decision, error) {
	a, err := l.ask(ctx, request{key: key, n: n})
	if a.unavailable {
		return l.fallback(key, n, err, pawl.Key.TryAcquire)
	}
	return a.decision, err
}

// Peek answers as [Limiter.TryAcquire] would, taking nothing. It always asks the server.
func (l *Limiter) Peek(ctx context.Context, key string, n int) (pawl.Decision, error) {
	a, err := l.ask(ctx, request{key: key, n: n, peek: true})
	if a.unavailable {
		return l.fallback(key, n, err, pawl.Key.Peek)
	}
	return a.decision, err
}

// elapsed returns the nanoseconds since the limiter was made.
func (l *Limiter) elapsed() int64 {
	if l.clock == nil {
		return int64(time.Since(l.start))
	}
	return int64(l.clock.Now().Sub(l.start))
}
