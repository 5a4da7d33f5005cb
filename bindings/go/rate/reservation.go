package rate

import (
	"time"

	"example.com/pawl/internal/core"
)

// Reservation is a booking of tokens for a certain time.
type Reservation struct {
	ok      bool
	endless bool // Its time never comes, and nothing was booked.
	lim     *Limiter
	bucket  *core.Bucket // Nil if nothing was counted.
	booking core.Receipt
	madeAt  time.Time // For a rate too high to count, if the caller gave a time.
}

// uncounted fills in r for a cost that is over the burst, or a rate that is too high to count.
func (r *Reservation) uncounted(fits bool, t *time.Time) core.Status {
	if r.ok = fits; t != nil {
		r.madeAt = *t
	}
	if fits {
		return core.OK
	}
	return core.Never
}

// OK reports whether the limiter accepted the cost. If not, the delay is [InfDuration] and there
// is nothing to cancel.
func (r *Reservation) OK() bool { return r.ok }

// Delay returns how long to wait from now before acting. Zero means at once.
func (r *Reservation) Delay() time.Duration { return r.delay(nil) }

// DelayFrom is [Reservation.Delay] at time t.
func (r *Reservation) DelayFrom(t time.Time) time.Duration { return r.delay(&t) }

func (r *Reservation) delay(t *time.Time) time.Duration {
	switch {
	case !r.ok || r.endless:
		return InfDuration
	case r.bucket != nil:
		ready := r.booking.ReadyAtNs
		return time.Duration(min(ready-min(ready, r.bucket.At(t)), uint64(InfDuration)))
	case t != nil:
		return max(r.madeAt.Sub(*t), 0)
	default:
		return max(time.Until(r.madeAt), 0)
	}
}

// Cancel says that the holder will not act. Unless their time has passed, the tokens go to the waiters or to the
// next callers that they suit. A second Cancel does nothing.
func (r *Reservation) Cancel() { r.cancel(nil) }

// CancelAt is [Reservation.Cancel] at time t.
func (r *Reservation) CancelAt(t time.Time) { r.cancel(&t) }

func (r *Reservation) cancel(t *time.Time) {
	if r.bucket == nil || r.endless {
		return
	}
	now, lim := r.bucket.At(t), r.lim
	if now > r.booking.ReadyAtNs { // As after every deferred Cancel of a reservation that was acted on.
		return
	}
	lim.mu.Lock()
	defer lim.unlock()
	if lim.serveIfOverdue(); r.giveBack(now) {
		lim.unbook() // So that it moves up.
		lim.serve()
	}
}

// giveBack spends the booking, and says whether its tokens came back. The limiter is locked.
func (r *Reservation) giveBack(now uint64) bool {
	booking := r.booking // Others may be reading its time.
	r.booking.N = 0
	return r.bucket.Cancel(&booking, now)
}
