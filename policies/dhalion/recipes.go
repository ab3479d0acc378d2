package dhalion

import "github.com/weir-sidecar/weir/plugins"

// Reactive returns the policy that waits for backpressure, and scales the one stage that causes it.
func Reactive() plugins.Policy { return reactive().Policy() }

func reactive() Recipe {
	return Recipe{
		Name: "dhalion-reactive", Summary: "Waits for backpressure, and scales the one stage that causes it.",
		Detectors: []Detector{
			Backpressure(), GrowingQueue(), SmallQueue(), QueueSkew(), RateSkew(), Unsaturated(), TooBusy(),
		},
		Diagnosers: []Diagnoser{SlowInstance(), DataSkew(), Underprovisioned(), LowHeadroom(), Overprovisioned()},
		Resolvers:  []Resolver{RestartWorker(), SeparateTasks(), ScaleUp(), ScaleDown()},
	}
}

// Proactive returns the policy that also acts on a queue that grows, before there is backpressure.
func Proactive() plugins.Policy {
	r := reactive()
	r.Name = "dhalion-proactive"
	r.Summary = "Scales a stage whose queue grows, before it causes backpressure."
	r.Detectors = append(r.Detectors, LargeQueue())
	r.Diagnosers = append([]Diagnoser{EarlyOverload()}, r.Diagnosers...)
	return r.Policy()
}

// Rapid returns the policy that scales all bottlenecks, and the stages downstream of them, at once.
func Rapid() plugins.Policy {
	r := reactive()
	r.Name = "dhalion-rapid"
	r.Summary = "Scales the stages that cause backpressure, and all that follow them."
	r.Diagnosers = []Diagnoser{
		SlowInstance(), DataSkew(), SeveralBottlenecks(), Underprovisioned(), LowHeadroom(), Overprovisioned(),
	}
	r.Resolvers = append([]Resolver{ScaleDownstream()}, r.Resolvers...)
	return r.Policy()
}

// SLO returns the policy that tunes bolts and spouts until goal.throughput is met.
func SLO() plugins.Policy {
	r := reactive()
	r.Name = "dhalion-slo"
	r.Summary = "Scales bolts and spouts until goal.throughput is met, or says why it cannot be."
	r.needsGoal = true
	r.Detectors = append(r.Detectors, UnderGoal())
	r.Resolvers = append(r.Resolvers, ScaleSpouts())
	r.Diagnosers = []Diagnoser{
		SlowInstance(), DataSkew(), SeveralBottlenecks(), Underprovisioned(), LowInput(), Overprovisioned(),
	}
	return r.Policy()
}
