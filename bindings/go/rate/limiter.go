package rate

import (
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
	// crowded says that somebody waits, or that cancelled tokens lie between live reservations.
	// Until then, a call that takes what is there needs no lock.
	crowded atomic.Bool
	mu      sync.Mutex // Held to book ahead, to cancel, to wait, and to change the settings.
	queue   *queue     // Nil while nobody waits.
}

func (lim *Limiter) unlock() {
	b := lim.load().bucket
	if crowded := lim.queue != nil || b != nil && b.Gaps() > 0; crowded != lim.crowded.Load() {
		lim.crowded.Store(crowded)
	}
	lim.mu.Unlock()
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
	if b := s.bucket; b != nil && !lim.crowded.Load() {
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
	if s := lim.load(); s.bucket != nil && 0 < n && n <= s.burst && !lim.crowded.Load() {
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
	if s := lim.load(); !s.fits(n) || !s.counted {
		return s.fits(n)
	}
	lim.mu.Lock()
	defer lim.unlock()
	var r Reservation
	status := lim.book(&r, t, n, 0)
	// A call with no lock may have made our reading stale.
	return status == core.OK || status == core.Limited && t == nil && lim.queue == nil && lim.load().bucket.Allow(uint64(n))
}

// book fills in r with the earliest slot for n behind all waiters, if that is at most maxWait away.
// A negative n is a refund. The limiter is locked.
func (lim *Limiter) book(r *Reservation, t *time.Time, n int, maxWait time.Duration) core.Status {
	if lim.serveIfOverdue(); n < 0 {
		lim.unbook()
		defer lim.serve()
	}
	request := core.Request{Ahead: lim.ahead(), MaxWaitNs: uint64(maxWait)}
	if maxWait > 0 {
		request.NoticeNs = uint64(notice)
	}
	return lim.bookAs(request, r, t, n)
}

// notice is how long a caller may take to see a delay and cancel. A cancelled slot that is nearer is left to
// come in, for whoever calls next: Cancel does nothing once a slot's time has passed.
const notice = time.Millisecond

func (lim *Limiter) bookAs(request core.Request, r *Reservation, t *time.Time, n int) core.Status {
	request.N = uint64(max(n, 0))
	for {
		s, now := lim.prepare(t, n)
		if !s.fits(n) || !s.counted {
			return r.uncounted(s.fits(n), t)
		}
		status := core.OK
		if n < 0 {
			status = s.bucket.Refund(-uint64(n), now)
		}
		if status == core.OK {
			status = s.bucket.Reserve(request, now, &r.booking)
		}
		if status != core.OutOfRange || !lim.renew(s, now) {
			r.ok, r.endless, r.lim, r.bucket = true, status != core.OK, lim, s.bucket
			return status
		}
	}
}

// prepare returns the settings. If n fits and is counted, they have a bucket, and now is its time for t.
// The limiter is locked.
func (lim *Limiter) prepare(t *time.Time, n int) (s *settings, now uint64) {
	if s = lim.load(); !s.counted || !s.fits(n) {
		return s, 0
	}
	if s.bucket != nil {
		if now = s.bucket.At(t); !s.outOfTime(now) {
			return s, now
		}
	}
	s = lim.start(s, t)
	return s, s.bucket.At(t)
}

// Reserve books one token, as [Limiter.ReserveN] does, now.
func (lim *Limiter) Reserve() *Reservation {
	r := new(Reservation) // This method inlines, so r can live on the caller's stack.
	lim.reserve(r, nil, 1)
	return r
}

// ReserveN books the earliest slot for n tokens from time t. Wait for its delay and then act, or
// else cancel it. It is not OK if n is over the burst.
func (lim *Limiter) ReserveN(t time.Time, n int) *Reservation {
	r := new(Reservation)
	lim.reserve(r, &t, n)
	return r
}

func (lim *Limiter) reserve(r *Reservation, t *time.Time, n int) {
	s := lim.load()
	if !s.fits(n) || !s.counted {
		r.uncounted(s.fits(n), t)
		return
	}
	if b := s.bucket; b != nil && n > 0 && !lim.crowded.Load() {
		now := b.At(t)
		if now != core.EndOfTime && b.ReserveNow(uint64(n), now, &r.booking) == core.OK {
			r.ok, r.lim, r.bucket = true, lim, b
			return
		}
		if t == nil && now != core.EndOfTime { // The reading may go stale: the slot is a fixed point in time.
			reading := b.TimeOf(now)
			t = &reading
		}
	}
	lim.mu.Lock()
	defer lim.unlock()
	lim.book(r, t, n, InfDuration)
}

// Tokens returns the balance now. It is negative while reservations or waiters are owed.
func (lim *Limiter) Tokens() float64 { return lim.tokens(nil) }

// TokensAt returns the balance at time t, and changes nothing.
func (lim *Limiter) TokensAt(t time.Time) float64 { return lim.tokens(&t) }

func (lim *Limiter) tokens(t *time.Time) float64 {
	lim.mu.Lock()
	defer lim.mu.Unlock()
	s := lim.load()
	if b := s.bucket; b != nil {
		if tokens, inRange := b.Tokens(b.At(t)); inRange {
			return tokens - float64(lim.ahead())
		}
	}
	return float64(s.burst)
}
