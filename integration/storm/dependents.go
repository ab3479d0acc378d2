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
	if d.Nimbus = settings.installs || settings.pins; !d.Nimbus {
		if d.Nimbus, err = e.standbyNeedsJar(ctx, cluster.Nimbuses); err != nil {
			return d, err
		}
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

func (e *Engine) standbyNeedsJar(ctx context.Context, all []nimbus.Nimbus) (bool, error) {
	for _, n := range all {
		if n.Leader {
			continue
		}
		own, err := e.nimbus.SettingsOf(ctx, n)
		if s := readClusterSettings(own); err != nil || s.installs || s.pins {
			return err == nil, err
		}
	}
	return false, nil
}

func (e *Engine) needsJar(ctx context.Context, id string) (bool, error) {
	own, err := e.nimbus.TopologySettings(ctx, id)
	if err != nil || namesProbe(own) {
		return err == nil, err
	}
	definition, err := e.nimbus.Definition(ctx, id)
	for _, c := range allComponents(definition) {
		if namesProbe(c.Settings) || holds(c, "weir.rt.") || strings.HasPrefix(c.Code.Class, "weir.rt.") {
			return true, nil
		}
	}
	return false, err
}

// namesProbe looks only at what a worker loads. Nimbus's own settings are stored with each topology too.
func namesProbe(s settings) bool {
	return slices.Contains(s.texts(hooksKey), hookClass) || slices.ContainsFunc(wrappers, func(w wrapper) bool { return s.text(w.key) == w.class })
}
