package pawl

import (
	"sync/atomic"
	"time"

	"example.com/pawl/internal/abi"
)

// Reservation is tokens booked for a later time. Pass it by pointer: two copies could each be
// cancelled, so go vet reports a copy. The zero value is a refused reservation.
type Reservation struct {
	limiter   *Limiter // Nil if refused.
	booked    abi.Reservation
	cancelled atomic.Bool // Also what makes go vet report copies.
}

func reservationOf(l *Limiter, booked abi.Reservation, status abi.Status) (Reservation, error) {
	if status != abi.OK {
		return Reservation{}, errorOf(status)
	}
	return Reservation{limiter: l, booked: booked}, nil
}

// Delay returns how long to wait before acting, from the time of Reserve. It is [Forever] if that refused.
func (r *Reservation) Delay() time.Duration {
	if r.limiter == nil {
		return Forever
	}
	return durationOf(r.booked.DelayNs)
}

// ReadyAt returns the time at which the caller may act. It is centuries away if Reserve refused.
func (r *Reservation) ReadyAt() time.Time {
	if r.limiter == nil {
		return time.Now().Add(Forever)
	}
	return r.limiter.base.timeOf(r.booked.ReadyAtNs)
}

// cancelOnce lets one of any number of callers try to give the booking back.
func (r *Reservation) cancelOnce(cancel func(abi.Reservation) abi.Status) (bool, error) {
	if r.cancelled.Swap(true) {
		return false, nil
	}
	status := cancel(r.booked)
	if status == abi.OK || status == abi.Limited {
		return status == abi.OK, nil
	}
	r.cancelled.Store(false) // A fault changes nothing.
	return false, errorOf(status)
}
