//go:build go1.25

package rate_test

import (
	"context"
	"fmt"
	"time"

	"example.com/pawl/rate"
)

func ExampleLimiter_Allow() {
	lim := rate.NewLimiter(rate.Every(time.Minute), 2)
	fmt.Println(lim.Allow(), lim.Allow(), lim.Allow())
	// Output: true true false
}

func ExampleLimiter_Wait() {
	lim := rate.NewLimiter(rate.Every(time.Hour), 1)
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	fmt.Println(lim.Wait(ctx))
	fmt.Println(lim.Wait(ctx))
	// Output:
	// <nil>
	// rate: Wait(n=1) would exceed context deadline
}

func ExampleReservation_Cancel() {
	lim := rate.NewLimiter(rate.Every(time.Minute), 1)
	for range 3 {
		r := lim.Reserve()
		if delay := r.Delay(); delay > 0 {
			r.Cancel()
			fmt.Println("try again in", delay.Round(time.Minute))
			continue
		}
		fmt.Println("served")
	}
	// Output:
	// served
	// try again in 1m0s
	// try again in 1m0s
}

func ExampleSometimes() {
	sometimes := rate.Sometimes{First: 2, Every: 5}
	for i := range 12 {
		sometimes.Do(func() { fmt.Print(i, " ") })
	}
	// Output: 0 1 5 10
}
