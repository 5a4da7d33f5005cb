package redislimit

import (
	"context"
	"fmt"
	"time"

	"example.com/pawl"
	"example.com/pawl/remote"
	"github.com/redis/go-redis/v9"
)

const (
	// probeEvery is the pause between probes of a server that is unavailable.
	probeEvery = 100 * time.Millisecond
	// shareKeys is how many keys can be busy at once in an outage before they overflow.
	shareKeys = 100_000
)

// shareOf returns one process's part of quota.
func shareOf(quota pawl.Quota, fleetSize int) pawl.Quota {
	part := func(whole int) int { return max(whole/fleetSize, min(whole, 1)) }
	quota.Queue = part(quota.Queue)
	if quota.Algorithm == pawl.AlgorithmTokenBucket {
		if quota.Burst == 0 {
			quota.Burst = quota.Limit
		}
		quota.Burst = part(quota.Burst)
		if quota.Period <= pawl.Forever/time.Duration(fleetSize) {
			quota.Period *= time.Duration(fleetSize) // Unlike a smaller limit, this needs no rounding.
			return quota
		}
	}
	quota.Limit = part(quota.Limit)
	return quota
}

// fallback answers in place of a server that is unavailable. It calls act if there is a local share.
func (l *Limiter) fallback(
	key string, n int, outage error, act func(pawl.Key, int) (pawl.Decision, error),
) (pawl.Decision, error) {
	if l.policy == failClosed {
		return pawl.Decision{}, outage
	}
	// A new key answers alike at any time, so this machine's will do, unless it is before the core's first.
	asNew, err := l.prepared.Peek(0, n, max(time.Now().UnixNano(), remote.Earliest))
	if err == pawl.ErrNever {
		return asNew, err
	}
	if l.policy == failOpen {
		return asNew, nil
	}
	decision, err := act(l.share.Key(key), n)
	if err == pawl.ErrNever { // Too much for the share, but not for the server when it is back.
		decision.RetryAfter, err = probeEvery, pawl.ErrLimited
	}
	return decision, err
}

// startOutage starts an outage of k unless there is one, and returns its error.
func (l *Limiter) startOutage(k *link, name string, cause error) error {
	// The cause is not wrapped: a server's timeout must not read as the end of the caller's context.
	err := fmt.Errorf("%w: %v", ErrUnavailable, cause)
	k.outage.CompareAndSwap(nil, &err)
	l.watch(k, name)
	return err
}

// watch has k probed until it serves, unless that is under way. The hook is called from there alone.
func (l *Limiter) watch(k *link, name string) {
	if !k.watched.CompareAndSwap(false, true) {
		return
	}
	go func() {
		if k.outage.Load() == nil {
			if err := l.probe(name); err != nil {
				_ = l.startOutage(k, name, err)
			}
		}
		if outage := k.outage.Load(); outage != nil && !l.awaitRecovery(k, name, *outage) {
			return
		}
		k.watched.Store(false)
		if k.outage.Load() != nil { // One began while this goroutine was still the watcher.
			l.watch(k, name)
		}
	}()
}

// awaitRecovery reports an outage, waits for its end, and reports that. It returns false if the client closes first.
func (l *Limiter) awaitRecovery(k *link, name string, outage error) bool {
	if l.client.life.Err() != nil {
		return false
	}
	var addr string
	if k.node != nil {
		addr = k.node.addr
	}
	l.hook(Event{Down: true, Addr: addr, Err: outage})
	for {
		l.client.remap() // A replica may have taken over.
		select {
		case <-l.client.life.Done():
			return false
		case <-time.After(probeEvery):
		}
		if l.probe(name) == nil {
			k.outage.Store(nil)
			l.hook(Event{Addr: addr})
			return true
		}
	}
}

// probe finds out whether name's present owner would run the script and store its result. It charges nothing.
func (l *Limiter) probe(name string) error {
	t := attempt{limiter: l, scriptCall: scriptCall{name: name, deadline: time.Now().Add(l.timeout)}}
	ctx, cancel := context.WithDeadline(l.client.life, t.deadline)
	defer cancel()
	owner, err := l.client.owner(ctx, name)
	if err != nil {
		return err
	}
	t.link = l.linkTo(owner)
	for {
		if _, err = t.link.node.send(ctx, t.scriptCall); err == nil || isKeyFault(err) {
			break
		}
		if !t.reroute(err) {
			return err
		}
	}
	// A replica or a full server still reads. A count of 0 is the same as none, so this write changes no answer.
	pipe := t.link.node.redis.Pipeline()
	if t.asking {
		pipe.Do(ctx, "asking")
	}
	pipe.Do(ctx, "set", name, "0", "px", 1, "nx")
	if _, err = pipe.Exec(ctx); err == redis.Nil {
		return nil
	}
	return err
}
