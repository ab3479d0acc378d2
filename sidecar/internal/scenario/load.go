package scenario

import (
	"maps"
	"path/filepath"
	"slices"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/integration/sim"
	"github.com/weir-sidecar/weir/internal/strictyaml"
	"github.com/weir-sidecar/weir/internal/trace"
	"github.com/weir-sidecar/weir/sidecar/config"
)

type load struct {
	Steps    map[time.Duration]float64 `yaml:"steps"`
	Trace    *traceFile                `yaml:"trace"`
	Arrivals arrivals                  `yaml:"arrivals"`
}

type traceFile struct {
	File  string        `yaml:"file"`
	Scale float64       `yaml:"scale"`
	Skip  time.Duration `yaml:"skip"`
	Step  time.Duration `yaml:"step"`
	Unit  string        `yaml:"unit"`
	// History is how much of what is skipped a policy is given as the past.
	History time.Duration `yaml:"history"`
}

type arrivals string

func (arrivals) Choices() []string { return []string{"even", "poisson"} }

// loads reads a topology's load, and those of its spouts. The first is needed only if some spout has none.
func (c *checker) loads(path string, t *topology, duration time.Duration) {
	var spouts []string
	for _, component := range t.Components {
		if len(component.Inputs) == 0 {
			spouts = append(spouts, component.Name)
		}
	}
	t.SpoutLoads = map[string]sim.Load{}
	for _, name := range slices.Sorted(maps.Keys(t.Loads)) {
		if err := strictyaml.OneOf(name, spouts); err != nil {
			c.Faultf(path+".loads."+name, "it must name a spout: %v", err)
		}
		t.SpoutLoads[name] = c.load(path+".loads."+name, t.Loads[name], duration)
	}
	if c.Has(path+".load") || len(t.Loads) < max(len(spouts), 1) {
		t.Load = c.load(path+".load", t.Offered, duration)
	}
}

func (c *checker) load(path string, l load, duration time.Duration) sim.Load {
	out := sim.Load{Poisson: l.Arrivals == "poisson", Interpolate: l.Trace != nil}
	switch {
	case c.Faulty(path):
	case (l.Trace != nil) == (len(l.Steps) > 0):
		c.Faultf(path, "either steps or trace is required, such as steps: {0s: 1000, 1h: 6000}")
	case l.Trace != nil:
		out.Points = c.trace(path+".trace", *l.Trace, duration)
	default:
		for _, at := range slices.Sorted(maps.Keys(l.Steps)) {
			if rate := l.Steps[at]; at < 0 || rate < 0 || rate > maxRate {
				c.Faultf(
					path+".steps",
					"%s: %v is not a step; times start at 0s, and rates run from 0 to %g",
					at,
					rate,
					maxRate,
				)
			}
			out.Points = append(out.Points, sim.Point{At: at, Rate: l.Steps[at]})
		}
	}
	return out
}

func (c *checker) trace(path string, t traceFile, duration time.Duration) []sim.Point {
	c.require(path + ".file")
	within(c, path+".scale", t.Scale, 0, maxRate)
	within(c, path+".skip", t.Skip, 0, 100*maxDuration)
	within(c, path+".history", t.History, 0, t.Skip)
	within(c, path+".step", t.Step, 0, maxDuration)
	if c.Faulty(path) {
		return nil
	}
	if !filepath.IsAbs(t.File) {
		t.File = filepath.Join(filepath.Dir(c.path), t.File)
	}
	rows, _, err := trace.File{Path: t.File, Step: t.Step, Unit: t.Unit}.Read()
	if err != nil {
		c.Faultf(path+".file", "%v", err)
		return nil
	}
	span := rows[len(rows)-1].At
	if t.Skip > span {
		c.Faultf(path+".skip", "is past the end of the trace, which covers %s", span)
	}
	// The last row stands for as long as the others do.
	if lasts := span + span/time.Duration(max(len(rows)-1, 1)) - t.Skip; lasts < duration {
		c.warn(path+".file", "the trace ends after %s; its last rate holds from then on", lasts)
	}
	points := make([]sim.Point, len(rows))
	for i, row := range rows {
		points[i] = sim.Point{At: row.At - t.Skip, Rate: row.Value * t.Scale}
		if points[i].Rate > maxRate {
			c.Faultf(path+".scale", "makes a rate of %g, over the limit of %g", points[i].Rate, maxRate)
		}
	}
	return points
}

// past returns the end of what the spouts' traces skip, as the time before a start. Each must have a history.
func (t topology) past(start time.Time) instrumentation.History {
	const step = config.HistoryStep
	spouts := slices.DeleteFunc(slices.Clone(t.Components), func(c sim.Component) bool { return len(c.Inputs) > 0 })
	length := config.MaxHistory
	for _, spout := range spouts {
		written, hasOwn := t.Loads[spout.Name]
		if !hasOwn {
			written = t.Offered
		}
		if written.Trace == nil || written.Trace.History < step {
			return instrumentation.History{}
		}
		length = min(length, written.Trace.History, -t.LoadOf(spout.Name).Points[0].At).Truncate(step)
	}
	past := instrumentation.History{Start: start.Add(-length), Step: step, Rates: make([]float64, length/step)}
	for _, spout := range spouts {
		var points []trace.Point
		for _, p := range t.LoadOf(spout.Name).Points {
			points = append(points, trace.Point{At: p.At, Value: p.Rate * spout.Selectivity})
		}
		for i, rate := range trace.Means(points, -length, 0, step) {
			past.Rates[i] += rate
		}
	}
	return past
}
