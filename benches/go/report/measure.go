package main

import (
	"cmp"
	"log"
	"maps"
	"slices"
	"time"
)

// A meter runs jobs, and keeps their figures.
type meter struct {
	rounds        int
	length        time.Duration
	smoke         bool
	criterionHome string
	samples       map[job][]map[string]float64
}

// A result is what a cell shows.
type result struct {
	pawl, peer float64
	peerName   string
	// void says that pawl's two threads took turns on one core, and so did not contend.
	void bool
}

// run is the job whose runs give this one's figure. Most give several units at once.
func (m *meter) run(j job) job {
	if oneOf(j.unit, "p99.9 share") {
		j.unit = "p99.9"
	} else {
		j.unit = "ns"
	}
	if m.smoke {
		j.keys = min(j.keys, 2*few)
	}
	return j
}

// measure fills in a row. The subjects of one language are set up once, and then take turns, so that a noisy spell
// falls on both sides of a ratio.
func (m *meter) measure(r row) {
	for _, language := range []string{"rust", "c", "go cgo"} {
		var jobs []job
		for _, c := range r.cells {
			for _, j := range append([]job{c.ours}, c.peers...) {
				if j = m.run(j); oneOf(j.iface, language) && m.samples[j] == nil && !slices.Contains(jobs, j) {
					jobs = append(jobs, j)
				}
			}
		}
		if len(jobs) > 0 && jobs[0].once() {
			m.measureAfresh(jobs)
		} else {
			m.measureInTurn(jobs)
		}
	}
	for _, c := range r.cells {
		best := slices.MinFunc(c.peers, func(a, b job) int { return cmp.Compare(m.median(a, a.unit), m.median(b, b.unit)) })
		c.result = result{m.median(c.ours, c.ours.unit), m.median(best, best.unit), best.subject,
			c.ours.threads == 2 && m.median(c.ours, "cores") < 1.4}
		if best.subject == "pawl" {
			c.peerName = "pawl at " + commas(best.limit)
		} else if best.op == "parse" && best.subject == "mutex" {
			c.peerName = "split"
		}
	}
}

func (m *meter) measureInTurn(jobs []job) {
	processes, calls := make([]*process, len(jobs)), make([]int, len(jobs))
	for i, j := range jobs {
		processes[i] = j.start(m.criterionHome)
	}
	for _, p := range processes {
		p.ask(p.warmUp()) // Nothing is timed until all are set up.
	}
	for i, p := range processes {
		// A percentile needs more calls than a mean.
		calls[i] = p.calibrate(m.length * time.Duration(1+3*bit(p.unit == "p99.9")))
	}
	for range m.rounds {
		for i, p := range processes {
			p.ask(calls[i])
			if cores := p.figures["cores"]; p.underCriterion() && !m.smoke {
				p.ask(calls[i], "criterion", int(m.length))
				p.figures["cores"] = cores // criterion's own sums keep only one busy.
			}
			m.samples[p.job] = append(m.samples[p.job], maps.Clone(p.figures))
		}
	}
	for _, p := range processes {
		p.stop()
	}
}

// measureAfresh has fewer rounds, since each pays for a set-up and is long.
func (m *meter) measureAfresh(jobs []job) {
	for range min(m.rounds, 3) {
		for _, j := range jobs {
			p := j.start(m.criterionHome)
			p.ask(max(j.newKeys(), 1))
			p.stop()
			m.samples[j] = append(m.samples[j], p.figures)
		}
	}
}

func (m *meter) median(j job, unit string) float64 {
	var values []float64
	for _, figures := range m.samples[m.run(j)] {
		value, ok := figures[unit]
		if !ok {
			log.Fatalf("%s\nreported no %s", j.shell(), unit)
		}
		values = append(values, value)
	}
	slices.Sort(values)
	return values[len(values)/2]
}
