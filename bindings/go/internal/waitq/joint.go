package waitq

import (
	"cmp"
	"context"
	"errors"
	"reflect"
	"slices"
	"strings"

	"example.com/pawl/internal/core"
	"example.com/pawl/internal/timebase"
)

// TryAcquireAll is the core's, and then wakes those whom it may have refused: a call that fails can
// hold permits for an instant, and a waiter for permits has no timer.
func TryAcquireAll(claims []core.Claim) (int, core.Decision, error) {
	index, d, err := core.TryAcquireAll(claims)
	for i := 0; err != nil && i < len(claims); i++ {
		if s := Of(claims[i].State); s.state.CountsPermits() {
			s.Wake(claims[i].Key)
		}
	}
	return index, d, err
}

// WaitAll waits until it is first in the queue of every claim and all have room, and then takes them together.
func WaitAll(ctx context.Context, claims []core.Claim) (int, core.Decision, error) {
	j := jointWait{ctx: ctx, time: &timebase.Default, ready: make(chan struct{}, 1)}
	if index, err := j.prepare(claims); err != nil {
		return index, core.Decision{}, err
	}
	defer j.leave(func(*jointWaiter) bool { return true })
	return j.wait()
}

// jointWait is one call of WaitAll.
type jointWait struct {
	ctx     context.Context
	claims  []core.Claim // With keys of their own.
	waiters []*jointWaiter
	time    *timebase.Base
	ready   chan struct{}
}

// jointWaiter is a joint wait's entry in one queue. Only that wait's goroutine has it join or leave.
type jointWaiter struct {
	waiter
	shard *shard
	key   string
	stage stage
	index int // Of the first claim on this queue.
}

// stage is the order in which a joint wait joins its queues. Keys come first, so that a key over its
// limit does not hold up a limiter that all keys share.
type stage int

const (
	keyRates stage = iota
	keyPermits
	lonePermits
	loneRates
)

func (s *Set) stage() stage {
	switch {
	case s.state.IsTable() && s.state.CountsPermits():
		return keyPermits
	case s.state.IsTable():
		return keyRates
	case s.state.CountsPermits():
		return lonePermits
	}
	return loneRates
}

// prepare copies the claims, and makes one waiter for each queue.
func (j *jointWait) prepare(claims []core.Claim) (int, error) {
	for i := range claims {
		s := Of(claims[i].State)
		c := core.Claim{State: s.State(), Key: strings.Clone(claims[i].Key), N: claims[i].N}
		switch {
		case c.N < 0:
			return i, core.ErrNegative
		case c.State == nil:
			return i, core.ErrUninitialized
		case c.State.HasClock() && j.time == &timebase.Default:
			j.time = &c.State.Time
		case c.State.HasClock() && !j.time.SameScale(&c.State.Time):
			return i, core.ErrOtherClock
		}
		j.claims = append(j.claims, c)
		sh := s.shardOf(c.Key)
		if same := slices.IndexFunc(j.waiters, func(w *jointWaiter) bool { return w.shard == sh && w.key == c.Key }); same >= 0 {
			w := j.waiters[same]
			w.n += min(c.N, maxQueuedCost-min(w.n, maxQueuedCost))
		} else if c.N > 0 {
			w := waiter{ctx: j.ctx, n: c.N, ready: j.ready, isJoint: true}
			j.waiters = append(j.waiters, &jointWaiter{w, sh, c.Key, s.stage(), i})
		}
	}
	// What is hopeless in a queue that is joined later must fail now.
	for at := lonePermits; at <= loneRates; at++ {
		if index, err := j.inStage(at, func(w *jointWaiter) error { return w.shard.queueOf(w.key).admit(j.ctx, w.n) }); err != nil {
			return index, err
		}
	}
	return 0, nil
}

// inStage visits the waiters of one stage until one fails, with all their shards locked.
//
// So any two joint waits join their common queues in the same order, and neither waits for the other for
// ever. The shards are locked in order of address, which never changes in Go's heap.
func (j *jointWait) inStage(at stage, visit func(*jointWaiter) error) (int, error) {
	shards := make([]*shard, 0, core.MaxClaims)
	for _, w := range j.waiters {
		if w.stage == at {
			shards = append(shards, w.shard)
		}
	}
	address := func(sh *shard) uintptr { return reflect.ValueOf(sh).Pointer() }
	slices.SortFunc(shards, func(a, b *shard) int { return cmp.Compare(address(a), address(b)) })
	shards = slices.Compact(shards)
	for _, sh := range shards {
		sh.mu.Lock()
	}
	defer func() {
		for _, sh := range shards {
			sh.mu.Unlock()
		}
	}()
	for _, w := range j.waiters {
		if w.stage == at {
			if err := visit(w); err != nil {
				return w.index, err
			}
		}
	}
	return 0, nil
}

var errBehind = errors.New("pawl: another waiter is first")

func (j *jointWait) wait() (int, core.Decision, error) {
	var t timer
	defer t.clear()
	for j.ctx.Err() == nil {
		left, now := timebase.TimeLeft(j.ctx), j.time.Now()
		index, d, err := j.advance()
		if err != core.ErrLimited && err != errBehind {
			return index, d, err
		}
		// While it waits for permits it holds up no rate, which their holders may need in order to finish.
		blocked := Of(j.claims[index].State)
		j.leave(func(w *jointWaiter) bool {
			return w.stage > blocked.stage() || blocked.state.CountsPermits() && w.stage == keyRates
		})
		if err == core.ErrLimited {
			if outlasts(left, d.RetryAfter) {
				return index, d, ErrDeadline
			}
			sleep, ready := d.RetryAfter, j.ready
			for _, w := range j.waiters {
				sleep = min(sleep, w.shard.set.longestSleep())
			}
			if !t.set(j.time, now, sleep, func() { signal(ready) }) {
				continue
			}
		}
		select {
		case <-j.ready:
		case <-j.ctx.Done():
		}
	}
	return 0, core.Decision{}, j.ctx.Err()
}

// advance joins one stage after another for as long as it is first in every queue and finds room, and then takes.
func (j *jointWait) advance() (int, core.Decision, error) {
	for at := keyRates; ; at++ {
		behind := -1
		index, err := j.inStage(at, func(w *jointWaiter) (err error) {
			if w.queue == nil {
				err = w.shard.queueOf(w.key).join(&w.waiter)
			}
			if w.prev != nil && behind < 0 {
				behind = w.index
			}
			return err
		})
		switch {
		case err != nil:
			return index, core.Decision{}, err
		case behind >= 0:
			return behind, core.Decision{}, errBehind
		case at == loneRates:
			return core.TryAcquireAll(j.claims) // Nobody needs waking: all other waiters are behind this one.
		}
		for _, w := range j.waiters {
			if w.stage == at {
				if d, err := w.shard.set.state.Peek(w.key, w.n, core.Now); err != nil {
					return w.index, d, err
				}
			}
		}
	}
}

func (j *jointWait) leave(which func(*jointWaiter) bool) {
	for _, w := range j.waiters {
		if which(w) {
			w.shard.leave(&w.waiter)
		}
	}
}
