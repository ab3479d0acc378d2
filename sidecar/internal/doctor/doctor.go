// Package doctor checks how a cluster and a sidecar are set up, and says what to fix. It changes nothing.
package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/weir-sidecar/weir/plugins/engine"
	"github.com/weir-sidecar/weir/sidecar"
	"github.com/weir-sidecar/weir/sidecar/api"
	"github.com/weir-sidecar/weir/sidecar/config"
	"github.com/weir-sidecar/weir/sidecar/internal/wiring"
)

// Options say what to examine.
type Options struct {
	Parts wiring.Parts
	// Config says how to reach the engine and Kafka. It is not read if there is a Path.
	Config config.Config
	// Path is a sidecar's configuration file. With it the policies, ZooKeeper and the sidecar are checked too.
	Path string
	// Token, unless empty, takes the place of the one in the sidecar's state directory.
	Token string
}

// Report is what "weir doctor --json" prints.
type Report struct {
	// Healthy is set if no check has failed.
	Healthy bool `json:"healthy"`
	// Checks has those of the whole cluster, and then those of each topology.
	Checks []engine.Check `json:"checks"`
}

// Count returns the number of checks with a grade.
func (r Report) Count(grade engine.Grade) (n int) {
	for _, c := range r.Checks {
		if c.Grade == grade {
			n++
		}
	}
	return n
}

// Examine runs all checks. One that fails is no error.
func Examine(ctx context.Context, o Options) (Report, error) {
	if o.Path != "" {
		whole, err := o.Parts.Load(o.Path)
		if err != nil {
			return Report{}, err
		}
		o.Config = *whole
	}
	var checks []engine.Check
	err := wiring.WithEngine(o.Config, func(e engine.Engine) error {
		checks = examineCluster(ctx, o, e)
		return nil
	})
	if o.Path != "" {
		checks = slices.Concat(
			checks,
			examineZooKeeper(ctx, o.Config),
			examinePolicies(ctx, o),
			examineSidecar(ctx, o, checks),
		)
		failWhatPoliciesNeed(checks, o.Config, o.Parts.Policies)
	}
	slices.SortStableFunc(checks, func(a, b engine.Check) int { return strings.Compare(a.Topology, b.Topology) })
	report := Report{Checks: checks}
	report.Healthy = report.Count(engine.Failed) == 0
	return report, errors.Join(err, ctx.Err())
}

func examineCluster(ctx context.Context, o Options, e engine.Engine) []engine.Check {
	checks := examineEngine(ctx, e)
	// An engine's first check is of whether it can be read at all.
	if len(checks) > 0 && checks[0].Grade == engine.Failed {
		return checks
	}
	return slices.Concat(checks, examineKafka(ctx, o, e), examineEntries(ctx, o.Config, e), examineWorkers(ctx, o, e))
}

// examineEngine only reads an engine that has no checks of its own.
func examineEngine(ctx context.Context, e engine.Engine) []engine.Check {
	if examiner, ok := e.(engine.Examiner); ok {
		return examiner.Examine(ctx)
	}
	check := engine.Check{Name: "engine", Grade: engine.Passed, Text: "It answers."}
	if _, err := e.Observe(ctx); err != nil {
		check.Grade = engine.Failed
		check.Text = fmt.Sprintf("It cannot be read: %v.", err)
		check.Remedy = "Check its address, and that it runs."
	}
	return []engine.Check{check}
}

// observeOnce runs one cycle of a loop that changes nothing.
func observeOnce(ctx context.Context, options sidecar.Options) (api.Status, error) {
	s, err := sidecar.New(options)
	if err != nil {
		return api.Status{}, err
	}
	if err := s.Drive(ctx, func(api.Status) bool { return false }); err != nil {
		return api.Status{}, err
	}
	return s.Status(), nil
}

// notChecked is the warning for a check that could not be made.
func notChecked(name string, err error) []engine.Check {
	text := fmt.Sprintf("It could not be checked: %v.", err)
	return []engine.Check{{Name: name, Grade: engine.Warning, Text: text, Remedy: "Fix that, and ask again."}}
}

// askSidecar returns the status of the running sidecar of o.Path.
func askSidecar(ctx context.Context, o Options) (api.Status, error) {
	client, err := o.Parts.LocalClient(o.Path)
	if err != nil {
		return api.Status{}, err
	}
	client.Token = cmp.Or(o.Token, client.Token)
	return client.Status(ctx)
}
