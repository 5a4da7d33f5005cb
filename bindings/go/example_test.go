package pawl_test

import (
	"fmt"
	"log"
	"time"

	"example.com/pawl"
)

func Example() {
	limiter, err := pawl.NewLimiter(pawl.TokenBucket(2, time.Minute))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(limiter.Allow(), limiter.Allow(), limiter.Allow())
	// Output: true true false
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
