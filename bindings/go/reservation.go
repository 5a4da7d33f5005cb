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
	state     *core.State // Nil if refused. The core knows a limiter by its address, which this keeps from being reused.
	keyHash   uint64      // The key itself may be bytes that the caller goes on to reuse.
	receipt   core.Receipt
	decision  Decision
	cancelled atomic.Bool // Also what makes go vet report copies.
}

// Decision returns where the limiter stood after Reserve. If that refused, it says when to try again.
func (r *Reservation) Decision() Decision { return r.decision }

// Delay returns how long to wait before acting, from the time of Reserve. It is [Forever] if that refused.
func (r *Reservation) Delay() time.Duration {
	if r.state == nil {
		return Forever
	}
	return timebase.Duration(r.receipt.DelayNs)
}

// ReadyAt returns the time at which the caller may act. It is centuries away if Reserve refused.
func (r *Reservation) ReadyAt() time.Time {
	if r.state == nil {
		return time.Now().Add(Forever)
	}
	return r.state.Time.TimeOf(r.receipt.ReadyAtNs)
}
