// Command table measures the rows of benches/rows.txt and prints them as Markdown. scripts/bench runs it.
package main

import (
	"fmt"
	"log"
	"os"
	"regexp"
	"slices"
)

// rounds is how often each benchmark runs. They take turns, so that a noisy spell falls on both sides of a ratio.
const rounds = 5

func main() {
	log.SetFlags(0)
	log.SetPrefix("bench: ")
	if len(os.Args) != 2 {
		log.Fatal("usage: table FILTER")
	}
	filter, err := regexp.Compile(os.Args[1])
	check(err)
	rows := readRows("benches/rows.txt", filter)

	var jobs []job
	for _, row := range rows {
		for _, id := range append([]id{row.ours}, row.peers...) {
			if !slices.Contains(jobs, id.job) {
				jobs = append(jobs, id.job)
			}
		}
	}
	build(jobs)
	samples := samples{}
	for round := range rounds {
		log.Printf("round %d of %d, %d benchmarks", round+1, rounds, len(jobs))
		for _, job := range jobs {
			for unit, value := range job.run() {
				samples[id{job, unit}] = append(samples[id{job, unit}], value)
			}
		}
	}

	fmt.Println("| Work | pawl ns | Peer | Peer ns | Ratio | Target | Result |")
	fmt.Println("|---|--:|---|--:|---|---|---|")
	for _, row := range rows {
		fmt.Println(row.markdown(samples))
	}
	fmt.Printf("\nEach figure is the median of %d runs.\n", rounds)
}

type samples map[id][]float64

func (s samples) median(of id) float64 {
	values := slices.Sorted(slices.Values(s[of]))
	if len(values) != rounds {
		log.Fatalf("%s/%s reported no %s: is there such a benchmark?", of.program, of.name, of.unit)
	}
	return values[rounds/2]
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
