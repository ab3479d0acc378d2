package flink

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/integration/sim"
	contract "github.com/weir-sidecar/weir/plugins/engine"
)

// Run has the autoscaler steer the simulator, with no guard in its way, until the engine's
// clock shows duration. It remembers nothing of earlier runs. Each snapshot is first shown to observe.
func Run(
	ctx context.Context, p *Policy, engine *sim.Engine, duration time.Duration, settings map[string]string,
	observe func(instrumentation.Snapshot),
) error {
	if err := p.forgetAllBut(nil); err != nil {
		return err
	}
	options := instrumentation.Options{settingsOption: settings}
	for engine.Elapsed() < duration {
		snapshot, err := engine.Observe(ctx)
		if err != nil {
			return err
		}
		observe(snapshot)
		for i := range snapshot.Topologies {
			snapshot.Topologies[i].Options = options
		}
		proposals, err := p.Propose(ctx, snapshot)
		if err != nil {
			return fmt.Errorf("after %s: %w", engine.Elapsed(), err)
		}
		for _, proposal := range proposals {
			if len(proposal.Targets) == 0 {
				continue
			}
			// After a lost reply, the next snapshot shows what happened.
			err := engine.Apply(ctx, contract.Change{Topology: proposal.Topology, Targets: proposal.Targets})
			if err != nil && !errors.Is(err, contract.ErrOutcomeUnknown) {
				return fmt.Errorf("after %s, resize %s: %w", engine.Elapsed(), proposal.Topology, err)
			}
		}
	}
	return nil
}
