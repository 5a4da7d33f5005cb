// Command report runs the benchmarks in turns, and makes their tables and the chart. scripts/bench builds them first,
// and explains the flags.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"
)

const pagePath, chartPath, rowsPath = "docs/benchmarks.md", "docs/img/speed.svg", "benches/rows.txt"

var (
	survey  = flag.Bool("survey", false, "pick from every row, not only those of the page")
	list    = flag.Bool("list", false, "print the rows and their subjects, and time nothing")
	check   = flag.Bool("check", false, "run each benchmark once and briefly, for its answers")
	budget  = flag.Duration("time", 0, "the time for each row (default 6s; 8s with --against, 1s with --survey)")
	against = flag.String("tree", "", "the built tree of another revision, whose pawl takes the place of the peers")
	machine = flag.String("machine", "", "the page's list of the hardware and the versions")
)

func main() {
	log.SetFlags(0)
	flag.Parse()
	if flag.NArg() > 1 {
		log.Fatal("give the flags first, and then at most one pattern")
	}
	pattern := flag.Arg(0)
	rows := pick(pattern)
	if *list {
		for _, r := range rows {
			fmt.Println(r.name, r.subjects)
		}
		return
	}

	load, pace := watchLoad(), choosePace()
	for i, r := range rows {
		r.measure(pace)
		if i == 0 || r.section != rows[i-1].section {
			fmt.Print(heading(r.section))
		}
		fmt.Print(r.line())
	}
	others := fmt.Sprintf("Other processes used %.0f%% of the processor during the run.", load())
	fmt.Println("\n" + others)
	if pattern == "" && *against == "" && !*survey && !*check {
		writePage(rows, *machine+"\n- "+others)
		must(0, os.WriteFile(chartPath, []byte(chart(rows)), 0o644))
	}
}

func choosePace() pace {
	p := pace{length: 80 * time.Millisecond, budget: 6 * time.Second, rounds: 5}
	switch {
	case *check:
		return pace{length: time.Millisecond, rounds: 1}
	case *against != "":
		// Short samples mostly fit between two preemptions, and many rounds average out where memory happens to lie.
		p = pace{length: 10 * time.Millisecond, budget: 8 * time.Second, rounds: 21}
	case *survey:
		p = pace{length: 40 * time.Millisecond, budget: time.Second, rounds: 3}
	}
	if *budget != 0 {
		p.budget = *budget
	}
	return p
}

// pick returns the rows whose name or label matches.
func pick(pattern string) []*row {
	rows, filter := allRows(), must(regexp.Compile(pattern))
	if !*survey {
		rows = pageRows(rows)
	}
	rows = slices.DeleteFunc(rows, func(r *row) bool {
		if *against != "" && pattern == "" && !*survey {
			return r.bar == "" && !strings.Contains(r.name, "/try_acquire_all/") || strings.HasPrefix(r.name, "portable")
		}
		return !filter.MatchString(r.name) && !filter.MatchString(r.label)
	})
	if len(rows) == 0 {
		log.Fatalf("no row matches %q: --list names the page's rows, and --survey adds the rest", pattern)
	}
	if *against != "" {
		for _, r := range rows {
			r.subjects = []subject{{".", "pawl"}, {*against, "pawl"}}
		}
	}
	return rows
}

// pageRows returns the rows that the page shows, in its order and with their labels.
func pageRows(all []*row) (rows []*row) {
	section := ""
	for line := range strings.Lines(string(must(os.ReadFile(rowsPath)))) {
		line = strings.TrimSpace(line)
		if title, found := strings.CutPrefix(line, "## "); found {
			section = title
		} else if line != "" && line[0] != '#' {
			fields := append(strings.Split(line, " | "), "", "")
			i := slices.IndexFunc(all, func(r *row) bool { return r.name == fields[0] })
			if i < 0 {
				log.Fatalf("%s: there is no benchmark named %s", rowsPath, fields[0])
			}
			all[i].section, all[i].label, all[i].bar = section, fields[1], fields[2]
			rows = append(rows, all[i])
		}
	}
	return rows
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}
