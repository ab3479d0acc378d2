package sidecar

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/weir-sidecar/weir/internal/strictyaml"
	"github.com/weir-sidecar/weir/sidecar/api"
	"github.com/weir-sidecar/weir/sidecar/config"
	"github.com/weir-sidecar/weir/sidecar/internal/roster"
)

func describeGoal(g config.Goal) api.Goal {
	out := api.Goal{Throughput: g.Throughput, Latency: map[string]string{}}
	if g.BacklogAge > 0 {
		out.BacklogAge = g.BacklogAge.String()
	}
	for percentile, bound := range g.Latency {
		out.Latency[percentile] = bound.String()
	}
	return out
}

// readGoal holds a goal to the configuration's rules.
func readGoal(given api.Goal) (g config.Goal, err error) {
	positive := func(key, text string) time.Duration {
		d, fault := strictyaml.ParseDuration(text)
		if fault == nil && d <= 0 {
			fault = errors.New("must be above 0s")
		}
		if fault != nil {
			err = errors.Join(err, fmt.Errorf("%.100s: %w", key, fault))
		}
		return d
	}
	if g.Throughput = given.Throughput; given.BacklogAge != "" {
		g.BacklogAge = positive("backlog_age", given.BacklogAge)
	}
	const mostBounds = 16
	if len(given.Latency) > mostBounds {
		return g, fmt.Errorf("latency: %d percentiles are over the limit of %d", len(given.Latency), mostBounds)
	}
	g.Latency = map[string]time.Duration{}
	for percentile, bound := range given.Latency {
		g.Latency[percentile] = positive("latency."+percentile, bound)
	}
	if err != nil {
		return g, err
	}
	trial, entry := config.Default(), config.DefaultTopology("*")
	entry.Goal = g
	trial.Topologies = []config.Topology{entry}
	if err := trial.Validate(); err != nil {
		return g, errors.New(strings.ReplaceAll(err.Error(), "topologies[0].goal.", ""))
	}
	return g, nil
}

func (s *Sidecar) setGoal(ctx context.Context, c caller, request api.SetGoal) (inForce api.Goal, _ error) {
	var goal *config.Goal
	if request.Goal != nil {
		g, err := readGoal(*request.Goal)
		if err != nil {
			return inForce, badRequest("%v", err)
		}
		goal = &g
	}
	_, err := s.choose(ctx, c, request.Topology, func(now choosing) (roster.Choice, error) {
		inForce = describeGoal(*cmp.Or(goal, &now.entry.Goal))
		return now.choice.WithGoal(now.entry, goal), nil
	})
	if err == nil {
		text, _ := json.Marshal(inForce)
		s.log.Info("Its goal is now "+string(text)+".", "topology", request.Topology, "event", "policy", "reason", "goal_set")
	}
	return inForce, err
}
