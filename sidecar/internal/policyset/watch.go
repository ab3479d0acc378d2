package policyset

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/weir-sidecar/weir/sidecar/internal/control"
)

// filePollInterval is how often plugin_dir is looked at.
const filePollInterval = time.Second

// fileWatcher takes a policy's new file once that has looked the same twice, so that it is whole.
type fileWatcher struct {
	slot *Slot
	// stamps and refused are by the policy's name.
	stamps  map[string]string
	refused map[string]attempt
}

// attempt is a file that was refused. It is tried again once it changes, or the set does.
type attempt struct {
	stamp string
	set   *Set
}

// WatchFiles swaps each policy whose file changes, until ctx ends.
func (s *Slot) WatchFiles(ctx context.Context) {
	w := fileWatcher{s, map[string]string{}, map[string]attempt{}}
	for tick := time.Tick(filePollInterval); ; {
		select {
		case <-ctx.Done():
			return
		case <-tick:
			w.poll(ctx)
		}
	}
}

func (w fileWatcher) poll(ctx context.Context) {
	set := w.slot.Current()
	changed := set.ChangedFiles()
	for name := range w.slot.RefusedFiles() {
		if !slices.Contains(changed, name) {
			w.slot.refusedFiles.Delete(name)
		}
	}
	for _, name := range changed {
		now, before := attempt{Stamp(set.Config.PluginDir, name), set}, w.stamps[name]
		w.stamps[name] = now.stamp
		if now.stamp == before && w.refused[name] != now {
			w.take(ctx, name, now)
		}
	}
}

func (w fileWatcher) take(ctx context.Context, name string, now attempt) {
	notes, err := w.slot.Swap(ctx, func(plan *Plan, _ *Set) error {
		plan.Refresh = []string{name}
		return nil
	})
	event := control.Event{Kind: control.PolicyEvent}
	switch {
	case err == nil:
		event.Reason = "file_taken"
		event.Text = strings.TrimSpace("The new file of " + name + " was taken. " + strings.Join(notes, " "))
	case ctx.Err() != nil:
		return
	default:
		w.refused[name] = now
		w.slot.refusedFiles.Store(name, err.Error())
		event.Severity, event.Reason = control.Error, "file_refused"
		event.Text = "The new file of " + name + " is not used: " + err.Error()
	}
	w.slot.Library.env.Events.Publish(event)
}
