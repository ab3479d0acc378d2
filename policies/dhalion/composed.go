package dhalion

import (
	"fmt"
	"slices"
	"strings"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/internal/strictyaml"
	"github.com/weir-sidecar/weir/plugins"
)

// New returns the policy "dhalion", whose options name the pieces that it uses.
func New() plugins.Policy {
	all := Recipe{
		Name: "dhalion", Summary: "Composes detectors, diagnosers and resolvers by name.",
		Detectors: []Detector{
			Backpressure(), LargeQueue(), GrowingQueue(), SmallQueue(), QueueSkew(), RateSkew(), Unsaturated(),
			UnderGoal(), TooBusy(),
		},
		Diagnosers: []Diagnoser{
			SlowInstance(), DataSkew(), SeveralBottlenecks(), Underprovisioned(), EarlyOverload(), LowInput(),
			LowHeadroom(), Overprovisioned(),
		},
		Resolvers: []Resolver{
			RestartWorker(), SeparateTasks(), ScaleUp(), ScaleDownstream(), ScaleSpouts(), ScaleDown(),
		},
	}
	c := composed{newPolicy(all)}
	c.choose = func(o instrumentation.Options) Recipe {
		chosen, _ := all.pick(o)
		return chosen
	}
	return c
}

type composed struct{ *policy }

func (c composed) Describe() plugins.Description {
	d := c.policy.Describe()
	d.Options = append([]plugins.Option{
		{Name: "detectors", Kind: plugins.Any, Summary: "The detectors, by name. The default is all."},
		{Name: "diagnosers", Kind: plugins.Any, Summary: "The diagnosers, in order of precedence. The default is all."},
		{
			Name: "resolvers", Kind: plugins.Any,
			Summary: "The resolvers, in the order in which they are tried. The default is all.",
		},
	}, d.Options...)
	return d
}

// CheckOptions also refuses a diagnoser that none of the detectors could ever set off.
func (c composed) CheckOptions(o instrumentation.Options) []plugins.OptionFault {
	chosen, faults := c.recipe.pick(o)
	if len(faults) > 0 || o["diagnosers"] == nil {
		return faults
	}
	needs := map[string][][]string{
		string(plugins.Underprovisioned): {{backpressure}}, string(ManyBottlenecks): {{backpressure}},
		string(plugins.SlowInstance): {{backpressure}, {queueSkew}},
		string(plugins.DataSkew):     {{backpressure}, {queueSkew}, {rateSkew}},
		"early_overload":             {{growingQueue, largeQueue}}, string(SlowSpout): {{underGoal}},
		string(plugins.Overprovisioned): {{unsaturated, smallQueue}},
		lowHeadroom:                     {{tooBusy}},
	}
	for _, diagnoser := range chosen.Diagnosers {
		for _, anyOf := range needs[diagnoser.Name] {
			if !slices.ContainsFunc(chosen.Detectors, func(d Detector) bool { return slices.Contains(anyOf, d.Name) }) {
				faults = append(faults,
					plugins.OptionFault{
						Option:  "detectors",
						Message: fmt.Sprintf("the diagnoser %s needs %s", diagnoser.Name, strings.Join(anyOf, " or ")),
					})
			}
		}
	}
	return faults
}

func (r Recipe) pick(o instrumentation.Options) (_ Recipe, faults []plugins.OptionFault) {
	r.Detectors = pick(o, "detectors", r.Detectors, func(d Detector) string { return d.Name }, &faults)
	r.Diagnosers = pick(o, "diagnosers", r.Diagnosers, func(d Diagnoser) string { return d.Name }, &faults)
	r.Resolvers = pick(o, "resolvers", r.Resolvers, func(r Resolver) string { return r.Name }, &faults)
	return r, faults
}

// pick returns the pieces that an option names, in its order.
func pick[Piece any](
	o instrumentation.Options,
	option string,
	all []Piece,
	nameOf func(Piece) string,
	faults *[]plugins.OptionFault,
) (chosen []Piece) {
	fault := func(format string, args ...any) {
		*faults = append(*faults, plugins.OptionFault{Option: option, Message: fmt.Sprintf(format, args...)})
	}
	var known, names []string
	for _, piece := range all {
		known = append(known, nameOf(piece))
	}
	switch given := o[option].(type) {
	case nil:
		return all
	case string:
		names = strings.FieldsFunc(given, func(r rune) bool { return r == ',' || r == ' ' })
	case []any:
		for _, item := range given {
			names = append(names, fmt.Sprint(item))
		}
	default:
		fault("want a list of names, from %s", strings.Join(known, ", "))
	}
	for i, name := range names {
		if err := strictyaml.OneOf(name, known); err != nil {
			fault("%v", err)
		} else if slices.Contains(names[:i], name) {
			fault("%s is given twice", name)
		} else {
			chosen = append(chosen, all[slices.Index(known, name)])
		}
	}
	return chosen
}
