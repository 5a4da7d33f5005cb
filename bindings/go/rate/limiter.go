package rate

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"example.com/pawl/internal/core"
)

// Limiter is a token bucket that starts full. When tokens are short, Allow refuses, Reserve books
// them for later, and Wait sleeps until they are there.
//
// It is safe for concurrent use. The zero value has a rate and a burst of 0, and so refuses every event.
type Limiter struct {
	settings atomic.Pointer[settings] // Nil for the zero value.
	setting  sync.Mutex               // Held to change the core's quota.
}

// NewLimiter returns a full limiter that gains r tokens a second and saves up to b.
func NewLimiter(r Limit, b int) *Limiter {
	lim := new(Limiter)
	lim.settings.Store(newSettings(r, b))
	return lim
}

// Allow takes one token if it is there now.
func (lim *Limiter) Allow() bool {
	s := lim.load()
	if b := s.bucket; b != nil {
		version := b.Version()
		if now := b.Now(); now != core.EndOfTime {
			switch b.TryAcquire(1, now) {
			case core.OK:
				return true
			case core.Limited:
				return version.Changed() && b.Allow(1)
			}
		}
	}
	return lim.allow(nil, 1)
}

// AllowN takes n tokens if they are there at time t.
func (lim *Limiter) AllowN(t time.Time, n int) bool {
	if s := lim.load(); s.bucket != nil && 0 < n && n <= s.burst {
		if now := s.bucket.NsOf(t); now != core.EndOfTime {
			if status := s.bucket.TryAcquire(uint64(n), now); status != core.OutOfRange {
				return status == core.OK
			}
		}
	}
	at := t // Taking the address of t itself would keep it out of registers above.
	return lim.allow(&at, n)
}

// allow serves every case. Allow and AllowN try the usual one first.
func (lim *Limiter) allow(t *time.Time, n int) bool {
	for {
		s, now := lim.prepare(t, n)
		if !s.fits(n) || !s.counted {
			return s.fits(n)
		}
		var status core.Status
		if b := s.bucket; n < 0 {
			status = b.Refund(-uint64(n), now)
		} else if status = b.TryAcquire(uint64(n), now); status == core.Limited {
			return t == nil && b.Allow(uint64(n))
		}
		if status != core.OutOfRange || !lim.renew(s, t, now) {
			return status == core.OK
		}
	}
}

// prepare returns the settings. If n fits and is counted, they have a bucket, and now is its time for t.
func (lim *Limiter) prepare(t *time.Time, n int) (s *settings, now uint64) {
	for {
		if s = lim.load(); !s.counted || !s.fits(n) {
			return s, 0
		}
		if s.bucket == nil {
			lim.start(s, t)
		} else if now = s.bucket.At(t); !s.outOfTime(now) {
			return s, now
		} else {
			lim.renew(s, t, now)
		}
	}
}

// Reserve books one token, as [Limiter.ReserveN] does, now.
func (lim *Limiter) Reserve() *Reservation {
	r := new(Reservation) // This method inlines, so r can live on the caller's stack.
	lim.reserve(r, nil, 1, nil)
	return r
}

// ReserveN books the earliest slot for n tokens from time t. Wait for its delay and then act, or
// else cancel it. It is not OK if n is over the burst.
func (lim *Limiter) ReserveN(t time.Time, n int) *Reservation {
	r := new(Reservation)
	lim.reserve(r, &t, n, nil)
	return r
}

// reserve fills in r, which is OK only if its slot is not after the deadline, if there is one.
// It returns the settings that decided.
func (lim *Limiter) reserve(r *Reservation, t *time.Time, n int, deadline *time.Time) *settings {
	for {
		s, now := lim.prepare(t, n)
		if !s.fits(n) || !s.counted {
			if r.ok = s.fits(n); t != nil {
				r.madeAt = *t
			}
			return s
		}
		b, maxWait := s.bucket, InfDuration
		if deadline != nil {
			if maxWait = b.Until(*deadline, now); maxWait < 0 {
				return s
			}
		}
		if n < 0 {
			lim.allow(t, n)
		}
		// A stale now does no harm here: the slot and the deadline are both fixed points in time.
		status := b.Reserve(uint64(max(n, 0)), uint64(maxWait), now, &r.booking)
		switch {
		case status == core.OK:
			r.ok, r.under = true, s
		case status == core.OutOfRange && lim.renew(s, t, now), status == core.Never && lim.load() != s:
			n = max(n, 0) // A refund has been made already.
			continue
		default:
			r.ok, r.endless = deadline == nil, true
		}
		return s
	}
}

// Wait waits for one token, as [Limiter.WaitN] does.
func (lim *Limiter) Wait(ctx context.Context) (err error) { return lim.WaitN(ctx, 1) }

// WaitN books n tokens and sleeps until their time. It fails at once, taking nothing, if n is over
// the burst or that time is past the deadline of ctx. If ctx ends first, it cancels the booking
// and returns the error of ctx.
func (lim *Limiter) WaitN(ctx context.Context, n int) (err error) {
	s := lim.load()
	if !s.fits(n) {
		return errOverBurst(n, s)
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	var deadline *time.Time
	if d, ok := ctx.Deadline(); ok {
		deadline = &d
	}
	if b := s.bucket; b != nil && n > 0 {
		// Most calls need not wait, and taking is cheaper than booking.
		now := b.Now()
		inTime := now != core.EndOfTime && (deadline == nil || b.Until(*deadline, now) >= 0)
		if inTime && b.TryAcquire(uint64(n), now) == core.OK {
			return nil
		}
	}
	var r Reservation
	if s = lim.reserve(&r, nil, n, deadline); !s.fits(n) {
		return errOverBurst(n, s)
	}
	if !r.ok {
		return fmt.Errorf("rate: Wait(n=%d) would exceed context deadline", n)
	}
	return r.sleep(ctx)
}

// The texts of Wait's errors are the original's, because programs match on them.
func errOverBurst(n int, s *settings) error {
	return fmt.Errorf("rate: Wait(n=%d) exceeds limiter's burst %d", n, s.burst)
}

// Tokens returns the balance now. It is negative while reservations are owed.
func (lim *Limiter) Tokens() float64 { return lim.tokens(nil) }

// TokensAt returns the balance at time t, and changes nothing.
func (lim *Limiter) TokensAt(t time.Time) float64 { return lim.tokens(&t) }

func (lim *Limiter) tokens(t *time.Time) float64 {
	s := lim.load()
	if b := s.bucket; b != nil {
		if tokens, inRange := b.Tokens(b.At(t)); inRange {
			return tokens
		}
	}
	return float64(s.burst)
}
