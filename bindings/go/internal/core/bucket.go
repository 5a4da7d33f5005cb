package core

import (
	"math"
	"sync/atomic"
	"time"
	"unsafe"

	"example.com/pawl/internal/abi"
)

// Bucket is a token bucket for package rate, which needs the core's whole range of periods and times.
// So its methods take the core's own numbers. Where one takes a *time.Time, nil means now.
type Bucket struct {
	limiter abi.Limiter
	word    *uint64
	epoch   time.Time
}

// The statuses that package rate acts on.
const (
	OK         Status = abi.OK
	Limited    Status = abi.Limited
	Never      Status = abi.Never
	OutOfRange Status = abi.ErrRange
)

const (
	epochNs   = 1 << 63        // The middle of the core's range, so that any Duration from the epoch has a place.
	EndOfTime = math.MaxUint64 // Any time too late for a Duration.
)

// IsValid says whether the core accepts quota.
func IsValid(quota *Quota) bool { return abi.LimiterSize(quota) != 0 }

// NewBucket returns a bucket that is full at t. The quota must be valid.
func NewBucket(quota *Quota, t *time.Time) *Bucket {
	b := new(Bucket)
	if t != nil {
		b.epoch = *t
	} else {
		b.epoch = time.Now()
	}
	must(abi.LimiterInit(&b.limiter, unsafe.Sizeof(b.limiter), quota, epochNs)) // A bucket needs no more than the struct.
	b.word = abi.LimiterStateWord(&b.limiter)
	return b
}

func must(status Status) {
	if status != OK {
		panic(StatusText(status))
	}
}

// Now reads the clock. Unlike time.Now, time.Since does not read the wall clock too.
func (b *Bucket) Now() uint64 { return uint64(time.Since(b.epoch)) + epochNs }

// NsOf converts t to the core's time.
func (b *Bucket) NsOf(t time.Time) uint64 { return uint64(t.Sub(b.epoch)) + epochNs }

// At is NsOf, or Now.
func (b *Bucket) At(t *time.Time) uint64 {
	if t == nil {
		return b.Now()
	}
	return b.NsOf(*t)
}

// Until returns the time from now to deadline.
func (b *Bucket) Until(deadline time.Time, now uint64) time.Duration {
	if deadline == deadline.Round(0) || b.epoch == b.epoch.Round(0) {
		return time.Until(deadline) // Without two monotonic readings, the wall clock may have been set in between.
	}
	return deadline.Sub(b.epoch) - time.Duration(now-epochNs)
}

// Version returns the bucket's version.
func (b *Bucket) Version() Version { return Version{b.word, atomic.LoadUint64(b.word)} }

// TryAcquire takes n if it is there at now.
func (b *Bucket) TryAcquire(n, now uint64) Status {
	return abi.LimiterTryAcquire(&b.limiter, n, now, nil)
}

// Allow takes n if it is there, and never refuses because its reading of the clock went stale.
func (b *Bucket) Allow(n uint64) bool {
	var d abi.Decision
	try := func(now uint64) Status { return abi.LimiterTryAcquire(&b.limiter, n, now, &d) }
	version, now := b.Version(), b.Now()
	status := try(now)
	return status == OK || status == Limited && recheck(&version, now, b.Now, &d, try) == OK
}

// Reserve books the earliest slot for n.
func (b *Bucket) Reserve(n, maxWait, now uint64, receipt *Receipt) Status {
	return abi.LimiterReserve(&b.limiter, n, maxWait, now, receipt, nil)
}

// Cancel gives a booking back, and says whether it could.
func (b *Bucket) Cancel(receipt Receipt, now uint64) bool {
	return abi.LimiterCancel(&b.limiter, &receipt, now) == OK
}

// Refund gives back n.
func (b *Bucket) Refund(n, now uint64) Status { return abi.LimiterRefund(&b.limiter, n, now, now) }

// Tokens returns the balance, or false if now is past the core's range.
func (b *Bucket) Tokens(now uint64) (float64, bool) {
	var balance abi.Balance
	if abi.LimiterBalance(&b.limiter, now, &balance) != OK {
		return 0, false
	}
	// Dividing the whole part as an integer keeps a whole number of tokens exact.
	unit := int64(balance.TicksPerToken)
	return float64(balance.Ticks/unit) + float64(balance.Ticks%unit)/float64(unit), true
}

// SetQuota changes the quota, which must be valid. Calls to it must take turns.
func (b *Bucket) SetQuota(quota *Quota, clock func() uint64) {
	var progress uintptr
	must(inSlices(clock, &progress, func(now uint64) Status {
		return abi.LimiterSetQuotaSlice(&b.limiter, quota, now, &progress)
	}))
}
