package storm

import (
	"strings"

	"github.com/weir-sidecar/weir/integration/internal/nimbus"
)

// keyedGroupings let a bolt count on seeing all tuples of a key, or of a stream.
var keyedGroupings = map[nimbus.Grouping]string{
	nimbus.GroupingFields:     "a fields",
	nimbus.GroupingPartialKey: "a partial-key",
	nimbus.GroupingGlobal:     "a global",
	nimbus.GroupingAll:        "an all",
}

// whyStateful says why a bolt may keep state in its own fields, or returns "".
func whyStateful(bolt nimbus.Component) string {
	for _, input := range bolt.Inputs {
		// Trident's and the checkpoints' streams begin with a dollar.
		ofStorm := isStorms(input.Stream.Component) || isControl(input.Stream.Name) ||
			strings.HasPrefix(input.Stream.Name, "$")
		if kind, keyed := keyedGroupings[input.Grouping]; keyed && !ofStorm {
			return "it is fed by " + kind + " grouping"
		}
	}
	return ""
}
