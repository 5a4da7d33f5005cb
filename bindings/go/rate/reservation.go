package rate

import (
	"context"
	"time"

	"example.com/pawl/internal/core"
)

// Reservation is a booking of tokens for a certain time.
type Reservation struct {
	ok      bool
	endless bool      // Its time never comes, and nothing was booked.
	under   *settings // Nil if the core has no booking.
	booking core.Receipt
	madeAt  time.Time // For a rate too high to count, if the caller gave a time.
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
	case r.under != nil:
		ready := r.booking.ReadyAtNs
		return time.Duration(min(ready-min(ready, r.under.bucket.At(t)), uint64(InfDuration)))
	case t != nil:
		return max(r.madeAt.Sub(*t), 0)
	default:
		return max(time.Until(r.madeAt), 0)
	}
}

// Cancel says that the holder will not act. The tokens go back as soon as every later reservation
// has been cancelled too, provided that their time has not passed and the rate and burst have not
// changed. A second Cancel does nothing.
func (r *Reservation) Cancel() { r.cancel(nil) }

// CancelAt is [Reservation.Cancel] at time t.
func (r *Reservation) CancelAt(t time.Time) { r.cancel(&t) }

func (r *Reservation) cancel(t *time.Time) {
	if s := r.under; s != nil {
		s.cancels.add(s.bucket, &r.booking, s.bucket.At(t))
	}
}

// sleep waits for the reservation's time, or cancels it if ctx ends first.
func (r *Reservation) sleep(ctx context.Context) error {
	if r.booking.DelayNs == 0 && !r.endless {
		return nil
	}
	timer := time.NewTimer(r.Delay())
	defer timer.Stop()
	select {
	case <-timer.C:
		return nil
	case <-ctx.Done():
		r.Cancel()
		return ctx.Err()
	}
}
