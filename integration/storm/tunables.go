package storm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/integration/internal/nimbus"
	"github.com/weir-sidecar/weir/plugins/engine"
)

const (
	pendingKey = "topology.max.spout.pending"
	// revisionKey goes with each override, and has its time in ms. Probes report the one that their worker has.
	revisionKey = "weir.settings.revision"
	// revisionTimeout is how long a topology counts as restarting while a worker has its former settings. It outlasts
	// the wait for a change, so that such a change fails.
	revisionTimeout = 10 * time.Minute
	maxTunables     = 200
)

var (
	ofTopologies = regexp.MustCompile(`^(topology|storm\.messaging\.netty)\.`)
	// These would renumber tasks, change results, placement or security, or give a secret away.
	neverTuned = regexp.MustCompile(
		`(?i)^(weir|storm\.[^m]|` +
			`topology\.(workers$|ras|component|priority|isolate|testing|scheduler|debug|enable\.message))|` +
			`tasks|executors|parallelism|window|heap|replication|serializ|kryo|` +
			`auth|tls|ssl|secret|passw|token|credential|(^|[._-])(key|pin)($|[._-])`,
	)
)

// limits are for the settings of which more is known than their present value shows.
var limits = map[string]instrumentation.Tunable{
	pendingKey:                              {Max: 1e6, Whole: true},
	"topology.executor.receive.buffer.size": {Min: 2, Max: 1 << 22, Whole: true},
	"topology.transfer.buffer.size":         {Min: 2, Max: 1 << 22, Whole: true},
	"topology.stats.sample.rate":            {Min: 0.001, Max: 1},
}

// bufferOf names the queue that a batch must fit twice, or the worker does not start.
var bufferOf = map[string]string{
	"topology.producer.batch.size": "topology.executor.receive.buffer.size",
	"topology.transfer.batch.size": "topology.transfer.buffer.size",
}

// plainValues keeps those of the cluster's settings that a topology could tune. Of the rest only the keys are kept.
func plainValues(all settings) settings {
	kept := settings{}
	for key, value := range all {
		kept[key] = nil
		if ofTopologies.MatchString(key) && !neverTuned.MatchString(key) {
			switch value.(type) {
			case float64, nimbus.Decimal, bool:
				kept[key] = value
			}
		}
	}
	return kept
}

// readTunables returns the numbers and flags that an override would reach, and that are safe to change.
func readTunables(definition nimbus.Definition, own, cluster settings, windowed bool) (list []instrumentation.Tunable) {
	all := settings{}
	maps.Copy(all, cluster)
	maps.Copy(all, own)
	if all[pendingKey] == nil {
		all[pendingKey] = 0.0
	}
	if windowed {
		// A window acks only once it is full, which too few tuples in flight would prevent.
		delete(all, pendingKey)
	}
	for _, c := range allComponents(definition) {
		maps.DeleteFunc(all, func(key string, _ any) bool { return c.Settings[key] != nil })
	}
	for _, key := range slices.Sorted(maps.Keys(all)) {
		_, ofDaemons := cluster[key]
		s, plain := readTunable(key, all[key])
		if plain && (!ofDaemons || ofTopologies.MatchString(key)) && !neverTuned.MatchString(key) &&
			len(list) < maxTunables {
			list = append(list, s)
		}
	}
	return list
}

func readTunable(key string, value any) (s instrumentation.Tunable, plain bool) {
	switch v := value.(type) {
	case bool:
		return instrumentation.Tunable{
			Key:   key,
			Value: map[bool]float64{true: 1}[v],
			Max:   1,
			Whole: true,
			Flag:  true,
		}, true
	case float64:
		// A larger integer would come back rounded.
		return numberTunable(key, v, true), math.Abs(v) < 1<<53
	case nimbus.Decimal:
		// Storm takes 1024.0 for its own integers, but no fraction.
		number := float64(v)
		return numberTunable(key, number, ofTopologies.MatchString(key) && number == math.Trunc(number)), true
	}
	return s, false
}

func numberTunable(key string, value float64, whole bool) instrumentation.Tunable {
	s, known := limits[key]
	if !known {
		s = instrumentation.Tunable{Max: math.MaxInt32, Whole: whole}
		// Zero is a valid wait, but not a valid size or period.
		if ofTopologies.MatchString(key) && whole && !strings.Contains(key, ".wait.") {
			s.Min = 1
		}
	}
	// The range must include the present value, so that a change can be undone.
	s.Key = key
	s.Value = value
	s.Min = min(s.Min, value)
	s.Max = max(s.Max, value)
	return s
}

// isDecimal reports whether the workers have a setting as a Double, which a bolt may cast it to.
func isDecimal(key string, own, cluster settings) bool {
	_, decimal := cmp.Or(own[key], cluster[key]).(nimbus.Decimal)
	return decimal
}

// overrides checks targets for settings against those that Nimbus has now, since it would store anything.
func (v *view) overrides(
	ctx context.Context,
	cluster clusterSettings,
	definition nimbus.Definition,
	change engine.Change,
) (map[string]any, error) {
	targets := slices.DeleteFunc(slices.Clone(change.Targets), func(t instrumentation.Target) bool {
		return t.Knob != instrumentation.Setting
	})
	if len(targets) == 0 {
		return nil, nil
	} else if cluster.blobACLs {
		return nil, errors.New("with blob ACLs on, a change of settings could bring Nimbus down")
	}
	own, err := v.engine.nimbus.TopologySettings(ctx, change.Topology)
	if err != nil {
		return nil, err
	}
	spec := readSpec(definition, own, cluster)
	after := instrumentation.Topology{Settings: spec.tunables}
	revision := max(v.engine.now().UnixMilli(), spec.revision+1)
	overrides := map[string]any{revisionKey: revision}
	for _, t := range targets {
		s := after.Setting(t.Subject)
		switch {
		case s == nil || !s.Takes(t.To):
			return nil, fmt.Errorf("%.200s cannot be set to %v", t.Subject, t.To)
		case s.Value != t.From:
			return nil, fmt.Errorf("%w: %s is %v where it was %v", engine.ErrOutdated, s.Key, s.Value, t.From)
		case s.Flag:
			overrides[s.Key] = t.To == 1
		case s.Key == pendingKey && t.To == 0:
			overrides[s.Key] = nil
		case isDecimal(s.Key, own, cluster.inherited):
			overrides[s.Key] = nimbus.Decimal(t.To)
		default:
			overrides[s.Key] = t.To
		}
		s.Value = t.To
	}
	for batchKey, bufferKey := range bufferOf {
		batch, buffer := after.Setting(batchKey), after.Setting(bufferKey)
		if batch != nil && buffer != nil && batch.Value > buffer.Value/2 {
			return nil, fmt.Errorf("%s may be at most half of %s", batchKey, bufferKey)
		}
	}
	v.cache.awaitRevision(change.Topology, spec.revision, change.Drain)
	v.sentSettings[change.Topology] = &sentRevision{revision: revision}
	return overrides, nil
}

// awaitsSettings reports whether some workers have yet to be restarted with the latest override.
func (t *topology) awaitsSettings(workers int, now time.Time) bool {
	if now.Sub(time.UnixMilli(t.revision)) > revisionTimeout {
		return false
	} else if !t.probed {
		// The probe was taken out, so whoever still reports has the old ones.
		return len(t.heard) > 0
	}
	for _, report := range t.heard {
		if report.Revision == t.revision {
			workers--
		}
	}
	return workers > 0
}
