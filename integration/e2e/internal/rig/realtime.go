package rig

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/integration/internal/devcluster"
	"github.com/weir-sidecar/weir/sidecar/api"
)

// Scheduler is the value of storm.scheduler that installs Weir's.
const Scheduler = devcluster.SchedulerClass

// Scheduled returns a condition: that the kernel has all of a topology's real-time threads in one class.
func Scheduled(class instrumentation.SchedulingClass) func(api.Topology) bool {
	return func(t api.Topology) bool {
		return t.Realtime != nil && t.Phase == instrumentation.Running &&
			!slices.ContainsFunc(t.Realtime.Threads, func(thread api.Thread) bool { return thread.Class != class })
	}
}

// Rewrite replaces the sidecar's list of topologies, which must come last in its file, and has it read that.
func (s *Sidecar) Rewrite(ctx context.Context, topologies string) error {
	text, err := os.ReadFile(s.Config)
	if err != nil {
		return err
	}
	before, _, _ := strings.Cut(string(text), "topologies:")
	if err := os.WriteFile(s.Config, fmt.Appendf(nil, "%stopologies: %s\n", before, topologies), 0o600); err != nil {
		return err
	}
	_, err = s.Client.Reload(ctx)
	return err
}
