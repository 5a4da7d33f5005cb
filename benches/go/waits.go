package main

import (
	"fmt"
	"log"
	"slices"
	"sync"
	"syscall"
	"time"
)

// pace measures the rate that one goroutine reaches. It spends the slack before it counts, so that what was saved up
// cannot hide a low rate.
func pace(p *plan, take loop) string {
	take(0, p.burst)
	start, calls := time.Now(), 0
	for time.Since(start) < 400*time.Millisecond {
		calls += take(0, 1)
	}
	end := time.Now()
	if most := float64(p.limit) * end.Sub(p.origin).Seconds(); calls == 0 || float64(calls) > most+1 {
		log.Fatalf("wrong answers: %d calls passed, of the %.0f allowed", calls, most)
	}
	return fmt.Sprintf("%f calls/s", float64(calls)/end.Sub(start).Seconds())
}

// crowd has many goroutines wait at once on a bucket with a burst of 1. It measures the process's CPU time for each,
// the start of its goroutine included, and how long after its slot each ran. Slots count from the first call.
func crowd(p *plan, wait loop) string {
	called, served := make([]time.Duration, p.threads), make([]time.Duration, p.threads)
	before := cpuTime()
	var group sync.WaitGroup
	for i := range p.threads {
		group.Go(func() {
			called[i] = time.Since(p.origin)
			if wait(0, 1) != 1 {
				log.Fatal("wrong answers: a waiter was refused")
			}
			served[i] = time.Since(p.origin)
		})
	}
	group.Wait()
	cpu := cpuTime() - before

	slices.Sort(served)
	interval := p.period / time.Duration(p.limit)
	firstSlot, late := max(slices.Min(called), interval), time.Duration(0)
	for i, at := range served {
		// When its callers race, x/time/rate refills an interval twice and serves some early, which flatters it.
		if at < time.Duration(i)*interval && p.subject == "pawl" {
			log.Fatalf("wrong answers: waiter %d was served ahead of the rate", i)
		}
		late += max(0, at-firstSlot-time.Duration(i)*interval)
	}
	return fmt.Sprintf("%d cpu %d late", int(cpu)/p.threads, int(late)/p.threads)
}

func cpuTime() time.Duration {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		log.Fatal(err)
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
