package main

import (
	"bytes"
	"fmt"
	"math"
	"slices"
	"time"
)

// panel is one course's results. The rival's first is its defaults, and auto's its default budget.
type panel struct {
	name       string
	own, rival []score
	length     time.Duration
	// foresight is by the number of restarts.
	foresight []float64
}

const (
	columns                  = 3
	panelWidth, panelHeight  = 340.0, 260.0
	left, right, top, bottom = 52.0, 16.0, 28.0, 40.0
	ownColour, rivalColour   = "#0b6bcb", "#c2570c"
)

// draw returns an SVG of cost against restarts.
func draw(panels []panel) []byte {
	var svg bytes.Buffer
	height := panelHeight*math.Ceil(float64(len(panels))/columns) + 30
	fmt.Fprintf(
		&svg,
		`<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %v %v" font-family="sans-serif" font-size="11"><rect `+
			`width="100%%" height="100%%" fill="white"/>`+"\n",
		columns*panelWidth,
		height,
	)
	for i, p := range panels {
		fmt.Fprintf(&svg, `<g transform="translate(%v %v)">`,
			float64(i%columns)*panelWidth, float64(i/columns)*panelHeight)
		p.draw(&svg)
		svg.WriteString("</g>\n")
	}
	fmt.Fprintf(
		&svg,
		`<text x="%v" y="%v" font-size="12">Simulated executor-hours. `+
			`<tspan fill="%s">● auto</tspan>, <tspan fill="%s">● Flink’s settings</tspan>, `+
			`— the plan that knows the future. Large: the defaults. `+
			`Hollow: the goal was missed for over 1%% of the time.</text></svg>`+"\n",
		left,
		height-10,
		ownColour,
		rivalColour,
	)
	return svg.Bytes()
}

func (p panel) draw(svg *bytes.Buffer) {
	maxRestarts := float64(len(p.foresight) - 1)
	shown := slices.DeleteFunc(slices.Concat(p.rival, p.own), func(s score) bool { return s.Restarts > maxRestarts })
	lowest, highest := p.foresight[len(p.foresight)-1], 0.0
	for _, s := range shown {
		lowest, highest = min(lowest, s.Hours), max(highest, s.Hours)
	}
	lowest, highest = lowest-(highest-lowest)/20, highest+(highest-lowest)/20
	x := func(restarts float64) float64 {
		return math.Round(between(restarts, 0, maxRestarts, left, panelWidth-right))
	}
	y := func(hours float64) float64 {
		return math.Round(between(hours, lowest, highest, panelHeight-bottom, top))
	}

	fmt.Fprintf(svg, `<text x="%v" y="18" font-size="13" font-weight="bold">%s</text>`, left, p.name)
	fmt.Fprintf(svg, `<text x="%v" y="%v" text-anchor="middle">restarts</text>`, x(maxRestarts/2), panelHeight-10)
	for _, hours := range ticks(lowest, highest) {
		fmt.Fprintf(svg, `<path d="M%v %vH%v" stroke="#ddd"/><text x="%v" y="%v" text-anchor="end">%v</text>`,
			left, y(hours), panelWidth-right, left-5, y(hours)+4, hours)
	}
	for _, restarts := range ticks(0, maxRestarts) {
		fmt.Fprintf(svg, `<text x="%v" y="%v" text-anchor="middle">%v</text>`,
			x(restarts), panelHeight-bottom+15, restarts)
	}
	svg.WriteString(`<polyline fill="none" stroke="#444" points="`)
	for restarts, hours := range p.foresight {
		if hours <= highest {
			fmt.Fprintf(svg, "%v,%v ", x(float64(restarts)), y(hours))
		}
	}
	svg.WriteString(`"/>`)
	for _, s := range shown {
		colour, radius := rivalColour, 3
		if slices.Contains(p.own, s) {
			colour = ownColour
		}
		if s == p.own[0] || s == p.rival[0] {
			radius = 6
		}
		fill := colour
		if s.Violation > p.length/100 {
			fill = "none"
		}
		fmt.Fprintf(svg, `<circle cx="%v" cy="%v" r="%d" stroke="%s" fill="%s"/>`,
			x(s.Restarts), y(s.Hours), radius, colour, fill)
	}
}

func ticks(lowest, highest float64) (list []float64) {
	step := math.Pow(10, math.Floor(math.Log10((highest-lowest)/3)))
	for _, times := range []float64{2, 2.5, 2} {
		if (highest-lowest)/step > 6 {
			step *= times
		}
	}
	for at := math.Ceil(lowest/step) * step; at <= highest; at += step {
		list = append(list, at)
	}
	return list
}
