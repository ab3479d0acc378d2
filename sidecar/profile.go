package sidecar

import (
	"context"
	"math"
	"slices"
	"time"

	in "github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/sidecar/api"
)

// profileLease is how long profiling goes on after it was last asked for.
const profileLease = 30 * time.Second

// profile adds up what each tuple of a topology costs.
type profile struct {
	until     time.Time
	executors map[string]*profiled
}

type profiled struct {
	costs in.Histogram
	span  time.Duration
	// ended is its uptime at the end of the last reading, which may be repeated.
	ended time.Duration
}

func (p *profile) lasts(now time.Time) bool { return p != nil && now.Before(p.until) }

func (p *profile) add(t *in.Topology, now time.Time) {
	if !p.lasts(now) || t.Phase != in.Running {
		return
	}
	for _, c := range t.Components {
		for _, e := range c.Executors {
			name := in.ExecutorName(c.Name, e.FirstTask)
			if p.executors[name] == nil {
				p.executors[name] = &profiled{}
			}
			if own := p.executors[name]; e.Realtime != nil && e.Realtime.Profiled && e.Reading != nil && e.Uptime.Or(0)-e.Reading.Age != own.ended {
				*own = profiled{own.costs.Merge(e.Realtime.Costs), own.span + e.Reading.Window, e.Uptime.Or(0) - e.Reading.Age}
			}
		}
	}
}

func (s *Sidecar) askProfile(_ context.Context, by caller, request api.AskProfile) (api.Profile, error) {
	t, now, err := s.find(by, request.Topology)
	if err != nil {
		return api.Profile{}, err
	} else if !slices.Contains(t.Knobs, in.Priority) && t.Phase != in.Unreadable {
		return api.Profile{}, badRequest("%s has no probe, which it takes to time tuples", t.Name)
	}
	if request.Afresh || t.profile == nil {
		t.profile = &profile{executors: map[string]*profiled{}}
	}
	t.profile.until = now.Add(profileLease + s.config.Interval)
	if request.Afresh {
		s.publishLook()
	}
	out := t.profile.describe(t.Topology)
	for _, n := range s.look.nodes {
		if by.tenant != "" && !slices.ContainsFunc(t.Workers, func(w in.Worker) bool { return w.Node == n.ID }) {
			continue
		}
		node := api.ProfiledNode{Name: n.ID, Labels: n.Labels}
		if cores, known := n.Cores.Get(); known {
			node.Cores = in.Known(int(cores))
		}
		out.Nodes = append(out.Nodes, node)
	}
	return out, nil
}

func (p *profile) describe(t *in.Topology) api.Profile {
	out, least := api.Profile{Topology: t.Name, Components: []api.ComponentProfile{}, Nodes: []api.ProfiledNode{}}, math.Inf(1)
	for _, c := range t.Components {
		if c.Role != in.Spout && c.Role != in.Bolt {
			continue
		}
		own := api.ComponentProfile{Name: c.Name, Role: c.Role, Executors: len(c.Executors), Inputs: []string{}}
		for _, edge := range t.Edges {
			if edge.To == c.Name {
				own.Inputs = append(own.Inputs, edge.From)
			}
		}
		for _, e := range c.Executors {
			measured := p.executors[in.ExecutorName(c.Name, e.FirstTask)]
			if measured == nil || measured.span == 0 {
				least = 0
				continue
			}
			least = min(least, measured.span.Seconds())
			own.Costs, own.Rate = own.Costs.Merge(measured.costs), max(own.Rate, float64(measured.costs.Count())/measured.span.Seconds())
		}
		own.Costs = append(in.Histogram{}, own.Costs...)
		out.Components = append(out.Components, own)
	}
	if !math.IsInf(least, 1) {
		out.Seconds = least
	}
	return out
}
