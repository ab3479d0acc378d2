package storm

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/weir-sidecar/weir/integration/internal/nimbus"
)

// Dependents is what would fail if Weir's jar were taken from the hosts.
type Dependents struct {
	// Nimbus is set if any Nimbus runs Weir's validator or scheduler, as a standby may take over.
	Nimbus bool
	// Supervisors is set if any Nimbus gives new topologies the probe without shipping its jar.
	Supervisors bool
	// Topologies are names, in order.
	Topologies []string
}

// Dependents asks about every Nimbus and every topology, and fails if one cannot be read.
func (e *Engine) Dependents(ctx context.Context) (d Dependents, _ error) {
	// First, so that what is submitted meanwhile is covered by one answer or the other.
	settings, err := e.readSettings(ctx)
	if err != nil {
		return d, err
	}
	cluster, err := e.nimbus.Cluster(ctx)
	if err != nil {
		return d, err
	}
	standbys, err := e.standbySettings(ctx, cluster.Nimbuses)
	if err != nil {
		return d, err
	}
	for _, s := range append(standbys, settings) {
		d.Nimbus = d.Nimbus || s.installs || s.pins
		d.Supervisors = d.Supervisors || s.installs && !s.ships
	}
	for _, t := range cluster.Topologies {
		if t.Status == nimbus.Killed {
			continue
		}
		if needs, err := e.needsJar(ctx, t.ID); err != nil && !errors.Is(err, nimbus.ErrNotAlive) {
			return d, fmt.Errorf("%s: %w", t.Name, err)
		} else if needs {
			d.Topologies = append(d.Topologies, t.Name)
		}
	}
	slices.Sort(d.Topologies)
	return d, nil
}

func (e *Engine) standbySettings(ctx context.Context, all []nimbus.Nimbus) ([]clusterSettings, error) {
	var standbys []clusterSettings
	for _, n := range all {
		if n.Leader {
			continue
		}
		own, err := e.nimbus.SettingsOf(ctx, n)
		if err != nil {
			return nil, err
		}
		standbys = append(standbys, readClusterSettings(own))
	}
	return standbys, nil
}

// needsJar reports whether a topology's workers load Weir's classes from their host.
func (e *Engine) needsJar(ctx context.Context, id string) (bool, error) {
	own, err := e.nimbus.TopologySettings(ctx, id)
	if err != nil || settings(own).text(sourceKey) != "" {
		return false, err
	}
	if namesProbe(own) {
		return true, nil
	}
	definition, err := e.nimbus.Definition(ctx, id)
	for _, c := range allComponents(definition) {
		if namesProbe(c.Settings) || containsClass(c, "weir.rt.") || strings.HasPrefix(c.Code.Class, "weir.rt.") {
			return true, nil
		}
	}
	return false, err
}

// namesProbe looks only at what a worker loads. Nimbus's own settings are stored with each topology too.
func namesProbe(s settings) bool {
	return slices.Contains(s.texts(hooksKey), hookClass) ||
		slices.ContainsFunc(wrappers, func(w wrapper) bool { return s.text(w.key) == w.class })
}
