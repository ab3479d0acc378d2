package dhalion

import (
	"cmp"
	"slices"
	"strings"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins"
)

// conclusion is how far one pass through a recipe came.
type conclusion struct {
	*Evidence
	symptoms []Symptom
	// diagnosis has no cause if there is none worth telling.
	diagnosis Diagnosis
	action    Action
	// answers are what each resolver that was asked about the diagnosis said.
	answers []plugins.Step
}

func (r Recipe) examine(e *Evidence) conclusion {
	first := conclusion{Evidence: e}
	for _, detector := range r.Detectors {
		for _, s := range detector.Detect(e) {
			s.Name = detector.Name
			first.symptoms = append(first.symptoms, s)
		}
	}
	for _, diagnoser := range r.Diagnosers {
		for _, d := range diagnoser.Diagnose(e, first.symptoms) {
			c := conclusion{Evidence: e, symptoms: first.symptoms, diagnosis: d}
			c.resolve(r.Resolvers)
			if len(c.action.Targets) > 0 {
				return c
			} else if first.diagnosis.Cause == "" && c.action.Text != "" {
				first = c
			}
		}
	}
	return first
}

// resolve keeps the first action with targets, or else the first that has something to say.
func (c *conclusion) resolve(resolvers []Resolver) {
	d, treated := c.diagnosis, false
	for _, resolver := range resolvers {
		if !slices.Contains(resolver.Treats, d.Cause) {
			continue
		}
		kind := "action"
		a := c.makeSafe(resolver.Resolve(c.Evidence, d))
		if len(a.Targets) == 0 {
			kind = "no action"
		} else if report, listed := c.blacklisted(resolver.Name, a); listed {
			kind, a = "blacklisted", report
		}
		treated = true
		if a.Text != "" {
			c.answers = append(c.answers,
				plugins.Step{Kind: kind, Name: resolver.Name, Component: d.Component, Text: a.Text})
		}
		if len(a.Targets) > 0 {
			c.action = a
			return
		}
		if c.action.Text == "" {
			c.action = a
		}
	}
	if !treated {
		c.action.Text = "No resolver of this policy treats that."
	}
}

func (c conclusion) proposal() plugins.Proposal {
	p := plugins.Proposal{Topology: c.ID, Targets: c.action.Targets, Kind: plugins.Corrective}
	d := c.diagnosis
	if d.Cause == "" {
		p.Reason, p.Text = c.withoutDiagnosis()
		p.Chain, p.Findings = steps(c.symptoms), c.findings(p.Reason)
		return p
	}
	var texts []string
	for _, part := range append(slices.Clone(d.Parts), d) {
		p.Chain = append(append(p.Chain, steps(part.Symptoms)...),
			plugins.Step{Kind: "diagnosis", Name: string(part.Cause), Component: part.Component, Text: part.Text})
		texts = append(texts, part.Text)
	}
	p.Reason = cmp.Or(c.action.Reason, d.Cause)
	p.Text = strings.Join(append(texts, c.action.Text), " ")
	p.Chain = append(p.Chain, c.answers...)
	p.Findings = c.findings(p.Reason)
	if done, _, offered := intake(c.spouts()); len(p.Targets) > 0 && d.each()[0].Factor > 1 {
		p.Expect.Throughput = maybe(min(done*d.each()[0].Factor, offered.Or(done*maxGrowth)))
	}
	return p
}

func steps(symptoms []Symptom) (chain []plugins.Step) {
	for _, s := range symptoms {
		chain = append(chain, plugins.Step{Kind: "symptom", Name: s.Name, Component: s.Component, Text: s.Text})
	}
	return chain
}

func (c conclusion) findings(reason plugins.Reason) (findings []plugins.Finding) {
	for _, s := range c.Stages {
		f := plugins.Finding{
			Component: s.Name, Executors: len(s.Instances), Reason: plugins.Steady, Text: "No symptoms.",
		}
		var names []string
		for _, symptom := range c.symptoms {
			if symptom.Component == s.Name {
				names = append(names, symptom.Name)
				f.Text = "Symptoms: " + strings.Join(names, ", ") + "."
			}
		}
		if slices.ContainsFunc(c.diagnosis.each(), func(d Diagnosis) bool { return d.Component == s.Name }) {
			f.Reason = reason
		}
		for _, t := range c.action.Targets {
			if t.Knob == instrumentation.Executors && t.Subject == s.Name {
				f.Executors, f.Reason = int(t.To), reason
			}
		}
		findings = append(findings, f)
	}
	return findings
}
