package waitq

import (
	"context"
	"slices"
	"strings"
	"time"

	"example.com/pawl/internal/core"
	"example.com/pawl/internal/timebase"
)

// A joint wait waits in one queue at a time, its blocker, at the place that its arrival gives it. When its turn comes
// there it looks at all its claims, and takes them if each has room behind the waiters that came before it. Otherwise
// it moves to the next blocker. Older waiters never wait for newer ones, so joint waits cannot deadlock.
// See [part.holdsFor] for what it holds back meanwhile.

// WaitAll takes every claim or none, waiting until it can.
func WaitAll(ctx context.Context, claims []core.Claim) (int, core.Decision, error) {
	if len(claims) > core.MaxClaims || !mayHaveQueue(claims) && !mayBeLate(claims) {
		if index, d, err := TryAcquireAll(claims); err != core.ErrLimited {
			return index, d, err
		}
	}
	j := jointWait{ctx: ctx, time: &timebase.Default, ready: make(chan struct{}, 1)}
	if index, err := j.prepare(claims); err != nil {
		return index, core.Decision{}, err
	}
	for {
		if index, d, err := j.step(); err != core.ErrLimited {
			return index, d, err
		}
		j.sleep()
	}
}

// sleep returns when it is time to look again.
//
// While it waits for permits, their holders may need the other permits that it holds back. So it holds those only
// for a while, and twice as long each time. That ends a deadlock soon, and still outlasts any holder in the end.
func (j *jointWait) sleep() {
	var impatient <-chan time.Time
	if j.holdsPermits {
		j.patience = max(2*j.patience, 10*time.Millisecond)
		timer := time.NewTimer(j.patience)
		defer timer.Stop()
		impatient = timer.C
	}
	select {
	case <-j.ready:
		j.relents = false
	case <-impatient:
		j.relents = true
	case <-j.ctx.Done():
	}
}

// jointWait is one call of WaitAll.
type jointWait struct {
	ctx     context.Context
	claims  []core.Claim // With keys of their own.
	parts   []part
	shards  []*shard
	time    *timebase.Base
	ready   chan struct{}
	began   uint64
	ticket  uint64 // 0 until the first step.
	blocker *part  // Nil until it has to wait.

	timesPassed int

	// See sleep.
	holdsPermits, relents bool
	patience              time.Duration
}

// part is what a joint wait wants of one limiter, key or set of permits.
type part struct {
	waiter
	*Set
	shard   *shard
	key     string
	n       int    // Its cost. That of its waiter can be more: see moveTo.
	index   int    // Of its first claim.
	watched *queue // From when it is first the blocker, until the wait ends.

	// What the latest look found.
	ahead    int64
	decision core.Decision
	isShort  bool
	isBooked bool // Its queue has a booking for it, whose time has come.
}

// prepare copies the claims, and makes one part for each queue.
func (j *jointWait) prepare(claims []core.Claim) (int, error) {
	j.claims, j.parts = make([]core.Claim, 0, len(claims)), make([]part, 0, len(claims))
	for i := range claims {
		c := core.Claim{State: Of(claims[i].State).State(), Key: strings.Clone(claims[i].Key), N: claims[i].N}
		switch {
		case c.N < 0:
			return i, core.ErrNegative
		case c.State == nil:
			return i, core.ErrUninitialized
		case !onClock(&j.time, c.State):
			return i, core.ErrOtherClock
		}
		j.claims = append(j.claims, c)
	}
	for i, c := range j.claims {
		if s := Of(c.State); c.N > 0 && j.partOf(i) == nil {
			n, sh := costOn(j.claims, i), s.shardOf(c.Key)
			j.parts = append(j.parts, part{waiter: waiter{ctx: j.ctx, n: n, ready: j.ready}, n: n, Set: s, shard: sh, key: c.Key, index: i})
			j.shards = append(j.shards, sh)
		}
	}
	return 0, nil
}

// onClock says whether state can be claimed on the clock *base. The first that has a clock replaces the default.
func onClock(base **timebase.Base, state *core.State) bool {
	if state.HasClock() && *base == &timebase.Default {
		*base = &state.Time
	}
	return !state.HasClock() || (*base).SameScale(&state.Time)
}

// partOf returns the part that has claim i, or nil.
func (j *jointWait) partOf(i int) *part {
	for k := range j.parts {
		if p := &j.parts[k]; p.state == j.claims[i].State && p.key == j.claims[i].Key {
			return p
		}
	}
	return nil
}

