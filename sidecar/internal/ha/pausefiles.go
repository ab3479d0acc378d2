package ha

import (
	"context"
	"os"
	"time"

	"github.com/weir-sidecar/weir/sidecar/internal/control"
	"github.com/weir-sidecar/weir/sidecar/internal/journal"
	"github.com/weir-sidecar/weir/sidecar/internal/loop"
	"github.com/weir-sidecar/weir/sidecar/internal/state"
)

const pauseFilePoll = time.Second

// pauseFiles applies the pauses that "weir pause" leaves in the state directory when it reaches no sidecar.
type pauseFiles struct {
	options Options
	host    *loop.Loop
	store   func(state.PauseEdit) *journal.PauseWrite
}

// apply removes a file only once its pause is stored in the journal.
func (p pauseFiles) apply() {
	process := p.options.Process
	for _, file := range journal.ReadPauseFiles(p.options.Config.StateDir) {
		if !process.Pauses().Covers(file.Edit.Topology) {
			process.Events.Publish(PauseEvent(file.Edit))
		}
		write := p.store(file.Edit)
		p.host.EnforcePauses()
		if write.Wait() == nil {
			_ = os.Remove(file.Path)
		}
	}
}

// watch picks up files that are written while this sidecar runs but does not answer.
func (p pauseFiles) watch(ctx context.Context) {
	tick := time.Tick(pauseFilePoll)
	for {
		select {
		case <-ctx.Done():
			return
		case <-tick:
			p.apply()
		}
	}
}

// forgetPauseFile keeps a file from bringing back a pause that the operator lifts.
func forgetPauseFile(stateDir string, edit state.PauseEdit) {
	if edit.Resume && !edit.ByTenant {
		_ = os.Remove(journal.PauseFilePath(stateDir, edit.Topology))
	}
}

// PauseEvent announces an edit of the pauses.
func PauseEvent(edit state.PauseEdit) control.Event {
	word := "paused"
	if edit.Resume {
		word = "resumed"
	}
	return control.Event{
		Kind:     control.PauseEvent,
		Severity: control.Warning,
		Reason:   word,
		Text:     word,
		Topology: edit.Topology,
	}
}
