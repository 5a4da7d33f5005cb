//go:build go1.25

package rate

import (
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"example.com/pawl/internal/core"
)

func TestReserveDelayCancelUnderLoad(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		lim := NewLimiter(10, 10)
		for second := range 100 {
			var group sync.WaitGroup
			var passed atomic.Int64
			for range 20 {
				group.Go(func() {
					r := lim.Reserve()
					if r.Delay() == 0 {
						passed.Add(1)
						return
					}
					time.Sleep(time.Microsecond + rand.N(time.Millisecond)) // Logging a line.
					r.Cancel()
				})
			}
			time.Sleep(time.Second)
			group.Wait()
			if passed.Load() != 10 {
				t.Fatalf("second %d: %d passed, want 10", second, passed.Load())
			}
		}
	})
}

func TestReplayNeverExceedsTheBucket(t *testing.T) {
	type booking struct {
		r  *Reservation
		at time.Time
		n  int
	}
	const burst = 4
	for seed := range uint64(500) {
		random := rand.New(rand.NewPCG(seed, 0))
		lim, now := NewLimiter(1, burst), time.Unix(0, 0)
		var acts []booking
		for range 150 {
			now = now.Add(time.Duration(random.IntN(3)) * 200 * time.Millisecond)
			if i := len(acts) - 1 - random.IntN(4); i >= 0 && random.IntN(4) > 0 && acts[i].at.After(now) {
				acts[i].r.CancelAt(now)
				acts[i].r.CancelAt(now)
				acts = slices.Delete(acts, i, i+1)
				continue
			}
			n := 1 + random.IntN(burst)
			r := lim.ReserveN(now, n)
			acts = append(acts, booking{r, now.Add(r.DelayFrom(now)), n})
		}
		slices.SortFunc(acts, func(a, b booking) int { return a.at.Compare(b.at) })
		for i, first := range acts {
			total := 0
			for _, last := range acts[i:] {
				span := last.at.Sub(first.at) + time.Nanosecond
				if total += last.n; time.Duration(total-burst)*time.Second > span {
					t.Fatalf("seed %d: %d tokens act within %v", seed, total, span)
				}
			}
		}
	}
}

func TestCancelsInAnyOrderGiveAllBack(t *testing.T) {
	for _, limit := range []Limit{1, 5e10} {
		lim, now := NewLimiter(limit, 1), time.Unix(0, 0)
		lim.AllowN(now, 1)
		all := make([]*Reservation, 500)
		for i := range all {
			all[i] = lim.ReserveN(now, 1)
		}
		for _, i := range rand.Perm(len(all)) {
			all[i].CancelAt(now)
		}
		if tokens, gaps := lim.TokensAt(now), lim.load().bucket.Gaps(); tokens != 0 || gaps != 0 {
			t.Errorf("at %v a second: %v tokens, %d gaps", limit, tokens, gaps)
		}
	}
}

func TestGapsAreBounded(t *testing.T) {
	const excess = 100
	lim, now := NewLimiter(1, 1), time.Unix(0, 0)
	lim.AllowN(now, 1)
	all := make([]*Reservation, 2*(core.MaxGaps+excess))
	for i := range all {
		all[i] = lim.ReserveN(now, 1)
	}
	for i := 0; i < len(all); i += 2 {
		all[i].CancelAt(now)
	}
	if gaps := lim.load().bucket.Gaps(); gaps != core.MaxGaps {
		t.Errorf("%d gaps, want %d", gaps, core.MaxGaps)
	}
	if tokens, want := lim.TokensAt(now), -float64(core.MaxGaps+2*excess); tokens != want {
		t.Errorf("%v tokens, want %v", tokens, want)
	}
}
