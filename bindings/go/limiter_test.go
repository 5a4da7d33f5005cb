//go:build go1.25

package pawl

import (
	"errors"
	"math"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

func newLimiter(t *testing.T, quota Quota, options ...Option) *Limiter {
	t.Helper()
	l, err := NewLimiter(quota, options...)
	if err != nil {
		t.Fatal(err)
	}
	return l
}

func equal[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}

func is(t *testing.T, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Errorf("got error %v, want %v", got, want)
	}
}

func second[T any](_ T, err error) error { return err }

func third[T, U any](_ T, _ U, err error) error { return err }

// together releases n goroutines at once, and waits for them.
func together(n int, work func()) {
	var group sync.WaitGroup
	start := make(chan struct{})
	for range n {
		group.Go(func() { <-start; work() })
	}
	close(start)
	group.Wait()
}

func TestExactCountWhileTheQuotaChanges(t *testing.T) {
	const burst = 50_000
	quota := TokenBucket(0, time.Second).WithBurst(burst)
	l := newLimiter(t, quota)
	var passed atomic.Int64
	together(8, func() {
		for i := range burst / 4 {
			if l.Allow() {
				passed.Add(1)
			}
			if i%16 == 0 {
				is(t, l.SetQuota(quota), nil)
			}
		}
	})
	equal(t, passed.Load(), burst)
}

func TestAFullBucketAdmitsItsWholeBurst(t *testing.T) {
	for range 2000 {
		l := newLimiter(t, TokenBucket(8, time.Hour))
		together(8, func() { equal(t, l.Allow(), true) })
		equal(t, l.Allow(), false)
	}
}

func TestCancelGivesBackOnce(t *testing.T) {
	l := newLimiter(t, TokenBucket(1, time.Hour))
	equal(t, l.Allow(), true)
	r, err := l.Reserve(1, Forever)
	is(t, err, nil)
	is(t, second(newLimiter(t, TokenBucket(1, time.Hour)).Cancel(&r)), ErrOtherLimiter)
	var givenBack atomic.Int64
	together(8, func() {
		if ok, _ := l.Cancel(&r); ok {
			givenBack.Add(1)
			is(t, second(l.Reserve(1, Forever)), nil) // Another booking of the same slot.
		}
	})
	equal(t, givenBack.Load(), 1)

	refused, err := l.Reserve(1, 0)
	is(t, err, ErrLimited)
	equal(t, refused.Delay(), Forever)
	equal(t, time.Until(refused.ReadyAt()) > Forever/2, true)
	for _, r := range []*Reservation{&refused, nil} {
		ok, err := l.Cancel(r)
		is(t, err, nil)
		equal(t, ok, false)
	}
}

func TestBadQuota(t *testing.T) {
	good := TokenBucket(1, time.Second).WithBurst(1)
	l := newLimiter(t, good)
	for quota, want := range map[Quota]error{
		{}:                                 ErrPeriod,
		TokenBucket(-1, time.Second):       ErrNegative,
		TokenBucket(1, -time.Second):       ErrNegative,
		good.WithBurst(-2):                 ErrNegative,
		good.WithQueue(-1):                 ErrNegative,
		Pacer(5, time.Second, -1):          ErrNegative,
		Pacer(5, time.Second, math.MaxInt): ErrBurst,
		TokenBucket(101, 1):                ErrRate,
		{Algorithm: 99, Period: 1}:         ErrAlgorithm,
	} {
		if want == ErrBurst && quota.Burst == math.MaxInt32 {
			continue // A 32-bit int cannot hold too large a burst.
		}
		is(t, second(NewLimiter(quota)), want)
		is(t, l.SetQuota(quota), want)
	}
	quota, _ := l.Quota()
	equal(t, quota, good)
}

// calls is what a Limiter and a Moment have in common.
type calls interface {
	Allow() bool
	AllowN(int) bool
	TryAcquire(int) (Decision, error)
	AcquireUpTo(int) (int, Decision, error)
	Peek(int) (Decision, error)
	Reserve(int, time.Duration) (Reservation, error)
	Cancel(*Reservation) (bool, error)
	Refund(int, time.Time) error
	Charge(int) error
	Balance() (Balance, error)
	SetQuota(Quota) error
	Reset() error
}

func everyCostFails(t *testing.T, c calls, n int, want error) {
	t.Helper()
	equal(t, c.AllowN(n), false)
	is(t, second(c.TryAcquire(n)), want)
	is(t, third(c.AcquireUpTo(n)), want)
	is(t, second(c.Peek(n)), want)
	is(t, second(c.Reserve(n, 0)), want)
	is(t, c.Refund(n, time.Now()), want)
	is(t, c.Charge(n), want)
}

func TestNegativeArgumentsChangeNothing(t *testing.T) {
	const burst = min(1<<60, math.MaxInt)
	l := newLimiter(t, TokenBucket(0, time.Second).WithBurst(burst))
	equal(t, l.Allow(), true)
	for _, c := range []calls{l, l.At(time.Now())} {
		everyCostFails(t, c, -1, ErrNegative)
		everyCostFails(t, c, math.MinInt, ErrNegative)
		is(t, second(c.Reserve(1, -1)), ErrNegative)
	}
	d, _ := l.Peek(0)
	equal(t, d, Decision{burst - 1, 0, Forever})
}

func TestZeroLimiter(t *testing.T) {
	var l Limiter
	for _, c := range []calls{&l, l.At(time.Now()), Moment{}} {
		everyCostFails(t, c, 0, ErrUninitialized)
		everyCostFails(t, c, 1, ErrUninitialized)
		is(t, second(c.Balance()), ErrUninitialized)
		is(t, c.SetQuota(TokenBucket(1, 1)), ErrUninitialized)
		is(t, c.Reset(), ErrUninitialized)
	}
	is(t, second(l.Quota()), ErrUninitialized)
}

var keptError error // Makes errors escape, as they do in real callers.

func TestDecisionsDoNotAllocate(t *testing.T) {
	open := newLimiter(t, TokenBucket(1, time.Second).WithBurst(1e6))
	empty := newLimiter(t, TokenBucket(1, time.Hour))
	equal(t, empty.Allow(), true)
	for l, want := range map[*Limiter]error{open: nil, empty: ErrLimited, new(Limiter): ErrUninitialized} {
		equal(t, testing.AllocsPerRun(100, func() {
			l.Allow()
			l.At(time.Now()).Allow()
			_, keptError = l.At(time.Now()).TryAcquire(math.MaxInt)
			_, _, keptError = l.AcquireUpTo(1)
			_, keptError = l.Peek(1)
			r, _ := l.Reserve(1, Forever)
			_, keptError = l.Cancel(&r)
			keptError = l.Charge(1)
			keptError = l.Refund(1, time.Now())
			_, keptError = l.Balance()
			_, keptError = l.TryAcquire(1)
		}), 0)
		is(t, keptError, want)
	}
}
