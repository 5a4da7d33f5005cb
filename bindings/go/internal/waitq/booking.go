package waitq

import (
	"math"
	"time"

	"example.com/pawl/internal/core"
	"example.com/pawl/internal/timebase"
)

// booking is the slot that the first waiter of a bucket holds, so that no other caller can take its tokens.
// Those behind it book nothing, so they can leave at no cost.
type booking struct {
	held    bool
	receipt core.Receipt
	readyAt uint64     // The receipt's time, until a change moves it.
	quota   core.Quota // Under which readyAt was found.
}

// never is the time of a slot that does not come.
const never = math.MaxUint64

// tryBooking is try for a bucket.
func (q *queue) tryBooking(w *waiter, left time.Duration, now uint64) (time.Duration, error) {
	if !q.booking.held {
		// Book from when its turn came, and not from when the timer fired. Otherwise late timers would lower the rate.
		wait, err := q.book(w.n, left, min(max(w.since, q.lastSlot), now), now)
		if !q.booking.held {
			return wait, err
		}
	}
	readyAt := q.booking.readyAt
	if readyAt <= now {
		w.slot, q.lastSlot = readyAt, readyAt
		return 0, nil
	}
	switch wait := timebase.Duration(readyAt - now); {
	case readyAt == never:
		return 0, core.ErrNever
	case outlasts(left, wait):
		return 0, ErrDeadline
	default:
		return wait, nil
	}
}

// book books n as of the time from. If the core's own bound on debt refuses, it returns when to try again.
func (q *queue) book(n int, left time.Duration, from, now uint64) (time.Duration, error) {
	maxWait := max(left, 0)
	if maxWait != forever {
		maxWait = timebase.Duration(uint64(maxWait) + uint64(timebase.Duration(now-from)))
	}
	b := &q.booking
	refusal, err := q.state.Reserve(q.key, n, maxWait, q.at(from), &b.receipt)
	switch {
	case err == nil:
		if b.held, b.readyAt = true, b.receipt.ReadyAtNs; b.readyAt > now {
			b.quota, _ = q.state.Quota(q.key) // Without it, retime only waits longer.
		}
		return 0, nil
	case err != core.ErrLimited:
		return 0, err
	}
	if peeked, _ := q.state.Peek(q.key, n, q.at(now)); outlasts(left, peeked.RetryAfter) { // A fault shows at the next try.
		return 0, ErrDeadline
	}
	if from < now {
		return q.book(n, left, from+min(core.Nanos(refusal.RetryAfter), now-from), now)
	}
	return refusal.RetryAfter, nil
}

// unbook gives the booking back, if there is one and the core allows it.
func (q *queue) unbook() {
	if !q.booking.held {
		return
	}
	if now := q.now(); q.state.Cancel(q.key, q.booking.receipt, q.at(now)) == nil { // If not, retime moves it.
		q.booking, q.lastSlot = booking{}, now
	}
}

// giveUp ends the turn of a first waiter that the queue did not serve. The next booking starts from
// now. If it started from an earlier time, the waiters behind would all pass at once.
func (q *queue) giveUp() {
	if !q.state.IsBucket() {
		return
	}
	q.lastSlot = q.now()
	if receipt := q.booking.receipt; q.booking.held {
		// Nobody acted on the slot, so it can go back even if a late timer let its time pass.
		// If the core refuses, something is booked behind it, and its tokens are lost.
		_ = q.state.Cancel(q.key, receipt, q.at(min(q.lastSlot, receipt.ReadyAtNs)))
	}
}

// retime follows a change. A booking that could not be given back moves to when the bucket's debt is
// paid, by which time its tokens have surely come. Only another rate can move it later.
func (q *queue) retime() {
	b, now := &q.booking, q.now()
	if !b.held {
		q.lastSlot = now // The change gives no slots in the past.
		return
	}
	quota, quotaErr := q.state.Quota(q.key)
	_, debt, err := q.state.Forecast(q.key, 0, 0, q.at(now))
	fault := err != nil && err != core.ErrLimited && err != core.ErrNever
	if quotaErr != nil || fault || b.readyAt <= now {
		return
	}
	paidAt := now + min(core.Nanos(debt.RetryAfter), never-now)
	if paidAt < b.readyAt || quota.Limit != b.quota.Limit || quota.PeriodNs != b.quota.PeriodNs {
		b.readyAt, b.quota = paidAt, quota
	}
}
