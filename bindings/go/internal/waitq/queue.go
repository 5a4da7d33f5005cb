package waitq

import (
	"context"
	"sync/atomic"
	"time"
)

// queue is the waiters of one limiter, key or set of permits, oldest first. Its methods need its shard locked.
type queue struct {
	*Set
	shard       *shard
	key         string // The queue's own copy.
	first, last *waiter
	cost        int64 // Of all its waiters.
	held        int64 // Of those that are holding.
	knownToFit  int   // Until the next change, costs up to this can join with no call to the core.
	booking     booking
	// dueAt is when the next waiter's turn comes, or came. Charging it as of then, and not as of when the
	// timer fires, keeps the rate. Charging it any earlier would turn time behind others into a burst.
	dueAt        uint64
	timer        timer
	watchers     int    // Joint waits that want to know whether they have been passed here.
	newestServed uint64 // The highest ticket that has taken anything.
}

// waiter is one call's entry in a queue.
type waiter struct {
	ctx        context.Context
	n          int
	ticket     uint64
	since      uint64        // The time from which it has a right to a slot.
	pause      time.Duration // Before a joint waiter looks again.
	hasWasted  bool          // Whether a joint waiter has let a booking pass here. It gets no other, or it could waste any number.
	role       role
	queue      *queue // Nil while it is in none.
	prev, next *waiter
	ready      chan struct{}
	slot       uint64
	err        error
}

type role int8

const (
	plain   role = iota // The queue takes its cost for it, and then signals ready.
	joint               // The queue signals ready when it has room, and serves nobody behind it until it has looked.
	holding             // It waits in another queue, and those behind it here must leave room for its cost.
)

// tickets orders all waiters by arrival, so that a joint wait keeps its place in whichever queue it moves to.
var tickets atomic.Uint64

// nextTicket is the place of a call that does not wait.
func nextTicket() uint64 { return tickets.Load() + 1 }

// place returns the last waiter that came before ticket, and the cost of all that did. q may be nil.
// Most places are near one end, so it searches from both.
func (q *queue) place(ticket uint64) (prev *waiter, ahead int64) {
	if q == nil {
		return nil, 0
	}
	var behind int64
	for front, back := q.first, q.last; front != nil; front, back = front.next, back.prev {
		switch {
		case back.ticket < ticket:
			return back, q.cost - behind
		case front.ticket >= ticket:
			return front.prev, ahead
		}
		ahead, behind = ahead+int64(front.n), behind+int64(back.n)
	}
	return nil, 0
}

// costAhead returns what those before ticket have still to take from the core. q may be nil.
func (q *queue) costAhead(ticket uint64) int64 {
	if _, ahead := q.place(ticket); ahead > 0 {
		return q.unbooked(ahead)
	}
	return 0
}

// unbooked is the part of a cost at the front that the booking does not cover.
func (q *queue) unbooked(cost int64) int64 { return max(cost-int64(q.booking.n), 0) }

// noteServed records that ticket has taken something. q may be nil.
func (q *queue) noteServed(ticket uint64) {
	if q != nil {
		q.newestServed = max(q.newestServed, ticket)
	}
}

// insert puts w in its place. It says whether w may be the next to be served.
func (q *queue) insert(w *waiter) (mayBeNext bool) {
	w.prev, _ = q.place(w.ticket)
	if w.prev != nil {
		w.next, w.prev.next = w.prev.next, w
	} else {
		w.next, q.first = q.first, w
	}
	if w.next != nil {
		w.next.prev = w
	} else {
		q.last = w
	}
	w.queue = q
	q.count(w, int64(w.n))
	return w.mayBeNext()
}

// remove takes w out. It says whether w may have been the next to be served.
func (q *queue) remove(w *waiter) (mayBeNext bool) {
	if mayBeNext = w.mayBeNext(); w.prev != nil {
		w.prev.next = w.next
	} else {
		q.first = w.next
	}
	if w.next != nil {
		w.next.prev = w.prev
	} else {
		q.last = w.prev
	}
	w.queue, w.prev, w.next = nil, nil, nil
	q.count(w, -int64(w.n))
	return mayBeNext
}

func (q *queue) count(w *waiter, change int64) {
	if q.cost += change; w.role == holding {
		q.held += change
	}
}

func (w *waiter) mayBeNext() bool { return w.prev == nil || w.prev.role == holding }

func signal(ready chan<- struct{}) {
	select {
	case ready <- struct{}{}:
	default: // One is pending.
	}
}
