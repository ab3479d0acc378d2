package instrumentation

import "math"

// Setting is one of the engine's settings for a topology. Its subject is the key of a [Tunable]. It
// restarts the topology, and is only turned in a trial.
const Setting Knob = "setting"

// Tunable is a setting that may be changed while the topology runs, and the values that it takes.
type Tunable struct {
	Key             string
	Value, Min, Max float64
	// Flag is set if 0 and 1 stand for false and true. It is then Whole too.
	Whole, Flag bool
}

// Takes reports whether it may have a value.
func (s Tunable) Takes(value float64) bool {
	return value >= s.Min && value <= s.Max && (!s.Whole || value == math.Trunc(value))
}

// Setting returns the one with that key, or nil.
func (t *Topology) Setting(key string) *Tunable {
	for i := range t.Settings {
		if t.Settings[i].Key == key {
			return &t.Settings[i]
		}
	}
	return nil
}
