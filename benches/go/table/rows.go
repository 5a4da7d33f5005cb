package main

import (
	"cmp"
	"fmt"
	"log"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// An id names one figure: PROGRAM/NAME, or PROGRAM/NAME:UNIT for anything but the time of a call.
type id struct {
	job
	unit string
}

func parseID(text string) id {
	path, unit, _ := strings.Cut(text, ":")
	program, name, _ := strings.Cut(path, "/")
	return id{job{program, name, unit == "p99.9" || unit == "share"}, cmp.Or(unit, "ns/op")}
}

// subject is the part of a name that says whose benchmark it is.
func (i id) subject() string {
	_, rest, _ := strings.Cut(i.name, "/")
	subject, _, _ := strings.Cut(rest, "/")
	return subject
}

type row struct {
	label  string
	ours   id
	peers  []id
	target target
}

// A target is an amount and a kind, one of those in targetSyntax. The zero value only reports.
type target struct {
	amount float64
	kind   string
}

var targetSyntax = regexp.MustCompile(`^([0-9.]+)(× time|× faster|× the size| ns over| bytes| allocations over| a second)$`)

func parseTarget(text string) target {
	if text == "none" {
		return target{}
	}
	parts := targetSyntax.FindStringSubmatch(text)
	if parts == nil {
		log.Fatalf("the target %q is not N× time, N× faster, N× the size, N ns over, N bytes, N allocations over, N a second or none", text)
	}
	amount, err := strconv.ParseFloat(parts[1], 64)
	check(err)
	return target{amount, parts[2]}
}

// judge returns the last three cells of a row.
func (t target) judge(ours, peer float64) string {
	ratio, bound, met := fmt.Sprintf("%.2f× time", ours/peer), "at most", false
	switch t.kind {
	case "× time":
		met = ours/peer <= t.amount
	case "× faster":
		ratio, bound, met = fmt.Sprintf("%.2f× faster", peer/ours), "at least", peer/ours >= t.amount
	case "× the size":
		ratio, met = fmt.Sprintf("%.2f× the size", ours/peer), ours/peer <= t.amount
	case " ns over":
		ratio, met = fmt.Sprintf("%+.2f ns", ours-peer), ours-peer <= t.amount
	case " bytes":
		ratio, met = fmt.Sprintf("%.2f× the size", ours/peer), ours <= t.amount
	case " allocations over":
		ratio, met = fmt.Sprintf("%+.0f", ours-peer), ours-peer <= t.amount
	case " a second":
		ratio, bound, met = fmt.Sprintf("%.2f× the rate", ours/peer), "at least", ours >= t.amount
	default:
		return ratio + " | |"
	}
	result := "**missed**"
	if met {
		result = "met"
	}
	return fmt.Sprintf("%s | %s %g%s | %s", ratio, bound, t.amount, t.kind, result)
}

// readRows returns the rows whose group matches filter.
func readRows(path string, filter *regexp.Regexp) (rows []row) {
	text, err := os.ReadFile(path)
	check(err)
	for line := range strings.Lines(string(text)) {
		if strings.TrimSpace(line) == "" || line[0] == '#' {
			continue
		}
		for _, line := range expand(line) {
			if group, row := parseRow(line); filter.MatchString(group) {
				rows = append(rows, row)
			}
		}
	}
	if len(rows) == 0 {
		log.Fatalf("no group in %s matches %q", path, filter)
	}
	return rows
}

// expand repeats a line that has RATE in it for a round rate and an odd one.
func expand(line string) []string {
	return slices.Compact([]string{strings.ReplaceAll(line, "RATE", "1000"), strings.ReplaceAll(line, "RATE", "997")})
}

func parseRow(line string) (group string, parsed row) {
	cells := strings.Split(line, "|")
	for i := range cells {
		cells[i] = strings.TrimSpace(cells[i])
	}
	if len(cells) != 5 || slices.Contains(cells, "") {
		log.Fatalf("a row must be group | label | ours | peers | target, not %q", line)
	}
	parsed = row{label: cells[1], ours: parseID(cells[2]), target: parseTarget(cells[4])}
	for peer := range strings.FieldsSeq(cells[3]) {
		parsed.peers = append(parsed.peers, parseID(peer))
	}
	return cells[0], parsed
}

func (r row) markdown(s samples) string {
	best := slices.MinFunc(r.peers, func(a, b id) int { return cmp.Compare(s.median(a), s.median(b)) })
	ours, peer := s.median(r.ours), s.median(best)
	format, verdict := func(ns float64) string { return fmt.Sprintf("%.2f", ns) }, r.target.judge(ours, peer)
	switch r.ours.unit {
	case "bytes":
		format = func(bytes float64) string { return fmt.Sprintf("%.1f bytes", bytes) }
	case "allocs/op":
		format = func(allocations float64) string { return fmt.Sprintf("%.0f allocations", allocations) }
	case "calls/s":
		format = func(calls float64) string { return fmt.Sprintf("%.0f a second", calls) }
	case "share":
		format, verdict = func(least float64) string { return fmt.Sprintf("%.0f%% / %.0f%%", least, 100-least) }, "| |"
	}
	// pawl's threads never sleep, so two that kept fewer cores busy took turns, and did not contend.
	if cores := s.median(id{r.ours.job, "cores"}); strings.HasSuffix(r.ours.name, "/2") && cores < 1.5 {
		verdict = fmt.Sprintf("| | **void**: ran on %.1f cores", cores)
	}
	return fmt.Sprintf("| %s | %s | %s | %s | %s |", r.label, format(ours), best.subject(), format(peer), verdict)
}
