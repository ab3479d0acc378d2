//go:build cluster

package e2e

import (
	"bytes"
	"compress/gzip"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/integration/e2e/internal/rig"
	"github.com/weir-sidecar/weir/integration/internal/samples"
	"github.com/weir-sidecar/weir/sidecar/api"
)

// example returns the path of what "make examples" built.
func example(t *testing.T, name string) string {
	return must(filepath.Abs(filepath.Join("../../.tools/examples", name)))(t)
}

func install(t *testing.T, from, dir string) string {
	path := filepath.Join(dir, filepath.Base(from))
	check(t, os.WriteFile(path, must(os.ReadFile(from))(t), 0o700))
	return path
}

func TestTheExamplesAndDS2KeepTheContract(t *testing.T) {
	if output, status := weir(t, "policy", "test", "--timeout", "2m", "ds2"); status != 0 {
		t.Error(output)
	}
	for _, name := range []string{"busy", "backlog"} {
		t.Run(name, func(t *testing.T) {
			if _, err := os.Stat(example(t, name)); err != nil && name == "backlog" && os.Getenv("CI") == "" {
				t.Skip("the example in Python was not built")
			}
			if output, status := weir(t, "policy", "test", "--timeout", "2m", example(t, name)); status != 0 {
				t.Error(output)
			}
			scenario := filepath.Join(t.TempDir(), "scenario.yaml")
			check(
				t,
				os.WriteFile(scenario, []byte("duration: 10m\ntopologies: [{name: job, load: {steps: {0s: 1200}}, "+
					"components: [{name: source, cost: 1us}, {name: work, inputs: source, cost: 1ms}]}]"), 0o600),
			)
			output, _ := weir(t, "simulate", scenario, "--policy", example(t, name), "--json")
			wantText(t, output, `"work": 2`, `"restarts": 1`)
		})
	}
}

func TestPoliciesAreSwappedUnderARunningTopology(t *testing.T) {
	const secret = "hunter2-of-the-tenant"
	plugins := t.TempDir()
	install(t, example(t, "busy"), plugins)
	sidecar := startSidecar(t, "plugin_dir: "+plugins+"\n"+quick("mode: apply"))
	j := submit(
		t,
		sidecar,
		rig.Sample{
			Name:     "swapped",
			Class:    samples.Pipeline,
			Rate:     60,
			Settings: map[string]any{"database.password": secret},
		},
		"--stage work:wait:10ms:1:4",
	)
	before := j.await("a steady topology", func(t api.Topology) bool {
		return measured(instrumentation.Exact)(t) && rig.Reason(t) == "steady"
	})

	j.command(0, "policy shadow swapped busy --set above=0.3", "Shadows: busy")
	j.await("the shadow to disagree", func(t api.Topology) bool {
		return len(t.Shadows) == 1 && t.Shadows[0].Disagreed > 0
	})
	j.command(0, "policy set swapped busy --set above=0.99", "policy busy")
	j.await("its decision", func(t api.Topology) bool { return strings.HasPrefix(t.Decision.Text, "No bolt") })
	j.command(0, "policy rollback swapped", "policy ds2")

	text := must(os.ReadFile(sidecar.Config))(t)
	check(t, os.WriteFile(sidecar.Config, bytes.Replace(text, []byte("mode: apply"), []byte("mode: advise"), 1), 0o600))
	check(t, syscall.Kill(sidecar.PID, syscall.SIGHUP))
	after := j.await("the reload", func(t api.Topology) bool {
		return t.Mode == "advise" && strings.HasPrefix(t.Decision.Text, "source")
	})
	if after.Workers[0].PID != before.Workers[0].PID || len(after.Actions) > 0 {
		t.Errorf("workers %+v, actions %+v", after.Workers, after.Actions)
	}
	dir := filepath.Dir(sidecar.Config)
	output, _ := weir(t, "replay", filepath.Join(dir, "state"), "--policy", example(t, "busy"), "--set", "above=0.3")
	wantText(t, output, "[underprovisioned] work 1 -> 2", "differs")

	told := everythingTold(t, sidecar, dir)
	if strings.Contains(told, secret) || !strings.Contains(told, `"FirstTask"`) {
		t.Error("a setting of the topology got out, or the recording was not searched")
	}
}

// everythingTold returns a sidecar's replies, its log, its journal and its recording.
func everythingTold(t *testing.T, sidecar *rig.Sidecar, dir string) string {
	var all strings.Builder
	for _, path := range []string{api.StatusPath, api.PoliciesPath, api.ExplainPath, api.HistoryPath, api.MetricsPath} {
		reply, err := http.Get("http://" + sidecar.Client.Address + path + "?topology=swapped")
		check(t, err)
		must(io.Copy(&all, reply.Body))(t)
		check(t, reply.Body.Close())
	}
	check(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			data := must(os.ReadFile(path))(t)
			if unpacked, err := gzip.NewReader(bytes.NewReader(data)); err == nil {
				// The file that is being written has no end yet.
				data, _ = io.ReadAll(unpacked)
			}
			all.Write(data)
		}
		return err
	}))
	return all.String()
}
