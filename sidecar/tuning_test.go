package sidecar

import (
	"bytes"
	"context"
	"encoding/csv"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/plugins/host"
	"github.com/weir-sidecar/weir/policies/tuning"
	"github.com/weir-sidecar/weir/sidecar/api"
	"github.com/weir-sidecar/weir/sidecar/config"
	"github.com/weir-sidecar/weir/sidecar/internal/policyset"
	"github.com/weir-sidecar/weir/sidecar/internal/tune"
)

// tunedJob has 5 executors, of which it needs 3.
const tunedJob = `
duration: 1000h
seed: %d
noise: %v
topologies:
  - name: acme-job
    load: {steps: {0s: 1000}}
    components:
      - {name: source, cost: 1us}
      - {name: work, inputs: source, executors: 5, tasks: 24, cost: 2ms, contention: 0.1}
`

// tuningBench steps a sidecar whose tuner has just been chosen.
type tuningBench struct {
	*stepped
	t       *testing.T
	options Options
}

func newTuningBench(t *testing.T, seed int, noise float64, options map[string]any) *tuningBench {
	engine, _ := newWorld(t, t.TempDir(), fmt.Appendf(nil, tunedJob, seed, noise), "")
	b := &tuningBench{t: t, options: testOptions(t, engine, config.Apply)}
	b.options.Builtins = append(b.options.Builtins, tuning.Policies()...)
	b.options.Config.Tenants = []config.Tenant{
		{Name: "acme", Match: []string{"acme-*"}},
		{Name: "rival", Match: []string{"rival"}},
	}
	entry := &b.options.Config.Topologies[0]
	entry.Match, entry.Policy, entry.Limits.TrialsPerDay = "*", "puppet", 100
	b.start()
	check(t, b.cycle())
	options["trial"], options["space"] = "60s", map[string]any{"executors.work": "3,4,6,8,12"}
	b.setPolicy("tune-random", options)
	return b
}

func (b *tuningBench) start() {
	// Each start gets tuners that know nothing.
	launch := func(ctx context.Context, program host.Program) (policyset.Process, error) {
		tuners := tuning.Policies()
		isIt := func(p plugins.Policy) bool { return p.Describe().Name == program.Name }
		if i := slices.IndexFunc(tuners, isIt); i >= 0 {
			return inProcess{tuners[i]}, nil
		}
		return launchInProcess(ctx, program)
	}
	b.stepped = startStepped(b.t, b.options, launch)
	b.t.Cleanup(b.stop)
}

func (b *tuningBench) setPolicy(policy string, options map[string]any) {
	must(b.SetPolicy(b.t.Context(), api.SetPolicy{Topology: "acme-job", Policy: policy, Options: options}))(b.t)
}

func (b *tuningBench) job() api.Topology { return b.status().Topologies["acme-job"] }

func (b *tuningBench) until(met func(api.Topology) bool) api.Topology {
	b.t.Helper()
	for range 2000 {
		check(b.t, b.cycle())
		if job := b.job(); job.Tuning != nil && met(job) {
			return job
		}
	}
	b.t.Fatalf("it never got there: %+v, %+v", b.job().Decision, b.job().Tuning)
	return api.Topology{}
}

func (b *tuningBench) finish() api.Topology {
	b.t.Helper()
	return b.until(func(job api.Topology) bool { return job.Decision.Reason == string(plugins.TuningFinished) })
}

func (b *tuningBench) wantState(want string) {
	b.t.Helper()
	check(b.t, b.cycle())
	runs := must(b.Tuning(b.t.Context()))(b.t).Runs
	if len(runs) != 1 || len(runs[0].Trials) == 0 || runs[0].State != want || b.job().Tuning.State != want {
		b.t.Errorf("want %q, got %+v", want, runs)
	}
}

// winnerOf works out from the trials alone which size has met the floor twice with the least mean latency, or 0.
func winnerOf(trials []api.Trial) (size, latency float64) {
	for _, repeat := range trials {
		own := repeat.Settings["executors.work"].(float64)
		first := trials[slices.IndexFunc(trials, func(t api.Trial) bool { return t.Settings["executors.work"] == own })]
		mean := (first.Latency + repeat.Latency) / 2
		if repeat.Purpose == "repeat" && first.Feasible && repeat.Feasible && (size == 0 || mean < latency) {
			size, latency = own, mean
		}
	}
	return size, latency
}

