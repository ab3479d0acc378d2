package tuning

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/internal/strictyaml"
)

// Table is measurements that were made before.
type Table struct {
	// Settings need only their names, and any words.
	Settings []Dimension
	// Rows each have a value of every setting, and then throughput and latency.
	Rows [][]float64
}

// Search runs a method on the table, with the options of its policy, which the caller has had
// checked. It calls progress after each trial.
func (t Table) Search(
	ctx context.Context,
	method string,
	given instrumentation.Options,
	progress func(*Run),
) (*Run, error) {
	if err := strictyaml.OneOf(method, Methods()); err != nil {
		return nil, err
	}
	o, faults := readOptions(method, given)
	if len(faults) > 0 {
		return nil, fmt.Errorf("%s: %s", faults[0].Option, faults[0].Message)
	}
	t, err := t.within(o.spans)
	if err != nil {
		return nil, err
	}
	r, err := o.newRun(method, t.space())
	if err != nil {
		return nil, err
	}
	measured := t.layOut(r)
	for trial, more := r.next(); more && ctx.Err() == nil; trial, more = r.next() {
		p, _ := r.grid.locate(trial.Values)
		rows := measured[p.key()]
		for _, row := range rows {
			if row[len(p)] == 0 {
				trial.Failure = "It had no throughput."
			}
			trial.Throughput += row[len(p)]
			trial.Latency += row[len(p)+1]
		}
		trial.Throughput /= float64(len(rows))
		trial.Latency /= float64(len(rows))
		r.Trials = append(r.Trials, trial)
		progress(r)
	}
	return r, ctx.Err()
}

func (t Table) within(spans map[string]span) (Table, error) {
	var names []string
	for _, d := range t.Settings {
		names = append(names, d.Name)
	}
	if len(names) == 0 || len(t.Rows) == 0 ||
		slices.ContainsFunc(t.Rows, func(row []float64) bool { return len(row) != len(names)+2 }) {
		return t, errors.New("a table needs rows with each setting, throughput and latency")
	}
	for _, name := range slices.Sorted(maps.Keys(spans)) {
		if err := strictyaml.OneOf(name, names); err != nil {
			return t, fmt.Errorf("the table has no such setting: %w", err)
		}
		i := slices.Index(names, name)
		t.Rows = slices.DeleteFunc(slices.Clone(t.Rows),
			func(row []float64) bool { return !spans[name].admits(t.Settings[i], row[i]) })
		if len(t.Rows) == 0 {
			return t, fmt.Errorf("the range of %s leaves no row of the table", name)
		}
	}
	return t, nil
}

func (s span) admits(d Dimension, value float64) bool {
	if s.Values == nil || s.between {
		return s.Values == nil || value >= s.Values[0] && value <= s.Values[1]
	}
	shown := spell(d.Show(value))
	return slices.ContainsFunc(s.Values, func(own float64) bool { return spell(s.Show(own)) == shown })
}

func (t Table) space() []Dimension {
	space := slices.Clone(t.Settings)
	for i := range space {
		values := map[float64]bool{}
		for _, row := range t.Rows {
			values[row[i]] = true
		}
		space[i].Values = slices.Sorted(maps.Keys(values))
		space[i].Role = guessRole(space[i])
	}
	return space
}

// layOut gives the run its grid, and returns the rows of each point. Their order in the table does not matter.
func (t Table) layOut(r *Run) map[string][][]float64 {
	r.grid = &grid{space: r.Space, rows: map[string]point{}}
	measured := map[string][][]float64{}
	for _, row := range slices.SortedFunc(slices.Values(t.Rows), slices.Compare) {
		p := make(point, len(r.Space))
		for i, d := range r.Space {
			p[i] = d.atLeast(row[i])
		}
		key := p.key()
		measured[key] = append(measured[key], row)
		if len(measured[key]) == 1 {
			r.grid.listed = append(r.grid.listed, p)
			r.grid.rows[key] = p
		} else {
			r.note("Rows with the same settings count as one, with the means of their figures.")
		}
	}
	return measured
}

var (
	measuresSomething = regexp.MustCompile(
		`\b(wait|size|heap|mem|buffer|batch|freq|time|interval|level|rate|sleep|millis|sec|ms\b)|size\b`)
	betweenWords = regexp.MustCompile(`([a-z])([A-Z])|[^A-Za-z]`)
)

// guessRole goes by a column's name. Any other small count is taken for a bolt's executors.
func guessRole(d Dimension) Role {
	const maxExecutors = 1024
	name := " " + strings.ToLower(betweenWords.ReplaceAllString(d.Name, "$1 $2"))
	has := func(part string) bool { return strings.Contains(name, part) }
	switch {
	case d.Words != nil || d.Flag || measuresSomething.MatchString(name) ||
		slices.ContainsFunc(d.Values, func(v float64) bool { return v < 1 || v != math.Trunc(v) }):
		return Other
	case has("pending") || has("max") && has("spout"):
		return Pending
	case has("worker"):
		return Workers
	case has(" acker"):
		return Ackers
	case has("spout"):
		return Spout
	case d.Values[d.last()] <= maxExecutors:
		return Bolt
	}
	return Other
}
