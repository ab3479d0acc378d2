package heron

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/weir-sidecar/weir/plugins/engine"
)

// sinkEntry is a line of the list of metrics that reach the Tracker.
type sinkEntry struct {
	metric, kind string
	// without is what goes missing with it, and vital is set if nothing can be decided then.
	without  string
	required bool
}

var sinkEntries = []sinkEntry{
	{emitCount, "SUM", "nothing can be decided", true},
	{executeCount, "SUM", "nothing can be decided", true},
	{executeLatency, "AVG", "useful time may be unknown", false},
	{uptimeMetric, "LAST", "an empty bucket passes for an idle minute", false},
	{executeTime, "SUM", "useful time is coarse", false},
	{deserializeTime, "SUM", "useful time is coarse", false},
	{backpressureTime, "SUM", "the cause of backpressure is unknown", false},
	{queuedBytes, "AVG", "queues are unknown", false},
	{bytesDelivered, "SUM", "a queued tuple is taken to have 100 bytes", false},
	{tuplesDelivered, "SUM", "a queued tuple is taken to have 100 bytes", false},
}

// Examine checks both services, and for each topology its metrics, its probe and its knobs.
func (e *Engine) Examine(ctx context.Context) []engine.Check {
	list, err := e.list(ctx)
	checks := []engine.Check{
		{Name: "tracker", Grade: engine.Passed, Text: fmt.Sprintf("The Tracker answers. Topologies: %d.", len(list))},
		e.examineAPI(ctx),
	}
	if err != nil {
		checks[0] = engine.Check{
			Name:   "tracker",
			Grade:  engine.Failed,
			Text:   err.Error(),
			Remedy: "Check that heron-tracker runs, and the URL and the cluster that are given for it.",
		}
	} else if len(list) == 0 {
		checks[0].Grade = engine.Warning
		checks[0].Remedy = "Check the cluster's name. The sinks can only be checked on a topology that runs."
	}
	checks = append(checks, e.agent.Examine(ctx)...)
	v := e.newView(nil)
	v.refresh(ctx, list, true)
	for _, a := range list {
		for _, check := range v.jobs[a.Name].examine(e.options) {
			check.Topology = a.Name
			checks = append(checks, check)
		}
	}
	return checks
}

func (e *Engine) examineAPI(ctx context.Context) engine.Check {
	const remedy = "Run heron-apiserver, and give its URL as engine.heron.api."
	if e.api == nil {
		return engine.Check{
			Name:   "api_server",
			Grade:  engine.Warning,
			Text:   "No API server is given, so Weir can only advise.",
			Remedy: remedy,
		}
	} else if err := e.api.Version(ctx, e.options.Timeout); err != nil {
		return engine.Check{Name: "api_server", Grade: engine.Failed, Text: err.Error(), Remedy: remedy}
	}
	return engine.Check{Name: "api_server", Grade: engine.Passed, Text: "The API server answers."}
}

func (j *job) examine(o Options) []engine.Check {
	if err := cmp.Or(j.err, j.metricsErr); err != nil {
		return []engine.Check{
			{
				Name:   "metrics",
				Grade:  engine.Failed,
				Text:   err.Error(),
				Remedy: "Check that its container 0 runs, and that the Tracker can reach it.",
			},
		}
	} else if j.metrics == nil || len(j.metrics.series) == 0 {
		return []engine.Check{
			{
				Name:  "metrics",
				Grade: engine.Warning,
				Text:  "It has no metrics.",
				Remedy: "Try again three minutes after it has started or was updated. " +
					"If there are none then, list tmanager-sink under sinks in metrics_sinks.yaml.",
			},
		}
	}
	checks := []engine.Check{j.examineSinks(), {Name: "probe", Grade: engine.Passed, Text: "It has the probe."}}
	if !j.hooked {
		checks[1] = engine.Check{
			Name:  "probe",
			Grade: engine.Warning,
			Text:  "It has no probe, so decisions wait for whole buckets, and latency is unknown.",
			Remedy: "Put weir-heron.jar on its class path, add " + hookClass + " to topology.auto.task.hooks, " +
				"and submit it again.",
		}
	} else if o.ProbeSocket == "" {
		checks[1] = engine.Check{
			Name:   "probe",
			Grade:  engine.Warning,
			Text:   "It has the probe, but nothing listens for it.",
			Remedy: "Set engine.heron.probe_socket.",
		}
	}
	if why := o.whyNoRestart(j.layout); why != "" {
		checks = append(checks, engine.Check{
			Name:  "restart",
			Grade: engine.Warning,
			Text:  "A slow container is not restarted: " + why + ".",
		})
	}
	return checks
}

func (j *job) examineSinks() engine.Check {
	forwarded := map[string]bool{}
	for _, all := range j.metrics.series {
		for name := range all {
			family, _, _ := strings.Cut(name, "/")
			forwarded[family], forwarded[name] = true, true
		}
	}
	check := engine.Check{Name: "metrics", Grade: engine.Warning}
	var lines, effects []string
	for _, entry := range sinkEntries {
		if forwarded[entry.metric] {
			continue
		} else if entry.required {
			check.Grade = engine.Failed
		}
		lines = append(lines, fmt.Sprintf("  %q: %s", entry.metric, entry.kind))
		effects = append(effects, entry.without)
	}
	if len(lines) == 0 {
		return engine.Check{Name: "metrics", Grade: engine.Passed, Text: "The sinks forward all that Weir reads."}
	}
	check.Text = fmt.Sprintf("The sinks do not forward %d of the metrics that Weir reads, so %s.",
		len(lines), strings.Join(slices.Compact(effects), "; "))
	// The manager reads only the file, and may abort when it is asked for a metric that only an override has let in.
	check.Remedy = "Add these to tmanager-metrics-type in metrics_sinks.yaml itself, not as an override, " +
		"and submit it again:\n" + strings.Join(lines,
		"\n")
	return check
}
