package redislimit

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
	"time"

	"example.com/pawl"
	"example.com/pawl/remote"
	"github.com/redis/go-redis/v9"
)

const (
	// maxLostRaces is how often a call may find that others took what it came for, before that is its answer.
	maxLostRaces = 4
	// maxRedirects ends a chase between cluster nodes that disagree.
	maxRedirects = 8
)

// request is what one call wants of a key.
type request struct {
	key    string
	n      int
	peek   bool
	bookBy int64 // If not 0, a bucket may book a slot up to this elapsed time.
}

// answer is the outcome of a request.
type answer struct {
	decision    pawl.Decision // After a refusal, RetryAfter is the wait with no booking.
	at          int64         // The elapsed time from which the waits count.
	delay       time.Duration // Until a booked slot.
	unavailable bool          // The server did not answer, and the error says why.
}

// ask refuses r if the cached count does, and otherwise asks the server.
func (l *Limiter) ask(ctx context.Context, r request) (answer, error) {
	switch {
	case r.n < 0:
		return answer{}, pawl.ErrNegative
	case ctx.Err() != nil:
		return answer{}, ctx.Err()
	case l.client.life.Err() != nil:
		return answer{}, ErrClosed
	}
	key := l.cache.fingerprint(r.key)
	if !r.peek && r.bookBy == 0 {
		now := l.elapsed()
		if s := l.cache.find(key, now); s != nil {
			if decision, err := l.prepared.Peek(s.count, r.n, now+s.offset); err != nil {
				return answer{decision: decision, at: now}, err
			}
		}
	}
	name, err := l.prepared.Name(l.prefix, r.key)
	if err != nil {
		return answer{}, err
	}
	t := attempt{limiter: l, scriptCall: scriptCall{name: name, deadline: time.Now().Add(l.timeout)}}
	deadline, ctxEndsFirst := ctx.Deadline()
	if ctxEndsFirst = ctxEndsFirst && deadline.Before(t.deadline); ctxEndsFirst {
		t.deadline = deadline
	}
	a, err := t.run(ctx, r, key)
	if !a.unavailable {
		return a, err
	}

	switch {
	case l.client.life.Err() != nil:
		return answer{}, ErrClosed
	case errors.Is(err, ErrUnavailable):
		return a, err
	case isKeyFault(err):
		return answer{}, fmt.Errorf("redislimit: the server's value at %q is not a count: %w", name, err)
	case ctx.Err() == context.Canceled:
		return answer{}, ctx.Err()
	case ctx.Err() != nil || ctxEndsFirst && !time.Now().Before(deadline):
		// A short deadline proves no outage. But if every caller has one, only a probe can find an outage.
		l.watch(t.link, name)
		return answer{}, context.DeadlineExceeded
	}
	return a, l.startOutage(t.link, name, err)
}

// isKeyFault says whether err is about one key's value, and so says nothing of the server.
func isKeyFault(err error) bool {
	var reply redis.Error
	return err == pawl.ErrDamaged || errors.As(err, &reply) && strings.Contains(reply.Error(), "WRONGTYPE")
}

// attempt is one request's round trips, including those that follow a redirect or a lost race.
type attempt struct {
	scriptCall
	limiter   *Limiter
	link      *link
	redirects int
}

