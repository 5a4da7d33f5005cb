package abi_test

import (
	"math/bits"
	"testing"
	"unsafe"

	"example.com/pawl/internal/abi"
)

// fill makes l a bucket that holds the tokens. The tests never advance its time, so it never refills.
func fill(l *abi.Limiter, tokens uint64) abi.Status {
	quota := abi.Quota{Algorithm: abi.TokenBucket, Limit: 997, PeriodNs: 1e9, Burst: tokens}
	return abi.LimiterInit(l, unsafe.Sizeof(*l), &quota, 0)
}

func TestNoArgumentEscapes(t *testing.T) {
	allocations := testing.AllocsPerRun(100, func() {
		var l abi.Limiter
		var d abi.Decision
		if fill(&l, 5) != abi.OK || abi.LimiterTryAcquire(&l, 2, 0, &d) != abi.OK || d.Remaining != 3 {
			t.Fatalf("taking 2 of 5 left %d", d.Remaining)
		}
	})
	// A 32-bit port has no 8-aligned room on its stacks, so there the limiter itself is on the heap.
	if allocations != 64/bits.UintSize-1 {
		t.Errorf("%v allocations through %s", allocations, abi.Transport)
	}
}

func TestNegativeStatusesAndReadOnlyDataArrive(t *testing.T) {
	null := abi.LimiterTryAcquire(nil, 1, 0, nil)
	if null >= 0 {
		t.Fatalf("a nil limiter gave status %d", null)
	}
	seen := map[string]bool{"": true}
	for _, status := range []abi.Status{abi.OK, abi.Limited, abi.Never, abi.ErrBusy, null} {
		text := abi.StatusText(status)
		if seen[text] {
			t.Errorf("status %d has no text of its own: %q", status, text)
		}
		seen[text] = true
	}
}

// BenchmarkCall measures the transport: the library does next to nothing.
func BenchmarkCall(b *testing.B) {
	for i := 0; i < b.N; i++ {
		if abi.LimiterTryAcquire(nil, 1, 0, nil) >= 0 {
			b.Fatal("a nil limiter was accepted")
		}
	}
}
