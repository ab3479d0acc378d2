//go:build cluster && slow

package e2e

import (
	"bytes"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/weir-sidecar/weir/integration/e2e/internal/rig"
	"github.com/weir-sidecar/weir/integration/internal/samples"
	"github.com/weir-sidecar/weir/sidecar/api"
)

func TestAVendorsProgramScalesStormWithinAQuota(t *testing.T) {
	dir := t.TempDir()
	unpaid := filepath.Join(dir, "unpaid-acme")
	check(t, os.WriteFile(unpaid, nil, 0o600))
	var log bytes.Buffer
	program := exec.Command(install(t, example(t, "embedder"), t.TempDir()), "-nimbus",
		shared.Cluster.Nimbus, "-dir", dir)
	program.Env, program.Stderr = []string{}, &log
	program.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	check(t, program.Start())
	defer func() {
		if err := errors.Join(program.Process.Signal(syscall.SIGTERM), program.Wait()); err != nil || t.Failed() {
			t.Errorf("%v; it logged:\n%s", err, &log)
		}
	}()
	tenant := &rig.Sidecar{Client: must(rig.Await(bounded(t), "its API", func() (api.Client, error) {
		return api.Locate("127.0.0.1:0", dir)
	}, func(c api.Client) bool { return c.Address != "" }))(t)}
	tenant.Client.Token = string(must(os.ReadFile(filepath.Join(dir, "token-acme")))(t))

	// The load calls for eight executors, and the quota leaves six.
	j := submit(t, tenant, rig.Sample{Name: "acme-orders", Class: samples.Pipeline, Rate: 500},
		"--stage work:wait:10ms:1:24 --max-pending 100")
	j.awaitReason("not_approved")
	check(t, os.Remove(unpaid))
	grown := j.awaitDone(1)
	if grown.Executors["work"] != 6 || grown.Tenant != "acme" || !strings.Contains(grown.Actions[0].Text, "quota") {
		t.Errorf("executors %v after %+v", grown.Executors, grown.Actions)
	}
	wantText(t, string(must(os.ReadFile(filepath.Join(dir, "store.json")))(t)), "acme-orders")
}
