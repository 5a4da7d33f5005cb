//go:build go1.25

package pawl_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"time"

	"example.com/pawl"
)

func ExampleLimiter_Wait() {
	limiter, err := pawl.NewLimiter(pawl.TokenBucket(1, time.Hour))
	if err != nil {
		log.Fatal(err)
	}
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	fmt.Println(limiter.Wait(ctx))
	fmt.Println(errors.Is(limiter.Wait(ctx), pawl.ErrDeadline)) // At once: the next token is an hour away.
	// Output:
	// <nil>
	// true
}

func ExampleLimiter_Take() {
	pacer, err := pawl.NewLimiter(pawl.Pacer(100, time.Second, 0).WithQueue(50))
	if err != nil {
		log.Fatal(err)
	}
	var previous time.Time
	for range 3 {
		slot, err := pacer.Take(context.Background())
		fmt.Println(slot.Sub(previous) >= 10*time.Millisecond, err)
		previous = slot
	}
	// Output:
	// true <nil>
	// true <nil>
	// true <nil>
}

func ExamplePermits_Acquire() {
	permits, err := pawl.NewPermits(4)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(permits.Acquire(context.Background(), 3))
	go permits.Release(3)
	fmt.Println(permits.Acquire(context.Background(), 4))
	// Output:
	// <nil>
	// <nil>
}

func ExampleWaitAll() {
	requests, err := pawl.NewLimiter(pawl.TokenBucket(60, time.Minute))
	if err != nil {
		log.Fatal(err)
	}
	tokens, err := pawl.NewLimiter(pawl.TokenBucket(1000, time.Minute))
	if err != nil {
		log.Fatal(err)
	}
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	_, _, err = pawl.WaitAll(ctx, requests.Claim(1), tokens.Claim(900))
	fmt.Println(err)
	index, _, err := pawl.WaitAll(ctx, requests.Claim(1), tokens.Claim(900))
	fmt.Println(index, errors.Is(err, pawl.ErrDeadline))
	// Output:
	// <nil>
	// 1 true
}
