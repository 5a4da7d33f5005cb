// Command taker is the Go twin of taker.c.
package main

import (
	"fmt"
	"log"
	"time"

	"example.com/pawl"
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func main() {
	quota := pawl.FixedWindow(2500, 1000*time.Hour)
	rate := must(pawl.SharedLimiter("limiter", quota))
	users := must(pawl.SharedTable("table", quota, pawl.WithKeys(64), pawl.WithRules(2)))
	slots := must(pawl.SharedPermits("permits", 2500))
	var granted [3]int
	for range 1000 {
		for i, ok := range []bool{rate.Allow(), users.Key("ada").Allow(), slots.TryAcquire(1) == nil} {
			if ok {
				granted[i]++
			}
		}
	}
	fmt.Println(granted[0], granted[1], granted[2])
}
