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
// Those from Reserve on must take turns.
type Bucket struct {
	limiter abi.Limiter
	word    *uint64
	epoch   time.Time
	gaps    []uint64 // The memory of an abi.Gaps. Nil until one is needed.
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

// TimeOf undoes NsOf.
func (b *Bucket) TimeOf(ns uint64) time.Time { return b.epoch.Add(time.Duration(ns - epochNs)) }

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

// ReserveNow books n if it is there at now. It is for when no tokens lie in gaps.
func (b *Bucket) ReserveNow(n, now uint64, receipt *Receipt) Status {
	return abi.GapsReserve(nil, 0, &b.limiter, &Request{N: n}, now, receipt)
}

// Refund gives back n.
func (b *Bucket) Refund(n, now uint64) Status { return abi.LimiterRefund(&b.limiter, n, now, now) }

// Request is a cost N, the cost Ahead of it, the longest wait, and how far away a gap must be if it is still to come.
type Request = abi.GapsRequest

// Reserve books the earliest slot that suits request, which may be a cancelled one.
// After Limited, the receipt's DelayNs is by how much that is too late.
func (b *Bucket) Reserve(request Request, now uint64, receipt *Receipt) Status {
	b.makeRoom()
	gaps, size := b.gapsMemory()
	return abi.GapsReserve(gaps, size, &b.limiter, &request, now, receipt)
}

// Cancel gives a booking back unless its time has passed, and says whether it did. Either way it spends the receipt.
func (b *Bucket) Cancel(receipt *Receipt, now uint64) bool {
	b.makeRoom()
	gaps, size := b.gapsMemory()
	return abi.GapsCancel(gaps, size, &b.limiter, receipt, now) == OK
}

// Gaps returns how many stretches of cancelled bookings lay between live ones, after the last call.
func (b *Bucket) Gaps() int { return int(abi.GapsCount(b.gapsMemory())) }

// MaxGaps bounds the gaps that a bucket remembers, at 16 bytes each.
const MaxGaps = 1 << 14

// makeRoom makes sure that one more gap fits, up to MaxGaps. Once a large memory is empty, it is let go.
func (b *Bucket) makeRoom() {
	const headerWords, fewest = int(unsafe.Sizeof(abi.Gaps{}) / 8), 2
	room, gaps := (len(b.gaps)-headerWords)/2, b.Gaps()
	if gaps >= room && room < MaxGaps || gaps == 0 && room > 32*fewest {
		memory := make([]uint64, headerWords+2*max(2*gaps, fewest))
		copy(memory, b.gaps)
		b.gaps = memory
	}
}

func (b *Bucket) gapsMemory() (*abi.Gaps, uintptr) {
	return (*abi.Gaps)(unsafe.Pointer(unsafe.SliceData(b.gaps))), uintptr(8 * len(b.gaps))
}

// Tokens returns the balance, cancelled bookings included, or false if now is past the core's range.
func (b *Bucket) Tokens(now uint64) (float64, bool) {
	var balance abi.Balance
	if gaps, size := b.gapsMemory(); abi.GapsBalance(gaps, size, &b.limiter, now, &balance) != OK {
		return 0, false
	}
	// Dividing the whole part as an integer keeps a whole number of tokens exact.
	unit := int64(balance.TicksPerToken)
	return float64(balance.Ticks/unit) + float64(balance.Ticks%unit)/float64(unit), true
}

// SetQuota changes the quota, which must be valid.
func (b *Bucket) SetQuota(quota *Quota, clock func() uint64) {
	if b.gaps != nil { // They must see where the bucket stands on both sides of the change.
		follow := func() { b.Reserve(Request{}, clock(), new(Receipt)) }
		follow()
		defer follow()
	}
	var progress uintptr
	must(inSlices(clock, &progress, func(now uint64) Status {
		return abi.LimiterSetQuotaSlice(&b.limiter, quota, now, &progress)
	}))
}
