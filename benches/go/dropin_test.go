package benches

import (
	"testing"

	dropin "example.com/pawl/rate"
	"golang.org/x/time/rate"
)

// BenchmarkDropIn makes the same calls through both imports. None has to wait.
func BenchmarkDropIn(b *testing.B) {
	const perSecond = 997
	for _, goroutines := range []int{1, 2} {
		add(b, "pawl/Allow", goroutines, func(*testing.B) loop {
			limiter := dropin.NewLimiter(perSecond, endless)
			return func(_, n int) (admitted int) {
				for range n {
					admitted += count(limiter.Allow())
				}
				return admitted
			}
		}, admitsAll)
		add(b, "x-time-rate/Allow", goroutines, func(*testing.B) loop {
			limiter := rate.NewLimiter(perSecond, endless)
			return func(_, n int) (admitted int) {
				for range n {
					admitted += count(limiter.Allow())
				}
				return admitted
			}
		}, admitsAll)
	}
	add(b, "pawl/Reserve", 1, func(*testing.B) loop {
		limiter := dropin.NewLimiter(perSecond, endless)
		return func(_, n int) (admitted int) {
			for range n {
				admitted += count(limiter.Reserve().OK())
			}
			return admitted
		}
	}, admitsAll)
	add(b, "x-time-rate/Reserve", 1, func(*testing.B) loop {
		limiter := rate.NewLimiter(perSecond, endless)
		return func(_, n int) (admitted int) {
			for range n {
				admitted += count(limiter.Reserve().OK())
			}
			return admitted
		}
	}, admitsAll)
	add(b, "pawl/Wait", 1, func(b *testing.B) loop {
		limiter, ctx := dropin.NewLimiter(perSecond, endless), b.Context()
		return func(_, n int) (admitted int) {
			for range n {
				admitted += count(limiter.Wait(ctx) == nil)
			}
			return admitted
		}
	}, admitsAll)
	add(b, "x-time-rate/Wait", 1, func(b *testing.B) loop {
		limiter, ctx := rate.NewLimiter(perSecond, endless), b.Context()
		return func(_, n int) (admitted int) {
			for range n {
				admitted += count(limiter.Wait(ctx) == nil)
			}
			return admitted
		}
	}, admitsAll)
}
