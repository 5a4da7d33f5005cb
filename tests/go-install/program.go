//go:build ignore

// A user's program, which the scripts here build outside the checkout.
package main

import (
	"fmt"
	"log"
	"time"

	"example.com/pawl"
)

func main() {
	limiter, err := pawl.NewLimiter(pawl.TokenBucket(2, time.Hour))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(limiter.Allow(), limiter.Allow(), limiter.Allow(), pawl.Transport)
}
