package main

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"log"
	"math"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// A job is one subject doing one piece of work, in a process of its own.
type job struct {
	iface, subject string
	work
}

func (j job) program() string {
	if j.op == "redis" {
		return "fleet"
	}
	return j.iface
}

// once says that a run uses its subject up, so that each needs a new process.
func (j job) once() bool { return j.newKeys() > 0 || oneOf(j.op, "pace crowd redis") }

// warmUp is enough calls to touch all of a table's memory, unless each call does so alone.
func (j job) warmUp() int {
	if oneOf(j.op, "create quota quota@clock") {
		return 1
	}
	return min(j.keys, 1_000_000)
}

func (j job) underCriterion() bool {
	return j.iface == "rust" && j.alone() && j.unit == "ns" && (j.bucket() || j.algorithm == "permits")
}

func (j job) arguments() []string {
	if j.program() == "fleet" {
		return []string{"build/bench/fleet", "-test.bench=.", "-test.benchtime=1x"}
	}
	return []string{"build/bench/" + j.program()}
}

// shell is the command that starts the job by hand. It then reads numbers of calls.
func (j job) shell() string {
	return strings.Join(append(j.plan(j.subject).environment(), j.arguments()...), " ")
}

// A process is a job that has been set up. It answers each line of input with a run, and a line that starts with "=".
type process struct {
	job
	command *exec.Cmd
	input   io.WriteCloser
	output  *bufio.Scanner
	log     bytes.Buffer
	// figures holds the latest of each unit. "cores" is how many the last run kept busy.
	figures map[string]float64
}

func (j job) start(criterionHome string) *process {
	p := &process{job: j, command: exec.Command(j.arguments()[0], j.arguments()[1:]...), figures: map[string]float64{}}
	p.command.Env = append(append(os.Environ(), "CRITERION_HOME="+criterionHome), j.plan(j.subject).environment()...)
	output, err := p.command.StdoutPipe()
	check(err)
	p.command.Stderr, p.output = p.command.Stdout, bufio.NewScanner(output)
	p.input, err = p.command.StdinPipe()
	check(err)
	check(p.command.Start())
	return p
}

// ask has the process make one run, and notes each "VALUE UNIT" that it prints.
func (p *process) ask(request ...any) {
	start, cpu := time.Now(), p.cpu()
	fmt.Fprintln(p.input, request...) // A process that has died is noticed below.
	for p.output.Scan() {
		fmt.Fprintln(&p.log, p.output.Text())
		words := strings.Fields(p.output.Text())
		for i := 1; i < len(words); i++ {
			if value, err := strconv.ParseFloat(words[i-1], 64); err == nil {
				p.figures[words[i]] = value
			}
		}
		if strings.HasPrefix(p.output.Text(), "= ") {
			p.figures["cores"] = float64(p.cpu()-cpu) / float64(time.Since(start))
			return
		}
	}
	log.Fatalf("%s\n%s%v", p.shell(), &p.log, p.command.Wait())
}

// cpu reads the clock that clock_getcpuclockid names. It is 0 once the process has ended.
func (p *process) cpu() time.Duration {
	var used unix.Timespec
	_ = unix.ClockGettime(int32(^p.command.Process.Pid<<3|2), &used)
	return time.Duration(used.Nano())
}

// calibrate warms the subject up, and returns how many calls of each thread take about so long.
func (p *process) calibrate(length time.Duration) int {
	for calls := 1; ; calls *= 4 {
		each := math.Inf(1)
		for range 2 { // One run may be interrupted.
			p.ask(calls)
			each = min(each, p.figures["ns"]*float64(p.threads))
		}
		if took := time.Duration(each * float64(calls)); took > length || took > length/16 && calls > 1000 {
			return int(float64(length)/each) + 1
		}
	}
}

func (p *process) stop() {
	check(p.input.Close())
	for p.output.Scan() {
		fmt.Fprintln(&p.log, p.output.Text())
	}
	if err := p.command.Wait(); err != nil {
		log.Fatalf("%s\n%s%v", p.shell(), &p.log, err)
	}
}
