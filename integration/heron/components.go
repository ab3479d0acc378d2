package heron

import "strings"

// keyedGroupings let a bolt count on seeing all tuples of a key, or of a stream. The Tracker does not show
// a custom grouping's class, and Heron's own joins and reductions by key are custom groupings.
var keyedGroupings = map[string]string{"FIELDS": "a fields", "LOWEST": "a global", "ALL": "an all", "CUSTOM": "a custom"}

// whyStateful says why a stage may keep state in its own fields, or returns "".
func (s *stage) whyStateful() string {
	for _, input := range s.Inputs {
		if kind, keyed := keyedGroupings[input.Grouping]; keyed && !isHerons(input.Component, input.Name) {
			return "it is fed by " + kind + " grouping"
		}
	}
	return ""
}

func isHerons(component, stream string) bool {
	return strings.HasPrefix(component, "__") || strings.HasPrefix(stream, "__")
}
