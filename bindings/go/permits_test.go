//go:build go1.25

package pawl

import (
	"math"
	"runtime"
	"testing"
	"unsafe"

	"example.com/pawl/internal/core"
	"example.com/pawl/internal/waitq"
)

func newPermits(t *testing.T, limit int) *Permits {
	t.Helper()
	p, err := NewPermits(limit)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

// Only the permit orders the writes, so under -race this fails unless the detector sees that order.
func TestOnePermitIsALock(t *testing.T) {
	p := newPermits(t, 1)
	total := 0
	together(4, func() {
		for range 5000 {
			for p.TryAcquire(1) != nil {
				runtime.Gosched()
			}
			total++
			if err := p.Release(1); err != nil {
				t.Error(err)
			}
		}
	})
	equal(t, total, 4*5000)
}

func TestPermitCountsDoNotWrap(t *testing.T) {
	p := newPermits(t, 2)
	is(t, p.TryAcquire(1), nil)
	is(t, second(NewPermits(-1)), ErrNegative)
	is(t, p.TryAcquire(-1), ErrNegative)
	is(t, p.Release(-1), ErrNegative)
	is(t, p.SetLimit(-1), ErrNegative)
	if wide := int64(math.MaxUint32 + 2); wide <= math.MaxInt { // A 32-bit int cannot wrap.
		wrapsToOne := int(wide)
		is(t, second(NewPermits(wrapsToOne)), ErrPermitLimit)
		is(t, p.TryAcquire(wrapsToOne), ErrNever)
		is(t, p.Release(wrapsToOne), ErrNotHeld)
		is(t, p.SetLimit(wrapsToOne), ErrPermitLimit)
	}
	u, _ := p.Usage()
	equal(t, u, Usage{Limit: 2, Held: 1, Remaining: 1})
}

func TestZeroPermits(t *testing.T) {
	var p Permits
	is(t, p.TryAcquire(0), ErrUninitialized)
	is(t, p.Release(0), ErrUninitialized)
	is(t, p.SetLimit(1), ErrUninitialized)
	is(t, second(p.Usage()), ErrUninitialized)
}

func TestPermitsDoNotAllocate(t *testing.T) {
	p := newPermits(t, 1)
	equal(t, testing.AllocsPerRun(100, func() {
		keptError = p.TryAcquire(1)
		keptError = p.TryAcquire(1)
		_, keptError = p.Usage()
		keptError = p.Release(1)
		keptError = p.Release(1)
	}), 0)
	is(t, keptError, ErrNotHeld)
}

// NewPermits relies on this to keep the count off the cache line that every call reads.
func TestPermitsFillThreeCacheLines(t *testing.T) {
	if math.MaxInt == math.MaxInt32 {
		t.Skip("the layout is for 64-bit ports")
	}
	equal(t, unsafe.Sizeof(Permits{})+unsafe.Sizeof(waitq.Set{})+unsafe.Sizeof(core.State{})+unsafe.Sizeof(core.PermitsMemory{}), 192)
}
