package main

import (
	"fmt"
	"log"
	"math"
	"os"
	"strconv"
	"strings"
)

// tie is the ratio within which runs cannot tell two subjects apart.
const tie = 1.1

func heading(section string) string {
	if *against != "" {
		return "\n### " + section + "\n\n| Work | New | Old | New ÷ old | 95% interval | Rounds |\n|---|--:|--:|--:|--:|--:|\n"
	}
	return "\n### " + section + "\n\n| Work | pawl | Best peer | Peer | pawl ÷ peer |\n|---|--:|--:|---|--:|\n"
}

func (r *row) line() string {
	start := fmt.Sprintf("| %s | %s |", r.label, figure(r.ours))
	if r.peer == nil {
		return start + " | none | |\n"
	}
	if *against != "" {
		return fmt.Sprintf("%s %s | %.3f | %.3f to %.3f | %d |\n", start, figure(r.theirs), r.ratio.Center, r.ratio.Lo, r.ratio.Hi, r.rounds)
	}
	ratio := fmt.Sprintf("%.2f", r.ratio.Center)
	if r.ratio.Center < 0.1 {
		ratio = fmt.Sprintf("%.3f", r.ratio.Center)
	} else if r.ratio.Center > tie && !strings.HasSuffix(r.name, ":share") { // A larger share is no loss.
		ratio = "**" + ratio + "**"
	}
	return fmt.Sprintf("%s %s | %s | %s |\n", start, figure(r.theirs), r.peer, ratio)
}

// figure has three digits, or all of the whole ones.
func figure(value float64) string {
	switch whole := int(math.Round(value)); {
	case whole >= 1000:
		text := strconv.Itoa(whole)
		for i := len(text) - 3; i > 0; i -= 3 {
			text = text[:i] + "," + text[i:]
		}
		return text
	case value >= 99.95:
		return strconv.Itoa(whole)
	case value >= 9.995:
		return fmt.Sprintf("%.1f", value)
	}
	return fmt.Sprintf("%.2f", value)
}

// writePage replaces what stands between the page's two marks.
func writePage(rows []*row, machine string) {
	const begin, end = "<!-- figures -->\n", "<!-- end -->"
	before, rest, _ := strings.Cut(string(must(os.ReadFile(pagePath))), begin)
	_, after, found := strings.Cut(rest, end)
	if !found {
		log.Fatalf("%s has lost its marks", pagePath)
	}
	page := before + begin
	for i, r := range rows {
		if i == 0 || r.section != rows[i-1].section {
			page += heading(r.section)
		}
		page += r.line()
	}
	must(0, os.WriteFile(pagePath, []byte(page+"\n### Machine\n\n"+machine+"\n\n"+end+after), 0o644))
}
