package redislimit

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
	"time"

	"example.com/pawl"
	"example.com/pawl/internal/abi"
	"example.com/pawl/internal/convert"
	"github.com/redis/go-redis/v9"
)

const (
	// maxLosses is how often a call may find that others took what it came for, before that is its answer.
	maxLosses = 4
	// maxRedirects ends a chase between cluster nodes that disagree.
	maxRedirects = 8
)

type question struct {
	key    string
	n      int
	peek   bool
	bookBy int64 // If not 0, a bucket may book a slot up to this elapsed time.
}

type answer struct {
	decision pawl.Decision // After a refusal, RetryAfter is the wait with no booking.
	at       int64         // The elapsed time from which the waits count.
	delay    time.Duration // Until a booked slot.
	out      bool          // The server is out, and the error says why.
}

// ask answers q from memory if that refuses, and else from the server.
func (l *Limiter) ask(ctx context.Context, q question) (answer, error) {
	switch {
	case q.n < 0:
		return answer{}, pawl.ErrNegative
	case ctx.Err() != nil:
		return answer{}, ctx.Err()
	case l.client.life.Err() != nil:
		return answer{}, ErrClosed
	}
	key := l.exhausted.fingerprint(q.key)
	if !q.peek && q.bookBy == 0 {
		now := l.elapsed()
		if s := l.exhausted.find(key, now); s != nil {
			if decision, err := l.peekAt(s.count, q.n, now+s.offset); err != nil {
				return answer{decision: decision, at: now}, err
			}
		}
	}
	name, err := l.name(q.key)
	if err != nil {
		return answer{}, err
	}
	t := trip{limiter: l, request: request{name: name, deadline: time.Now().Add(l.timeout)}}
	deadline, hurried := ctx.Deadline()
	if hurried = hurried && deadline.Before(t.deadline); hurried {
		t.deadline = deadline
	}
	a, err := t.settle(ctx, q, key)
	if !a.out {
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
	case ctx.Err() != nil || hurried && !time.Now().Before(deadline):
		// That proves nothing, but if every caller is this hurried, only a probe can find an outage.
		l.watch(t.link, name)
		return answer{}, context.DeadlineExceeded
	}
	return a, l.markOut(t.link, name, err)
}

// isKeyFault says whether err is about one key's value, and so says nothing of the server.
func isKeyFault(err error) bool {
	var reply redis.Error
	return err == pawl.ErrDamaged || errors.As(err, &reply) && strings.Contains(reply.Error(), "WRONGTYPE")
}

// trip is one call's dealings with the servers.
type trip struct {
	request
	limiter   *Limiter
	link      *link
	redirects int
}

// settle asks until the server grants q or its count refuses it. The answer is out if a round trip failed.
func (t *trip) settle(ctx context.Context, q question, key fingerprint) (answer, error) {
	l := t.limiter
	if err := t.route(ctx); err != nil {
		return answer{out: true}, err
	}
	onlyReads := q.peek || q.n == 0
	seen := sighting{key: key} // Until the server says otherwise, the key is as new.
	var step abi.RemoteStep
	for losses, heard := 0, false; ; {
		if outage := t.link.outage.Load(); outage != nil {
			return answer{out: true}, *outage
		}
		at, offset := l.elapsed(), t.link.offset.Load()
		t.argument = [abi.RemoteRequestSize]byte{} // Reads the count and the clock.
		if !onlyReads && offset != unknownOffset {
			status := l.decide(seen.count, q, at, offset, &step)
			if status == abi.OK {
				t.argument = step.Request
			} else if heard {
				seen.offset = offset // So that the numbers agree with the verdict.
				return l.refuse(seen, q, at, status)
			}
		}

		bytes, err := t.link.node.send(ctx, t.request)
		if err != nil {
			if !t.reroute(err) {
				return answer{out: true}, err
			}
			seen.count, heard = 0, false
			continue
		}
		reply, err := readReply(bytes)
		if err != nil {
			return answer{out: true}, err
		}
		arrived := l.elapsed()
		seen.count, seen.asked, seen.offset = reply.Count, at, t.link.observe(reply.ServerNowNs, at, arrived)
		heard, t.whole = true, false

		switch {
		case onlyReads:
			decision, err := l.peekAt(seen.count, q.n, arrived+seen.offset)
			return answer{decision: decision, at: arrived}, err
		case reply.Result == abi.RemoteStored:
			l.decide(seen.count, q, at, offset, &step) // Only for the numbers: the server has decided.
			a := answer{decision: convert.Decision(&step.Decision), at: at, delay: convert.Duration(step.DelayNs)}
			if a.decision.Remaining < q.n {
				seen.count = step.Count
				l.exhausted.keep(seen)
			}
			return a, nil
		case reply.Result == abi.RemoteUnchanged:
			if losses++; losses >= maxLosses {
				if status := l.decide(seen.count, q, at, offset, &step); status != abi.OK {
					seen.offset = offset
					return l.refuse(seen, q, at, status)
				}
			}
		}
	}
}

func (l *Limiter) decide(count uint64, q question, at, offset int64, step *abi.RemoteStep) abi.Status {
	var maxWait uint64
	if q.bookBy != 0 {
		maxWait = uint64(max(q.bookBy-at, 0))
	}
	return abi.RemoteDecide(&l.remote, count, uint64(q.n), maxWait, uint64(at+offset), step)
}

// refuse reports status, and remembers the count if that is a refusal.
func (l *Limiter) refuse(seen sighting, q question, at int64, status abi.Status) (answer, error) {
	if status != abi.Limited && status != abi.Never {
		return answer{}, errorOf(status)
	}
	l.exhausted.keep(seen)
	decision, _ := l.peekAt(seen.count, q.n, at+seen.offset)
	return answer{decision: decision, at: at}, errorOf(status)
}

// route picks the server to ask first.
func (t *trip) route(ctx context.Context) error {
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
func (t *trip) reroute(err error) bool {
	if redis.HasErrorPrefix(err, "NOSCRIPT") && !t.whole {
		t.whole = true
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
