package storm

import (
	"github.com/weir-sidecar/weir/integration/internal/nimbus"
	"github.com/weir-sidecar/weir/plugins/engine"
)

// Submission returns the sizes with which a topology was submitted.
func (e *Engine) Submission(topology string) (engine.Submission, bool) {
	return e.own.Submission(topology)
}

func (v *view) Submission(topology string) (engine.Submission, bool) {
	if t := v.topologies[topology]; t != nil {
		return t.submission, true
	}
	return engine.Submission{}, false
}

// readSubmission goes by the parallelism hints and topology.workers. A rebalance stores its sizes elsewhere.
func readSubmission(definition nimbus.Definition, conf settings) engine.Submission {
	s, total := engine.Submission{Executors: map[string]int{}}, 0
	for name, c := range allComponents(definition) {
		if tasks := tasksOf(c); tasks > 0 {
			s.Executors[name] = min(max(c.Hint, 1), tasks)
			total += s.Executors[name]
		}
	}
	s.Workers = min(conf.number("topology.workers"), total)
	return s
}
