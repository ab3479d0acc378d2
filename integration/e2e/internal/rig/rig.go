// Package rig runs the built product on a real local cluster, for the demo, the
// end-to-end tests and the benchmarks.
package rig

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/weir-sidecar/weir/integration/internal/devcluster"
	"github.com/weir-sidecar/weir/integration/internal/samples"
)

// Rig is a running cluster, and a folder for all that is run on it.
type Rig struct {
	Cluster *devcluster.Cluster
	Dir     string
	// Weir is the binary.
	Weir  string
	jars  string
	stops []func()
}

// Start boots a cluster, whose folders it chooses. root is the repository's, after "make build".
func Start(ctx context.Context, root string, options devcluster.Options) (*Rig, error) {
	r, err := Prepare(root)
	if err == nil {
		err = r.Boot(ctx, options)
	}
	return r, err
}

// Prepare returns a rig that has its folder, and no cluster yet.
func Prepare(root string) (*Rig, error) {
	root, err := filepath.Abs(root)
	if err != nil {
		return nil, err
	}
	r := &Rig{Weir: filepath.Join(root, "bin", "weir"), jars: filepath.Join(root, "lib", "weir")}
	if _, err := os.Stat(r.Weir); err != nil {
		return nil, fmt.Errorf(`run "make build" first: %w`, err)
	}
	r.Dir, err = os.MkdirTemp("", "weir-")
	return r, err
}

// Boot starts the cluster.
func (r *Rig) Boot(ctx context.Context, options devcluster.Options) (err error) {
	options.Dir, options.JarDir = filepath.Join(r.Dir, "cluster"), r.jars
	r.Cluster, err = devcluster.Start(ctx, options)
	return err
}

// StormYAML is the path of Nimbus's own settings.
func (r *Rig) StormYAML() string { return filepath.Join(r.Cluster.Dir, "nimbus", "storm.yaml") }

// Rebalances counts the requests for a topology that reached a Nimbus, refused ones included, by their logs.
func (r *Rig) Rebalances(id string) (n int) {
	logs, _ := filepath.Glob(filepath.Join(r.Cluster.Dir, "nimbus*", "daemon.log"))
	for _, path := range logs {
		log, _ := os.ReadFile(path)
		n += strings.Count(string(log), "TRANSITION: "+id+" REBALANCE ")
	}
	return n
}

// Stop ends the cluster. It removes the folder unless the run failed, and then
// returns that failure with the way to the logs.
func (r *Rig) Stop(failure error) error {
	err := failure
	if r.Cluster != nil {
		err = errors.Join(err, r.Cluster.Stop())
	}
	for _, stop := range r.stops {
		stop()
	}
	if err != nil && !errors.Is(err, context.Canceled) {
		return fmt.Errorf("%w\nThe logs are in %s", err, r.Dir)
	}
	return errors.Join(failure, os.RemoveAll(r.Dir))
}

// Sample is a sample topology to submit.
type Sample struct {
	Name     string
	Class    string
	Flags    []string
	Settings map[string]any
	// Dependencies are the paths of jars that are submitted beside its own.
	Dependencies []string
	// Rate is the load that is offered once it runs.
	Rate float64
}

// Submit starts a sample, and returns once its workers report their own figures.
func (r *Rig) Submit(ctx context.Context, s Sample) (*samples.Driver, error) {
	dir, err := os.MkdirTemp(r.Dir, s.Name+"-")
	if err != nil {
		return nil, err
	}
	driver, err := samples.New(dir)
	if err != nil {
		return nil, err
	}
	jar, args := filepath.Join(r.jars, samples.Jar), driver.Args(s.Name, s.Flags...)
	switch s.Class {
	case samples.Hashtags:
		args = append(args, "--brokers", r.Cluster.Kafka)
	case samples.Flux:
		args, err = driver.FluxArgs(jar, s.Name)
		if err != nil {
			return nil, err
		}
	}
	submission := devcluster.Submission{
		Jar: jar, Dependencies: s.Dependencies, Class: s.Class, Args: args, Settings: s.Settings,
	}
	if err := r.Cluster.Submit(ctx, submission); err != nil {
		return nil, err
	}
	started := func(now samples.Reading) bool { return now.Workers > 0 }
	if _, err := AwaitFigures(ctx, driver, s.Name+" to start", started); err != nil {
		return nil, err
	}
	return driver, driver.SetRate(s.Rate)
}

// SubmitEnrichment starts that sample, which reads the topic of its own name and keeps no figures.
func (r *Rig) SubmitEnrichment(ctx context.Context, name, flags string) error {
	args := append(
		[]string{"--name", name, "--brokers", r.Cluster.Kafka, "--max-pending", "200"},
		strings.Fields(flags)...)
	return r.Cluster.Submit(ctx, devcluster.Submission{
		Jar: filepath.Join(r.jars, samples.Jar), Class: samples.Enrichment, Args: args,
	})
}

// AwaitFigures waits until a sample's own figures meet a condition.
func AwaitFigures(
	ctx context.Context,
	driver *samples.Driver,
	what string,
	met func(samples.Reading) bool,
) (samples.Reading, error) {
	return Await(ctx, what, driver.Read, met)
}

// Await reads until a condition is met, and fails with the last reading if ctx ends first.
func Await[T any](ctx context.Context, what string, read func() (T, error), met func(T) bool) (T, error) {
	var last T
	var lastErr error
	for {
		value, err := read()
		if err == nil && met(value) {
			return value, nil
		}
		if ctx.Err() == nil {
			last, lastErr = value, err
		}
		if err := Pause(ctx, 200*time.Millisecond); err != nil {
			if errors.Is(err, context.Canceled) {
				return last, err
			}
			seen, _ := json.Marshal(last)
			return last, errors.Join(fmt.Errorf("gave up waiting for %s; last saw %.3000s", what, seen), lastErr)
		}
	}
}

// Pause lets time pass, unless ctx ends first.
func Pause(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}

// Main runs a program from the repository's root, and returns its exit status.
// An interrupt cancels it, so that it stops what it started.
func Main(limit time.Duration, options devcluster.Options, run func(context.Context, *Rig) error) int {
	return MainUnbooted(func(ctx context.Context, r *Rig) error {
		options.Progress = os.Stdout
		if err := r.Boot(ctx, options); err != nil {
			return err
		}
		ctx, cancel := context.WithTimeout(ctx, limit)
		defer cancel()
		return run(ctx, r)
	})
}

// MainUnbooted is Main for a program that boots the cluster itself.
func MainUnbooted(run func(context.Context, *Rig) error) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	r, err := Prepare(".")
	if err == nil {
		err = r.Stop(run(ctx, r))
	}
	switch {
	case err == nil:
		return 0
	case ctx.Err() != nil:
		fmt.Fprintln(os.Stderr, "Interrupted.")
	default:
		fmt.Fprintln(os.Stderr, err)
	}
	return 1
}
