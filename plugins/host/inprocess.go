package host

import (
	"context"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins"
)

// InProcess has the methods of a [Process], and calls a policy directly. Nothing contains a policy that crashes
// or hangs then, so it is only for simulations.
type InProcess struct{ plugins.Policy }

// Description returns what the policy says of itself.
func (p InProcess) Description() plugins.Description {
	d := p.Describe()
	if len(d.Scopes) == 0 {
		d.Scopes = []plugins.Scope{plugins.TopologyScope}
	}
	return d
}

// CheckOptions is as [Process.CheckOptions].
func (p InProcess) CheckOptions(
	_ context.Context,
	given instrumentation.Options,
) (instrumentation.Options, []plugins.OptionFault, error) {
	options, faults := complete(p.Describe(), given)
	if checker, checks := p.Policy.(plugins.OptionChecker); checks && len(faults) == 0 {
		faults = checker.CheckOptions(options)
	}
	if len(faults) > 0 {
		return nil, faults, nil
	}
	return options, nil, nil
}

// ExportState returns nothing, as the policy lives for as long as its caller.
func (InProcess) ExportState(context.Context) ([]byte, error) { return nil, nil }

// ImportState hands the policy what it has learned, if it keeps anything.
func (p InProcess) ImportState(ctx context.Context, state []byte) error {
	if keeper, keeps := p.Policy.(plugins.StateKeeper); keeps {
		return keeper.ImportState(ctx, state)
	}
	return nil
}

// PID is zero.
func (InProcess) PID() int { return 0 }

// Printed is zero.
func (InProcess) Printed() int { return 0 }

// Memory is unknown.
func (InProcess) Memory() (bytes int64, known bool) { return 0, false }

// Exited is false.
func (InProcess) Exited() bool { return false }

// Stop does nothing.
func (InProcess) Stop() {}
