// Command mpc compares the policy mpc with its paper's baselines, on a real cluster that three
// classes overload through Kafka and in the simulator, and times its decisions.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/weir-sidecar/weir/integration/e2e/bench/internal/scoreboard"
	"github.com/weir-sidecar/weir/integration/e2e/bench/internal/simulated"
	"github.com/weir-sidecar/weir/integration/e2e/internal/rig"
)

var classes = []string{"gold", "silver", "bronze"}

type bench struct{ scoreboard.Board }

func main() {
	only := flag.String("only", "timing,simulated,real", "the parts to run")
	flag.Parse()
	os.Exit(rig.MainUnbooted(func(ctx context.Context, r *rig.Rig) (err error) {
		b, parts := &bench{}, strings.Split(*only, ",")
		if slices.Contains(parts, "timing") {
			err = b.timing(ctx)
		}
		if err == nil && slices.Contains(parts, "simulated") {
			err = b.simulate()
		}
		if err == nil && slices.Contains(parts, "real") {
			err = b.overload(ctx, r)
		}
		return errors.Join(err, b.Print(os.Stdout))
	}))
}

func show(setting, policy string, run simulated.Run) {
	fmt.Printf("%s, %s: %.1f%% utilization", setting, policy, 100*run.Utilization)
	for _, name := range classes {
		c := run.Classes[name]
		fmt.Printf("; %s %.2f ms, %.0f s missed, %.1f%% late", name, c.MeanLatency, c.Violation, 100*c.LateShare)
	}
	fmt.Println()
}

func (b *bench) compare(setting string, mpc, cbwfq simulated.Run) {
	ours, theirs := mpc.Classes["gold"].MeanLatency, cbwfq.Classes["gold"].MeanLatency
	b.Judge(
		setting+": gold's mean latency",
		fmt.Sprintf("%.2f ms (%+.0f%%)", ours, 100*(ours/theirs-1)),
		fmt.Sprintf("%.2f ms under cbwfq", theirs),
		"25% lower",
		ours <= 0.75*theirs,
	)
	top := func(r simulated.Run) float64 { return r.Classes["gold"].Violation + r.Classes["silver"].Violation }
	if top(cbwfq) == 0 {
		b.Judge("  gold's and silver's violations", fmt.Sprintf("%.0f s", top(mpc)), "none", "none", top(mpc) == 0)
	} else {
		b.Judge(
			"  gold's and silver's violations",
			fmt.Sprintf("%.0f s", top(mpc)),
			fmt.Sprintf("%.0f s", top(cbwfq)),
			"75% fewer",
			top(mpc) <= 0.25*top(cbwfq),
		)
	}
	paid := func(r simulated.Run) string {
		return fmt.Sprintf("%.0f ms, %.0f s missed", r.Classes["bronze"].MeanLatency, r.Classes["bronze"].Violation)
	}
	b.Report("  what bronze paid", paid(mpc), paid(cbwfq))
	b.Report("  utilization", fmt.Sprintf("%.1f%%", 100*mpc.Utilization), fmt.Sprintf("%.1f%%", 100*cbwfq.Utilization))
}