// step takes the claims, or fails, or gets in line and returns ErrLimited.
func (j *jointWait) step() (index int, d core.Decision, err error) {
	j.shards = lock(j.shards)
	defer unlock(j.shards)
	defer func() { // Also if a clock panics.
		if err != core.ErrLimited {
			j.leave()
		}
		for i := range j.parts {
			if q := j.parts[i].existingQueue(); q != nil {
				q.serve()
			}
		}
	}()
	if err := j.ctx.Err(); err != nil {
		return 0, d, err
	}
	left, now := timebase.TimeLeft(j.ctx), j.time.Now()
	if j.ticket == 0 {
		j.ticket, j.began = tickets.Add(1), now
	}
	blocker, err := j.look(now)
	if err != nil {
		return blocker.index, blocker.decision, err
	}
	pacer, since := j.turnCame(now)
	if blocker == nil {
		if index, d, err = j.take(pacer, since, now); err != core.ErrLimited {
			return index, d, err
		}
		// It lost a race, or two of its claims draw on one budget. The queue's own look may not show that.
		blocker = j.partOf(index)
		blocker.decision, blocker.isShort = d, true
		if blocker.pause = d.RetryAfter; d.RetryAfter == forever {
			blocker.pause = permitsPollInterval
		}
	}
	if p, err := j.admit(blocker, left); err != nil {
		return p.index, p.decision, err
	}
	j.moveTo(blocker, since)
	return blocker.index, blocker.decision, core.ErrLimited
}

func (p *part) existingQueue() *queue { return p.shard.queues[p.key] }

// look asks each part, and returns the one to wait for, if any. After an error, that is the one at fault.
func (j *jointWait) look(now uint64) (blocker *part, err error) {
	for i := range j.parts {
		p := &j.parts[i]
		p.ticket, p.ahead = j.ticket, p.existingQueue().costAhead(j.ticket)
		p.isBooked = p == j.blocker && p.queue.booking.n >= p.n && p.queue.booking.readyAt <= now
		if p.isBooked && p.err == nil {
			p.isShort = false
			continue
		}
		p.decision, err = p.state.Peek(p.key, p.n, p.ahead, core.Now)
		if p.isShort = err == core.ErrLimited; err != nil && !p.isShort {
			return p, err
		}
		if p.err != nil { // Its queue has refused it.
			return p, p.err
		}
		if p.isShort && (blocker == nil || p.comesBefore(blocker)) {
			blocker = p
		}
	}
	return blocker, nil
}

// comesBefore orders the parts that are short. Keys come first, so that a key over its limit does not crowd a
// limiter that all keys share. Then come rates, and of those the longest wait.
func (p *part) comesBefore(other *part) bool {
	switch {
	case p.state.IsTable() != other.state.IsTable():
		return p.state.IsTable()
	case p.state.CountsPermits() != other.state.CountsPermits():
		return other.state.CountsPermits()
	}
	return p.decision.RetryAfter > other.decision.RetryAfter
}

// turnCame returns the time as of which to charge the buckets, and the one whose schedule that keeps, if any.
func (j *jointWait) turnCame(now uint64) (*part, uint64) {
	if p := j.blocker; p != nil && p.state.IsBucket() {
		return p, p.queue.turnCame(now)
	}
	for i := 0; j.blocker == nil && i < len(j.parts); i++ {
		if since, isLate := j.parts[i].shard.catchUp(j.parts[i].key, now); isLate {
			return &j.parts[i], since
		}
	}
	return nil, now
}

func (j *jointWait) take(pacer *part, since, now uint64) (int, core.Decision, error) {
	turn := core.Turn{Slot: since, Now: now}
	unpaid := j.claims
	if pacer != nil && pacer.isBooked {
		unpaid = slices.Clone(unpaid)
		for i := range unpaid {
			if j.partOf(i) == pacer {
				unpaid[i].N = 0
			}
		}
	}
	index, d, err := core.TryAcquireAll(unpaid, &turn)
	if err != nil {
		return index, d, err
	}
	for i := range j.parts {
		j.parts[i].existingQueue().noteServed(j.ticket)
	}
	if pacer != nil && pacer == j.blocker {
		if pacer.isBooked {
			pacer.queue.spendBooking(&pacer.waiter)
		} else {
			pacer.queue.grant(&pacer.waiter, turn.Slot)
		}
		pacer.shard.woke(pacer.key, j.began, turn.Slot, now)
	} else if pacer != nil {
		pacer.shard.lateness.lastSlot.Store(turn.Slot)
	}
	if p := j.partOf(index); p != nil {
		d = less(d, p.ahead)
	}
	return index, d, nil
}

