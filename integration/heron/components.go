package heron

import (
	"slices"
	"strings"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/integration/heron/internal/service"
)

// keyedGroupings let a bolt count on seeing all tuples of a key, or of a stream. The Tracker does not show
// a custom grouping's class, and Heron's own joins and reductions by key are custom groupings.
var keyedGroupings = map[instrumentation.Grouping]string{
	instrumentation.Fields: "a fields",
	instrumentation.Global: "a global",
	instrumentation.All:    "an all",
	instrumentation.Custom: "a custom",
}

// undividedGroupings do not simply divide a stream among however many instances there are.
var undividedGroupings = map[instrumentation.Grouping]string{
	instrumentation.Global: "a global",
	instrumentation.All:    "an all",
	instrumentation.Direct: "a direct",
	instrumentation.Custom: "a custom",
}

// dataInputs leaves out Heron's own streams.
func (s *stage) dataInputs() []service.Stream {
	return slices.DeleteFunc(slices.Clone(s.Inputs), func(input service.Stream) bool {
		return strings.HasPrefix(input.Component, "__") || strings.HasPrefix(input.Name, "__")
	})
}

// fedBy says which of some groupings feeds the stage, or returns "".
func (s *stage) fedBy(groupings map[instrumentation.Grouping]string) string {
	for _, input := range s.dataInputs() {
		if kind, found := groupings[groupingOf(input.Grouping)]; found {
			return "it is fed by " + kind + " grouping"
		}
	}
	return ""
}

// whySingle says why further instances of a stage could change the results, or returns "".
// The rules are those for spare tasks on Storm.
func (l *layout) whySingle(s *stage) string {
	undivided := s.fedBy(undividedGroupings)
	isSink := !slices.ContainsFunc(l.edges, func(e instrumentation.Edge) bool { return e.From == s.name })
	switch {
	case s.role == instrumentation.Spout:
		return "each instance may have input of its own, or repeat the others'"
	case slices.Contains(l.windowed, s.name):
		return "its windows would be split"
	case len(s.dataInputs()) == 0:
		return "it has no input, so each instance would repeat its output"
	case undivided != "":
		return undivided
	case s.ticks:
		return "each instance would act on every tick"
	case isSink && s.submitted <= 1:
		return "it is a sink that was submitted with one instance, which may have to be the only one"
	}
	return ""
}

// takesTicks looks for the key of Java's bolts, and that of Python's and C++'s.
func takesTicks(config map[string]service.Setting) bool {
	return config["topology.tick.tuple.freq.ms"] != "" || config["topology.tick.tuple.freq.secs"] != ""
}
