package config

import (
	"net/url"
	"strings"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/internal/endpoint"
	"github.com/weir-sidecar/weir/internal/promql"
	"github.com/weir-sidecar/weir/internal/trace"
	"github.com/weir-sidecar/weir/sidecar/internal/loopback"
)

const (
	// MaxHistory is how much of the past a policy is given, at most.
	MaxHistory = 29 * 24 * time.Hour
	// HistoryStep is the time that each of its rates is the mean of.
	HistoryStep = 10 * time.Minute
	// MaxHistoryRate is in tuples per second.
	MaxHistoryRate = 1e12
)

// Prometheus is the server that answers the queries of [History]. No entry names one, so no recording does.
type Prometheus = endpoint.Prometheus

// History names a topology's past load, over all spouts: a trace, or a query.
type History struct {
	File string `yaml:"file"`
	// Query is PromQL for the tuples per second, in which $topology stands for the name.
	Query string `yaml:"query" json:",omitempty"`
	// Lookback is how far back the query goes. Zero means MaxHistory.
	Lookback time.Duration `yaml:"lookback" json:",omitempty"`
	Scale    float64       `yaml:"scale"`
	// Step is the time between rows without timestamps.
	Step time.Duration `yaml:"step"`
	// Unit is one such as "per minute" or "counter", in place of what the file's header says.
	Unit string `yaml:"unit" json:",omitempty"`
	// Start is the time of the first row, in RFC 3339, if the file does not say.
	Start string `yaml:"start"`
}

// HasQuery reports whether the history is read from Prometheus, while the sidecar runs. h may be nil.
func (h *History) HasQuery() bool { return h != nil && h.Query != "" }

func validateQueries(v validator, c *Config) {
	if c.Prometheus != nil {
		c.Prometheus.Check(v, "prometheus")
	}
	for i, t := range c.Topologies {
		h, path := t.History, item("topologies", i)+".history"
		if !h.HasQuery() {
			continue
		}
		if c.Prometheus == nil && !v.Faulty("prometheus") {
			v.Faultf(path+".query", "it needs a server; at the top level, add prometheus: {url: http://HOST:9090}")
		}
		if h.File+h.Start+h.Unit != "" || h.Step != 0 {
			v.Faultf(path, "a query takes lookback and scale, and no file, start, step or unit")
		}
		_, err := promql.Expand(h.Query, "")
		v.report(path+".query", err)
		v.positive(path+".scale", h.Scale)
		if (h.Lookback != 0 || v.Has(path+".lookback")) && (h.Lookback < time.Hour || h.Lookback > MaxHistory) {
			v.Faultf(path+".lookback", "must be from 1h to %.0fh, not %s", MaxHistory.Hours(), h.Lookback)
		}
	}
}

func queryWarnings(v validator, c *Config) (warnings []Fault) {
	if p := c.Prometheus; p != nil && p.Username+p.TokenFile != "" {
		if u, err := url.Parse(p.URL); err == nil && u.Scheme == "http" && !loopback.Has(u.Host) {
			warnings = append(warnings, v.Notef("prometheus.url", "http sends the password or token in the clear"))
		}
	}
	for i, t := range c.Topologies {
		if t.History.HasQuery() && strings.ContainsAny(t.Match, "*?") && !promql.NamesTopology(t.History.Query) {
			const text = "it has no $topology, so all that match %q get the same history"
			warnings = append(warnings, v.Notef(item("topologies", i)+".history.query", text, t.Match))
		}
	}
	return warnings
}

// read returns the part of the trace that a policy can use, or reports why there is none.
func (h *History) read(r resolver, path string) (past instrumentation.History) {
	if h.File == "" && !r.Faulty(path) {
		r.Faultf(path+".file", "a trace or a query is required, such as history: {file: load.csv}")
	}
	if h.Lookback != 0 {
		r.Faultf(path+".lookback", "is only for a query")
	}
	r.resolve(path+".file", &h.File)
	if h.Scale <= 0 {
		r.Faultf(path+".scale", "must be above 0, not %v", h.Scale)
	}
	r.atLeast(path+".step", h.Step, 0)
	if r.Faulty(path) {
		return past
	}
	points, start, err := trace.File{Path: h.File, Step: h.Step, Unit: h.Unit}.Read()
	if err != nil {
		r.Faultf(path+".file", "%v", err)
		return past
	}
	if h.Start != "" {
		start, err = time.Parse(time.RFC3339, h.Start)
		if err != nil {
			r.Faultf(path+".start", "%.100q is not a time such as 2026-01-05T00:00:00+01:00", h.Start)
			return past
		}
	}
	end := points[len(points)-1].At
	from := max(points[0].At, end-MaxHistory)
	if start.Year() < 1980 || start.Add(end).Year() > 2200 {
		r.Faultf(
			path+".start",
			"the time of the first row is needed, as the file's own or such as 2026-01-05T00:00:00+01:00",
		)
		return past
	} else if end-from < time.Hour {
		r.Faultf(path+".file", "it covers only %s, and a history takes at least an hour", end-from)
		return past
	}
	// The steps then begin on the clock's.
	from += start.Add(from + HistoryStep - 1).Truncate(HistoryStep).Sub(start.Add(from))
	past = instrumentation.History{
		Start: start.Add(from),
		Step:  HistoryStep,
		Rates: trace.Means(points, from, end, HistoryStep),
	}
	for i := range past.Rates {
		past.Rates[i] *= h.Scale
		if past.Rates[i] > MaxHistoryRate {
			r.Faultf(path+".scale", "makes a rate of %g, over the limit of %g", past.Rates[i], MaxHistoryRate)
			return instrumentation.History{}
		}
	}
	return past
}
