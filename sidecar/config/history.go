package config

import (
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/internal/trace"
)

const (
	// A policy is given the last maxHistory of a trace, as the means of steps.
	maxHistory, historyStep = 29 * 24 * time.Hour, 10 * time.Minute
	maxRate                 = 1e12
)

// History names a trace of a topology's past load, over all spouts.
type History struct {
	File  string  `yaml:"file"`
	Scale float64 `yaml:"scale"`
	// Step is the time between rows without timestamps.
	Step time.Duration `yaml:"step"`
	// Start is the time of the first row, in RFC 3339, if the file does not say.
	Start string `yaml:"start"`
}

// read returns the part of the trace that a policy can use, or reports why there is none.
func (h *History) read(r resolver, path string) (past instrumentation.History) {
	if h.File == "" && !r.Faulty(path) {
		r.Faultf(path+".file", "a trace is required, such as history: {file: load.csv}")
	}
	r.resolve(path+".file", &h.File)
	if h.Scale <= 0 {
		r.Faultf(path+".scale", "must be above 0, not %v", h.Scale)
	}
	r.atLeast(path+".step", h.Step, 0)
	if r.Faulty(path) {
		return past
	}
	points, start, err := trace.File{Path: h.File, Step: h.Step}.Read()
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
	from := max(points[0].At, end-maxHistory)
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
	from += start.Add(from + historyStep - 1).Truncate(historyStep).Sub(start.Add(from))
	past = instrumentation.History{
		Start: start.Add(from),
		Step:  historyStep,
		Rates: trace.Means(points, from, end, historyStep),
	}
	for i := range past.Rates {
		past.Rates[i] *= h.Scale
		if past.Rates[i] > maxRate {
			r.Faultf(path+".scale", "makes a rate of %g, over the limit of %g", past.Rates[i], maxRate)
			return instrumentation.History{}
		}
	}
	return past
}
