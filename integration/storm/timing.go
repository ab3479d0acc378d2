package storm

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/internal/strictyaml"
)

const timingPrefix = "weir.rt."

// readTiming returns what a component's own settings declare, or nil. A fault leaves only its pins,
// which the scheduler applies whatever else is there.
func readTiming(s settings) (timing *instrumentation.Timing, faults []string) {
	var t instrumentation.Timing
	times := map[string]*time.Duration{
		"period":   &t.Period,
		"cost":     &t.Cost,
		"deadline": &t.Deadline,
		"budget":   &t.Budget,
		"blocking": &t.Blocking,
		"jitter":   &t.Jitter,
	}
	texts := map[string]*string{"release": (*string)(&t.Release), "node": &t.Node, "label": &t.Label}
	for _, full := range slices.Sorted(maps.Keys(s)) {
		key, ours := strings.CutPrefix(full, timingPrefix)
		if !ours || s[full] == nil {
			continue
		}
		var err error
		switch value := fmt.Sprint(s[full]); {
		case times[key] != nil:
			*times[key], err = strictyaml.ParseDuration(value)
		case texts[key] != nil:
			*texts[key] = value
			if key == "release" {
				err = strictyaml.OneOf(value, t.Release.Choices())
			}
		case key == "priority":
			if number, set := s.amount(full); set {
				t.Priority = int(number)
			} else {
				err = fmt.Errorf("%.100q is not a number", value)
			}
		default:
			err = strictyaml.OneOf(key,
				slices.Concat(slices.Sorted(maps.Keys(times)), slices.Sorted(maps.Keys(texts)), []string{"priority"}))
		}
		if err != nil {
			faults = append(faults, fmt.Sprintf("%.100s: %v", full, err))
		}
	}
	for key, fault := range t.Faults(func(string) bool { return false }) {
		faults = append(faults, timingPrefix+key+": "+fault)
	}
	if len(faults) > 0 {
		t = instrumentation.Timing{Node: t.Node, Label: t.Label}
	}
	if t == (instrumentation.Timing{}) {
		return nil, faults
	}
	return &t, faults
}
