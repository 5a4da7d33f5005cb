package pawl

import (
	"context"
	"strings"
	"sync"
	"sync/atomic"

	"example.com/pawl/internal/convert"
)

// tableLanes spreads a table's queues, so that one key's waiters seldom make another key take a lock.
const tableLanes = 64

// lane holds the queues of a limiter, of a set of permits, or of some keys of a table.
type lane struct {
	store   *store   // Nil for permits.
	permits *Permits // Nil for a limiter or a table.
	waiting atomic.Int32
	arrears arrears
	mu      sync.Mutex        // Guards the queues and their waiters.
	queues  map[string]*queue // Only those in which somebody waits.
}

// queue is the waiters of one limiter, key or set of permits, oldest first. It has no goroutine:
// whoever changes something, or its timer, serves it.
type queue struct {
	lane       *lane
	budget     budget // Zero for permits. The key is the queue's own copy.
	head, tail *waiter
	cost       int     // Of all its waiters.
	welcome    int     // Until the next change, costs up to this are possible, and the queue has no bound.
	booking    booking // The head's.
	lastSlot   uint64  // The next head books no earlier than this.
	alarm      alarm
}

// waiter is a place in a queue.
type waiter struct {
	ctx        context.Context
	n          int
	since      uint64 // The time from which it has a right to a slot.
	queue      *queue // Nil once it has left.
	prev, next *waiter
	// ready is signalled once it has been served. A waiter of WaitAll serves itself, and is
	// signalled whenever it is the head and should look again.
	ready        chan struct{}
	servesItself bool
	slot         uint64
	err          error
}

// lane must not be called on a zero value.
func (b budget) lane() *lane { return b.store.laneOf(b.keyHash()) }

// laneOf relies on the number of lanes being a power of two.
func (s *store) laneOf(keyHash uint64) *lane {
	lanes := s.self.lanes.Load()
	if lanes == nil {
		lanes = s.self.makeLanes()
	}
	return &(*lanes)[keyHash&uint64(len(*lanes)-1)]
}

// makeLanes waits for any setter. None gets here itself: it looks for a lane only if somebody waits in one.
func (s *store) makeLanes() *[]lane {
	s.setter.Lock()
	defer s.setter.Unlock()
	if s.lanes.Load() == nil {
		n := 1
		if s.table != nil {
			n = tableLanes
		}
		lanes := make([]lane, n)
		for i := range lanes {
			lanes[i].store = s
		}
		s.lanes.Store(&lanes)
	}
	return s.lanes.Load()
}

// mayHaveQueue is one load while nobody waits. It can be true for a key that only shares a lane with a queue.
func (b budget) mayHaveQueue() bool {
	return b.store.orNone().waiting.Load() != 0 && b.lane().waiting.Load() != 0
}

// count keeps the numbers that let everybody else skip the lock.
//
// A waiter counts itself and then asks the core; a releaser tells the core and then reads the
// count. So at least one of them sees the other.
func (l *lane) count(change int32) {
	if l.store != nil {
		l.store.waiting.Add(change)
	}
	l.waiting.Add(change)
	l.waiting.Load() // On arm64, this keeps the core's relaxed loads from passing the stores above.
}

// queueOf returns key's queue, or an empty one that is not yet in the lane. The lane is locked.
func (l *lane) queueOf(key string) *queue {
	if q := l.queues[key]; q != nil {
		return q
	}
	return &queue{lane: l, budget: budget{l.store, strings.Clone(key)}}
}

// join puts w at the back of key's queue, unless it is already clear that it would wait in vain.
// The lane is locked.
func (l *lane) join(key string, w *waiter) error {
	q := l.queueOf(key)
	if err := q.admits(w.ctx, w.n); err != nil {
		return err
	}
	if q.tail != nil {
		q.tail.next = w
	} else {
		if l.queues == nil {
			l.queues = map[string]*queue{}
		}
		l.queues[q.budget.key], q.head = q, w
	}
	w.queue, w.prev, q.tail = q, q.tail, w
	q.cost += w.n
	l.count(1)
	return nil
}

// remove takes w out, and with the last waiter the queue too. The lane is locked.
func (q *queue) remove(w *waiter) {
	if w.prev != nil {
		w.prev.next = w.next
	} else {
		q.head, q.booking = w.next, booking{}
	}
	if w.next != nil {
		w.next.prev = w.prev
	} else {
		q.tail = w.prev
	}
	w.queue, w.prev, w.next = nil, nil, nil
	q.cost -= w.n
	q.lane.count(-1)
	if q.head == nil {
		q.alarm.clear()
		if delete(q.lane.queues, q.budget.key); len(q.lane.queues) == 0 && q.budget.key != "" {
			q.lane.queues = nil // A map never shrinks.
		}
	}
}

// leave takes w out if it has not been served, and says whether it did.
func (l *lane) leave(w *waiter) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	q := w.queue
	if q == nil {
		return false
	}
	wasHead := q.head == w
	if wasHead {
		q.giveUp()
	}
	if q.remove(w); wasHead {
		q.serve()
	}
	return true
}

// serve answers waiters from the head until one has to wait, and sets the alarm for that one. The lane is locked.
func (q *queue) serve() {
	q.alarm.clear()
	for w := q.head; w != nil; w = q.head {
		if w.servesItself {
			signal(w.ready)
			return
		}
		base := q.lane.timebase()
		left, now := convert.TimeLeft(w.ctx), base.now()
		wait, err := q.try(w, left, now)
		if wait > 0 {
			if q.alarm.set(base, now, wait, q.ring) {
				return
			}
			continue
		}
		if w.err = err; err != nil {
			q.giveUp()
		}
		q.remove(w)
		signal(w.ready)
	}
}

// ring may come late, from an alarm that was cleared. Serving once too often is harmless.
func (q *queue) ring() {
	q.lane.mu.Lock()
	defer q.lane.mu.Unlock()
	q.serve()
}

func (l *lane) timebase() *timebase { return &l.store.orNone().base }

// wait queues for n, and returns the time of the slot that it got.
func (l *lane) wait(ctx context.Context, key string, n int, since uint64) (uint64, error) {
	w := &waiter{ctx: ctx, n: n, since: since, ready: make(chan struct{}, 1)}
	l.mu.Lock()
	err := l.join(key, w)
	if err == nil && w.prev == nil {
		w.queue.serve()
	}
	l.mu.Unlock()
	if err != nil {
		return 0, err
	}
	if done := ctx.Done(); done == nil {
		<-w.ready
	} else {
		select {
		case <-w.ready:
		case <-done:
			if l.leave(w) {
				return 0, ctx.Err()
			}
		}
	}
	return w.slot, w.err
}

func signal(ready chan<- struct{}) {
	select {
	case ready <- struct{}{}:
	default: // One is pending.
	}
}
