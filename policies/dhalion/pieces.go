// Package dhalion is the framework of Floratou et al., "Dhalion: Self-Regulating Stream Processing
// in Heron" (VLDB 2017), and the policies of Agrawal and Floratou, "Dhalion in Action" (VLDB 2018).
//
// Detectors find symptoms in the [Evidence], diagnosers explain them, and resolvers answer a diagnosis
// with an action. A [Recipe] makes a policy of any such pieces, these or your own.
package dhalion

import (
	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins"
)

// Detector finds symptoms. Like every piece it is pure, and reads the values of its Options
// from those of the evidence.
type Detector struct {
	Name    string
	Options []plugins.Option
	Detect  func(*Evidence) []Symptom
}

// Symptom is something that the readings show, whatever its cause.
type Symptom struct {
	// Name is that of its detector, and is filled in.
	Name string
	// Component is empty for a symptom of the whole topology.
	Component string
	// Instances are those that show it, as indices into their stage's.
	Instances []int
	// Value is how strongly, in a unit that its detector names.
	Value float64
	Text  string
}

// Diagnoser explains symptoms. It gets those of all detectors.
type Diagnoser struct {
	Name     string
	Options  []plugins.Option
	Diagnose func(*Evidence, []Symptom) []Diagnosis
}

// Diagnosis is a cause of symptoms.
type Diagnosis struct {
	// Cause is also the reason of the proposal that answers it.
	Cause     plugins.Reason
	Component string
	// Instances are those at fault, if not all are.
	Instances []int
	// Factor is the multiple of its present capacity that the component should have, or 0 for the least step.
	Factor   float64
	Symptoms []Symptom
	// Parts are the diagnoses that one of several components is made of.
	Parts []Diagnosis
	Text  string
}

// The causes besides [plugins.Underprovisioned], [plugins.Overprovisioned], [plugins.SlowInstance]
// and [plugins.DataSkew].
const (
	// ManyBottlenecks has an under-provisioned component as each of its parts.
	ManyBottlenecks plugins.Reason = "several_bottlenecks"
	// SlowSpout means that a spout does not read its input as fast as the goal asks.
	SlowSpout plugins.Reason = "low_input"
)

// Resolver answers the diagnoses whose cause it Treats.
type Resolver struct {
	Name    string
	Options []plugins.Option
	Treats  []plugins.Reason
	// Knobs are those that its actions turn.
	Knobs   []instrumentation.Knob
	Resolve func(*Evidence, Diagnosis) Action
}

// Action is a change. Without targets its text says why there is none, and the next resolver is
// asked; with no text either, it is passed over in silence.
type Action struct {
	Targets []instrumentation.Target
	// Reason, if not empty, takes the place of the diagnosis's cause.
	Reason plugins.Reason
	Text   string
}

// Find returns the symptom that the detector of some name found in a component.
func Find(symptoms []Symptom, name, component string) (_ Symptom, found bool) {
	for _, s := range symptoms {
		if s.Name == name && s.Component == component {
			return s, true
		}
	}
	return Symptom{}, false
}

func number(name string, fallback, least float64, summary string) plugins.Option {
	return plugins.Option{
		Name: name, Kind: plugins.Number, Default: fallback, Min: instrumentation.Known(least), Summary: summary,
	}
}

func duration(name, fallback, summary string) plugins.Option {
	return plugins.Option{
		Name: name, Kind: plugins.Duration, Default: fallback, Min: instrumentation.Known(0.0), Summary: summary,
	}
}
