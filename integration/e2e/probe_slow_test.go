//go:build cluster && slow

package e2e

import (
	"testing"

	"github.com/weir-sidecar/weir/integration/e2e/internal/rig"
	"github.com/weir-sidecar/weir/integration/internal/samples"
)

func TestWhatCannotBeMeasuredIsLeftAlone(t *testing.T) {
	sidecar := startSidecar(t, quick("mode: apply", "shrink_delay: 0s"))
	j := submit(t, sidecar, rig.Sample{Name: "elsewhere", Class: samples.Pipeline, Rate: 20},
		"--stage async:async:1ms:3 --stage shell:shell:1ms:2 --stage plain:wait:1ms:3")
	shrunk := j.awaitDone(1)
	if e := shrunk.Executors; e["async"] != 3 || e["shell"] != 2 || e["plain"] != 1 {
		t.Errorf("executors %v", e)
	}
	now := j.awaitReason("steady")
	wantText(t, component(now, "async").Unmeasurable, "threads of its own")
	wantText(t, component(now, "shell").Unmeasurable, "subprocess")
}
