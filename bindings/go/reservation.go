package pawl

import (
	"hash/maphash"
	"sync/atomic"
	"time"

	"example.com/pawl/internal/abi"
	"example.com/pawl/internal/convert"
)

// Reservation is tokens booked for a later time. Pass it by pointer: two copies could each be
// cancelled, so go vet reports a copy. The zero value is a refused reservation.
type Reservation struct {
	store     *store // Nil if refused.
	keyHash   uint64 // The key itself may be bytes that the caller goes on to reuse.
	booked    abi.Reservation
	decision  abi.Decision
	cancelled atomic.Bool // Also what makes go vet report copies.
}

var keySeed = maphash.MakeSeed()

// keyHash tells one key's reservations from another's.
func (b budget) keyHash() uint64 {
	if b.key == "" {
		return 0
	}
	return maphash.String(keySeed, b.key)
}

// Decision returns where the limiter stood after Reserve. If that refused, it says when to try again.
func (r *Reservation) Decision() Decision { return convert.Decision(&r.decision) }

// Delay returns how long to wait before acting, from the time of Reserve. It is [Forever] if that refused.
func (r *Reservation) Delay() time.Duration {
	if r.store == nil {
		return Forever
	}
	return convert.Duration(r.booked.DelayNs)
}

// ReadyAt returns the time at which the caller may act. It is centuries away if Reserve refused.
func (r *Reservation) ReadyAt() time.Time {
	if r.store == nil {
		return time.Now().Add(Forever)
	}
	return r.store.base.timeOf(r.booked.ReadyAtNs)
}
