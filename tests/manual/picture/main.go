// Picture sends the same calls through each algorithm, and draws what pawl decided. To redraw the manual's copy:
//
//	go run -C tests/manual ./picture > docs/img/algorithms.svg
package main

import (
	"errors"
	"fmt"
	"log"
	"time"

	"example.com/pawl"
)

const (
	limit  = 5
	period = 15 * time.Minute
	length = 3 * period
	held   = 3 * time.Minute // How long a call keeps its permit.
)

// A decider returns when a call that came at t may act, or pawl.ErrLimited.
type decider func(t time.Duration) (time.Duration, error)

type grant struct{ came, acts time.Duration }

var start = time.Now()

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

// traffic is one flood from the start, and after a pause another across the edge of a fixed window.
func traffic() (calls []time.Duration) {
	for t := time.Duration(0); t < length; t += 30 * time.Second {
		if t < period || t >= 27*time.Minute && t < 39*time.Minute {
			calls = append(calls, t)
		}
	}
	return calls
}

func atOnce(quota pawl.Quota) decider {
	limiter := must(pawl.NewLimiter(quota, pawl.WithStart(start)))
	return func(t time.Duration) (time.Duration, error) {
		_, err := limiter.At(start.Add(t)).TryAcquire(1)
		return t, err
	}
}

func inTurn(quota pawl.Quota) decider {
	limiter := must(pawl.NewLimiter(quota, pawl.WithStart(start)))
	return func(t time.Duration) (time.Duration, error) {
		reservation, err := limiter.At(start.Add(t)).Reserve(1, pawl.Forever)
		return t + reservation.Delay(), err
	}
}

func whileHeld() decider {
	permits := must(pawl.NewPermits(limit))
	var releases []time.Duration
	return func(t time.Duration) (time.Duration, error) {
		for ; len(releases) > 0 && releases[0] <= t; releases = releases[1:] {
			must(t, permits.Release(1))
		}
		err := permits.TryAcquire(1)
		if err == nil {
			releases = append(releases, t+held)
		}
		return t, err
	}
}

func run(decide decider) (grants []grant, refusals []time.Duration) {
	for _, t := range traffic() {
		if acts, err := decide(t); errors.Is(err, pawl.ErrLimited) {
			refusals = append(refusals, t)
		} else {
			grants = append(grants, grant{t, must(acts, err)})
		}
	}
	return grants, refusals
}

// busiest finds the first span of one period in which the most calls act.
func busiest(grants []grant) (from time.Duration, most int) {
	for i, first := range grants {
		for i+most < len(grants) && grants[i+most].acts < first.acts+period {
			from, most = first.acts, most+1
		}
	}
	return from, most
}

func main() {
	draw([]row{
		{"Token bucket", "5 per 15 min", atOnce(pawl.TokenBucket(limit, period))},
		{"Pacer", "5 per 15 min, queue of 1", inTurn(pawl.Pacer(limit, period, 0).WithQueue(1))},
		{"Fixed window", "5 per 15 min", atOnce(pawl.FixedWindow(limit, period))},
		{"Sliding window", "5 per 15 min", atOnce(pawl.SlidingWindow(limit, period))},
		{"Sliding counter", "5 per 15 min", atOnce(pawl.SlidingCounter(limit, period))},
		{"Permits", fmt.Sprintf("5 at once, held for %.0f min", held.Minutes()), whileHeld()},
	})
}
