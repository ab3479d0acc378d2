// Command live measures changes of width on a real cluster, beside a rebalance.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/weir-sidecar/weir/integration/e2e/bench/internal/scoreboard"
	"github.com/weir-sidecar/weir/integration/e2e/internal/rig"
	"github.com/weir-sidecar/weir/integration/internal/devcluster"
	"github.com/weir-sidecar/weir/integration/internal/samples"
)

// The rebalance gets timers as short as they can safely be. The width gets the defaults.
const configuration = `interval: 1s
warm_up: 1s
plugin_dir: %q
topologies:
  - {match: width, policy: ds2, mode: apply}
  - {match: rebalance, policy: ds2, mode: apply, drain: 1s, options: {confirm: 2s}}
  - {match: shaken, mode: apply, policy: turner, options: {shake: true}}
  - {match: parked, mode: apply, policy: turner, options: {width: 1}}
`

type bench struct {
	*rig.Rig
	scoreboard.Board
	sidecar *rig.Sidecar
}

func main() {
	rig.ServeSizer()
	only := flag.String("only", "step,shake,parked", "the parts to run")
	flag.Parse()
	os.Exit(rig.Main(20*time.Minute, devcluster.Options{}, func(ctx context.Context, r *rig.Rig) (err error) {
		b, policies := &bench{Rig: r}, filepath.Join(r.Dir, "plugins")
		if err = rig.InstallPolicies(policies); err == nil {
			b.sidecar, err = r.StartSidecar(ctx, fmt.Sprintf(configuration, policies))
		}
		if err != nil {
			return err
		}
		parts := map[string]func(context.Context) error{"step": b.step, "shake": b.shake, "parked": b.parked}
		for _, name := range []string{"step", "shake", "parked"} {
			if err == nil && slices.Contains(strings.Split(*only, ","), name) {
				err = parts[name](ctx)
			}
		}
		return errors.Join(err, b.sidecar.Stop(syscall.SIGTERM), b.Print(os.Stdout))
	}))
}

// start gives each of a pipeline's stages so many executors at submit, unless that is 0.
func (b *bench) start(
	ctx context.Context,
	name string,
	rate float64,
	spares int,
	flags string,
) (*samples.Driver, error) {
	settings := map[string]any{"weir.spare.executors": spares, "weir.spare.components": []string{"work"}}
	driver, err := b.Submit(ctx, rig.Sample{
		Name: name, Class: samples.Pipeline, Rate: rate, Flags: strings.Fields(flags), Settings: settings,
	})
	if err == nil {
		_, err = b.sidecar.Await(ctx, name, "its readings", rig.Exact)
	}
	return driver, err
}

func (b *bench) finish(ctx context.Context, name string) (rebalances int, _ error) {
	t, err := b.sidecar.Await(ctx, name, "its readings", rig.Exact)
	return b.Rebalances(t.ID), errors.Join(err, b.Cluster.Kill(ctx, name))
}
