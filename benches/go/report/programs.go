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
	for _, program := range []string{"go", "cgo", "portable", "portable32"} {
		add(program+"/", execute(".", program, "-test.bench=.", "-names"))
	}
	return rows
}

// run starts a process for one benchmark, and returns nanoseconds for a call, or the unit that ends the row's name.
func (s subject) run(row string, length time.Duration) float64 {
	language, name, _ := strings.Cut(row+"/by="+s.name, "/")
	_, unit, _ := strings.Cut(row, ":")
	if unit != "" {
		length *= 4 // A percentile needs more calls than a mean.
	}
	if language == "rust" || language == "c" {
		output := execute(s.tree, "rust", "--bench", "--exact", language+"/"+name,
			fmt.Sprint("--warm-up-time=", length.Seconds()/5), fmt.Sprint("--measurement-time=", length.Seconds()),
			"--sample-size=10", "--nresamples=1001", "--noplot", "--discard-baseline", "--output-format=bencher")
		if unit != "" {
			return find(output, unit)
		}
		return find(output, "ns/iter") / 1000 // An iteration is a thousand calls.
	}

	if operation, _, _ := strings.Cut(name, "/"); slices.Contains([]string{"redis", "pace", "crowd"}, operation) {
		length = max(100*time.Millisecond, 4*length) // These sleep, or wait for a server.
	}
	filter := "^Benchmark$/^" + strings.ReplaceAll(regexp.QuoteMeta(name), "/", "$/^") + "$"
	output := execute(s.tree, language, "-test.bench="+filter, "-test.cpu=2", fmt.Sprint("-test.benchtime=", length))
	// The mean is fair to peers, since it charges each for its garbage. Two builds of pawl need the steadier figure.
	if unit == "" && *against != "" && strings.Contains(output, "median-ns") {
		unit = "median-ns"
	}
	return find(output, cmp.Or(unit, "ns/op"))
}

func execute(tree, program string, arguments ...string) string {
	command := exec.Command(filepath.Join(tree, "build/bench", program), arguments...)
	command.Env = append(os.Environ(), "CRITERION_HOME=build/bench/criterion") // Or it runs cargo to find a folder.
	output, err := command.CombinedOutput()
	if err != nil {
		log.Fatalf("%s\n%s", command, output)
	}
	return string(output)
}

// find returns the number in a program's output that has this unit.
func find(output, unit string) float64 {
	match := regexp.MustCompile(`([\d,.]+) ` + regexp.QuoteMeta(unit) + `\s`).FindStringSubmatch(output)
	if match == nil {
		log.Fatalf("there is no figure in %s:\n%s", unit, output)
	}
	return must(strconv.ParseFloat(strings.ReplaceAll(match[1], ",", ""), 64))
}
