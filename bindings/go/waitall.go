package pawl

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"example.com/pawl/internal/convert"
)

// WaitAll takes every claim, or none, waiting until it can. It answers as [TryAcquireAll] does, and
// fails as [Limiter.WaitN] does, with the position of the claim that is the cause, or 0 if ctx ended.
//
// It takes its turn in the queue of every claim: first in those of its keys, and in the others only
// once the keys have room, so that a key over its limit does not hold up a limiter that all share.
// While it waits for permits it holds up no rate, which their holders may need in order to finish.
// It books nothing, so callers that do not wait can get ahead of it.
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
	defer p.leave(func(*seat) bool { return true })
	return p.wait()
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
	stage stage
	index int // Of the first claim on this queue.
}

// stage is the order in which a party joins its queues.
type stage int

const (
	keyRates stage = iota
	keyPermits
	sharedPermits
	sharedRates
)

func stageOf(c Claim) stage {
	switch s := c.budget.store; {
	case s == nil:
		return sharedPermits
	case s.table == nil:
		return sharedRates
	case s.algorithm == AlgorithmPermits:
		return keyPermits
	}
	return keyRates
}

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
			} else if !p.base.sameScale(l.timebase()) {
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
			p.seats = append(p.seats, &seat{waiter{ctx: p.ctx, n: c.n, ready: p.ready, servesItself: true}, l, key, stageOf(c), i})
		}
	}
	// What is hopeless in a queue that is joined later must fail now.
	admits := func(s *seat) error { return s.lane.queueOf(s.key).admits(p.ctx, s.n) }
	if index, err := p.eachSeat(sharedPermits, admits); err != nil {
		return index, err
	}
	return p.eachSeat(sharedRates, admits)
}

// eachSeat visits the seats of one stage, each with its lane locked, until one fails.
func (p *party) eachSeat(at stage, visit func(*seat) error) (int, error) {
	for _, s := range p.seats {
		if s.stage != at {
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

func (p *party) join(at stage) (int, error) {
	joining.Lock()
	defer joining.Unlock()
	return p.eachSeat(at, func(s *seat) error {
		if s.queue != nil {
			return nil
		}
		return s.lane.join(s.key, &s.waiter)
	})
}

func (p *party) wait() (int, Decision, error) {
	var timer alarm
	defer timer.clear()
	for p.ctx.Err() == nil {
		left, now := convert.TimeLeft(p.ctx), p.base.now()
		index, d, err := p.advance()
		if err != ErrLimited && err != errBehind {
			return index, d, err
		}
		blocked := stageOf(p.claims[index])
		forPermits := blocked == keyPermits || blocked == sharedPermits
		p.leave(func(s *seat) bool { return s.stage > blocked || forPermits && s.stage == keyRates })
		if err == ErrLimited {
			if outlasts(left, d.RetryAfter) {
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

// advance joins one stage after another for as long as it heads every queue and finds room, and then takes.
func (p *party) advance() (int, Decision, error) {
	for at := keyRates; ; at++ {
		if index, err := p.join(at); err != nil {
			return index, Decision{}, err
		}
		if index, err := p.eachSeat(at, (*seat).turn); err != nil {
			return index, Decision{}, err
		}
		if at == sharedRates {
			return takeAll(p.claims)
		}
		for _, s := range p.seats {
			if s.stage == at {
				if d, err := p.claims[s.index].peek(s.n); err != nil {
					return s.index, d, err
				}
			}
		}
	}
}

var errBehind = errors.New("pawl: another waiter is first")

// turn refuses unless s heads its queue.
func (s *seat) turn() error {
	if s.prev != nil {
		return errBehind
	}
	return nil
}

func (c Claim) peek(n int) (Decision, error) {
	if c.permits == nil {
		return c.budget.Peek(n)
	}
	usage, err := c.permits.Usage()
	// A cost over the limit goes on, for the core to refuse.
	if err == nil && n > usage.Remaining && n <= usage.Limit {
		return Decision{Remaining: usage.Remaining, RetryAfter: Forever, ResetAfter: Forever}, ErrLimited
	}
	return Decision{}, err
}

func (p *party) longestSleep() time.Duration {
	longest := Forever
	for _, s := range p.seats {
		longest = min(longest, s.lane.longestSleep())
	}
	return longest
}

func (p *party) leave(which func(*seat) bool) {
	for _, s := range p.seats {
		if which(s) {
			s.lane.leave(&s.waiter)
		}
	}
}
