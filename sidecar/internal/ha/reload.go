package ha

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/weir-sidecar/weir/sidecar/config"
	"github.com/weir-sidecar/weir/sidecar/internal/control"
	"github.com/weir-sidecar/weir/sidecar/internal/httpserver"
	"github.com/weir-sidecar/weir/sidecar/internal/loop"
	"github.com/weir-sidecar/weir/sidecar/internal/policyset"
)

// reloader reads the configuration once, and gives it to all loops of this process or to none.
type reloader struct {
	Options
	// reloading is held during a reload, and while a leader's loop is made.
	reloading sync.Mutex
}

// reload publishes its outcome as an event. loops returns the running loops, with the host's last.
func (r *reloader) reload(ctx context.Context, loops func() []*loop.Loop) ([]string, error) {
	r.reloading.Lock()
	defer r.reloading.Unlock()
	var slots []*policyset.Slot
	for _, l := range loops() {
		slots = append(slots, l.Policies())
	}
	notes, err := r.reloadSlots(ctx, slots)
	event := control.Event{Kind: control.ReloadEvent}
	if err != nil {
		event.Severity, event.Reason = control.Error, "refused"
		event.Text = "The configuration stays as it was: " + strings.ReplaceAll(err.Error(), "\n", "; ")
	} else {
		event.Reason = "reloaded"
		event.Text = strings.TrimSpace("The configuration was read again. " + strings.Join(notes, " "))
	}
	r.Process.Events.Publish(event)
	return notes, err
}

func (r *reloader) reloadSlots(ctx context.Context, slots []*policyset.Slot) ([]string, error) {
	if r.Reread == nil {
		return nil, httpserver.BadRequest("this sidecar has no configuration to read again")
	}
	// Refresh reads changed tokens even if the reload then fails, or the operator would be locked out.
	manager := r.Process.Policies
	present, err := manager.Refresh(slots[len(slots)-1])
	if err != nil {
		return nil, err
	}
	next, err := r.Reread(ctx)
	if err == nil {
		err = errors.Join(next.Validate(), checkFixedKeys(&present.Config, next))
	}
	if err != nil {
		return nil, httpserver.BadRequest("%v", err)
	}
	hasNewFiles := false
	notes, err := manager.Swap(ctx, slots, func(plan *policyset.Plan, present *policyset.Set) error {
		plan.Config, plan.Refresh = *next, present.ChangedFiles()
		hasNewFiles = hasNewFiles || len(plan.Refresh) > 0
		return nil
	})
	if err == nil || !hasNewFiles {
		return notes, err
	}
	// New policy files were tried together with the new options, which may need them. Try again without
	// the files, so that a bad one does not block the rest of the configuration.
	notes, retryErr := manager.Swap(ctx, slots, func(plan *policyset.Plan, _ *policyset.Set) error {
		plan.Config = *next
		return nil
	})
	if retryErr != nil {
		return nil, err
	}
	return slices.Concat(notes, []string{fmt.Sprintf("A new file is not used: %v.", err)}), nil
}

func checkFixedKeys(was, now *config.Config) error {
	var changed []string
	for _, key := range []struct {
		name     string
		was, now any
	}{
		{"engine", was.Engine, now.Engine},
		{"state_dir", was.StateDir, now.StateDir},
		{"listen", was.Listen, now.Listen},
		{"tls", was.TLS, now.TLS},
		{"recording", was.Recording, now.Recording},
		{"graphite", was.Graphite, now.Graphite},
		{"kafka", was.Kafka, now.Kafka},
		{"cluster", was.Cluster, now.Cluster},
	} {
		if !reflect.DeepEqual(key.was, key.now) {
			changed = append(changed, key.name)
		}
	}
	if was.Engine.Traits().Simulated && was.Interval != now.Interval {
		changed = append(changed, "interval")
	}
	if len(changed) > 0 {
		return fmt.Errorf("a change of %s takes a restart", strings.Join(changed, " or "))
	}
	return nil
}
