package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/weir-sidecar/weir/integration/storm"
	"github.com/weir-sidecar/weir/integration/storm/setup"
	"github.com/weir-sidecar/weir/plugins/engine"
	"github.com/weir-sidecar/weir/sidecar/config"
	"github.com/weir-sidecar/weir/sidecar/internal/wiring"
)

func (f setupFlags) uninstall(cmd *cobra.Command, home setup.Home) error {
	c, err := f.cluster()
	if err != nil {
		return usageError{err}
	}
	var ask func() (storm.Dependents, error)
	if c.Engine.Config != nil {
		ask = func() (storm.Dependents, error) { return askDependents(cmd, c) }
	}
	u, err := home.PlanUninstall(f.options.JarOnly, ask)
	if err != nil {
		return usageError{err}
	}
	if err := f.applyPlan(cmd, home, u.Plan, setupReport{NeededBy: u.NeededBy, Steps: u.Steps}); err != nil {
		return err
	}
	if errors.Is(u.Unfinished, setup.ErrJarNeeded) {
		return refusedError{u.Unfinished}
	}
	return u.Unfinished
}

func askDependents(cmd *cobra.Command, c config.Config) (needs storm.Dependents, err error) {
	done := showWait(cmd.ErrOrStderr(), "Asking what needs the jar")
	defer done()
	err = wiring.WithEngine(c, func(e engine.Engine) (err error) {
		needs, err = e.(*storm.Engine).Dependents(cmd.Context())
		return err
	})
	return needs, err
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
