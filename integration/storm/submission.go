package storm

import (
	"archive/zip"
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/weir-sidecar/weir/integration/internal/nimbus"
)

const (
	probeEnabledKey   = "weir.probe.enabled"
	spareExecutorsKey = "weir.spare.executors"
	extraWorkersKey   = "weir.elastic.workers"
	givenSizePrefix   = "weir.executors."

	// checkSuffix makes a name that is free, for a check of a submit while the original runs.
	checkSuffix = "-weir-check"
)

// originalSubmission returns the topology as it ran. The installer is asked for nothing that it did not have.
func originalSubmission(c *localCopy) (s nimbus.Submission, err error) {
	s = nimbus.Submission{Name: c.Name, Settings: maps.Clone(c.Settings)}
	if s.Topology, err = nimbus.ParseUserTopology(c.Definition); err != nil {
		return s, err
	}
	// A rebalance stores its sizes with the deployment, and not in the definition.
	s.Topology.SetExecutors(c.Executors)
	conf := s.Settings
	if c.Workers > 0 {
		conf.Set("topology.workers", c.Workers)
	}
	undoNormalization(conf)

	var hooks, started []string
	conf.Get(hooksKey, &hooks)
	conf.Get(spareStartedKey, &started)
	// These have had their effect on the definition. The stored settings also include Nimbus's own, which
	// would now pass for the submitter's.
	maps.DeleteFunc(conf, func(key string, _ json.RawMessage) bool { return strings.HasPrefix(key, givenSizePrefix) })
	delete(conf, revisionKey)
	delete(conf, restoredKey)
	for _, key := range []string{"weir.spare.tasks", "weir.spare.ackers", extraWorkersKey} {
		conf.Set(key, 0)
	}
	conf.Set(probeEnabledKey, slices.Contains(hooks, hookClass))
	// Asking for one executor adds none, and keeps the mark on the bolts that had spare ones.
	conf.Set(spareExecutorsKey, min(len(started), 1))
	if len(started) > 0 {
		conf.Set(spareComponentsKey, started)
	}
	conf.Set(replacesKey, c.ID)
	if c.RestoreBecause != "" {
		conf.Set(restoredKey, c.RestoreBecause)
	}
	return s, nil
}

// undoNormalization takes back what Nimbus does to settings at submit, where it would refuse or repeat that.
func undoNormalization(conf nimbus.RawSettings) {
	const kryoKey, usersKey, reportersKey = "topology.kryo.register", "topology.users", "topology.metrics.reporters"
	var serializers map[string]*string
	if conf.Get(kryoKey, &serializers) {
		list := []any{}
		for _, class := range slices.Sorted(maps.Keys(serializers)) {
			if serializer := serializers[class]; serializer != nil {
				list = append(list, map[string]string{class: *serializer})
			} else {
				list = append(list, class)
			}
		}
		conf.Set(kryoKey, list)
	}

	// An anonymous submitter is listed as null.
	var users []*string
	if conf.Get(usersKey, &users) {
		conf.Set(usersKey, slices.DeleteFunc(users, func(user *string) bool { return user == nil }))
	}

	var reporters, ofSystem []json.RawMessage
	if conf.Get(reportersKey, &reporters) && conf.Get("storm.topology.metrics.system.reporters", &ofSystem) {
		conf.Set(reportersKey, slices.DeleteFunc(reporters, func(reporter json.RawMessage) bool {
			return slices.ContainsFunc(ofSystem, func(other json.RawMessage) bool {
				return bytes.Equal(reporter, other)
			})
		}))
	}
}