func TestAllViewsOfARunHaveOneWinner(t *testing.T) {
	t.Parallel()
	rejected, unwon := 0, 0
	for seed := range 16 {
		// With the floor so near the load, noise decides who meets it.
		apply := seed%3 != 0
		b := newTuningBench(t, seed, 0.1, map[string]any{"min_throughput": 960 + 5*seed, "apply": apply})
		job := b.finish()
		run := must(b.Tuning(t.Context()))(t).Runs[0]
		b.stop()
		result := must(tune.ResultOf(run))(t)
		var table, page bytes.Buffer
		check(t, result.WriteCSV(&table))
		check(t, result.WriteHTML(&page))
		size, latency := winnerOf(run.Trials)
		agree := func(view string, agrees bool) {
			if !agrees {
				t.Errorf(
					"seed %d: %s does not have %v win with %v: %s",
					seed,
					view,
					size,
					latency,
					asJSON(t, run.Trials),
				)
			}
		}
		marked := 0
		for i, row := range must(csv.NewReader(&table).ReadAll())(t)[1:] {
			trial := run.Trials[i]
			wins := trial.Settings["executors.work"] == size
			agree("the list of trials", trial.Winner == wins && (trial.Result == "winner") == wins)
			agree("the CSV", row[len(row)-1] == strconv.FormatBool(wins))
			if wins {
				marked++
			} else if trial.Result == "failed its repeat" {
				rejected++
			}
		}
		agree("the HTML", strings.Count(page.String(), ">winner<") == marked)
		agree("the headline", job.Tuning.Summary == result.Headline() && run.Summary == result.Headline())
		if size == 0 {
			unwon++
			agree("a view", result.Best == nil && run.Winner == nil && job.Tuning.Winner == nil)
			agree("the decision", !strings.Contains(job.Decision.Text, "winner"))
			continue
		}
		views := map[string]*api.Trial{"JSON": &result.Best.Trial, "page": run.Winner, "status": job.Tuning.Winner}
		for name, winner := range views {
			agree(
				"the "+name,
				fmt.Sprint(winner.Settings["executors.work"]) == fmt.Sprint(size) && winner.Latency == latency,
			)
		}
		agree("the decision", strings.Contains(job.Decision.Text, fmt.Sprintf("winner has a p90 of %.4g ms", latency)))
		inForce := apply || size == 5
		agree("the topology", (job.Executors["work"] == int(size)) == inForce)
		agree("in_force", run.InForce == instrumentation.Known(inForce) && result.Applied == inForce)
	}
	if rejected == 0 || unwon == 0 || unwon > 10 {
		t.Errorf("the seeds had %d leaders fail their repeat, and %d runs without a winner", rejected, unwon)
	}
}

func TestARunOutlastsItsPolicyAndTheSidecar(t *testing.T) {
	t.Parallel()
	b := newTuningBench(t, 1, 0, map[string]any{"apply": false})
	size := b.finish().Tuning.Winner.Settings["executors.work"].(int64)
	winner := fmt.Sprintf("Finished. The winner, executors.work=%d, ", size)
	b.setPolicy("puppet", nil)
	b.wantState(winner + "is not in force. The topology has executors.work=5.")
	b.stop()
	b.start()
	b.wantState(winner + "is not in force. The topology has executors.work=5.")

	byHand := api.Scale{Topology: "acme-job", Executors: map[string]int{"work": int(size)}, Force: true}
	if answer := must(b.Scale(t.Context(), byHand))(t); !answer.Sent {
		t.Fatalf("got %+v", answer)
	}
	b.until(func(job api.Topology) bool { return job.Phase == instrumentation.Running })
	b.wantState(winner + "is in force.")

	for tenant, want := range map[string]int{"acme": 1, "rival": 0} {
		client := b.Client
		client.Token = string(must(os.ReadFile(filepath.Join(b.config.StateDir, "token-"+tenant)))(t))
		if runs := must(client.Tuning(t.Context()))(t).Runs; len(runs) != want {
			t.Errorf("%s sees %+v", tenant, runs)
		}
	}
}

func TestAPausedRunSaysSoAndAtWhichSettings(t *testing.T) {
	t.Parallel()
	b := newTuningBench(t, 1, 0, map[string]any{})
	size := b.until(func(job api.Topology) bool {
		return job.Executors["work"] != 5 && job.Phase == instrumentation.Running
	}).Executors["work"]
	b.setPaused("", true)
	b.wantState(fmt.Sprintf("Paused. The topology has executors.work=%d.", size))
	b.setPaused("", false)
	b.wantState(fmt.Sprintf("Searching. The topology has executors.work=%d.", size))
	b.setPolicy("puppet", nil)
	b.until(func(job api.Topology) bool { return job.Executors["work"] == 5 && job.Phase == instrumentation.Running })
	b.wantState("Stopped. The topology has executors.work=5.")
}
