package main

import (
	"fmt"
	"time"
)

type row struct {
	name, quota string
	decide      decider
}

const (
	width, left, right = 910, 190, 820
	top, rowHeight     = 50, 56
	ink, faint, accent = "#1f2328", "#656d76", "#0969da"
)

func x(t time.Duration) float64 { return left + float64(t)*(right-left)/float64(length) }

func put(format string, values ...any) { fmt.Printf(format+"\n", values...) }

func text(x float64, y int, style, words string) {
	put(`<text x="%g" y="%d" %s>%s</text>`, x, y, style, words)
}

func admitted(x float64, y int) { put(`<circle cx="%g" cy="%d" r="3" fill="%s"/>`, x, y, accent) }
func refused(x float64, y int)  { put(`<path d="M%g %dv8" stroke="#8c959f"/>`, x, y) }

func waited(from, to float64, y int) {
	put(`<path d="M%g %dQ%g %d %g %d" fill="none" stroke="%s"/>`, from, y, (from+to)/2, y-18, to, y, accent)
}

func shade(from, to float64, y, height int) {
	put(`<rect x="%g" y="%d" width="%g" height="%d" fill="#fff1c2"/>`, from, y, to-from, height)
}

// draw prints the SVG. It has a background of its own, so that it reads on light and dark pages alike.
func draw(rows []row) {
	const small, bold, centred = `font-size="12" fill="` + faint + `"`, `font-weight="bold"`, ` text-anchor="middle"`
	bottom := top + rowHeight*len(rows)
	put(`<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %d %d" width="%[1]d" height="%[2]d" font-family="sans-serif" font-size="14" fill="%s">`,
		width, bottom+36, ink)
	put(`<title>The same calls through each algorithm</title>`)
	put(`<rect width="100%%" height="100%%" rx="8" fill="#fff"/>`)

	admitted(left+4, 24)
	text(left+14, 28, small, "admitted")
	refused(left+104, 20)
	text(left+112, 28, small, "refused")
	waited(left+190, left+216, 28)
	text(left+224, 28, small, "waited")
	shade(left+296, left+320, 17, 14)
	text(left+328, 28, small, "busiest 15 minutes")
	text(right+45, 24, small+centred, "most in")
	text(right+45, 38, small+centred, "15 minutes")

	for t := time.Duration(0); t <= length; t += period {
		put(`<path d="M%g %dV%d" stroke="#d0d7de"/>`, x(t), top, bottom)
		text(x(t), bottom+20, small+centred, fmt.Sprintf("%.0f min", t.Minutes()))
	}
	for i, row := range rows {
		y := top + rowHeight*i + rowHeight/2
		grants, refusals := run(row.decide)
		from, most := busiest(grants)
		shade(x(from)-3, x(from+period)-3, y-18, 36)
		text(16, y-2, bold, row.name)
		text(16, y+14, small, row.quota)
		text(right+45, y+7, `font-size="20" `+bold+centred, fmt.Sprint(most))
		for _, t := range refusals {
			refused(x(t), y+4)
		}
		for _, grant := range grants {
			if grant.acts > grant.came {
				waited(x(grant.came), x(grant.acts), y-4)
			}
			admitted(x(grant.acts), y-4)
		}
	}
	put(`</svg>`)
}
