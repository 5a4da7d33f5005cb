//go:build go1.25

package pawl

import (
	"context"
	"errors"
	"path/filepath"
	"runtime"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"example.com/pawl/internal/waitq"
)

func beginAll(t *testing.T, claims ...Claim) *call {
	return begin(t, func(ctx context.Context) error { return third(WaitAll(ctx, claims...)) })
}

func TestWaitAllTakesItsTurn(t *testing.T) {
	whenEmpty(t, tenASecond, func(t *testing.T, b target, _ func(Quota) error) {
		p := newPermits(t, 1)
		is(t, p.TryAcquire(1), nil)
		index, _, err := WaitAll(within(t, 50*ms), p.Claim(1), b.Claim(1))
		is(t, err, ErrDeadline)
		equal(t, index, 1)
		is(t, p.Release(1), nil)
		before, all, after := b.begin(t, 1), beginAll(t, b.Claim(4), p.Claim(1), b.Claim(4)), b.begin(t, 1)
		before.ends(t, 100*ms, nil)
		all.ends(t, 900*ms, nil)
		after.ends(t, time.Second, nil)
		is(t, p.TryAcquire(1), ErrLimited)
	})
}

func TestAKeyOverItsLimitDoesNotHoldUpOthers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		users, shared := newTable(t, TokenBucket(1, time.Hour), WithKeys(10)), newLimiter(t, tenASecond)
		users.Key("a").Allow()
		a := beginAll(t, users.Key("a").Claim(1), shared.Claim(1))
		beginAll(t, users.Key("b").Claim(1), shared.Claim(1)).ends(t, 0, nil)
		a.ends(t, time.Hour, nil)
	})
}

func TestPermitsWaitInOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPermits(t, 3)
		acquire := func(n int) *call { return begin(t, func(ctx context.Context) error { return p.Acquire(ctx, n) }) }
		acquire(2).ends(t, 0, nil)
		large, small, larger := acquire(3), acquire(1), acquire(3)
		acquire(4).ends(t, 0, ErrNever)
		time.Sleep(ms)
		is(t, p.Release(2), nil)
		large.ends(t, ms, nil)
		time.Sleep(ms)
		is(t, p.SetLimit(4), nil)
		small.ends(t, 2*ms, nil)
		is(t, p.SetLimit(2), nil)
		larger.ends(t, 2*ms, ErrNever)
		isIdle(t, waitq.Of(p.state))
	})
}

func TestNoWakeUpIsLost(t *testing.T) {
	p, other := newPermits(t, 1), newPermits(t, 1)
	k := newTable(t, PermitsPerKey(1), WithKeys(10)).Key("k")
	ctx, counts := within(t, time.Minute), [2]int{} // The race detector watches the counts.
	var callers atomic.Int32
	together(4, func() {
		claims := []Claim{p.Claim(1), k.Claim(1), other.Claim(1)}
		if callers.Add(1)%2 == 0 {
			claims[0], claims[2] = claims[2], claims[0]
		}
		for range 3000 {
			is(t, p.Acquire(ctx, 1), nil)
			counts[0]++
			runtime.Gosched()
			is(t, p.Release(1), nil)
			is(t, k.Wait(ctx), nil)
			counts[1]++
			is(t, k.Release(1), nil)
			is(t, third(WaitAll(ctx, claims...)), nil)
			counts[0]++
			counts[1]++
			is(t, p.Release(1), nil)
			is(t, k.Release(1), nil)
			is(t, other.Release(1), nil)
		}
	})
	equal(t, counts, [2]int{24000, 24000})
}

func TestAReleaseInAnotherMappingIsNoticed(t *testing.T) {
	path := filepath.Join(t.TempDir(), "permits")
	here, err := SharedPermits(path, 1)
	if errors.Is(err, errors.ErrUnsupported) {
		t.Skip(err)
	}
	is(t, err, nil)
	there, err := SharedPermits(path, 1)
	is(t, err, nil)
	is(t, there.TryAcquire(1), nil)
	time.AfterFunc(20*ms, func() { _ = there.Release(1) })
	is(t, here.Acquire(within(t, 10*time.Second), 1), nil)
}
