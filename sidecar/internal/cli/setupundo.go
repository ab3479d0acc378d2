package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/weir-sidecar/weir/integration/storm"
	"github.com/weir-sidecar/weir/plugins/engine"
	"github.com/weir-sidecar/weir/sidecar/config"
	"github.com/weir-sidecar/weir/sidecar/internal/stormhome"
	"github.com/weir-sidecar/weir/sidecar/internal/wiring"
)

// takeOut gives storm.yaml back in any case. The jar goes only on Nimbus's word, as a topology that
// does not bring it along cannot start without it.
func (f setupFlags) takeOut(cmd *cobra.Command, home stormhome.Home) error {
	const again = "Run this again, to remove the jar."
	c, err := f.cluster()
	if err != nil {
		return usageError{err}
	}
	plan, err := home.PlanUndo(f.wish.JarOnly)
	if err != nil {
		return usageError{err}
	}
	var r setupReport
	var needs storm.Dependents
	var unfinished error
	if plan.Jar == stormhome.JarKept && c.Engine.Config != nil {
		done := showWait(cmd.ErrOrStderr(), "Asking what needs the jar")
		unfinished = wiring.WithEngine(c, func(e engine.Engine) (err error) {
			needs, err = e.(*storm.Engine).Dependents(cmd.Context())
			return err
		})
		done()
	}
	// With --jar-only this storm.yaml names nothing of Weir's, so a Nimbus that ships the probe does not need this copy.
	waitsForNimbus := needs.Supervisors || needs.Nimbus && !f.wish.JarOnly
	if waitsForNimbus || plan.ChangesSettings() {
		r.Steps = []string{"Run this on each other Nimbus host.", restartNimbus}
	}
	switch {
	case plan.Jar == stormhome.JarAbsent:
	case c.Engine.Config == nil:
		r.Steps = append(r.Steps,
			"Run this again with --nimbus or -c. It then removes the jar, or lists the topologies that still need it.")
	case unfinished != nil:
		r.Steps = append(r.Steps, again+" Nimbus must answer for that.")
		unfinished = fmt.Errorf("the jar is kept, as it is not known what needs it: %w", unfinished)
	case len(needs.Topologies) > 0:
		r.NeededBy = needs.Topologies
		r.Steps = append(r.Steps, fmt.Sprintf(`These topologies need the jar: %s. Use "weir detach" on each, or submit it again.`, strings.Join(r.NeededBy, ", ")), again)
		unfinished = refusedError{errors.New("the jar is kept, as topologies still need it")}
	case waitsForNimbus:
		r.Steps, unfinished = append(r.Steps, again), refusedError{errors.New("the jar is kept, as Nimbus still gives each new topology the probe, or runs Weir's scheduler")}
	default:
		plan.Jar, r.Steps = stormhome.JarRemoved, nil
	}
	if err := f.carryOut(cmd, home, plan, r); err != nil {
		return err
	}
	return unfinished
}

// cluster has no engine if none is named.
func (f setupFlags) cluster() (config.Config, error) {
	switch {
	case len(f.nimbus) > 0:
		return locateCluster(storm.Driver{}, map[string][]string{"nimbus": f.nimbus})
	case f.config == "":
		return config.Default(), nil
	}
	c, err := clusterFromFile(f.parts, f.config)
	if _, isStorm := c.Engine.Config.(*storm.Config); err == nil && !isStorm {
		err = fmt.Errorf("%s has no engine.storm", f.config)
	}
	return c, err
}
