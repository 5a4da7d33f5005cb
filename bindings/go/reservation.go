package pawl

import (
	"sync/atomic"
	"time"

	"example.com/pawl/internal/core"
	"example.com/pawl/internal/timebase"
)

// Reservation is tokens booked for a later time. Pass it by pointer: two copies could each be
// cancelled, so go vet reports a copy. The zero value is a refused reservation.
type Reservation struct {
	booked    core.Reservation
	cancelled atomic.Bool // Also what makes go vet report copies.
}

// Decision returns where the limiter stood after Reserve. If that refused, it says when to try again.
func (r *Reservation) Decision() Decision { return r.booked.Decision() }

// Delay returns how long to wait before acting, from the time of Reserve. It is [Forever] if that refused.
func (r *Reservation) Delay() time.Duration {
	if r.booked.State == nil {
		return Forever
	}
	return timebase.Duration(r.booked.Receipt.DelayNs)
}

// ReadyAt returns the time at which the caller may act. It is centuries away if Reserve refused.
func (r *Reservation) ReadyAt() time.Time {
	if r.booked.State == nil {
		return time.Now().Add(Forever)
	}
	return r.booked.State.Time.TimeOf(r.booked.Receipt.ReadyAtNs)
}
