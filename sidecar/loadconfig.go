package sidecar

import (
	"context"
	"log/slog"
	"os"

	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/plugins/engine"
	"github.com/weir-sidecar/weir/sidecar/config"
	"github.com/weir-sidecar/weir/sidecar/internal/events"
	"github.com/weir-sidecar/weir/sidecar/internal/policyset"
)

// LoadConfig is [config.Load] with each entry's policies and options checked too.
// For that it runs the policies briefly; it connects to nothing. A policy that needs
// knobs which the file's engine lacks is a fault.
func LoadConfig(
	ctx context.Context,
	path string,
	builtins []plugins.Policy,
	drivers []engine.Driver,
) (*config.Config, error) {
	var check config.PolicyCheck
	copies, stop := "", func() {}
	defer func() {
		stop()
		_ = os.RemoveAll(copies)
	}()
	return config.Load(path, drivers, func(c *config.Config, use config.Delegate) []config.PolicyFault {
		if check != nil {
			return check(c, use)
		}
		// A pinned file is run from a copy, or it could change after it was checked.
		if pinsAnyFile(c) {
			var err error
			copies, err = os.MkdirTemp("", "weir-check-")
			if err != nil {
				return []config.PolicyFault{{Message: err.Error()}}
			}
		}
		silent := slog.New(slog.DiscardHandler)
		library := policyset.NewLibrary(policyset.Environment{
			Builtins: builtins, Engine: c.Engine.Capabilities(),
			Launch: policyset.Subprocesses(silent), Log: silent, Events: &events.Publisher{Log: silent},
		}, copies)
		check, stop = library.Checker(ctx)
		return check(c, use)
	})
}

func pinsAnyFile(c *config.Config) bool {
	for _, p := range c.Plugins {
		if len(p.SHA256) > 0 {
			return true
		}
	}
	return false
}
