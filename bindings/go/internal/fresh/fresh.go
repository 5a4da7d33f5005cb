// Package fresh keeps a stale reading of the clock from doing harm.
//
// Another goroutine can commit with a later reading between our reading and our call. Seen from
// ours, its grant looks like debt: a bucket refuses too soon, and a new quota keeps debt that nobody
// owes. Windows charge a stale call to the newest time they know, so they need none of this.
package fresh

import (
	"sync/atomic"

	"example.com/pawl/internal/abi"
)

// Mark tells whether anything was granted since it was taken. The zero value cannot tell, and says yes.
type Mark struct {
	word *uint64
	seen uint64
}

// Word returns the word of limiter that changes with every grant.
func Word(limiter *abi.Limiter) *uint64 { return &limiter.Opaque[abi.LimiterMark] }

// MarkOf marks word, which may be nil. Take it before reading the clock.
func MarkOf(word *uint64) Mark {
	if word == nil {
		return Mark{}
	}
	return Mark{word, atomic.LoadUint64(word)}
}

// Moved says whether there may have been a grant.
func (m Mark) Moved() bool { return m.word == nil || atomic.LoadUint64(m.word) != m.seen }

// Reading is the time for a call.
type Reading struct {
	Now      uint64
	CanStale bool // False for a time that was supplied, and for all but a bucket.
	Mark     Mark // From just before Now.
}

// Renew is for a call at r.Now that was limited with d. It says whether to call again, at the new r.Now.
//
// The refusal stands if nothing was granted meanwhile. It also stands if its wait is not over at a
// second reading, and then what has passed comes off d.
func (r *Reading) Renew(clock func() uint64, d *abi.Decision) bool {
	if !r.Mark.Moved() {
		return false
	}
	r.Mark = MarkOf(r.Mark.word)
	later := max(clock(), r.Now)
	if elapsed := later - r.Now; elapsed < d.RetryAfterNs {
		d.RetryAfterNs, d.ResetAfterNs = shorten(d.RetryAfterNs, elapsed), shorten(d.ResetAfterNs, elapsed)
		return false
	}
	r.Now, *d = later, abi.Decision{} // A fault in the next call would leave d as it is.
	return true
}

func shorten(wait, elapsed uint64) uint64 {
	if wait == abi.Forever {
		return wait
	}
	return wait - min(wait, elapsed)
}

// Allow takes n from limiter at the present time.
func Allow(limiter *abi.Limiter, n uint64, clock func() uint64) bool {
	var d abi.Decision
	r := Reading{Mark: MarkOf(Word(limiter))}
	for r.Now = clock(); ; {
		status := abi.LimiterTryAcquire(limiter, n, r.Now, &d)
		if status != abi.Limited || !r.Renew(clock, &d) {
			return status == abi.OK
		}
	}
}

// SetQuota changes the quota of limiter at the present time.
func SetQuota(limiter *abi.Limiter, quota *abi.Quota, clock func() uint64) abi.Status {
	return Change(clock,
		func(now uint64) abi.Status { return abi.LimiterSetQuotaUnlessInDebt(limiter, quota, now) },
		func(now uint64) abi.Status { return abi.LimiterSetQuota(limiter, quota, now) })
}

// Change runs a setter at the present time. It has two forms, of which the first is limited by debt.
func Change(clock func() uint64, unlessInDebt, regardless func(now uint64) abi.Status) abi.Status {
	for range 2 { // Debt that is still there at a third reading is real.
		if status := unlessInDebt(clock()); status != abi.Limited {
			return status
		}
	}
	return regardless(clock())
}
