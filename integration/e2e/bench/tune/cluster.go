package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"syscall"

	"github.com/weir-sidecar/weir/integration/e2e/bench/internal/scoreboard"
	"github.com/weir-sidecar/weir/integration/e2e/internal/rig"
	"github.com/weir-sidecar/weir/integration/internal/devcluster"
	"github.com/weir-sidecar/weir/integration/internal/samples"
)

const (
	floor         = 2000
	supervisors   = 2
	configuration = `interval: 1s
warm_up: 1s
topologies: [{match: '*', policy: ds2, mode: apply, drain: 1s, limits: {trials_per_day: 1000, restarts_per_day: 0}}]
`
	space = "--range workers=1,2 --range executors.clean=1..3 --range executors.log=1..8 --range " +
		"max_pending=5,10,20,50,100,500,2000"
)

type point struct {
	Settings   map[string]any
	Throughput float64
	P90        float64 `json:"p90_ms"`
	P99        float64 `json:"p99_ms"`
}

func (p *point) String() string {
	if p == nil {
		return "none met the floor"
	}
	return fmt.Sprintf("p90 %.1f ms, p99 %.1f ms, %.0f/s", p.P90, p.P99, p.Throughput)
}

type result struct {
	Trials         int
	Best, Original *point
	History        []point
}

type bench struct {
	*rig.Rig
	sidecar *rig.Sidecar
}

// onCluster tunes the sentiment analysis on endless input, as the paper does.
func onCluster(ctx context.Context, board *scoreboard.Board, r *rig.Rig, budget int) (err error) {
	if err := r.Boot(ctx, devcluster.Options{Progress: os.Stdout}); err != nil {
		return err
	}
	b := bench{Rig: r}
	b.sidecar, err = r.StartSidecar(ctx, configuration)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, b.sidecar.Stop(syscall.SIGTERM)) }()

	// The paper's best practice: a worker on each node with a spout and an acker, and as many executors as cores.
	practice := fmt.Sprintf("--workers %d --ackers %[1]d --sentences-executors %[1]d --max-pending 2000", supervisors)
	for _, bolt := range []string{"clean", "positive", "negative", "score", "log"} {
		practice += fmt.Sprintf(" --%s-executors %d", bolt, max(1, runtime.NumCPU()/5))
	}
	for _, baseline := range []struct {
		name     string
		flags    string
		settings map[string]any
	}{{"defaults", "", map[string]any{"topology.max.spout.pending": nil}}, {"practice", practice, nil}} {
		measured, err := b.tune(ctx, baseline.name, baseline.flags, baseline.settings,
			"--budget 1 --range max_pending=auto")
		if err != nil {
			return err
		}
		board.Report("real, "+baseline.name, "", measured[0].Original.String())
	}
	methods := []string{"rb", "mhc", "bayes"}
	var runs []string
	for _, method := range methods {
		runs = append(runs, fmt.Sprintf("--method %s --budget %d %s", method, budget, space))
	}
	results, err := b.tune(ctx, "tuned", "--clean-tasks 3 --log-tasks 8", nil, runs...)
	for i, found := range results {
		used := fmt.Sprintf("%d trials", found.Trials)
		if found.Best != nil {
			first := slices.IndexFunc(found.History, func(p point) bool {
				return maps.Equal(p.Settings, found.Best.Settings)
			})
			used += fmt.Sprintf(", found in trial %d: %v", first+1, found.Best.Settings)
		}
		board.Report("real, "+methods[i], found.Best.String(), used)
	}
	return err
}

func (b bench) tune(
	ctx context.Context,
	name, flags string,
	settings map[string]any,
	runs ...string,
) (results []result, err error) {
	sample := rig.Sample{
		Name: name, Class: samples.Sentiment, Flags: strings.Fields("--unlimited " + flags), Settings: settings,
	}
	if _, err := b.Submit(ctx, sample); err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, b.Cluster.Kill(ctx, name)) }()
	if _, err := b.sidecar.Await(ctx, name, "exact readings", rig.Exact); err != nil {
		return nil, err
	}
	for _, run := range runs {
		fmt.Println(name, run)
		args := strings.Fields(fmt.Sprintf("%s --disrupt --json --trial 8s --min-throughput %d %s", name, floor, run))
		cmd := exec.CommandContext(ctx, b.Weir, append([]string{"tune", "-c", b.sidecar.Config}, args...)...)
		cmd.Stderr = os.Stdout
		var found result
		const noneMetTheFloor = 3
		if output, err := cmd.Output(); err != nil && cmd.ProcessState.ExitCode() != noneMetTheFloor {
			return results, err
		} else if err := json.Unmarshal(output, &found); err != nil {
			return results, err
		}
		results = append(results, found)
	}
	return results, nil
}
