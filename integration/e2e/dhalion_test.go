//go:build cluster

package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/weir-sidecar/weir/integration/e2e/internal/rig"
	"github.com/weir-sidecar/weir/integration/internal/samples"
	"github.com/weir-sidecar/weir/sidecar/api"
)

func quickDhalion(policy, more string) string {
	entry := fmt.Sprintf("mode: apply, policy: %s, stateless: [count, rank], %s", policy, more)
	return strings.Replace(quick(entry), "confirm: 6s", "confirm: 6s, pause: 10s", 1)
}

// hashtags submits the sample, which reads the topic of its own name unless the flags give a pattern.
func hashtags(t *testing.T, sidecar *rig.Sidecar, name, flags string) *job {
	t.Helper()
	if !strings.Contains(flags, "--pattern") {
		flags += " --topic " + name
	}
	return submit(t, sidecar, rig.Sample{Name: name, Class: samples.Hashtags}, "--max-pending 200 "+flags)
}

func (j *job) awaitNoBacklog() api.Topology {
	j.t.Helper()
	return j.await("the backlog to drain", func(t api.Topology) bool {
		return t.Offered.Or(0) > 0 && t.Backlog.Or(1e9) < t.Offered.Or(0)/2 && t.Acked.Or(0) > 0
	})
}
