// Rules gives keys quotas of their own under four algorithms, as a user of zlimiter would.
package main

import (
	"errors"
	"fmt"
	"log"
	"time"

	"example.com/pawl"
)

const key = "alice"

func main() {
	manage("token bucket", pawl.TokenBucket(1, time.Minute).WithBurst(2))
	manage("fixed window", pawl.FixedWindow(2, time.Minute))
	manage("sliding window", pawl.SlidingWindow(2, time.Minute))
	leak(pawl.Pacer(5, time.Second, 0).WithQueue(2))
}

func manage(name string, quota pawl.Quota) {
	rules, err := pawl.NewRules(quota.Algorithm, 100)
	check(err)
	get := func() string {
		switch decision, err := rules.Key(key).TryAcquire(1); {
		case errors.Is(err, pawl.ErrLimited):
			return "limited"
		case errors.Is(err, pawl.ErrNoKey):
			return "no rule"
		default:
			check(err)
			return fmt.Sprint(decision.Remaining, " left")
		}
	}
	check(rules.Add(key, quota))
	fmt.Printf("%s: %s, %s, %s", name, get(), get(), get())
	check(rules.Set(key, quota))
	fmt.Printf("; after Set: %s", get())
	check(rules.Del(key))
	fmt.Printf("; after Del: %s\n", get())
}

// leak sends four callers at once to a leaky bucket: one passes, two queue, and one is dropped.
func leak(quota pawl.Quota) {
	rules, err := pawl.NewRules(quota.Algorithm, 100)
	check(err)
	check(rules.Add(key, quota))
	arrival := time.Now()
	var turns []time.Time
	for caller := 0; caller < 4; caller++ {
		reservation, err := rules.Key(key).At(arrival).Reserve(1, pawl.Forever)
		if errors.Is(err, pawl.ErrLimited) {
			fmt.Printf("leaky bucket: caller %d is dropped\n", caller)
			continue
		}
		check(err)
		turns = append(turns, reservation.ReadyAt())
	}
	for caller, turn := range turns {
		time.Sleep(time.Until(turn))
		fmt.Printf("leaky bucket: caller %d goes after %v\n", caller, turn.Sub(arrival).Round(time.Millisecond))
	}
	check(rules.Set(key, quota.WithQueue(10)))
	check(rules.Del(key))
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
