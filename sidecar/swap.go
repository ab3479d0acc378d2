package sidecar

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/sidecar/config"
	"github.com/weir-sidecar/weir/sidecar/internal/roster"
)

// filePoll is how often plugin_dir is looked at. A new file is taken once it has looked
// the same twice, so that it is whole.
const filePoll = time.Second

// swap builds the next lineup beside the loop, and switches to it between two cycles.
// Until then the old one decides, and if any step fails it goes on doing so.
func (s *Sidecar) swap(ctx context.Context, edit func(*roster.Plan, *roster.Lineup) error) (notes []string, err error) {
	s.swapping.Lock()
	defer s.swapping.Unlock()
	old := s.lineup.Load()
	if old.Choices == nil || s.gate.Load() == nil {
		return nil, errStopped
	}
	alive := s.latest().Topologies
	plan := roster.Plan{Config: old.Config, Choices: maps.Clone(old.Choices), Alive: func(name string) bool {
		// In node scope, choices are the leader's to refuse.
		return alive[name].ID != "" && s.scope != plugins.NodeScope
	}}
	if err := edit(&plan, old); err != nil {
		return nil, err
	}
	defer func() { s.metrics.Count(swapsFamily, map[bool]string{true: "done", false: "failed"}[err == nil]) }()
	next, err := s.library.Build(ctx, old, plan)
	if err != nil {
		return nil, unworkable{err}
	}
	var access *gate
	var inUse map[string]bool
	if notes, err = s.library.HandOver(ctx, old, next); err != nil {
		err = unworkable{err}
	} else if access, err = s.gate.Load().next(&plan.Config); err == nil {
		inUse, err = inLoop(ctx, s, func(context.Context) (map[string]bool, error) { return s.switchTo(next, access, plan.Subject) })
	}
	if err != nil {
		next.Discard(old)
		return nil, err
	}
	s.library.Retire(old, next)
	if s.restIdlePolicies(next); s.peers != nil {
		inUse = s.peers.keepCopies(s.scope, inUse)
	}
	if inUse != nil {
		s.library.Prune(inUse)
	}
	return notes, nil
}

// switchTo returns the digests that are still of use. A choice that cannot be stored is not made.
func (s *Sidecar) switchTo(next *roster.Lineup, access *gate, subject string) (map[string]bool, error) {
	old := s.lineup.Load()
	if s.storeChoices(old, next, subject); subject != "" && !s.save() {
		s.storeChoices(next, old, subject)
		return nil, s.journalErr
	}
	s.config = next.Config
	s.lineup.Store(next)
	s.gate.Store(access)
	s.configureRecorder()
	// What each had before is stored with the next cycle, which spares the swap a second wait for the disk.
	for _, t := range s.look.subjects {
		s.assign(t)
	}
	status := s.latest()
	status.Topologies = s.describeLook()
	s.publish(status)
	return s.digestsInUse(next), nil
}

// storeChoices has a leader store only what it changes. A choice that does not fit its own files
// may fit those of the next.
func (s *Sidecar) storeChoices(was, now *roster.Lineup, subject string) {
	for name, r := range s.journal.Records {
		if s.term == nil || name == subject || !reflect.DeepEqual(was.Choices[name], now.Choices[name]) {
			r.Choice = now.Choices[name]
		}
	}
}

// assign gives a topology its entry and its policies, and remembers which it had before.
func (s *Sidecar) assign(t *subject) {
	t.tenant = s.config.TenantOf(t.Name)
	if t.entry, t.managed = s.config.For(t.Name); !t.managed {
		t.cast, t.decision, t.also, t.shadows = roster.Cast{}, nil, nil, nil
		return
	}
	lineup := s.lineup.Load()
	t.entry.Goal = *cmp.Or(lineup.Choices[t.Name].Goal, &t.entry.Goal)
	if t.cast = lineup.For(t.Name, t.entry); s.scope == plugins.NodeScope {
		// Shadows run on the leader. The choice is kept here too, for a start without one.
		t.cast.Shadows, t.record.Choice = nil, lineup.Choices[t.Name]
	}
	if r := t.record; t.cast.Err == nil && !r.Policy.Equal(t.cast.Selection) {
		t.details = nil
		clear(t.refusals)
		if r.Previous, r.Policy = r.Policy, t.cast.Selection; r.Previous.Name != "" {
			t.log.Info("Its policy is now "+describeSelection(r.Policy)+".", "event", "policy", "reason", "swapped")
		}
	}
}

func describeSelection(s roster.Selection) string {
	if s.Digest == "" {
		return s.Name
	}
	return fmt.Sprintf("%s (%.12s)", s.Name, s.Digest)
}

