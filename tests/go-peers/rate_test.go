package peers

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"testing"
	"testing/synctest"
	"time"

	"example.com/pawl/rate"
	original "golang.org/x/time/rate"
)

// Calls come in time order, and only the latest reservation is cancelled: the rest is documented to differ.
// Rates and times are irregular, so that no call lands within the nanosecond that the two round differently.
func TestRateAgreesWithTheOriginal(t *testing.T) {
	var admitted, refused, delayed int
	for seed := range uint64(2000) {
		random := rand.New(rand.NewPCG(seed, 0))
		scale := math.Pow(10, 5*random.Float64()-3)
		someLimit := func() float64 { return scale * (0.5 + random.Float64()) }
		limit, burst := someLimit(), 1+random.IntN(20)
		ours, theirs := rate.NewLimiter(rate.Limit(limit), burst), original.NewLimiter(original.Limit(limit), burst)
		now := time.Unix(random.Int64N(4e9), 0)
		for step := range 200 {
			compare := func(what string, got, want any, same bool) {
				if !same {
					t.Fatalf("seed %d, step %d: %s is %v, and %v in the original", seed, step, what, got, want)
				}
			}
			now = now.Add(time.Duration(random.Float64() * 4e9 / scale))
			switch n := 1 + random.IntN(burst+1); random.IntN(10) {
			case 0:
				limit = someLimit()
				ours.SetLimitAt(now, rate.Limit(limit))
				theirs.SetLimitAt(now, original.Limit(limit))
			case 1:
				burst = 1 + random.IntN(20)
				ours.SetBurstAt(now, burst)
				theirs.SetBurstAt(now, burst)
			case 2, 3, 4:
				a, b := ours.ReserveN(now, n), theirs.ReserveN(now, n)
				compare("OK", a.OK(), b.OK(), a.OK() == b.OK())
				// Each change of quota can lose a nanosecond or two of refill.
				got, want := a.DelayFrom(now), b.DelayFrom(now)
				compare("the delay", got, want, (got-want).Abs() < 100)
				if a.OK() && got > 0 {
					delayed++
				}
				if random.IntN(2) == 0 {
					a.CancelAt(now)
					b.CancelAt(now)
				}
			default:
				got, want := ours.AllowN(now, n), theirs.AllowN(now, n)
				compare("AllowN", got, want, got == want)
				if got {
					admitted++
				} else {
					refused++
				}
			}
			got, want := ours.TokensAt(now), theirs.TokensAt(now)
			compare("the balance", got, want, math.Abs(got-want) < 100e-9*scale)
			compare("the limit", ours.Limit(), theirs.Limit(), float64(ours.Limit()) == float64(theirs.Limit()))
			compare("the burst", ours.Burst(), theirs.Burst(), ours.Burst() == theirs.Burst())
		}
	}
	if min(admitted, refused, delayed) < 10_000 {
		t.Errorf("too one-sided: %d admitted, %d refused, %d delayed", admitted, refused, delayed)
	}
}

type waiter interface {
	WaitN(context.Context, int) error
}

// waits records the error and the duration of a series of waits, some with deadlines and some cancelled.
func waits(t *testing.T, lim waiter, seed uint64) (record []string) {
	synctest.Test(t, func(t *testing.T) {
		random := rand.New(rand.NewPCG(seed, 0))
		for range 30 {
			ctx, cancel := context.WithCancel(t.Context())
			// The odd microsecond keeps the end of the context apart from the time of any token.
			patience := time.Duration(random.IntN(400)-20)*time.Millisecond + time.Microsecond
			if random.IntN(2) == 0 {
				var stop context.CancelFunc
				ctx, stop = context.WithTimeout(ctx, patience)
				defer stop()
			} else {
				time.AfterFunc(max(patience, time.Microsecond), cancel)
			}
			start := time.Now()
			err := lim.WaitN(ctx, 1+random.IntN(4))
			record = append(record, fmt.Sprint(err, " after ", time.Since(start).Round(time.Millisecond)))
			cancel()
			time.Sleep(time.Until(time.Now().Add(time.Millisecond).Round(time.Millisecond)))
		}
	})
	return record
}

func TestWaitAgreesWithTheOriginal(t *testing.T) {
	for seed := range uint64(100) {
		for _, limit := range []float64{10, 1e15, math.MaxFloat64} {
			got, want := waits(t, rate.NewLimiter(rate.Limit(limit), 3), seed), waits(t, original.NewLimiter(original.Limit(limit), 3), seed)
			for i := range want {
				if got[i] != want[i] {
					t.Fatalf("seed %d, limit %v, wait %d: %q, and %q in the original", seed, limit, i, got[i], want[i])
				}
			}
		}
	}
}
