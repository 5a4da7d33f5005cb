package main

import (
	"cmp"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A subject is pawl or a peer, in the programs that were built in a tree.
type subject struct{ tree, name string }

// String puts back the slashes, which a benchmark's name keeps for its levels.
func (s subject) String() string { return strings.ReplaceAll(s.name, ".", "/") }

// allRows asks the programs for their benchmarks. Each row has pawl first.
func allRows() (rows []*row) {
	add := func(prefix, listing string) {
		for _, match := range regexp.MustCompile(`(?m)^(.*)/by=(.*): benchmark$`).FindAllStringSubmatch(listing, -1) {
			name := prefix + match[1]
			i := slices.IndexFunc(rows, func(r *row) bool { return r.name == name })
			if i < 0 {
				language, _, _ := strings.Cut(name, "/")
				i, rows = len(rows), append(rows, &row{name: name, label: name, section: language})
			}
			rows[i].subjects = append(rows[i].subjects, subject{".", match[2]})
		}
	}
	add("", execute(".", "rust", "--bench", "--list"))
	for _, program := range []string{"go", "cgo"} {
		add(program+"/", execute(".", program, "-test.bench=.", "-names"))
	}
	return rows
}

// run starts a process for one benchmark, and returns the median of its samples: nanoseconds for a call, or the unit
// that ends the row's name.
func (s subject) run(row string, sample time.Duration) float64 {
	language, rest, _ := strings.Cut(row, "/")
	_, unit, _ := strings.Cut(row, ":")
	if unit != "" {
		sample *= 4 // A percentile needs more calls than a mean.
	}
	var output string
	if language == "rust" || language == "c" {
		seconds := func(samples float64) string { return fmt.Sprint(samples * sample.Seconds()) }
		output = execute(s.tree, "rust", "--bench", "--exact", row+"/by="+s.name, "--warm-up-time", seconds(2),
			"--measurement-time", seconds(10), "--sample-size=10", "--nresamples=1001", "--noplot",
			"--discard-baseline", "--output-format=bencher")
		if unit == "" {
			return median(figures(output, "ns/iter")) / 1000 // An iteration is a thousand calls.
		}
	} else {
		// Go collects garbage before each sample, which leaves the caches cold, so its samples are longer.
		samples, length := 5, 3*sample
		if strings.HasPrefix(rest, "redis/") || strings.HasPrefix(rest, "pace/") || strings.HasPrefix(rest, "crowd/") {
			samples, length = 1, max(150*time.Millisecond, 40*sample) // These sleep, or wait for a server.
		}
		filter := "^Benchmark$/^" + strings.ReplaceAll(regexp.QuoteMeta(rest+"/by="+s.name), "/", "$/^") + "$"
		output = execute(s.tree, language, "-test.bench="+filter, "-test.cpu=2",
			fmt.Sprint("-test.benchtime=", length), fmt.Sprint("-test.count=", samples))
	}
	return median(figures(output, cmp.Or(unit, "ns/op")))
}

func execute(tree, program string, arguments ...string) string {
	command := exec.Command(filepath.Join(tree, "build/bench", program), arguments...)
	command.Env = append(os.Environ(), "CRITERION_HOME=build/bench/criterion") // Or it runs cargo to find a folder.
	output, err := command.CombinedOutput()
	// A Go benchmark that fails in a later sample says so, but still exits with 0.
	if err != nil || strings.Contains(string(output), "--- FAIL") {
		log.Fatalf("%s\n%s", command, output)
	}
	return string(output)
}

// figures returns each number in a program's output that has this unit.
func figures(output, unit string) (values []float64) {
	for _, match := range regexp.MustCompile(`([\d,.]+) `+regexp.QuoteMeta(unit)+`\s`).FindAllStringSubmatch(output, -1) {
		values = append(values, must(strconv.ParseFloat(strings.ReplaceAll(match[1], ",", ""), 64)))
	}
	if values == nil {
		log.Fatalf("there is no figure in %s:\n%s", unit, output)
	}
	return values
}
