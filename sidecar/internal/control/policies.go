package control

import (
	"cmp"
	"reflect"
	"slices"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/sidecar/config"
	"github.com/weir-sidecar/weir/sidecar/internal/state"
)

// Binding is a policy with the options that it has for a topology.
type Binding struct {
	state.Selection
	// Description is nil if the policy cannot be used.
	Description *plugins.Description
	// AllOptions are the options with their defaults.
	AllOptions instrumentation.Options
	// Knobs are those that it owns, if it is under "also".
	Knobs []instrumentation.Knob
}

// HasScope reports whether the policy decides in a scope.
func (b *Binding) HasScope(scope plugins.Scope) bool {
	return b.Description != nil && slices.Contains(b.Description.Scopes, scope)
}

// Assignment is the policies of one topology.
type Assignment struct {
	// Main owns all the knobs that Also do not.
	Main          Binding
	Also, Shadows []Binding
	// Chosen is set if Main was chosen through the API. Err is why that choice cannot be honoured.
	Chosen bool
	Err    error
}

// Decides reports whether a policy of that name has a say, which a shadow has not.
func (a *Assignment) Decides(policy string) bool {
	return a.Main.Name == policy || slices.ContainsFunc(a.Also, func(b Binding) bool { return b.Name == policy })
}

// HasScope reports whether any policy that has a say decides in a scope.
func (a *Assignment) HasScope(scope plugins.Scope) bool {
	return a.Main.HasScope(scope) || slices.ContainsFunc(a.Also, func(b Binding) bool { return b.HasScope(scope) })
}

// Owner returns the policy to which a knob belongs, whether or not it turns it.
func (a *Assignment) Owner(knob instrumentation.Knob) *Binding {
	for i := range a.Also {
		if slices.Contains(a.Also[i].Knobs, knob) {
			return &a.Also[i]
		}
	}
	return &a.Main
}

// Turns reports whether a knob's owner has declared it.
func (a *Assignment) Turns(knob instrumentation.Knob) bool {
	d := a.Owner(knob).Description
	return d != nil && slices.Contains(d.Knobs, knob)
}

// Policies say which policies each topology has. The zero value has none, and a value never changes.
type Policies struct {
	// Choices are what was chosen through the API, and ByTopology the assignments that follow from that.
	Choices    map[string]state.Choice
	ByTopology map[string]Assignment
	// ByEntry is by the entry's pattern.
	ByEntry map[string]Assignment
}

// For returns the assignment of a topology that matches an entry.
func (p *Policies) For(name string, entry config.Topology) Assignment {
	if chosen, ok := p.ByTopology[name]; ok {
		return chosen
	}
	return p.OfEntry(entry)
}

// OfEntry returns the assignment that the configuration names, whatever was chosen since.
func (p *Policies) OfEntry(entry config.Topology) Assignment { return p.ByEntry[entry.Match] }

func (c *cluster) configure(settings config.Config, policies Policies) {
	isFirst := c.policies.Choices == nil
	for name, r := range c.records.Topologies {
		// A choice that does not fit this sidecar's files may fit those of the next leader.
		changed := !isFirst && !reflect.DeepEqual(c.policies.Choices[name], policies.Choices[name])
		if changed || !c.SharedJournal {
			r.Choice = policies.Choices[name]
		}
	}
	c.config, c.policies, c.activity.MaxRestarting = settings, policies, settings.RestartsAtOnce
	for _, t := range c.topologies {
		assignPolicies(t)
		addEntry(t)
	}
}

// assignPolicies gives a topology its entry and its policies, and remembers which it had before.
func assignPolicies(t *Topology) {
	c, r := t.cluster, t.Record
	t.Tenant = c.config.TenantOf(t.Name)
	t.Entry, t.Managed = c.config.For(t.Name)
	if !t.Managed {
		t.Policies, t.Decision, t.Also, t.Shadows = Assignment{}, nil, nil, nil
		return
	}
	choice := c.policies.Choices[t.Name]
	t.Entry.Goal = *cmp.Or(choice.Goal, &t.Entry.Goal)
	t.Policies = c.policies.For(t.Name, t.Entry)
	if c.isLocal() {
		// Shadows run on the leader. The choice is stored here too, for a start without one.
		t.Policies.Shadows, r.Choice = nil, choice
	}
	dropFormerShadows(t)
	if t.Policies.Err != nil || r.Policy.Equal(t.Policies.Main.Selection) {
		return
	}
	t.Details = nil
	clear(t.refusals)
	r.Previous, r.Policy = r.Policy, t.Policies.Main.Selection
	if r.Previous.Name == "" {
		return
	}
	text := "Its policy is now " + r.Policy.String() + "."
	t.announce(Event{Kind: PolicyEvent, Reason: string(plugins.Swapped), Text: text})
	// The former policy's advice must not be shown, or approved, under the new one's name.
	t.Proposal = plugins.Proposal{}
	t.Decision = &Decision{At: c.now, Reason: plugins.Swapped, Text: text + " It decides in the next cycle."}
}

// participant is a policy that has a say in a topology, and its proposal in this cycle.
type participant struct {
	*Binding
	proposal *plugins.Proposal
	// delegated is set for a policy under "also".
	delegated bool
}

func (t *Topology) participants() []participant {
	all := []participant{{&t.Policies.Main, &t.Proposal, false}}
	for i := range t.Delegated {
		all = append(all, participant{&t.Policies.Also[i], &t.Delegated[i], true})
	}
	return all
}

// knobsOf gives each knob one owner, in one scope. A policy of node scope turns a host's knobs there, and only there.
func (t *Topology) knobsOf(policy *Binding) []instrumentation.Knob {
	c := t.cluster
	divided := c.Scope != "" && policy.HasScope(plugins.NodeScope)
	if !divided && len(t.Policies.Also) == 0 {
		return t.Knobs
	}
	return slices.DeleteFunc(slices.Clone(t.Knobs), func(k instrumentation.Knob) bool {
		return t.Policies.Owner(k) != policy || divided && k.Spec().NodeLocal != c.isLocal()
	})
}
