package config

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/internal/endpoint"
	"github.com/weir-sidecar/weir/internal/strictyaml"
	"github.com/weir-sidecar/weir/plugins/engine"
)

const (
	maxDrain = 10 * time.Minute
	// These two bound the work of comparing every pattern with every other.
	maxEntries = 1000
	maxPattern = 255
	maxWindows = 100
)

func validateTopologies(v validator, c *Config) {
	if len(c.Topologies) > maxEntries {
		v.Faultf(
			"topologies",
			"%d entries are over the limit of %d; use * to match several topologies",
			len(c.Topologies),
			maxEntries,
		)
		return
	}
	var valid []int // entries whose patterns may cover later ones
	for i, t := range c.Topologies {
		path := item("topologies", i)
		validatePattern(v, path+".match", t.Match, c.Engine.Traits())
		for _, j := range valid {
			if earlier := c.Topologies[j].Match; !v.Faulty(path+".match") && covers(earlier, t.Match) {
				v.Faultf(
					path+".match",
					"can never apply, because %q of topologies[%d] matches first; put the narrower entry first",
					earlier,
					j,
				)
			}
		}
		if !v.Faulty(path + ".match") {
			valid = append(valid, i)
		}
		validateTopology(v, path, t)
		if t.Class != "" && !v.Faulty("classes") {
			v.report(path+".class", strictyaml.OneOf(string(t.Class), c.classNames()))
		}
	}
}

func validatePattern(v validator, path, pattern string, traits engine.Traits) {
	switch {
	case pattern == "":
		v.Faultf(path, `is required: a topology's name, or a pattern such as "wordcount*"`)
	case len(pattern) > maxPattern:
		v.Faultf(path, "is longer than the limit of %d bytes", maxPattern)
	case strings.ContainsAny(pattern, "[{|^") || strings.HasSuffix(pattern, "$"):
		v.Faultf(path, "%q is not a pattern; the only wildcards are * and ?", pattern)
	case strings.ContainsAny(pattern, traits.ForbiddenInNames):
		v.Faultf(path, `%q can never match, because %s; the only wildcards are * and ?`, pattern, traits.NameRule)
	case pattern != strings.TrimSpace(pattern):
		v.Faultf(path, "%q starts or ends with a blank", pattern)
	}
}

func validateTopology(v validator, path string, t Topology) {
	v.report(path+".mode", strictyaml.OneOf(string(t.Mode), t.Mode.Choices()))
	validatePolicies(v, path, t)
	validateGoal(v, path+".goal", t.Goal)
	validateLimits(v, path+".limits", t.Limits)
	validateSources(v, path+".sources", t.Sources)
	endpoint.CheckWildcards(v, path+".allow_topics", t.AllowTopics, topicPattern, "the name of a topic")
	validateComponents(v, path+".stateless", t.Stateless)
	validateComponents(v, path+".resizable", t.Resizable)
	for _, name := range slices.Sorted(maps.Keys(t.Realtime)) {
		own, timing := path+".realtime."+name, t.Realtime[name]
		for key, fault := range timing.Faults(func(key string) bool { return v.Has(own + "." + key) }) {
			v.Faultf(own+"."+key, "%s", fault)
		}
		if timing.Release != "" {
			v.report(own+".release", strictyaml.OneOf(string(timing.Release), timing.Release.Choices()))
		}
	}
	if t.Drain != nil && (*t.Drain < 0 || *t.Drain > maxDrain) {
		v.Faultf(path+".drain", "must be from 0s to %.0fm, not %s", maxDrain.Minutes(), *t.Drain)
	}
}

func validateLimits(v validator, path string, l Limits) {
	validateSizes(v, path+".executors", l.Executors)
	validateSizes(v, path+".workers", l.Workers)
	validateBudget(v, path+".restarts_per_day", l.RestartsPerDay)
	validateBudget(v, path+".trials_per_day", l.TrialsPerDay)
	v.atLeast(path+".shrink_delay", l.ShrinkDelay, 0)
	v.atLeast(path+".settle", l.Settle, 0)
	v.atLeast(path+".hands_off", l.HandsOff, 0)
	if p := l.Priority; p != nil && (*p < 0 || *p > instrumentation.HighestPriority) {
		v.Faultf(path+".priority", "must be from 0 to %d, not %d", instrumentation.HighestPriority, *p)
	}
	validateFactor(v, path+".step.grow", l.Step.Grow)
	validateFactor(v, path+".step.shrink", l.Step.Shrink)
	validateComponents(v, path+".exclude", l.Exclude)
	if len(l.Freeze) > maxWindows {
		v.Faultf(path+".freeze", "%d windows are over the limit of %d", len(l.Freeze), maxWindows)
		return
	}
	for i, w := range l.Freeze {
		validateWindow(v, item(path+".freeze", i), w)
	}
}

func validateComponents(v validator, path string, names []string) {
	for i, name := range names {
		if name == "" {
			v.Faultf(item(path, i), "a component's name is required")
		}
	}
}

func validateBudget(v validator, path string, n int) {
	if n < 0 {
		v.Faultf(path, "must not be negative; 0 allows none")
	}
}

func validateFactor(v validator, path string, f float64) {
	if above := f > 1; !above && (f != 0 || v.Has(path)) {
		v.Faultf(path, "must be a factor above 1, such as 2, not %v; leave it out for no limit", f)
	}
}

func validateSizes(v validator, path string, r Range) {
	if r.Min < 1 {
		v.Faultf(path+".min", "must be at least 1, not %d", r.Min)
	}
	if r.Max < 0 || r.Max == 0 && v.Has(path+".max") {
		v.Faultf(path+".max", "must be at least 1, not %d; leave it out for no limit", r.Max)
	}
	if r.Max > 0 && r.Min > r.Max {
		v.Faultf(path+".min", "min %d is above max %d", r.Min, r.Max)
	}
}

// validatePolicies gives each policy one role, and each knob one owner.
func validatePolicies(v validator, path string, t Topology) {
	roles := map[string]string{}
	assign := func(path, policy, role string) {
		switch {
		case policy == "":
			v.Faultf(path, "a policy's name is required")
		case roles[policy] != "":
			v.Faultf(path, "%s is already %s", policy, roles[policy])
		case !v.Faulty(path):
			roles[policy] = role
		}
	}
	assign(path+".policy", t.Policy, "the policy of this entry")

	owners := map[string]string{}
	for i, d := range t.Also {
		also := item(path+".also", i)
		assign(also+".policy", d.Policy, "listed under also")
		if len(d.Knobs) == 0 {
			v.Faultf(also+".knobs", "at least one knob is required")
		}
		for j, knob := range d.Knobs {
			switch owner, taken := owners[knob]; {
			case knob == "":
				v.Faultf(item(also+".knobs", j), "a knob's name is required")
			case taken:
				v.Faultf(item(also+".knobs", j), "%s is already given to %s, and a knob has one owner", knob, owner)
			default:
				owners[knob] = d.Policy
			}
		}
	}
	for i, policy := range t.Shadow {
		assign(item(path+".shadow", i), policy, "a shadow")
	}
}
