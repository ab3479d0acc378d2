package config

import (
	"errors"
	"strings"

	"github.com/weir-sidecar/weir/internal/endpoint"
	"github.com/weir-sidecar/weir/internal/strictyaml"
	"github.com/weir-sidecar/weir/plugins/engine"
)

// Engine says which cluster to manage. It is zero for a program that brings its own.
type Engine struct {
	// Name is the driver's, and so the key under "engine".
	Name string
	// Config is of the type that the driver's NewConfig returns.
	Config engine.Config
}

// Traits returns the engine's, or none if there is no engine.
func (e Engine) Traits() engine.Traits {
	if e.Config == nil {
		return engine.Traits{}
	}
	return e.Config.Traits()
}

// Capabilities returns the engine's. Without an engine they have all knobs.
func (e Engine) Capabilities() engine.Capabilities {
	if e.Config == nil {
		return engine.Capabilities{}
	}
	return e.Config.Capabilities()
}

// engineValidator is the [engine.Validator] for one configuration.
type engineValidator struct {
	*strictyaml.Document
	topologies []Topology
	warnings   []Fault
}

func (v *engineValidator) Warnf(key, format string, args ...any) {
	v.warnings = append(v.warnings, v.Notef(key, format, args...))
}

func (v *engineValidator) Entries() (entries []engine.Entry) {
	for i, t := range v.topologies {
		entries = append(entries, engine.Entry{
			Key:        item("topologies", i),
			Applies:    t.Mode == Apply,
			MaxWorkers: t.Limits.Workers.Max,
			Drain:      t.Drain,
		})
	}
	return entries
}

// validateEngines checks each engine that is given, and that there is at most one.
func validateEngines(v validator, c *Config, engines []Engine) (warnings []Fault) {
	forEngines := &engineValidator{Document: v.Document, topologies: c.Topologies}
	var names []string
	for _, e := range engines {
		names = append(names, e.Name)
		e.Config.Validate(forEngines)
	}
	if len(names) > 1 {
		v.Faultf("engine", "a sidecar has one engine, but %s are given", strings.Join(names, " and "))
	}
	return forEngines.warnings
}

// importEngineFile lets an engine fill in keys from a file of its own, and returns the faults of that file.
func importEngineFile(v validator, c *Config, e Engine) []Fault {
	importer, ok := e.Config.(engine.Importer)
	if !ok || importFailed(v, e) {
		return nil
	}
	var ensemble *engine.Ensemble
	if c.Cluster != nil {
		z := c.Cluster.ZooKeeper
		ensemble = &engine.Ensemble{Servers: z.Servers, Root: z.Root, TLS: z.TLS != nil}
	}
	err := importer.Import(&engineValidator{Document: v.Document, topologies: c.Topologies}, ensemble)
	if ensemble != nil {
		z := &c.Cluster.ZooKeeper
		z.Servers, z.Root = ensemble.Servers, ensemble.Root
		if ensemble.TLS && z.TLS == nil {
			z.TLS = &endpoint.TLS{}
		}
	}
	v.report(importer.ImportKey(), err)
	if invalid, ok := errors.AsType[*Error](err); ok {
		return invalid.Faults
	}
	return nil
}

func importFailed(v validator, e Engine) bool {
	importer, ok := e.Config.(engine.Importer)
	return ok && v.Faulty(importer.ImportKey())
}
