// Command weir is the sidecar and its command line.
package main

import (
	"os"
	_ "time/tzdata" // Freeze windows name their zones, which a slim image may not have.

	"github.com/weir-sidecar/weir/integration/heron"
	"github.com/weir-sidecar/weir/integration/storm"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/plugins/engine"
	"github.com/weir-sidecar/weir/policies/auto"
	"github.com/weir-sidecar/weir/policies/dhalion"
	"github.com/weir-sidecar/weir/policies/ds2"
	"github.com/weir-sidecar/weir/policies/fair"
	"github.com/weir-sidecar/weir/policies/mpc"
	"github.com/weir-sidecar/weir/policies/rt"
	"github.com/weir-sidecar/weir/policies/tuning"
	"github.com/weir-sidecar/weir/sidecar/internal/cli"
	"github.com/weir-sidecar/weir/sidecar/internal/scenario"
	"github.com/weir-sidecar/weir/sidecar/internal/wiring"
)

func main() { os.Exit(cli.Main(parts())) }

// parts lists all that is built in. A new engine or policy is added here, and nowhere else in the sidecar.
func parts() wiring.Parts {
	drivers := []engine.Driver{
		storm.Driver{},
		heron.Driver{},
		scenario.Driver{},
	}
	policies := []plugins.Policy{
		auto.New(),
		ds2.New(),
		dhalion.New(), dhalion.SLO(), dhalion.Reactive(), dhalion.Proactive(), dhalion.Rapid(),
		rt.New(),
		mpc.New(),
		fair.WRR(), fair.CBWFQ(),
	}
	return wiring.Parts{Drivers: drivers, Policies: append(policies, tuning.Policies()...)}
}