// run asks until the server grants r or its count refuses it. It is unavailable if a round trip fails.
func (t *attempt) run(ctx context.Context, r request, key fingerprint) (answer, error) {
	l := t.limiter
	if err := t.route(ctx); err != nil {
		return answer{unavailable: true}, err
	}
	onlyReads := r.peek || r.n == 0
	seen := cachedCount{key: key} // Until the server says otherwise, the key is as new.
	for lostRaces, answered := 0, false; ; {
		if outage := t.link.outage.Load(); outage != nil {
			return answer{unavailable: true}, *outage
		}
		at, offset := l.elapsed(), t.link.offset.Load()
		t.argument = remote.Request{} // Reads the count and the clock.
		if !onlyReads && offset != unknownOffset {
			if step, err := l.decide(seen.count, r, at, offset); err == nil {
				t.argument = step.Request
			} else if answered {
				seen.offset = offset // So that the numbers agree with the verdict.
				return l.refuse(seen, r, at, err)
			}
		}

		bytes, err := t.link.node.send(ctx, t.scriptCall)
		if err != nil {
			if !t.reroute(err) {
				return answer{unavailable: true}, err
			}
			seen.count, answered = 0, false
			continue
		}
		reply, err := remote.ReadReply(bytes)
		if err != nil {
			return answer{unavailable: true}, err
		}
		arrived := l.elapsed()
		seen.count, seen.asked, seen.offset = reply.Count, at, t.link.observe(reply.ServerNow, at, arrived)
		answered, t.withText = true, false

		switch {
		case onlyReads:
			decision, err := l.prepared.Peek(seen.count, r.n, arrived+seen.offset)
			return answer{decision: decision, at: arrived}, err
		case reply.Result == remote.Stored:
			step, _ := l.decide(seen.count, r, at, offset) // Only for the numbers: the server has decided.
			a := answer{decision: step.Decision, at: at, delay: step.Delay}
			if a.decision.Remaining < r.n {
				seen.count = step.Count
				l.cache.keep(seen)
			}
			return a, nil
		case reply.Result == remote.Unchanged:
			if lostRaces++; lostRaces >= maxLostRaces {
				if _, err := l.decide(seen.count, r, at, offset); err != nil {
					seen.offset = offset
					return l.refuse(seen, r, at, err)
				}
			}
		}
	}
}

func (l *Limiter) decide(count uint64, r request, at, offset int64) (remote.Step, error) {
	var maxWait time.Duration
	if r.bookBy != 0 {
		maxWait = time.Duration(max(r.bookBy-at, 0))
	}
	return l.prepared.Decide(count, r.n, maxWait, at+offset)
}

// refuse reports err, and caches the count if that is a refusal.
func (l *Limiter) refuse(seen cachedCount, r request, at int64, err error) (answer, error) {
	if err != pawl.ErrLimited && err != pawl.ErrNever {
		return answer{}, err
	}
	l.cache.keep(seen)
	decision, _ := l.prepared.Peek(seen.count, r.n, at+seen.offset)
	return answer{decision: decision, at: at}, err
}

// route picks the server to ask first.
func (t *attempt) route(ctx context.Context) error {
	l := t.limiter
	t.link = l.home
	if l.client.only != nil {
		return nil
	}
	if !l.client.mapped.Load() {
		if outage := l.home.outage.Load(); outage != nil {
			return *outage
		}
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadline(ctx, t.deadline)
		defer cancel()
	}
	owner, err := l.client.owner(ctx, t.name)
	if err == nil {
		t.link = l.linkTo(owner)
	}
	return err
}

// reroute prepares another try, if err is one of the three by which a server says that it did not run the script.
func (t *attempt) reroute(err error) bool {
	if redis.HasErrorPrefix(err, "NOSCRIPT") && !t.withText {
		t.withText = true
		return true
	}
	addr, moved := redis.IsMovedError(err)
	asking := false
	if !moved {
		addr, asking = redis.IsAskError(err)
	}
	c := t.limiter.client
	if !moved && !asking || c.cluster == nil || t.redirects == maxRedirects {
		return false
	}
	if moved {
		c.remap()
	}
	t.link, t.asking = t.limiter.linkTo(c.nodeAt(redirectAddr(addr, t.link.node.addr))), asking
	t.redirects++
	return true
}

// redirectAddr makes the address in a redirect one that can be dialled. A server puts no brackets around an IPv6
// host, and leaves the host out if it is that of from.
func redirectAddr(addr, from string) string {
	colon := strings.LastIndexByte(addr, ':')
	host, port := strings.Trim(addr[:max(colon, 0)], "[]"), addr[colon+1:]
	if host == "" {
		host, _, _ = net.SplitHostPort(from) // It has just been dialled.
	}
	return net.JoinHostPort(host, port)
}
