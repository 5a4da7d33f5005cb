package main

import (
	"cmp"
	"fmt"
	"log"
	"math"
	"slices"
	"strconv"
	"strings"
)

func (c *cell) ratio() float64 { return c.pawl / c.peer }

// missed is false for an exempt cell, unless it has an allowance of its own.
func (c *cell) missed() bool {
	return !c.void && !c.target.met(c.pawl, c.peer) && !(c.exempt && c.target == notBehind)
}

// behind is for the figures of which less is better.
func (c *cell) behind() bool {
	return !c.void && c.pawl > c.peer && !oneOf(c.ours.unit, "share calls/s")
}

func (c *cell) markdown() string {
	text := fmt.Sprintf("%s / %s %s", figure(c.pawl), figure(c.peer), c.peerName)
	if c.void {
		return text + ", void"
	}
	verdict := ""
	if min(c.pawl, c.peer) > 0 && c.target.kind != "" {
		verdict = fmt.Sprintf("%.*f×", 2+bit(c.ratio() < 0.01), c.ratio())
	}
	if c.target != notBehind {
		amount := strconv.FormatFloat(math.Round(100*c.target.amount)/100, 'f', -1, 64)
		verdict += map[string]string{"× time": " (≤ " + amount + "×)", " ns over": " (≤ +" + amount + " ns)",
			" at most": " (≤ " + amount + ")", " at least": " (≥ " + amount + ")"}[c.target.kind]
	}
	if verdict = strings.TrimSpace(verdict); c.missed() {
		verdict = "**" + cmp.Or(verdict, "missed") + "**"
	}
	if c.exempt && c.behind() && !c.missed() {
		verdict += " †"
	}
	return strings.TrimSuffix(text+", "+verdict, ", ")
}

// figure has about three digits.
func figure(value float64) string {
	if value >= 100 || value == math.Round(value) {
		return commas(int(math.Round(value)))
	}
	return fmt.Sprintf("%.*f", 1+bit(value < 10), value)
}

// table has a column for each interface that has something to say, and a line for each such label.
func table(corner string, labels []string, text func(line int, iface string) string) string {
	lines := append([]string{corner, "---"}, labels...)
	for _, iface := range interfaces {
		column := []string{titles[iface], "---"}
		for line := range labels {
			column = append(column, text(line, iface))
		}
		if cmp.Or(column[2:]...) != "" {
			for i := range lines {
				lines[i] += " | " + column[i]
			}
		}
	}
	return "| " + strings.Join(lines, " |\n| ") + " |\n\n"
}

func tables(sections []section) (text string) {
	for _, s := range sections {
		var labels []string
		for _, r := range s.rows {
			labels = append(labels, r.label)
		}
		text += "## " + s.title + "\n\n" + table("Work", labels, func(line int, iface string) string {
			for _, c := range s.rows[line].cells {
				if c.ours.iface == iface {
					return c.markdown()
				}
			}
			return ""
		})
	}
	return text
}

// losses counts the cells in which pawl is behind, and names the worst. Their figures stand in the tables.
func losses(sections []section) string {
	var labels []string
	for _, s := range sections {
		labels = append(labels, s.title)
	}
	return "## Where pawl loses\n\nHow many rows are behind their peer, exempt ones included, and the worst of them.\n\n" +
		table("Section", labels, func(line int, iface string) string {
			all, behind, worst, label := 0, 0, 0.0, ""
			for r, c := range cells(sections[line : line+1]) {
				if c.ours.iface != iface {
					continue
				}
				all, behind = all+1, behind+bit(c.behind())
				if c.behind() && c.ratio() > worst {
					worst, label = c.ratio(), ": "+r.label
				}
			}
			if all == 0 {
				return ""
			}
			return fmt.Sprintf("%d of %d%s", behind, all, label)
		})
}

// logMisses lists the missed targets, furthest behind first, under the names that a filter matches.
func logMisses(sections []section) {
	var missed []*cell
	names, void := map[*cell]string{}, 0
	for r, c := range cells(sections) {
		if names[c] = c.ours.iface + "/" + r.name; c.missed() {
			missed = append(missed, c)
		}
		void += bit(c.void)
	}
	if void > 0 {
		log.Printf("%d cells are void, for want of two free cores", void)
	}
	slices.SortFunc(missed, func(a, b *cell) int { return cmp.Compare(b.ratio(), a.ratio()) })
	for _, c := range missed {
		log.Printf("missed: %s  %s", names[c], strings.ReplaceAll(c.markdown(), "**", ""))
	}
}
