package main

import (
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/perf/benchmath"
)

// A row is one workload, which pawl and its peers each run.
type row struct {
	name, section, label string
	// bar is the row's label in the chart, if it is there.
	bar      string
	subjects []subject

	// The medians of pawl and of its best peer, which is nil if it has none.
	ours, theirs float64
	peer         *subject
	// ratio is the median of pawl's figure over the peer's in the same round, with its 95% interval.
	ratio  benchmath.Summary
	rounds int
}

// A pace is how long each process is timed, the time that a row may take, and the rounds that it has even so.
type pace struct {
	length, budget time.Duration
	rounds         int
}

// measure has the subjects take turns, so that a noisy spell falls on both sides of a ratio.
func (r *row) measure(p pace) {
	runs := make([][]float64, len(r.subjects))
	for start := time.Now(); r.rounds < p.rounds || time.Since(start) < p.budget; r.rounds++ {
		for turn := range r.subjects {
			i := (r.rounds + turn) % len(r.subjects) // Each goes first as often.
			runs[i] = append(runs[i], r.subjects[i].run(r.name, p.length))
		}
	}
	r.ours = median(runs[0])
	for i := 1; i < len(runs); i++ {
		if theirs := median(runs[i]); r.peer == nil || theirs < r.theirs {
			ratios := make([]float64, r.rounds)
			for round := range ratios {
				ratios[round] = runs[0][round] / runs[i][round]
			}
			r.peer, r.theirs, r.ratio = &r.subjects[i], theirs, summary(ratios)
		}
	}
}

// summary is benchstat's: a median and its interval, with nothing assumed about the distribution.
func summary(values []float64) benchmath.Summary {
	return benchmath.AssumeNothing.Summary(benchmath.NewSample(slices.Clone(values), &benchmath.DefaultThresholds), 0.95)
}

func median(values []float64) float64 { return summary(values).Center }

// watchLoad returns a function that gives the percentage of the processor that other programs have used since.
// Two threads that do not get a core each do not contend, and look faster than they are.
func watchLoad() func() float64 {
	read := func() (others, total float64) {
		// These are user, nice, system, idle, iowait, irq, softirq and steal, in hundredths of a second.
		for i, field := range strings.Fields(string(must(os.ReadFile("/proc/stat"))))[1:9] {
			seconds := must(strconv.ParseFloat(field, 64)) / 100
			if total += seconds; i != 3 && i != 4 {
				others += seconds
			}
		}
		for _, who := range []int{syscall.RUSAGE_SELF, syscall.RUSAGE_CHILDREN} {
			var usage syscall.Rusage
			must(0, syscall.Getrusage(who, &usage))
			others -= time.Duration(usage.Utime.Nano() + usage.Stime.Nano()).Seconds()
		}
		return others, total
	}
	othersBefore, totalBefore := read()
	return func() float64 {
		others, total := read()
		return max(0, 100*(others-othersBefore)/(total-totalBefore))
	}
}
