package heron

import (
	"slices"
	"strings"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins/engine"
)

const restartsAllPods = "on Kubernetes, restarting one container deletes every pod of the topology"

// Capabilities are those of an Engine with these options.
func Capabilities(o Options) engine.Capabilities {
	c := engine.Capabilities{
		Name:  "Heron",
		Knobs: []instrumentation.Knob{instrumentation.Executors, instrumentation.Workers, instrumentation.Active},
		Reasons: map[instrumentation.Knob]string{
			instrumentation.Setting:      "a running topology keeps the settings that it was submitted with",
			instrumentation.ExtraWorkers: "only an update changes its containers",
			instrumentation.Keys:         "its stream managers choose where tuples go",
			instrumentation.Width:        "its stream managers choose where tuples go",
			instrumentation.Rate:         "a task hook cannot keep a spout from being called",
		},
	}
	c.UpdatesDeactivate, c.Fit = true, fit
	offer := func(has bool, reason string, knobs ...instrumentation.Knob) {
		for _, knob := range knobs {
			if has {
				c.Knobs = append(c.Knobs, knob)
			} else {
				c.Reasons[knob] = reason
			}
		}
	}
	offer(!o.onKubernetes(), restartsAllPods, instrumentation.Restart)
	offer(!o.onKubernetes(), "on Kubernetes no scheduler runs as a service, to take a packing plan",
		instrumentation.Placement)
	offer(o.ProbeSocket != "", "it takes the probe, and engine.heron.probe_socket is not set", probeKnobs...)
	return c
}

var probeKnobs = []instrumentation.Knob{
	instrumentation.Priority,
	instrumentation.Cap,
	instrumentation.Weight,
	instrumentation.InFlight,
}

func (o Options) onKubernetes() bool {
	return o.Kubernetes != nil && *o.Kubernetes || strings.EqualFold(o.Cluster, "kubernetes")
}

// whyNoRestart returns "" if one container can be restarted alone.
// Any sign of Kubernetes overrides the operator's setting.
func (o Options) whyNoRestart(l *layout) string {
	switch {
	case o.onKubernetes() || l.looksLikeKubernetes:
		return restartsAllPods
	case l.scheduler == "" && o.Kubernetes == nil:
		return "its scheduler may be Kubernetes, where that deletes every pod; " +
			"if it is not, set engine.heron.kubernetes to false"
	}
	return ""
}

// knobs returns those that one topology offers.
func (o Options) knobs(l *layout, probed bool) []instrumentation.Knob {
	return slices.DeleteFunc(Capabilities(o).Knobs, func(knob instrumentation.Knob) bool {
		switch knob {
		case instrumentation.Executors, instrumentation.Workers:
			return l.stateful
		case instrumentation.Restart:
			return o.whyNoRestart(l) != ""
		case instrumentation.Placement:
			return l.scheduler == "" || len(l.packing.Containers) == 0
		case instrumentation.InFlight:
			// A window acks only once it is full, which too few tuples in flight would prevent.
			return !probed || !l.acked || len(l.windowed) > 0
		}
		return slices.Contains(probeKnobs, knob) && !probed
	})
}
