//go:build go1.25

package pawl_test

import (
	"errors"
	"fmt"
	"log"
	"time"

	"example.com/pawl"
)

func Example() {
	api, err := pawl.NewLimiter(pawl.TokenBucket(10, time.Minute))
	if err != nil {
		log.Fatal(err)
	}
	admitted := api.Allow()
	fmt.Println(admitted, api.AllowN(9), api.Allow())
	// Output: true true false
}

func ExampleLimiter_TryAcquire() {
	limiter, err := pawl.NewLimiter(pawl.TokenBucket(60, time.Hour).WithBurst(20))
	if err != nil {
		log.Fatal(err)
	}
	for _, cost := range []int{15, 15, 21} {
		switch decision, err := limiter.TryAcquire(cost); {
		case err == nil:
			fmt.Println("admitted, with", decision.Remaining, "left")
		case errors.Is(err, pawl.ErrLimited):
			fmt.Println("try again in", decision.RetryAfter.Round(time.Minute))
		default: // pawl.ErrNever, or a fault
			fmt.Println(err)
		}
	}
	// Output:
	// admitted, with 5 left
	// try again in 10m0s
	// pawl: no wait can satisfy this cost
}

// A bucket admits its burst and then its refill. Only a sliding window means "never more than 5".
func ExampleSlidingWindow() {
	const period = 15 * time.Minute
	for _, quota := range []pawl.Quota{pawl.TokenBucket(5, period), pawl.SlidingWindow(5, period)} {
		limiter, err := pawl.NewLimiter(quota)
		if err != nil {
			log.Fatal(err)
		}
		start, passed := time.Now(), 0
		for t := time.Duration(0); t < period; t += time.Second {
			if limiter.At(start.Add(t)).Allow() {
				passed++
			}
		}
		fmt.Println(passed, "in the first 15 minutes")
	}
	// Output:
	// 9 in the first 15 minutes
	// 5 in the first 15 minutes
}

func ExampleTable() {
	logins, err := pawl.NewTable(pawl.SlidingWindow(5, 15*time.Minute), pawl.WithKeys(10_000), pawl.WithRules(10))
	if err != nil {
		log.Fatal(err)
	}
	if err := logins.Add("root", pawl.SlidingWindow(1, time.Hour)); err != nil {
		log.Fatal(err)
	}
	fmt.Println(logins.Key("ada").AllowN(5), logins.Key("root").AllowN(5))
	// Output: true false
}

func ExampleTryAcquireAll() {
	users, err := pawl.NewTable(pawl.TokenBucket(10, time.Hour), pawl.WithKeys(1000))
	if err != nil {
		log.Fatal(err)
	}
	bytes, err := pawl.NewLimiter(pawl.TokenBucket(1000, time.Hour))
	if err != nil {
		log.Fatal(err)
	}
	for range 2 {
		index, _, err := pawl.TryAcquireAll(users.Key("ada").Claim(1), bytes.Claim(800))
		if err != nil {
			fmt.Println("refused by claim", index)
		}
	}
	decision, _ := users.Key("ada").Peek(1)
	fmt.Println("ada has", decision.Remaining, "left")
	// Output:
	// refused by claim 1
	// ada has 9 left
}

func ExampleLimiter_At() {
	limiter, err := pawl.NewLimiter(pawl.TokenBucket(10, time.Second))
	if err != nil {
		log.Fatal(err)
	}
	start := time.Now()
	fmt.Println(limiter.At(start).AllowN(10))

	decision, err := limiter.At(start.Add(250 * time.Millisecond)).TryAcquire(3)
	fmt.Println(err == pawl.ErrLimited, decision.Remaining, decision.RetryAfter)
	// Output:
	// true
	// true 2 50ms
}

func ExamplePacer() {
	pacer, err := pawl.NewLimiter(pawl.Pacer(10, time.Second, 0).WithQueue(2))
	if err != nil {
		log.Fatal(err)
	}
	now := pacer.At(time.Now())
	for range 4 {
		reservation, err := now.Reserve(1, pawl.Forever)
		if err != nil {
			fmt.Println("dropped")
			continue
		}
		fmt.Println("act after", reservation.Delay())
	}
	// Output:
	// act after 0s
	// act after 100ms
	// act after 200ms
	// dropped
}

func ExamplePermits() {
	permits, err := pawl.NewPermits(1)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(permits.TryAcquire(1))
	fmt.Println(permits.TryAcquire(1) == pawl.ErrLimited)
	fmt.Println(permits.Release(1))
	fmt.Println(permits.Release(1))
	// Output:
	// <nil>
	// true
	// <nil>
	// pawl: more permits were released than are held
}

func ExampleQuota_WithAlignment() {
	daily := pawl.FixedWindow(100, pawl.Day).WithAlignment(0) // From midnight UTC.
	users, err := pawl.NewTable(daily, pawl.WithRules(1000))
	if err != nil {
		log.Fatal(err)
	}
	if err := users.Add("ada", pawl.FixedWindow(20_000, pawl.Month)); err != nil {
		log.Fatal(err)
	}
	if err := users.Add("grace", pawl.Unlimited()); err != nil {
		log.Fatal(err)
	}
	fmt.Println(users.Key("bob").AllowN(500), users.Key("ada").AllowN(500), users.Key("grace").AllowN(1e9))
	// Output: false true true
}