// admit says why the wait would be in vain, and for which part, if that is clear already.
func (j *jointWait) admit(blocker *part, left time.Duration) (*part, error) {
	if left <= 0 { // It answers as TryAcquireAll would, with the longest wait.
		for i := range j.parts {
			if p := &j.parts[i]; p.isShort && p.decision.RetryAfter > blocker.decision.RetryAfter {
				blocker = p
			}
		}
		return blocker, ErrDeadline
	}
	for i := range j.parts {
		if p := &j.parts[i]; p.isShort && p.queue == nil {
			p.role, p.waiter.n = joint, p.n
			if err := p.shard.open(p.key).admit(&p.waiter, left); err != nil {
				return p, err
			}
		}
	}
	return nil, nil
}

// moveTo makes blocker the queue in which it waits, with a right to a slot from since.
func (j *jointWait) moveTo(blocker *part, since uint64) {
	// Each time round, it is passed again unless it holds back the rest. Only the first in line does that, so
	// that one key's backlog holds back little.
	insists := blocker.watched != nil && blocker.watched.newestServed > j.ticket && blocker.ahead == 0 && !j.relents
	if j.holdsPermits = false; insists {
		j.timesPassed++
	}
	// By now it would have got through, but that later calls are charged what it holds back. So it lets none pass.
	holdsAll := insists && j.timesPassed > 2*len(j.parts) && !blocker.state.CountsPermits()
	for i := range j.parts {
		p := &j.parts[i]
		if p.queue != nil {
			p.queue.remove(&p.waiter)
		}
		p.hasWasted = p.hasWasted || p.isBooked
		if p.role, p.waiter.n = holding, p.n; p == blocker {
			p.role, p.since = joint, since
		} else if holdsAll && !p.state.CountsPermits() && !p.isShort && !p.isBooked {
			quota, _ := p.state.Quota(p.key) // A fault comes again in the next look.
			p.waiter.n = max(p.n, core.Count(min(max(quota.Burst, quota.Limit), 1<<50)))
		} else if !p.holdsFor(blocker, insists) {
			continue
		} else if blocker.state.CountsPermits() {
			j.holdsPermits = true
		}
		p.shard.open(p.key).insert(&p.waiter)
	}
	if j.blocker = blocker; blocker.watched == nil {
		blocker.watched = blocker.queue
		blocker.watched.watchers++
	}
}

// holdsFor says whether to hold back the cost of p while waiting for blocker.
func (p *part) holdsFor(blocker *part, insists bool) bool {
	isRate := !p.state.CountsPermits()
	switch {
	case p.isShort || p.isBooked || int64(p.n) > maxQueuedCost-p.shard.open(p.key).cost:
		return false
	case blocker.state.CountsPermits(): // Their holders may need a rate in order to finish.
		return insists && !isRate
	case p.state.IsTable() && !blocker.state.IsTable(): // So a key has no more in a shared queue than it has room for.
		return true
	}
	// A rate that would soon give the cost again is better waited for again. So the slowest is held, and the wait ends.
	return insists && (!isRate || blocker.decision.RetryAfter.Seconds() <= 2*p.refillSeconds())
}

// refillSeconds is about how long a rate takes to give the cost of p.
func (p *part) refillSeconds() float64 {
	quota, _ := p.state.Quota(p.key) // A fault comes again in the next look.
	if p.state.IsBucket() {
		return refillSeconds(&quota, p.n)
	}
	return float64(quota.PeriodNs) / 1e9
}

func (j *jointWait) leave() {
	for i := range j.parts {
		p := &j.parts[i]
		if p.queue != nil {
			p.queue.remove(&p.waiter)
		}
		if p.watched != nil {
			p.watched.watchers--
		}
	}
}

func mayBeLate(claims []core.Claim) bool {
	return slices.ContainsFunc(claims, func(c core.Claim) bool { return Of(c.State).mayBeLate(c.Key) })
}
