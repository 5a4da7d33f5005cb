package main

import (
	"fmt"
	"html"
	"strings"
)

// The chart paints its own background, so it reads on any page, and follows the reader's colour scheme where it can.
const chartStyle = `<style>
text { font: 13px -apple-system, "Segoe UI", Helvetica, Arial, sans-serif; fill: #1f2328 }
.page { fill: #fff; stroke: #d1d9e0 } .pawl { fill: #0969da } .peer { fill: #afb8c1 } .faint { fill: #59636e; font-size: 12px }
.strong { font-weight: 600 }
@media (prefers-color-scheme: dark) {
text { fill: #f0f6fc } .page { fill: #0d1117; stroke: #3d444d } .pawl { fill: #4493f8 } .peer { fill: #59636e } .faint { fill: #9198a1 }
}
</style>
`

// chart draws the rows that name a bar. Each pair has its own scale, on which the slower fills the width.
func chart(rows []*row) string {
	const width, left, span, top, pitch, thickness = 820, 250, 300, 52, 44, 14
	var body strings.Builder
	text := func(x, y float64, attributes, content string) {
		fmt.Fprintf(&body, "<text x=\"%.0f\" y=\"%.0f\" %s>%s</text>\n", x, y, attributes, html.EscapeString(content))
	}
	text(20, 30, `class="strong"`, "Time for one call")
	text(left, 30, `class="faint"`, "Each pair has its own scale. Within 10% is a tie. Rust is given the time.")
	y := float64(top)
	for _, r := range rows {
		if r.bar == "" {
			continue
		}
		bar := func(y, ns float64, class, name string) {
			length := span * ns / max(r.ours, r.theirs)
			fmt.Fprintf(&body, "<rect x=\"%d\" y=\"%.0f\" width=\"%.1f\" height=\"%d\" rx=\"2\" class=\"%s\"/>\n", left, y, length, thickness, class)
			text(left+length+6, y+11, `class="faint"`, name+" "+figure(ns)+" ns")
		}
		text(20, y+thickness+5, `class="label"`, r.bar)
		bar(y, r.ours, "pawl", "pawl")
		bar(y+thickness+2, r.theirs, "peer", r.peer.String())
		text(width-20, y+thickness+5, `class="strong" text-anchor="end"`, r.inWords())
		y += pitch
	}
	return fmt.Sprintf(`<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%.0f" viewBox="0 0 %[1]d %.0[2]f" role="img">
<title>The time for one call, for pawl and its fastest peer</title>
%s<rect x="0.5" y="0.5" width="%d" height="%.0f" rx="6" class="page"/>
%s</svg>
`, width, y+4, chartStyle, width-1, y+3, &body)
}

func (r *row) inWords() string {
	switch {
	case r.ratio.Center > tie:
		return fmt.Sprintf("%.1f× slower", r.ratio.Center)
	case r.ratio.Center < 1/tie:
		return fmt.Sprintf("%.1f× faster", 1/r.ratio.Center)
	}
	return "a tie"
}
