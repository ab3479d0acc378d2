package storm

import (
	"archive/zip"
	"bytes"
	"context"
	"errors"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/integration/internal/nimbus/nimbustest"
	"github.com/weir-sidecar/weir/plugins/engine"
)

const hookEntry = "weir/storm/CountingHook.class"

var ownEntries = map[string]string{
	"META-INF/MANIFEST.MF": "own", "app/": "", "app/Bolt.class": "bolt", "weir/samples/Stage.class": "stage",
	"weir/storm/Stale.class": "of an older probe",
}

func packJar(t *testing.T, entries map[string]string) []byte {
	var data bytes.Buffer
	archive := zip.NewWriter(&data)
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		cacheEntry, err := archive.Create(name)
		must(t, err)
		_, err = io.WriteString(cacheEntry, entries[name])
		must(t, err)
	}
	must(t, archive.Close())
	return data.Bytes()
}

// newAttachable is a cluster whose Nimbus has the installer, and whose sidecar has the probe's jar.
func newAttachable(t *testing.T, settings map[string]any) *cluster {
	c := newCluster(t, installed(settings))
	c.probeJar = filepath.Join(t.TempDir(), "weir-storm.jar")
	probe := packJar(t, map[string]string{"META-INF/MANIFEST.MF": "the probe's", hookEntry: "hook"})
	must(t, os.WriteFile(c.probeJar, probe, 0o600))
	c.change(func(topology *nimbustest.Topology) { topology.Jar = packJar(t, ownEntries) })
	return c
}

func (c *cluster) jarEntries() map[string]string {
	var data []byte
	c.change(func(t *nimbustest.Topology) { data = t.Jar })
	archive, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	must(c.t, err)
	entries := map[string]string{}
	for _, f := range archive.File {
		r, err := f.Open()
		must(c.t, err)
		content, err := io.ReadAll(r)
		must(c.t, err)
		entries[f.Name] += string(content)
	}
	return entries
}

func TestSupervisorsGetTheProbesClassesBeforeTheSettingsThatNameThem(t *testing.T) {
	c := newAttachable(t, map[string]any{"supervisor.localizer.update.blob.interval.secs": 60})
	must(t, c.apply(attach))
	want := maps.Clone(ownEntries)
	delete(want, "weir/storm/Stale.class")
	want[hookEntry] = "hook"
	same(t, "its jar", c.jarEntries(), want)
	same(t, "the wait", c.server.Rebalances()[0].Wait, 75*time.Second)
	same(t, "the source", c.store().text(sourceKey), inOwnJar)
}

func TestWorkersHaveTimeToStartBetweenTheJarAndTheSettings(t *testing.T) {
	c := newAttachable(t, map[string]any{"supervisor.localizer.update.blob.interval.secs": 2})
	must(t, c.apply(attach))
	same(t, "the wait", c.server.Rebalances()[0].Wait, 45*time.Second)
}

func TestATopologyThatHasTheProbesBlobKeepsItsJar(t *testing.T) {
	c := newAttachable(t, nil)
	c.change(func(t *nimbustest.Topology) { t.Settings[sourceKey] = "weir-storm-0123456789abcdef.jar" })
	must(t, c.apply(attach))
	same(t, "its jar", c.jarEntries(), ownEntries)
	same(t, "its hooks", c.store().texts(hooksKey), []string{hookClass})
}

func TestNothingNamesTheProbeUnlessItsClassesWereStored(t *testing.T) {
	for cause, spoil := range map[string]func(*cluster, *engine.Change){
		"cannot read the probe": func(c *cluster, _ *engine.Change) { must(t, os.Remove(c.probeJar)) },
		"not authorized": func(c *cluster, _ *engine.Change) {
			c.server.FailNext(nimbustest.MethodUploadChunk, nimbustest.Deny)
		},
		"no longer leads": func(_ *cluster, change *engine.Change) {
			change.Confirm = func(context.Context) error { return errors.New("it no longer leads") }
		},
	} {
		c := newAttachable(t, nil)
		change := engine.Change{Topology: topologyID, Targets: []instrumentation.Target{attach}}
		spoil(c, &change)
		if err := c.Apply(t.Context(), change); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("got %v, want %q", err, cause)
		}
		same(t, cause+": rebalances", len(c.server.Rebalances()), 0)
		same(t, cause+": its jar", c.jarEntries(), ownEntries)
	}
}

func TestASidecarWithoutTheProbesJarSaysSoBeforehand(t *testing.T) {
	c := newAttachable(t, nil)
	c.look()
	same(t, "with it", c.Attachment(topologyID), engine.Attachment{})
	must(t, os.WriteFile(c.probeJar, packJar(t, ownEntries), 0o600))
	if a := c.Attachment(topologyID); !strings.Contains(a.Obstacle, c.probeJar) {
		t.Errorf("with another jar in its place: %+v", a)
	}
}
