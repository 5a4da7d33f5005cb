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
	decision  Decision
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

func (b budget) newReservation(n int, maxWait time.Duration, now uint64) (r Reservation, err error) {
	if n < 0 || maxWait < 0 {
		return Reservation{}, ErrNegative
	}
	if r.decision, err = b.reserve(n, maxWait, now, &r.booked); err == nil {
		r.store, r.keyHash = b.store, b.keyHash()
	}
	return
}

func (b budget) cancelReservation(r *Reservation, now uint64) (bool, error) {
	switch {
	case r == nil || r.store == nil:
		return false, nil
	case r.store != b.store || r.keyHash != b.keyHash():
		return false, ErrOtherLimiter
	}
	return r.cancelOnce(func(booked abi.Reservation) error {
		return b.aheadOfQueue(func() error { return b.cancel(booked, now) })
	})
}

// Decision returns where the limiter stood after Reserve. If that refused, it says when to try again.
func (r *Reservation) Decision() Decision { return r.decision }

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

// cancelOnce lets one of any number of callers try to give the booking back.
func (r *Reservation) cancelOnce(cancel func(abi.Reservation) error) (bool, error) {
	if r.cancelled.Swap(true) {
		return false, nil
	}
	err := cancel(r.booked)
	if err == nil || err == ErrLimited {
		return err == nil, nil
	}
	r.cancelled.Store(false) // A fault changes nothing.
	return false, err
}
