package tune

import (
	_ "embed" // For the page.
	"fmt"
	"html/template"
	"io"
	"strings"
)

//go:embed report.html
var page string

// Headline says in a sentence how it ended.
func (r *Result) Headline() string {
	figures := func(p *Point) string {
		if r.Source == FromTable {
			return fmt.Sprintf("a latency of %s at %s/s", Figure(p.Latency), Figure(p.Throughput))
		}
		return fmt.Sprintf("a p%v of %s ms at %s/s", r.Percentile, Figure(p.Latency), Figure(p.Throughput))
	}
	run := fmt.Sprintf("%d trials by %s, with a floor of %s/s", r.Trials, r.Method, Figure(r.MinThroughput))
	if r.Trials == 1 {
		run = strings.Replace(run, "trials", "trial", 1)
	}
	if r.Simulated {
		run = "Simulated: " + run
	}
	switch {
	case r.KeepsOriginal():
		return fmt.Sprintf("%s. The original settings are the best, with %s.", run, figures(r.Best))
	case r.Best != nil && r.Original != nil && r.Original.Failure == "":
		return fmt.Sprintf("%s. The best has %s; the original had %s.", run, figures(r.Best), figures(r.Original))
	case r.Best != nil:
		return fmt.Sprintf("%s. The best has %s.", run, figures(r.Best))
	case len(r.History) == 0:
		return run + "."
	case r.Closest == nil:
		return run + ". None has figures."
	case r.Closest.Feasible:
		return fmt.Sprintf("%s. The leader, not yet measured again, has %s.", run, figures(r.Closest))
	}
	return fmt.Sprintf("%s. None met the floor; the closest has %s.", run, figures(r.Closest))
}

// Column is one set of settings, in the table of them.
type Column struct {
	Title    string
	Settings map[string]any
}

// Columns returns the settings to compare.
func (r *Result) Columns() (list []Column) {
	for i, p := range []*Point{r.Original, r.Best, r.Closest} {
		if p != nil {
			list = append(list, Column{[]string{"Original", "Best", "Closest"}[i], p.Settings})
		}
	}
	if e := r.Extrapolated; e != nil {
		list = append(list, Column{fmt.Sprintf("On %d nodes (untested)", e.Nodes), e.Settings})
	}
	return list
}

// WriteHTML writes a report that needs no other file, and has no script.
func (r *Result) WriteHTML(w io.Writer) error {
	report := struct {
		*Result
		Overview, Effects []chart
	}{Result: r}
	if r.Best != nil || r.Closest != nil {
		report.Overview = []chart{r.convergence(), r.tradeOff()}
		for _, d := range r.Space() {
			report.Effects = append(report.Effects, r.effect(d))
		}
	}
	functions := template.FuncMap{"cell": Cell, "figure": Figure, "next": func(n int) int { return n + 1 }}
	return template.Must(template.New("").Funcs(functions).Parse(page)).Execute(w, report)
}
