package httpapi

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
	"github.com/weir-sidecar/weir/sidecar/internal/control"
	"github.com/weir-sidecar/weir/sidecar/internal/httpserver"
	"github.com/weir-sidecar/weir/sidecar/internal/policyset"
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
	g.Throughput = given.Throughput
	if given.BacklogAge != "" {
		g.BacklogAge = positive("backlog_age", given.BacklogAge)
	}
	const maxBounds = 16
	if len(given.Latency) > maxBounds {
		return g, fmt.Errorf("latency: %d percentiles are over the limit of %d", len(given.Latency), maxBounds)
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

func setGoal(ctx context.Context, c *call, request api.SetGoal) (api.Goal, error) {
	var goal *config.Goal
	if request.Goal != nil {
		g, err := readGoal(*request.Goal)
		if err != nil {
			return api.Goal{}, httpserver.BadRequest("%v", err)
		}
		goal = &g
	}
	if _, err := choose(ctx, c, request.Topology, policyset.SetGoal(goal)); err != nil {
		return api.Goal{}, err
	}
	entry, _ := c.loop.Config().For(request.Topology)
	inForce := describeGoal(*cmp.Or(goal, &entry.Goal))
	text, _ := json.Marshal(inForce)
	c.server.process.Events.Publish(control.Event{
		Kind:     control.PolicyEvent,
		Reason:   "goal_set",
		Topology: request.Topology,
		Text:     "Its goal is now " + string(text) + ".",
	})
	return inForce, nil
}
