package benches

import (
	"fmt"
	"testing"
	"time"

	"example.com/pawl"
	"go.uber.org/ratelimit"
)

func newPacer(b *testing.B, perSecond, slack int) *pawl.Limiter {
	pacer, err := pawl.NewLimiter(pawl.Pacer(perSecond, time.Second, slack))
	if err != nil {
		b.Fatal(err)
	}
	return pacer
}

// BenchmarkTake is the cost of a call, at a rate so high that none sleeps.
func BenchmarkTake(b *testing.B) {
	const perSecond, slack = 1e9, 1000
	add(b, "pawl", 1, func(b *testing.B) loop {
		pacer, ctx := newPacer(b, perSecond, slack), b.Context()
		return func(_, n int) (admitted int) {
			for range n {
				slot, err := pacer.Take(ctx)
				admitted += count(err == nil && !slot.IsZero())
			}
			return admitted
		}
	}, admitsAll)
	add(b, "uber", 1, func(*testing.B) loop {
		pacer := ratelimit.New(perSecond, ratelimit.WithSlack(slack))
		return func(_, n int) (admitted int) {
			for range n {
				admitted += count(!pacer.Take().IsZero())
			}
			return admitted
		}
	}, admitsAll)
}

const pacedRate = 100_000

// BenchmarkPace is the rate that one goroutine reaches. A slack of 10 is uber's default.
func BenchmarkPace(b *testing.B) {
	for _, slack := range []int{10, 1000} {
		b.Run(fmt.Sprint("pawl/slack-", slack), func(b *testing.B) {
			pacer, ctx := newPacer(b, pacedRate, slack), b.Context()
			pace(b, slack, func() {
				if _, err := pacer.Take(ctx); err != nil {
					b.Fatal(err)
				}
			})
		})
		b.Run(fmt.Sprint("uber/slack-", slack), func(b *testing.B) {
			pacer := ratelimit.New(pacedRate, ratelimit.WithSlack(slack))
			pace(b, slack, func() { pacer.Take() })
		})
	}
}

// pace spends the slack before it counts, so that what was saved up cannot hide a low rate.
func pace(b *testing.B, slack int, take func()) {
	born := time.Now()
	for range slack + 1 {
		take()
	}
	start, calls := time.Now(), 0
	for ; time.Since(start) < 400*time.Millisecond; calls++ {
		take()
	}
	end := time.Now()
	if most := pacedRate * end.Sub(born).Seconds(); float64(calls) > most+1 {
		b.Fatalf("wrong answers: %d calls passed, over the %.0f allowed", calls, most)
	}
	b.ReportMetric(float64(calls)/end.Sub(start).Seconds(), "calls/s")
}