// digestsInUse returns the copies that run or could be rolled back to, or nil if the journal cannot tell.
func (s *Sidecar) digestsInUse(lineup *roster.Lineup) map[string]bool {
	if s.journalErr != nil {
		return nil
	}
	used := map[string]bool{}
	for _, r := range lineup.Runners() {
		used[r.Digest] = true
	}
	for _, program := range lineup.Installed {
		used[program.Digest] = true
	}
	for _, r := range s.journal.Records {
		used[r.Policy.Digest], used[r.Previous.Digest] = true, true
	}
	return used
}

// Reload takes the configuration anew from Options.Reread, while Run runs. All of it
// takes effect between two cycles, or none does. The notes say what became of policies' state.
func (s *Sidecar) Reload(ctx context.Context) (notes []string, err error) {
	if s.peers != nil {
		notes, err = s.peers.reload(ctx)
	} else {
		notes, err = s.reload(ctx)
	}
	if err != nil {
		s.log.Error("The configuration stays as it was: "+err.Error(), "event", "reload", "reason", "refused")
	} else {
		s.log.Info(strings.TrimSpace("The configuration was read again. "+strings.Join(notes, " ")), "event", "reload", "reason", "reloaded")
	}
	return notes, err
}

func (s *Sidecar) reload(ctx context.Context) (notes []string, err error) {
	if s.options.Reread == nil {
		return nil, badRequest("this sidecar has no configuration to read again")
	}
	var newFiles []string
	reload := func(withFiles bool) ([]string, error) {
		return s.swap(ctx, func(plan *roster.Plan, old *roster.Lineup) error {
			// Changed tokens are taken whatever becomes of the rest, or the operator would be locked out.
			if access, err := s.gate.Load().next(&old.Config); err == nil {
				s.gate.Store(access)
			}
			if withFiles {
				newFiles = old.ChangedFiles()
				plan.Refresh = newFiles
			}
			return s.reread(ctx, plan)
		})
	}
	// A new file and its new options work only together, but a bad file must not block the rest.
	if notes, err = reload(true); err != nil && len(newFiles) > 0 {
		if without, failure := reload(false); failure == nil {
			notes, err = slices.Concat(without, []string{fmt.Sprintf("A new file is not used: %v.", err)}), nil
		}
	}
	return notes, err
}

func (s *Sidecar) reread(ctx context.Context, plan *roster.Plan) error {
	c, err := s.options.Reread(ctx)
	if err == nil {
		err = errors.Join(c.Validate(), fixedKeys(&plan.Config, c))
	}
	if err != nil {
		return badRequest("%v", err)
	}
	plan.Config = *c
	return nil
}

func fixedKeys(was, now *config.Config) error {
	var changed []string
	for _, key := range []struct {
		name     string
		was, now any
	}{
		{"engine", was.Engine, now.Engine}, {"state_dir", was.StateDir, now.StateDir}, {"listen", was.Listen, now.Listen},
		{"tls", was.TLS, now.TLS}, {"recording", was.Recording, now.Recording}, {"graphite", was.Graphite, now.Graphite}, {"kafka", was.Kafka, now.Kafka},
		{"cluster", was.Cluster, now.Cluster},
	} {
		if !reflect.DeepEqual(key.was, key.now) {
			changed = append(changed, key.name)
		}
	}
	if was.Engine.Simulator != nil && was.Interval != now.Interval {
		changed = append(changed, "interval")
	}
	if len(changed) > 0 {
		return fmt.Errorf("a change of %s takes a restart", strings.Join(changed, " or "))
	}
	return nil
}

// watchFiles swaps a policy whose file has changed. One that is refused is tried again once it
// changes again, or anything else does.
func (s *Sidecar) watchFiles(ctx context.Context) {
	type attempt struct {
		stamp  string
		lineup *roster.Lineup
	}
	seen, refused := map[string]string{}, map[string]attempt{}
	for tick := time.Tick(filePoll); ; {
		select {
		case <-ctx.Done():
			return
		case <-tick:
		}
		lineup := s.lineup.Load()
		changed := lineup.ChangedFiles()
		s.refusedFiles.Range(func(name, _ any) bool {
			if !slices.Contains(changed, name.(string)) {
				s.refusedFiles.Delete(name)
			}
			return true
		})
		for _, name := range changed {
			stamp, before := roster.Stamp(lineup.Config.PluginDir, name), seen[name]
			if seen[name] = stamp; stamp != before || refused[name] == (attempt{stamp, lineup}) {
				continue
			}
			notes, err := s.swap(ctx, func(plan *roster.Plan, _ *roster.Lineup) error {
				plan.Refresh = []string{name}
				return nil
			})
			if err == nil {
				s.log.Info(strings.TrimSpace("The new file of "+name+" was taken. "+strings.Join(notes, " ")), "event", "policy", "reason", "file_taken")
			} else if ctx.Err() == nil {
				refused[name] = attempt{stamp, lineup}
				s.refusedFiles.Store(name, err.Error())
				s.log.Error("The new file of "+name+" is not used: "+err.Error(), "event", "policy", "reason", "file_refused")
			}
		}
	}
}
