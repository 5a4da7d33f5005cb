package main

import (
	"cmp"
	"log"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var (
	interfaces = []string{"rust", "c", "go", "cgo"}
	titles     = map[string]string{"rust": "Rust", "c": "C", "go": "Go", "cgo": "Go through cgo"}
)

type section struct {
	title string
	rows  []row
}

// A row is one piece of work, with a cell for each interface that does it.
type row struct {
	name, label string
	cells       []*cell
}

// A cell is pawl beside the fastest of its peers. It may be a bar of the chart too.
type cell struct {
	ours   job
	peers  []job
	target target
	exempt bool
	bar    string
	result
}

// A target is an amount and one of the kinds in targetSyntax.
type target struct {
	amount float64
	kind   string
}

var (
	notBehind    = target{1, "× time"}
	targetSyntax = regexp.MustCompile(`^([0-9.]+)(× time|× faster| ns over| at most| at least)$`)
	braces       = regexp.MustCompile(`\{([^{}]*)\}`)
)

// readRows keeps the cells for which filter matches INTERFACE/NAME or the section's title.
func readRows(path string, filter *regexp.Regexp) (sections []section) {
	text, err := os.ReadFile(path)
	check(err)
	for line := range strings.Lines(string(text)) {
		line = strings.TrimSpace(line)
		if title, ok := strings.CutPrefix(line, "## "); ok {
			sections = append(sections, section{title: title})
		} else if line != "" && line[0] != '#' {
			sections[len(sections)-1].add(line)
		}
	}
	for i := range sections {
		s := &sections[i]
		for j, r := range s.rows {
			s.rows[j].cells = slices.DeleteFunc(r.cells, func(c *cell) bool {
				return !filter.MatchString(c.ours.iface+"/"+r.name) && !filter.MatchString(s.title)
			})
		}
		s.rows = slices.DeleteFunc(s.rows, func(r row) bool { return len(r.cells) == 0 })
	}
	sections = slices.DeleteFunc(sections, func(s section) bool { return len(s.rows) == 0 })
	if len(sections) == 0 {
		log.Fatalf("nothing in %s matches %q", path, filter)
	}
	return sections
}

// add reads NAMES | CLAUSE | CLAUSE... A name that the section has already gets the clauses, and no second row.
func (s *section) add(line string) {
	fields := strings.Split(line, " | ")
	for _, name := range expand(strings.TrimSpace(fields[0])) {
		at := slices.IndexFunc(s.rows, func(r row) bool { return r.name == name })
		if at < 0 {
			at, s.rows = len(s.rows), append(s.rows, newRow(name))
		}
		for _, clause := range fields[1:] {
			s.rows[at].apply(clause)
		}
	}
}

// expand works as a shell's braces do.
func expand(pattern string) (names []string) {
	at := braces.FindStringSubmatchIndex(pattern)
	if at == nil {
		return []string{pattern}
	}
	for choice := range strings.SplitSeq(pattern[at[2]:at[3]], ",") {
		names = append(names, expand(pattern[:at[0]]+choice+pattern[at[1]:])...)
	}
	return names
}

func newRow(name string) row {
	w := parseWork(name)
	r := row{name: name, label: w.label()}
	for _, iface := range interfaces {
		c := &cell{ours: job{iface, "pawl", w}, target: notBehind, exempt: iface == "cgo"}
		if oneOf(iface, "go cgo") {
			c.ours.work = w.inGo()
		}
		if c.setPeers(w.peers(iface)); len(c.peers) > 0 {
			r.cells = append(r.cells, c)
		}
	}
	return r
}

// setPeers takes a peer named as an algorithm, such as sliding-10, for pawl at that size.
func (c *cell) setPeers(names string) {
	c.peers = nil
	for name := range strings.FieldsSeq(names) {
		peer := job{c.ours.iface, name, c.ours.work}
		if peer.iface == "cgo" {
			peer.iface = "go"
		}
		if limit, ok := strings.CutPrefix(name, peer.algorithm+"-"); ok {
			peer = c.ours
			peer.limit, _ = strconv.Atoi(limit)
		}
		c.peers = append(c.peers, peer)
	}
}

// apply reads "[INTERFACES] KEYWORD: VALUE".
func (r *row) apply(clause string) {
	head, value, _ := strings.Cut(clause, ": ")
	words := strings.Fields(head)
	keyword, chosen := words[len(words)-1], cmp.Or(strings.Join(words[:len(words)-1], " "), strings.Join(interfaces, " "))
	for _, c := range slices.Clone(r.cells) {
		switch mine := oneOf(c.ours.iface, chosen); {
		case keyword == "label":
			r.label = value
		case keyword == "only" && !mine:
			r.cells = slices.DeleteFunc(r.cells, func(other *cell) bool { return other == c })
		case keyword == "only" || !mine:
		case keyword == "exempt":
			c.exempt = true
		case keyword == "peers":
			c.setPeers(value)
		case keyword == "chart":
			c.bar = value
		case keyword == "target":
			c.target = parseTarget(value)
		default:
			log.Fatalf("the clause %q is not only, exempt, peers, target, chart or label", clause)
		}
	}
}

func parseTarget(text string) target {
	if text == "none" {
		return target{}
	}
	parts := targetSyntax.FindStringSubmatch(text)
	if parts == nil {
		log.Fatalf("the target %q is not N× time, N× faster, N ns over, N at most, N at least or none", text)
	}
	amount, err := strconv.ParseFloat(parts[1], 64)
	check(err)
	if parts[2] == "× faster" {
		return target{1 / amount, "× time"}
	}
	return target{amount, parts[2]}
}

func (t target) met(ours, peer float64) bool {
	return map[string]bool{
		"":          true,
		"× time":    ours <= peer*t.amount,
		" ns over":  ours <= peer+t.amount,
		" at most":  ours <= t.amount,
		" at least": ours >= t.amount,
	}[t.kind]
}
