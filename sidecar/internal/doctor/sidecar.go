package doctor

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/integration/zookeeper"
	"github.com/weir-sidecar/weir/plugins/engine"
	"github.com/weir-sidecar/weir/sidecar/api"
	"github.com/weir-sidecar/weir/sidecar/config"
	"github.com/weir-sidecar/weir/sidecar/internal/wiring"
)

const (
	zooKeeperTimeout        = 10 * time.Second
	cyclePoll, maxCycleWait = 200 * time.Millisecond, 30 * time.Second
)

func examineZooKeeper(ctx context.Context, c config.Config) []engine.Check {
	check := engine.Check{
		Name:  "zookeeper",
		Grade: engine.Passed,
		Text:  "A sidecar on its own keeps its journal in a file, and needs none.",
	}
	if c.Cluster == nil {
		return []engine.Check{check}
	}
	if invalid, ok := errors.AsType[*config.Error](wiring.CheckIdentity(&c, "")); ok {
		check.Grade, check.Text = engine.Failed, "No sidecar will start, as Weir has no identity in ZooKeeper."
		check.Remedy = "Under cluster.zookeeper: " + invalid.Faults[0].Message
		return []engine.Check{check}
	}
	ctx, cancel := context.WithTimeout(ctx, zooKeeperTimeout)
	defer cancel()
	options := wiring.ZooKeeperOptions(c)
	client := zookeeper.New(options)
	defer client.Close()
	if _, err := client.Read(ctx, options.Root); err != nil {
		check.Grade, check.Text = engine.Failed, fmt.Sprintf("No leader can be elected: %v.", err)
		check.Remedy = "Check that ZooKeeper runs, and the servers and the identity under cluster.zookeeper. " +
			"All sidecars need the same identity."
	} else {
		check.Text = fmt.Sprintf(
			"It answers at %s, and nothing bars Weir from reading %s.",
			strings.Join(options.Servers, ", "),
			options.Root,
		)
	}
	return []engine.Check{check}
}

// examineSidecar asks the running sidecar. Only that knows whether the probes that the engine found report to it.
func examineSidecar(ctx context.Context, o Options, ofEngine []engine.Check) (checks []engine.Check) {
	status, err := askSidecar(ctx, o)
	if err != nil {
		remedy := fmt.Sprintf(`Start it with "weir run -c %s".`, o.Path)
		if refusal, ok := errors.AsType[*api.Error](err); ok && refusal.Status == http.StatusUnauthorized {
			remedy = fmt.Sprintf(
				"Run this as the sidecar's user, or give its token with --token-file or $%s.",
				wiring.TokenVariable,
			)
		}
		return []engine.Check{
			{
				Name:   "sidecar",
				Grade:  engine.Warning,
				Text:   fmt.Sprintf("It cannot be asked whether it hears the probes: %v.", err),
				Remedy: remedy,
			},
		}
	}
	checks = []engine.Check{{Name: "sidecar", Grade: engine.Passed, Text: "It runs."}}
	if trouble := strings.TrimSpace(status.EngineError + " " + status.JournalError); trouble != "" {
		checks[0] = engine.Check{
			Name:   "sidecar",
			Grade:  engine.Failed,
			Text:   "It runs, but can change nothing: " + trouble,
			Remedy: "Fix that cause; its log says more. It needs a restart only for a damaged journal.",
		}
	}
	for _, warning := range status.Warnings {
		checks = append(
			checks,
			engine.Check{Name: "sidecar", Grade: engine.Warning, Text: warning, Remedy: "Its log says more."},
		)
	}
	if len(checkCoverage(status, ofEngine)) > 0 {
		// A sidecar's first cycle comes before the probes have found it.
		status = awaitNextCycle(ctx, o, status)
	}
	return append(checks, checkCoverage(status, ofEngine)...)
}

// awaitNextCycle returns the last status again if no newer one comes.
func awaitNextCycle(ctx context.Context, o Options, last api.Status) api.Status {
	ctx, cancel := context.WithTimeout(ctx, min(2*o.Config.Interval, maxCycleWait))
	defer cancel()
	for polls := time.Tick(cyclePoll); ; {
		if next, err := askSidecar(
			ctx,
			o,
		); err == nil &&
			next.TakenAt.Or(time.Time{}).After(last.TakenAt.Or(time.Time{})) {
			return next
		}
		select {
		case <-ctx.Done():
			return last
		case <-polls:
		}
	}
}

func checkCoverage(status api.Status, ofEngine []engine.Check) (checks []engine.Check) {
	for _, c := range ofEngine {
		t := status.Topologies[c.Topology]
		unheard := slices.ContainsFunc(
			t.Components,
			func(c api.Component) bool { return c.Origin != instrumentation.Exact },
		)
		if c.Name == "probe" && c.Grade == engine.Passed && t.Phase == instrumentation.Running && unheard {
			checks = append(checks, engine.Check{
				Name:     "coverage",
				Topology: c.Topology,
				Grade:    engine.Warning,
				Text:     "Not all of its probes are heard, so some readings are coarse.",
				Remedy: `Run a sidecar on each of its hosts, with "cluster" in the configuration. ` +
					`"weir status" names the hosts, and any probe that is turned away.`,
			})
		}
	}
	return checks
}