// changedSubmission returns the topology with the settings that have the installer add what was planned.
func changedSubmission(c *localCopy) (nimbus.Submission, error) {
	s, err := originalSubmission(c)
	if err != nil {
		return s, err
	}
	s.Settings.Set(probeEnabledKey, true)
	s.Settings.Set(extraWorkersKey, c.ExtraWorkers)
	s.Settings.Set(spareComponentsKey, slices.Sorted(maps.Keys(c.Spares)))
	// The installer takes one number for all bolts, which each may lower in its own settings.
	s.Settings.Set(spareExecutorsKey, mostOf(c.Spares))
	for name, executors := range c.Spares {
		err := s.Topology.EditSettings(name, func(own nimbus.RawSettings) {
			own.Set(spareExecutorsKey, executors)
			if tasks := 0; !own.Get("topology.tasks", &tasks) || tasks != executors {
				return
			}
			// It keeps its task count, to which the installer would add for a keyed bolt's extra workers.
			if _, kept := own[ownMaxTasksKey]; !kept {
				var limit int
				own.Get(maxTasksKey, &limit)
				own.Set(ownMaxTasksKey, limit)
			}
			own.Set(maxTasksKey, executors)
		})
		if err != nil {
			return s, err
		}
	}
	for _, name := range s.Topology.Components() {
		// The installer would otherwise start an executor for each task of a keyed bolt.
		if c.Spares[name] == 0 && c.Executors[name] > 0 {
			s.Settings.Set(givenSizePrefix+name, c.Executors[name])
		}
	}
	return s, nil
}

// checkSubmits has Nimbus validate both ways on, while the original still runs.
func checkSubmits(ctx context.Context, client nimbus.Deployer, c *localCopy) error {
	for _, build := range []func(*localCopy) (nimbus.Submission, error){originalSubmission, changedSubmission} {
		s, err := build(c)
		if err != nil {
			return err
		}
		s.Name += checkSuffix
		if err := client.CheckSubmit(ctx, s); err != nil {
			return fmt.Errorf("it is left running, as it could not be submitted again: %w", err)
		}
	}
	return nil
}

// submitCopy submits the changed topology, or the original once that is to be restored.
func submitCopy(ctx context.Context, client nimbus.Deployer, c *localCopy) error {
	build, jarName := changedSubmission, changedJar(c)
	if c.RestoreBecause != "" {
		build, jarName = originalSubmission, jarFile
	}
	s, err := build(c)
	if err != nil {
		return err
	}
	jar, err := os.Open(c.path(jarName))
	if err != nil {
		return err
	}
	defer jar.Close()
	keys, err := uploadDependencies(ctx, client, c, s.Topology.DependencyJars())
	if err == nil {
		if len(keys) > 0 {
			s.Topology.SetDependencyJars(keys)
		}
		err = client.Submit(ctx, s, jar)
		if !errors.Is(err, nimbus.ErrInvalid) && !errors.Is(err, nimbus.ErrNameTaken) {
			// It may be running with these blobs.
			return err
		}
	}
	for _, key := range keys {
		_ = client.DeleteDependency(ctx, key) // one that stays only takes up room
	}
	return err
}

// uploadDependencies gives each attempt blobs of its own. Nimbus deletes those of a killed topology some
// minutes later, even if another uses them by then. It returns the keys that it has tried, also after an error.
func uploadDependencies(
	ctx context.Context, client nimbus.Deployer, c *localCopy, originals []string,
) (keys []string, _ error) {
	for i := range originals {
		jar, err := os.Open(c.path(dependencyFile(i)))
		if err != nil {
			return keys, err
		}
		keys = append(keys, "dep-weir-"+strings.ToLower(rand.Text())+".jar")
		err = client.CreateDependency(ctx, keys[i], jar)
		jar.Close()
		if err != nil {
			return keys, err
		}
	}
	return keys, nil
}

// changedJar names the jar of the changed topology. It is another only after "weir attach", whose classes
// would hide those that Nimbus ships.
func changedJar(c *localCopy) string {
	var source string
	if c.Settings.Get(sourceKey, &source) && source == inOwnJar {
		return "topology-without-probe.jar"
	}
	return jarFile
}

// prepareChangedJar writes that jar, if it is another.
func prepareChangedJar(c *localCopy) error {
	if changedJar(c) == jarFile {
		return nil
	}
	own, err := zip.OpenReader(c.path(jarFile))
	if err != nil {
		return fmt.Errorf("open its jar: %w", err)
	}
	defer own.Close()
	kept := slices.DeleteFunc(slices.Clone(own.File), func(f *zip.File) bool {
		return slices.Contains([]string{"weir/storm", "weir/probe"}, path.Dir(f.Name))
	})
	return c.write(changedJar(c), func(w io.Writer) error { return mergeJars(w, kept, nil) })
}
