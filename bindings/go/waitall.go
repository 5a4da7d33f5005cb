package pawl

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"
)

// WaitAll takes every claim, or none, waiting until it can. It answers as [TryAcquireAll] does, and
// fails as [Limiter.WaitN] does, with the position of the claim that is the cause, or 0 if ctx ended.
//
// It takes its turn in the queue of every claim: first in those of its keys, and in the others only
// once the keys have room, so that a key over its limit does not hold up a limiter that all share.
// It books nothing, so callers that do not wait can get ahead of it.
//
// While it waits for permits it holds up its other queues. So whoever holds those permits must not
// wait on the other limiters before releasing them, or each waits for the other until a context ends.
func WaitAll(ctx context.Context, claims ...Claim) (int, Decision, error) {
	if err := ctx.Err(); err != nil {
		return 0, Decision{}, err
	}
	if len(claims) > MaxClaims || !slices.ContainsFunc(claims, Claim.mayHaveQueue) {
		if index, d, err := TryAcquireAll(claims...); err != ErrLimited {
			return index, d, err
		}
	}
	p := party{ctx: ctx, ready: make(chan struct{}, 1)}
	if index, err := p.gather(claims); err != nil {
		return index, Decision{}, err
	}
	defer p.leave()
	if index, d, err := p.wait(true, p.peekKeys); err != nil {
		return index, d, err
	}
	return p.wait(false, func() (int, Decision, error) { return takeAll(p.claims) })
}

func (c Claim) mayHaveQueue() bool {
	if c.permits != nil {
		return c.n > 0 && c.permits.lane.waiting.Load() != 0
	}
	return c.n > 0 && c.budget.mayHaveQueue()
}

// party is one call of WaitAll that has to wait.
type party struct {
	ctx    context.Context
	claims []Claim // With keys of their own.
	seats  []*seat
	base   *timebase
	ready  chan struct{}
}

// seat is a party's place in one queue.
type seat struct {
	waiter
	lane  *lane
	key   string
	index int // Of the first claim on this queue.
}

func (s *seat) isKey() bool { return s.lane.store.orNone().table != nil }

// gather copies the claims, and makes one seat for each queue.
func (p *party) gather(claims []Claim) (int, error) {
	p.base = &noStore.base
	for i, c := range claims {
		var l *lane
		switch {
		case c.n < 0:
			return i, ErrNegative
		case c.permits != nil && c.permits.state != nil:
			l = &c.permits.lane.permits.lane // By way of its own pointer, so that the caller's keys do not escape.
		case c.budget.store != nil:
			l = c.budget.lane()
			if p.base == &noStore.base {
				p.base = l.timebase()
			} else if p.base.scale != l.timebase().scale {
				return i, ErrOtherClock
			}
		default:
			return i, ErrUninitialized
		}
		key := strings.Clone(c.budget.key)
		p.claims = append(p.claims, Claim{budget{l.store, key}, l.permits, c.n})
		if same := slices.IndexFunc(p.seats, func(s *seat) bool { return s.lane == l && s.key == key }); same >= 0 {
			s := p.seats[same]
			s.n += min(c.n, maxQueuedCost-min(s.n, maxQueuedCost))
		} else if c.n > 0 {
			p.seats = append(p.seats, &seat{waiter{ctx: p.ctx, n: c.n, ready: p.ready, servesItself: true}, l, key, i})
		}
	}
	// What is hopeless in a queue that is joined later must fail now.
	return p.eachSeat(false, func(s *seat) error { return s.lane.queueOf(s.key).admits(p.ctx, s.n) })
}

// eachSeat visits the seats of keys, or the others, each with its lane locked, until one fails.
func (p *party) eachSeat(keys bool, visit func(*seat) error) (int, error) {
	for _, s := range p.seats {
		if s.isKey() != keys {
			continue
		}
		s.lane.mu.Lock()
		err := visit(s)
		s.lane.mu.Unlock()
		if err != nil {
			return s.index, err
		}
	}
	return 0, nil
}

// joining puts any two parties in the same order in all their queues, so that neither waits for the other for ever.
var joining sync.Mutex

func (p *party) join(keys bool) (int, error) {
	joining.Lock()
	defer joining.Unlock()
	return p.eachSeat(keys, func(s *seat) error { return s.lane.join(s.key, &s.waiter) })
}

// wait joins the queues of keys, or the others, and once it heads them all repeats try for as long as that is refused.
func (p *party) wait(keys bool, try func() (int, Decision, error)) (int, Decision, error) {
	if index, err := p.join(keys); err != nil {
		return index, Decision{}, err
	}
	var timer alarm
	defer timer.clear()
	for p.ctx.Err() == nil {
		if _, behind := p.eachSeat(keys, (*seat).turn); behind == nil {
			now := p.base.now()
			index, d, err := try()
			if err != ErrLimited {
				return index, d, err
			}
			if outlasts(p.ctx, d.RetryAfter) {
				return index, d, ErrDeadline
			}
			ready := p.ready
			if !timer.set(p.base, now, min(d.RetryAfter, p.longestSleep()), func() { signal(ready) }) {
				continue
			}
		}
		select {
		case <-p.ready:
		case <-p.ctx.Done():
		}
	}
	return 0, Decision{}, p.ctx.Err()
}

// turn refuses unless s heads its queue.
func (s *seat) turn() error {
	if s.prev != nil {
		return ErrLimited
	}
	return nil
}

// peekKeys returns the answer of the first key that has no room.
func (p *party) peekKeys() (int, Decision, error) {
	for _, s := range p.seats {
		if s.isKey() {
			if d, err := p.claims[s.index].budget.Peek(s.n); err != nil {
				return s.index, d, err
			}
		}
	}
	return 0, Decision{}, nil
}

func (p *party) longestSleep() time.Duration {
	longest := Forever
	for _, s := range p.seats {
		longest = min(longest, s.lane.longestSleep())
	}
	return longest
}

func (p *party) leave() {
	for _, s := range p.seats {
		s.lane.leave(&s.waiter)
	}
}
