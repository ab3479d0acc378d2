package tune

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/weir-sidecar/weir/policies/tuning"
)

// The plot's edges, within a picture of 480 by 300.
const left, right, top, bottom = 58.0, 462.0, 12.0, 252.0

type tick struct {
	At    float64
	Label string
}

// scale maps figures onto one side of a plot.
type scale struct {
	Title     string
	Ticks     []tick
	low, high float64
	from, to  float64
	log       bool
}

// newScale is logarithmic where the figures span more than a factor of 20.
func newScale(title string, values []float64, from, to float64, mayLog bool) scale {
	lowest, highest := slices.Min(values), slices.Max(values)
	s := scale{
		Title: title,
		low:   lowest,
		high:  highest,
		from:  from,
		to:    to,
		log:   mayLog && lowest > 0 && highest > 20*lowest,
	}
	if s.log {
		s.Title, s.low, s.high = title+" (log scale)", math.Log10(lowest), math.Log10(highest)
	}
	margin := max((s.high-s.low)/20, math.Abs(s.high)/1000, 1e-9)
	s.low, s.high = s.low-margin, s.high+margin
	step := math.Pow(10, math.Floor(math.Log10((s.high-s.low)/2)))
	if s.log {
		step = max(step, 1)
	}
	for _, factor := range []float64{2, 2.5, 2} {
		if (s.high-s.low)/step > 7 {
			step *= factor
		}
	}
	for n := math.Ceil(s.low / step); n*step <= s.high; n++ {
		value := n * step
		if s.log {
			value = math.Pow(10, value)
		}
		s.Ticks = append(s.Ticks, tick{s.at(value), Figure(value)})
	}
	return s
}

func (s scale) at(value float64) float64 {
	if s.log {
		value = math.Log10(value)
	}
	return math.Round(10*(s.from+(s.to-s.from)*(value-s.low)/(s.high-s.low))) / 10
}

// Figure writes a measurement with the digits that matter.
func Figure(value float64) string {
	if math.Abs(value) >= 1000 && math.Abs(value) < 1e12 {
		return strconv.FormatFloat(value, 'f', 0, 64)
	}
	return strconv.FormatFloat(value+0, 'g', 4, 64)
}

type dot struct {
	X, Y        float64
	Kind, Label string
}

type chart struct {
	Title, Caption string
	X, Y           scale
	Dots           []dot
	Line           string
	// Floor is where a vertical rule goes, or 0.
	Floor float64
}

// plot has a dot for each trial that has figures, and that x has a place for.
func (r *Result) plot(title string, x scale, place func(n int, t Point) (float64, bool)) chart {
	c := chart{
		Title: title,
		X:     x,
		Y:     newScale(r.LatencyName(), r.figures(func(t Point) float64 { return t.Latency }), bottom, top, true),
	}
	for n, t := range r.History {
		value, placed := place(n, t)
		if !placed || t.Failure != "" {
			continue
		}
		d := dot{
			x.at(value),
			c.Y.at(t.Latency),
			"below",
			fmt.Sprintf("Trial %d: %s at %s/s", n+1, Figure(t.Latency), Figure(t.Throughput)),
		}
		if t.Feasible {
			d.Kind = "meets"
		}
		if t.Winner {
			d.Kind = "best"
		}
		c.Dots = append(c.Dots, d)
	}
	slices.SortStableFunc(c.Dots, func(a, b dot) int { return drawn(a) - drawn(b) })
	return c
}

func drawn(d dot) int { return slices.Index([]string{"below", "meets", "best"}, d.Kind) }

func (r *Result) figures(of func(Point) float64) (values []float64) {
	for _, t := range r.History {
		if t.Failure == "" {
			values = append(values, of(t))
		}
	}
	return values
}

func (r *Result) convergence() chart {
	x := newScale("trial", []float64{1, float64(max(len(r.History), 6))}, left, right, false)
	c := r.plot("Convergence", x, func(n int, _ Point) (float64, bool) { return float64(n + 1), true })
	var line []string
	lowest := math.Inf(1)
	for n, t := range r.History {
		if !math.IsInf(lowest, 1) {
			line = append(line, fmt.Sprint(x.at(float64(n+1)), ",", c.Y.at(lowest)))
		}
		if t.Feasible && t.Latency < lowest {
			lowest, line = t.Latency, append(line, fmt.Sprint(x.at(float64(n+1)), ",", c.Y.at(t.Latency)))
		}
	}
	c.Line, c.Caption = strings.Join(line, " "), "The line is the least latency so far at the floor."
	return c
}

func (r *Result) tradeOff() chart {
	x := newScale(
		"throughput a second",
		append(r.figures(func(t Point) float64 { return t.Throughput }), r.MinThroughput),
		left,
		right,
		false,
	)
	c := r.plot("Latency against throughput", x, func(_ int, t Point) (float64, bool) { return t.Throughput, true })
	c.Floor, c.Caption = x.at(r.MinThroughput), "The dashed line is the floor."
	return c
}

// effect spaces a setting's tried values evenly, and joins their median latencies.
func (r *Result) effect(d tuning.Dimension) chart {
	const maxLabels, maxLabelLength = 8, 12
	latencies := map[float64][]float64{}
	for _, t := range r.History {
		if value, set := t.values[d.Name]; set && t.Failure == "" {
			latencies[value] = append(latencies[value], t.Latency)
		}
	}
	values := slices.Sorted(maps.Keys(latencies))
	x := scale{low: -0.5, high: float64(len(values)) - 0.5, from: left, to: right}
	for i := 0; i < len(values); i += (len(values) + maxLabels - 1) / maxLabels {
		x.Ticks = append(
			x.Ticks,
			tick{
				x.at(float64(i)),
				fmt.Sprintf("%.*s", maxLabelLength, Cell(map[string]any{"": d.Show(values[i])}, "")),
			},
		)
	}
	c := r.plot(d.Name, x, func(_ int, t Point) (float64, bool) {
		value, set := t.values[d.Name]
		return float64(slices.Index(values, value)), set
	})
	for i, value := range values {
		all := slices.Sorted(slices.Values(latencies[value]))
		c.Line += fmt.Sprint(x.at(float64(i)), ",", c.Y.at((all[(len(all)-1)/2]+all[len(all)/2])/2), " ")
	}
	return c
}
