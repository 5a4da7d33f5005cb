package benches

import (
	"fmt"
	"math"
	"testing"
	"time"

	"example.com/pawl"
	"golang.org/x/time/rate"
)

// endless is a burst that outlasts any run.
const endless = math.MaxInt32

// newPawl and newRate return a bucket that has lost one token, so that a burst of 1 is empty, and when it lost it.
func newPawl(b *testing.B, perSecond, burst int) (*pawl.Limiter, time.Time) {
	limiter, err := pawl.NewLimiter(pawl.TokenBucket(perSecond, time.Second).WithBurst(burst))
	if err != nil {
		b.Fatal(err)
	}
	start := time.Now()
	if !limiter.At(start).Allow() {
		b.Fatal("a new bucket refused")
	}
	return limiter, start
}

func newRate(b *testing.B, perSecond, burst int) (*rate.Limiter, time.Time) {
	limiter, start := rate.NewLimiter(rate.Limit(perSecond), burst), time.Now()
	if !limiter.AllowN(start, 1) {
		b.Fatal("a new bucket refused")
	}
	return limiter, start
}

// eachCase names its cases RATE/admit and RATE/refuse.
func eachCase(run func(name string, perSecond int, admits bool, goroutines int)) {
	for _, perSecond := range []int{1000, 997} {
		for _, goroutines := range []int{1, 2} {
			run(fmt.Sprint(perSecond, "/admit"), perSecond, true, goroutines)
			run(fmt.Sprint(perSecond, "/refuse"), perSecond, false, goroutines)
		}
	}
}

// BenchmarkAllow lets each library read its own clock.
func BenchmarkAllow(b *testing.B) {
	eachCase(func(name string, perSecond int, admits bool, goroutines int) {
		burst, correct := endless, admitsAll
		if !admits {
			// Real time passes, so the refill gets through.
			burst, correct = 1, func(t tally, age time.Duration) bool {
				return float64(t.admitted) <= 1+age.Seconds()*float64(perSecond)
			}
		}
		add(b, "pawl/"+name, goroutines, func(b *testing.B) loop {
			limiter, _ := newPawl(b, perSecond, burst)
			return func(_, n int) (admitted int) {
				for range n {
					admitted += count(limiter.Allow())
				}
				return admitted
			}
		}, correct)
		add(b, "x-time-rate/"+name, goroutines, func(b *testing.B) loop {
			limiter, _ := newRate(b, perSecond, burst)
			return func(_, n int) (admitted int) {
				for range n {
					admitted += count(limiter.Allow())
				}
				return admitted
			}
		}, correct)
	})
}

// BenchmarkAt gives both libraries the same time.Time. It advances once a batch, to keep Time.Add out of the figure.
func BenchmarkAt(b *testing.B) {
	eachCase(func(name string, perSecond int, admits bool, goroutines int) {
		burst, step, correct := 1, time.Duration(0), admitsNone
		if admits && goroutines == 1 {
			burst, step, correct = perSecond, 2*time.Millisecond, admitsAll
		} else if admits {
			// Goroutines that each advanced the time would drift apart.
			burst, correct = endless, admitsAll
		}
		add(b, "pawl/"+name, goroutines, func(b *testing.B) loop {
			limiter, start := newPawl(b, perSecond, burst)
			return func(done, n int) (admitted int) {
				now := start.Add(time.Duration(done) * step)
				for range n {
					admitted += count(limiter.At(now).Allow())
				}
				return admitted
			}
		}, correct)
		add(b, "x-time-rate/"+name, goroutines, func(b *testing.B) loop {
			limiter, start := newRate(b, perSecond, burst)
			return func(done, n int) (admitted int) {
				now := start.Add(time.Duration(done) * step)
				for range n {
					admitted += count(limiter.AllowN(now, 1))
				}
				return admitted
			}
		}, correct)
	})
}

// BenchmarkClock times the reading that each Allow makes: pawl's is time.Since, and x/time/rate's is time.Now.
func BenchmarkClock(b *testing.B) {
	b.Run("time.Since", func(b *testing.B) {
		for b.Loop() {
			_ = time.Since(epoch)
		}
	})
	b.Run("time.Now", func(b *testing.B) {
		for b.Loop() {
			_ = time.Now()
		}
	})
}
