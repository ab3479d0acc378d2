package outcome

import (
	"fmt"
	"slices"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/instrumentation/health"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/sidecar/internal/state"
)

// judgeRestart judges the restart of one worker, of which there is nothing to undo.
func (c Case) judgeRestart(after health.Sample, worker string) Verdict {
	before := c.Before
	change := fmt.Sprintf("Throughput went from %.0f/s to %.0f/s", before.Throughput, after.Throughput)
	if before.Behind && !after.Behind {
		return Verdict{Reason: plugins.Helped, Text: change + ", and it keeps up."}
	}
	// Throughput rises with the load too, and a cure shows as less time for each tuple.
	saturated, stillThere := false, false
	for i, stage := range c.Topology.Components {
		if before.Busiest[i] < health.Saturated ||
			!slices.ContainsFunc(stage.Executors, func(e instrumentation.Executor) bool { return e.Worker == worker }) {
			continue
		}
		saturated = true
		if after.Busiest[i]*before.Rates[i]*measurable < before.Busiest[i]*after.Rates[i] {
			return Verdict{Reason: plugins.Helped, Text: fmt.Sprintf("%s is quicker. %s.", stage.Name, change)}
		}
		stillThere = stillThere || slices.ContainsFunc(stage.Executors, func(e instrumentation.Executor) bool {
			return e.Worker == worker && e.Reading.Useful.Or(1)*measurable >= health.Saturated
		})
	}
	switch {
	case saturated && !stillThere:
		return Verdict{Reason: plugins.Kept, Text: change + ". Another worker now sets the pace."}
	case !saturated && after.Throughput > measurable*before.Throughput:
		return Verdict{Reason: plugins.Helped, Text: change + "."}
	}
	const text = "Restarting worker %s bought nothing, so the cause is not in its process. %s."
	block := &state.BlockedAction{
		At:          c.Now,
		Reason:      plugins.SlowInstance,
		Fingerprint: c.Topology.Fingerprint,
		Tried:       c.Targets,
		Text:        fmt.Sprintf(text, worker, change),
	}
	return Verdict{Reason: block.Reason, Text: block.Text, Block: block}
}
