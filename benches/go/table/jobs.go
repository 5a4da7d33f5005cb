package main

import (
	"encoding/json"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// A job is one benchmark, which runs in a process of its own. With tail it measures latency and fairness.
type job struct {
	program, name string
	tail          bool
}

// build makes the programs that jobs need, as build/bench/PROGRAM.
func build(jobs []job) {
	built := map[string]bool{}
	for _, job := range jobs {
		if !built[job.program] {
			log.Printf("building %s", job.program)
			output(exec.Command("benches/build", job.program))
			built[job.program] = true
		}
	}
}

// run returns the job's figures by unit. "cores" is how many its process kept busy.
func (j job) run() map[string]float64 {
	command := exec.Command("build/bench/" + j.program)
	pattern := "^" + regexp.QuoteMeta(j.name) + "$"
	goPattern := "^Benchmark" + strings.ReplaceAll(pattern[1:], "/", "$/^")
	measure := figures
	switch {
	case j.program == "rust" && j.tail:
		command.Args = append(command.Args, "--tail", j.name)
	case j.program == "rust" && (strings.HasPrefix(j.name, "keys/") || strings.HasPrefix(j.name, "window/")):
		command.Args = append(command.Args, "--once", j.name)
	case j.program == "rust":
		command.Args, measure = append(command.Args, "--bench", pattern), criterion
	case j.program == "go" || j.program == "cgo":
		command.Args = append(command.Args, "-test.bench", goPattern, "-test.benchtime=150ms", "-test.benchmem", "-tail="+strconv.FormatBool(j.tail))
	case j.program == "fleet":
		command.Args = append(command.Args, "-test.bench", goPattern, "-test.benchtime=1x")
	default:
		command.Args = append(command.Args, j.name)
	}
	start := time.Now()
	found := measure(command)
	found["cores"] = float64(command.ProcessState.UserTime()+command.ProcessState.SystemTime()) / float64(time.Since(start))
	return found
}

// criterion reads the median from criterion's files, which keep more digits than it prints.
func criterion(command *exec.Cmd) map[string]float64 {
	home, err := os.MkdirTemp("", "criterion")
	check(err)
	defer os.RemoveAll(home)
	command.Env = append(os.Environ(), "CRITERION_HOME="+home)
	output(command)
	files, err := filepath.Glob(home + "/*/*/new/estimates.json")
	check(err)
	if len(files) != 1 {
		log.Fatalf("%s ran %d benchmarks, not one", command, len(files))
	}
	text, err := os.ReadFile(files[0])
	check(err)
	var estimates struct {
		Median struct {
			Value float64 `json:"point_estimate"`
		}
	}
	check(json.Unmarshal(text, &estimates))
	return map[string]float64{"ns/op": estimates.Median.Value}
}

// figures finds each "VALUE UNIT", as Go's benchmarks print them. The last one of a unit counts.
func figures(command *exec.Cmd) map[string]float64 {
	found := map[string]float64{}
	words := strings.Fields(output(command))
	for i := 1; i < len(words); i++ {
		if value, err := strconv.ParseFloat(words[i-1], 64); err == nil {
			found[words[i]] = value
		}
	}
	return found
}

func output(command *exec.Cmd) string {
	text, err := command.CombinedOutput()
	if err != nil {
		log.Fatalf("%s: %v\n%s", command, err, text)
	}
	return string(text)
}
