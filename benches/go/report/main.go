// Command report measures the rows of benches/rows.txt and prints them as Markdown. A whole run also rewrites the
// figures in docs/benchmarks.md, and docs/img/speed.svg. scripts/bench runs it.
package main

import (
	"flag"
	"fmt"
	"iter"
	"log"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"time"
)

const page, chartPath = "docs/benchmarks.md", "docs/img/speed.svg"

func main() {
	log.SetFlags(0)
	log.SetPrefix("bench: ")
	m := meter{samples: map[job][]map[string]float64{}}
	flag.IntVar(&m.rounds, "rounds", 5, "how often each benchmark runs")
	flag.DurationVar(&m.length, "length", 16*time.Millisecond, "how long each run is; on a busy machine, many short ones do better")
	flag.BoolVar(&m.smoke, "smoke", false, "only check the answers, briefly and with few keys")
	commands := flag.Bool("commands", false, "only print the command of each benchmark, as for a profiler")
	machine := flag.String("machine", "", "the lines that describe the machine, the compilers and the peers")
	flag.Parse()
	filter, err := regexp.Compile(flag.Arg(0))
	check(err)
	if flag.NArg() > 1 || m.rounds < 1 || m.length < 100*time.Microsecond {
		log.Fatal("usage: scripts/bench [-smoke | -commands | -rounds N -length TIME] [FILTER]")
	}
	sections := readRows("benches/rows.txt", filter)
	if *commands {
		for _, c := range cells(sections) {
			fmt.Println(c.ours.shell())
		}
		return
	}
	if m.smoke {
		m.rounds, m.length = 1, 100*time.Microsecond
	}
	build(sections)
	m.criterionHome, err = os.MkdirTemp("build/bench", "criterion")
	check(err)
	defer os.RemoveAll(m.criterionHome)
	for _, s := range sections {
		start := time.Now()
		for _, r := range s.rows {
			m.measure(r)
		}
		log.Printf("%s: %.0f s", s.title, time.Since(start).Seconds())
	}
	if m.smoke {
		log.Printf("%d benchmarks gave the right answers", len(m.samples))
		return
	}
	figures := fmt.Sprintf("%s%s## Machine\n\n%s\n- Rounds: %d\n", losses(sections), tables(sections), *machine, m.rounds)
	if flag.Arg(0) != "" {
		fmt.Print(tables(sections))
	} else {
		fmt.Print(figures)
		publish(figures, chart(sections))
	}
	logMisses(sections)
}

// cells yields every cell, with its row.
func cells(sections []section) iter.Seq2[row, *cell] {
	return func(yield func(row, *cell) bool) {
		for _, s := range sections {
			for _, r := range s.rows {
				for _, c := range r.cells {
					if !yield(r, c) {
						return
					}
				}
			}
		}
	}
}

func build(sections []section) {
	built := map[string]bool{}
	for _, c := range cells(sections) {
		for _, program := range []string{c.ours.program(), c.peers[0].program()} {
			if !built[program] {
				command := exec.Command("benches/build", program)
				command.Stdout, command.Stderr, built[program] = os.Stderr, os.Stderr, true
				check(command.Run())
			}
		}
	}
}

func publish(figures, chart string) {
	const begin, end = "<!-- figures -->\n", "<!-- end -->\n"
	text, err := os.ReadFile(page)
	check(err)
	before, rest, _ := strings.Cut(string(text), begin)
	_, after, ok := strings.Cut(rest, end)
	if !ok {
		log.Fatalf("%s lacks the lines %q and %q", page, begin, end)
	}
	check(os.WriteFile(page, []byte(before+begin+"\n"+figures+"\n"+end+after), 0o644))
	check(os.WriteFile(chartPath, []byte(chart), 0o644))
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
