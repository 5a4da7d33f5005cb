// Command benches sets up the benchmark that the environment describes, and times a run for each number of calls in
// its input. scripts/bench drives it.
package main

import (
	"context"
	"fmt"
	"log"
	"runtime"
)

// subjects make the loop for a plan, with the plan's first keys used.
var subjects = map[string]func(*plan) loop{
	"pawl":         pawlSubject,
	"x/time/rate":  xTimeRate,
	"uber":         uber,
	"channel":      channel,
	"x/sync":       xSync,
	"go-zero":      goZero,
	"go-limiter":   goLimiter,
	"throttled":    throttledKeys,
	"rate-mutex":   rateMutex,
	"rate-rwmutex": rateRWMutex,
	"rate-syncmap": rateSyncMap,
	"httprate":     httprateMiddleware,
	"ulule":        ululeSubject,
	"mutex":        baseline,
	"map":          baseline,
	"sharded":      baseline,
	"rwmutex-map":  rwMutexRules,
}

// ctx can end, as a request's can, so a wait has to look at it.
var ctx, cancel = context.WithCancel(context.Background())

func main() {
	defer cancel()
	log.SetFlags(0)
	p := readPlan()
	prepare := subjects[p.subject]
	if prepare == nil {
		log.Fatalf("there is no subject named %s", p.subject)
	}
	run := prepare(p)
	runtime.GC() // What the set-up left behind is not collected during a run.
	for first, goal := p.filled, 0; ; first += goal {
		if _, err := fmt.Scan(&goal); err != nil {
			return
		}
		switch p.op {
		case "pace":
			fmt.Println("=", pace(p, run))
		case "crowd":
			fmt.Println("=", crowd(p, run))
		default:
			fmt.Println("=", race(p, run, first, goal))
		}
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}
