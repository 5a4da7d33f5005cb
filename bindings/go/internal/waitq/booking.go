package waitq

import (
	"time"

	"example.com/pawl/internal/core"
	"example.com/pawl/internal/timebase"
)

// booking is a slot of a bucket that the queue has taken ahead, for whoever is first when it comes.
//
// Calls in this process stay behind the waiters, so a queue books only to keep its place before a reservation or
// another process. The core cannot take a booking back from the middle. So a queue has at most one, which outlasts
// its waiter: however many give up, they leave no more debt than that.
type booking struct {
	n       int // 0 if there is none.
	receipt core.Receipt
	readyAt uint64     // The receipt's time, until a change moves it.
	quota   core.Quota // Under which readyAt was found.
}

// waste is what a key's bookings have cost others, by coming when it had no waiter. Past a small share of its rate, it
// books nothing for a while. The keys of a shard share one, and the latest to waste has it.
type waste struct {
	keyHash   uint64
	paidAt    uint64 // When the waste so far is down to its share.
	booksFrom uint64 // When all but the latest is.
}

const wasteShare = 0.01

func (q *queue) noteWaste() {
	w, now := &q.shard.waste, q.now()
	if keyHash := Hash(q.key); w.keyHash != keyHash {
		*w = waste{keyHash: keyHash}
	}
	w.booksFrom = max(w.paidAt, now)
	if pause := refillSeconds(&q.booking.quota, q.booking.n) / wasteShare; pause > 0 { // Not so for NaN.
		w.paidAt = w.booksFrom + uint64(min(pause, time.Hour.Seconds())*1e9)
	}
}

// refillSeconds is about how long a bucket takes to give n.
func refillSeconds(quota *core.Quota, n int) float64 {
	return float64(quota.PeriodNs) / 1e9 * float64(n) / float64(quota.Limit)
}

// hasRivals says whether other processes could starve a waiter that books nothing.
func (q *queue) hasRivals(now uint64) bool {
	if !q.state.IsShared() || !q.state.IsBucket() {
		return false
	}
	overflows := false
	if q.state.IsTable() { // An overflow cell never gives a booking back.
		overflows, _ = q.state.Overflows(q.key, q.at(now)) // A fault comes again in the next call.
	}
	return !overflows
}

// book books n, unless there is a booking already, too many have been wasted, or the core refuses. It says whether it did.
func (q *queue) book(n int, now uint64) bool {
	b := &q.booking
	if w := &q.shard.waste; b.n > 0 || now < w.booksFrom && w.keyHash == Hash(q.key) {
		return false
	}
	quota, err := q.state.Quota(q.key)
	if err == nil {
		_, err = q.state.Reserve(q.key, n, forever, q.at(now), &b.receipt)
	}
	if err == nil {
		b.n, b.readyAt, b.quota = n, b.receipt.ReadyAtNs, quota
	}
	return err == nil
}

// bookingServes says whether a waiter for n should wait for the booking. If not, there is none any more.
func (q *queue) bookingServes(n int, now uint64) bool {
	b := &q.booking
	if b.n == 0 || b.n != n && q.unbook() {
		return false
	}
	if q.state.IsShared() {
		q.retime(now)
	}
	// One that is too small is waited out all the same, or bookings would pile up.
	if b.readyAt < q.dueAt || b.readyAt <= now && b.n < n {
		q.dropBooking()
	}
	return b.n > 0
}

// awaitBooking is try for a waiter that the booking serves.
func (q *queue) awaitBooking(w *waiter, now uint64) (time.Duration, error) {
	switch b := &q.booking; {
	case b.readyAt == never:
		return 0, core.ErrNever
	case b.readyAt > now:
		return min(timebase.Duration(b.readyAt-now), forever-1), nil
	case w.role == plain:
		q.spendBooking(w)
	}
	return 0, nil
}

func (q *queue) spendBooking(w *waiter) {
	b := &q.booking
	q.grant(w, b.readyAt)
	b.n, b.receipt.N = b.n-w.n, 0 // What is left can serve the next waiter, but cannot go back.
}

// unbook gives the booking back if the core allows it, and says whether the queue is now without one.
func (q *queue) unbook() bool {
	// Nobody has acted on it, so it can go back even if its time has passed.
	if b := &q.booking; b.n > 0 && q.state.Cancel(q.key, b.receipt, q.at(min(q.now(), b.receipt.ReadyAtNs))) == nil {
		b.n = 0
	}
	return q.booking.n == 0
}

func (q *queue) dropBooking() {
	if !q.unbook() {
		q.noteWaste()
	}
	q.booking.n = 0
}

// keepBooking is for a booking that has no waiter. If it cannot go back, it is kept until its time for whoever comes.
func (q *queue) keepBooking() bool {
	if q.unbook() {
		return false
	}
	now := q.now()
	if q.retime(now); q.booking.readyAt != never && q.sleep(now, timebase.Duration(max(q.booking.readyAt, now)-now)) {
		return true
	}
	q.dropBooking()
	return false
}

// retime moves the booking after a change. A fault leaves it as it is.
func (q *queue) retime(now uint64) {
	if b := &q.booking; b.n > 0 {
		_ = q.state.Retime(q.key, &b.quota, &b.readyAt, now)
	}
}
