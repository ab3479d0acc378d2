// Command example is a managed service in miniature. It builds Weir in, with a store, a
// logger, a metrics registry, a tenant and an approval hook of its own.
package main

import (
	"context"
	"errors"
	"flag"
	"log/slog"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"

	"github.com/rcrowley/go-metrics"

	"github.com/weir-sidecar/weir/integration/storm"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/policies/auto"
	"github.com/weir-sidecar/weir/sidecar"
	"github.com/weir-sidecar/weir/sidecar/api"
	"github.com/weir-sidecar/weir/sidecar/config"
)

func main() {
	// The sidecar starts this very program to run a built-in policy.
	builtins := []plugins.Policy{auto.New()}
	if plugins.ServeBuiltin(builtins...) {
		return
	}
	nimbus := flag.String("nimbus", "localhost:6627", "Nimbus's `HOST:PORT`")
	dir := flag.String("dir", "state", "the `FOLDER` for its state")
	flag.Parse()
	log := slog.New(slog.NewJSONHandler(os.Stderr, nil))
	if err := run(*nimbus, *dir, builtins, log); err != nil {
		log.Error(err.Error())
		os.Exit(1)
	}
}

func run(nimbus, dir string, builtins []plugins.Policy, log *slog.Logger) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	engine := storm.New(storm.Options{Nimbus: []string{nimbus}, Log: log})
	defer engine.Close()

	c, entry := config.Default(), config.DefaultTopology("acme-*")
	entry.Mode, entry.Drain = config.Apply, new(2*time.Second)
	c.Interval, c.WarmUp, c.StateDir, c.Listen = 2*time.Second, 3*time.Second, dir, "127.0.0.1:0"
	c.Topologies = []config.Topology{entry}
	c.Tenants = []config.Tenant{{Name: "acme", Match: []string{"acme-*"}, Quota: config.Quota{Executors: 8}}}

	s, err := sidecar.New(sidecar.Options{
		Config: c, Engine: engine, Builtins: builtins, Log: log,
		Store: &fileStore{path: filepath.Join(dir, "store.json")}, Metrics: metrics.NewRegistry(),
		Approve: func(_ context.Context, action api.Intent) error {
			// A real service would ask its billing here.
			if _, err := os.Stat(filepath.Join(dir, "unpaid-"+action.Tenant)); err == nil {
				return errors.New("the account is in arrears")
			}
			return nil
		},
	})
	if err != nil {
		return err
	}
	return s.Run(ctx)
}
