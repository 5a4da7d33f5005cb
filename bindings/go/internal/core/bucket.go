package core

import (
	"sync/atomic"
	"unsafe"

	"example.com/pawl/internal/abi"
)

// Bucket is a token bucket for package rate, which has its own clock and needs the core's whole range of
// periods. So its methods take the core's own numbers, and most are thin enough to inline.
type Bucket struct {
	limiter abi.Limiter
	word    *uint64
}

// BucketQuota has a Limit, a PeriodNs and a Burst.
type BucketQuota = abi.Quota

// The statuses that package rate acts on.
const (
	OK         Status = abi.OK
	Limited    Status = abi.Limited
	Never      Status = abi.Never
	OutOfRange Status = abi.ErrRange
)

// IsValid says whether the core accepts quota.
func IsValid(quota *BucketQuota) bool { return abi.LimiterSize(quota) != 0 }

// Init makes b a full bucket.
func (b *Bucket) Init(quota *BucketQuota, now uint64) Status {
	status := abi.LimiterInit(&b.limiter, unsafe.Sizeof(b.limiter), quota, now) // A bucket needs no more than the struct.
	b.word = abi.LimiterStateWord(&b.limiter)
	return status
}

// Version returns the bucket's version.
func (b *Bucket) Version() Version { return Version{b.word, atomic.LoadUint64(b.word)} }

// TryAcquire takes n if it is there at now.
func (b *Bucket) TryAcquire(n, now uint64) Status {
	return abi.LimiterTryAcquire(&b.limiter, n, now, nil)
}

// Allow takes n if it is there, and never refuses because its reading of clock went stale.
func (b *Bucket) Allow(n uint64, clock func() uint64) bool {
	var d abi.Decision
	try := func(now uint64) Status { return abi.LimiterTryAcquire(&b.limiter, n, now, &d) }
	version := b.Version()
	now := clock()
	status := try(now)
	return status == OK || status == Limited && recheck(&version, now, clock, &d, try) == OK
}

// Reserve books the earliest slot for n.
func (b *Bucket) Reserve(n, maxWait, now uint64, receipt *Receipt) Status {
	return abi.LimiterReserve(&b.limiter, n, maxWait, now, receipt, nil)
}

// Cancel is [State.Cancel].
func (b *Bucket) Cancel(receipt Receipt, now uint64) bool {
	return abi.LimiterCancel(&b.limiter, &receipt, now) == OK
}

// Refund gives back n.
func (b *Bucket) Refund(n, now uint64) Status { return abi.LimiterRefund(&b.limiter, n, now, now) }

// Balance reads the exact balance, or returns false if now is out of range.
func (b *Bucket) Balance(now uint64) (Balance, bool) {
	var balance abi.Balance
	status := abi.LimiterBalance(&b.limiter, now, &balance)
	return Balance(balance), status == OK
}

// SetQuota changes the quota. Calls to it must take turns.
func (b *Bucket) SetQuota(quota *BucketQuota, clock func() uint64) Status {
	var progress uintptr
	return inSlices(clock, &progress, func(now uint64) Status {
		return abi.LimiterSetQuotaSlice(&b.limiter, quota, now, &progress)
	})
}
