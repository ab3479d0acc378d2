package loop

import (
	"path/filepath"
	"sync/atomic"

	"github.com/sourcegraph/conc"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/sidecar/api"
	"github.com/weir-sidecar/weir/sidecar/config"
	"github.com/weir-sidecar/weir/sidecar/internal/control"
	"github.com/weir-sidecar/weir/sidecar/internal/policyset"
	"github.com/weir-sidecar/weir/sidecar/internal/recording"
)

// recorder writes each cycle to the recording, beside the loop. Until it is opened it does nothing.
type recorder struct {
	writer  *recording.Writer
	writing conc.WaitGroup
	err     atomic.Pointer[error]
}

func (r *recorder) open(c *config.Config) {
	if size := c.Recording.MaxMB; size > 0 {
		r.writer = recording.NewWriter(filepath.Join(c.StateDir, recording.Folder), int64(size)<<20)
	}
}

// wait must come before anything that the last frame shares is changed.
func (r *recorder) wait() { r.writing.Wait() }

func (r *recorder) close() error {
	r.wait()
	if r.writer == nil {
		return nil
	}
	return r.writer.Close()
}

// failure returns why the last frame was not written, or nil. It may be called from any goroutine.
func (r *recorder) failure() error {
	if err := r.err.Load(); err != nil {
		return *err
	}
	return nil
}

func (r *recorder) configure(set *policyset.Set) {
	if r.writer == nil {
		return
	}
	r.wait()
	chosen := map[string]recording.Chosen{}
	for name, choice := range set.Choices {
		if p := choice.Policy; p != nil {
			chosen[name] = recording.Chosen{Policy: p.Name, Options: p.Options, Goal: choice.Goal}
		} else if choice.Goal != nil {
			chosen[name] = recording.Chosen{Goal: choice.Goal}
		}
	}
	r.writer.Configure(set.Config, chosen)
}

// beginFrame keeps the topologies as they are before anything is decided.
func (r *recorder) beginFrame(
	snapshot instrumentation.Snapshot,
	topologies []*control.Topology,
) (frame recording.Frame) {
	if r.writer == nil {
		return frame
	}
	frame.Snapshot = instrumentation.Snapshot{TakenAt: snapshot.TakenAt, Nodes: snapshot.Nodes}
	for _, t := range topologies {
		// A replay has outcomes of its own.
		seen := *t.Topology
		seen.Outcomes, seen.Bars = nil, nil
		frame.Snapshot.Topologies = append(frame.Snapshot.Topologies, seen)
	}
	return frame
}

// write adds the decisions to a frame. The loop does not wait for the disk.
func (r *recorder) write(frame recording.Frame, shown map[string]api.Topology) {
	if len(frame.Snapshot.Topologies) == 0 {
		return
	}
	frame.Decisions = map[string]recording.Decision{}
	for name, t := range shown {
		if t.Decision != nil {
			frame.Decisions[name] = recording.Decision{Decision: *t.Decision, Policy: t.Policy, Shadows: t.Shadows}
		}
	}
	r.writing.Go(func() { r.err.Store(new(r.writer.Write(frame))) })
}
